package manual

import (
	"context"
)

// Orders shows the options of readers and writers.
//
//cache:config name=orders ttl=10m notfound=ErrNoOrder
type Orders interface {
	//cache:cacheable key=id condition=id > 0 force=fresh sync=lock
	Get(ctx context.Context, id int64, fresh bool) (*Order, error)

	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*Order, error)

	//cache:cacheable name=ordersByUser tag=buyer(userID) unless=len(result) > 100
	ListByUser(ctx context.Context, userID int64, page int) ([]*Order, error)

	//cache:put key=result.ID
	//cache:evict tag=buyer(o.UserID)
	Create(ctx context.Context, o Order) (*Order, error)

	//cache:evict each=orders key=it.ID
	//cache:evict each=orders tag=buyer(it.UserID)
	Cancel(ctx context.Context, orders []Order) error

	//cache:evict all
	//cache:evict name=ordersByUser all
	Import(ctx context.Context, file string) error
}

// Identity shows lifetimes and errors.
//
//cache:import "errors"
//cache:import "time"
//cache:config
type Identity interface {
	//cache:cacheable name=tokens ttl=time.Until(result.Expires) - time.Minute remote=off
	Token(ctx context.Context, audience string) (Token, error)

	//cache:cacheable name=profiles null=5s notfoundif=codeOf(err) == 404 notfound=&APIError{Code: 404}
	Profile(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=roles ttl=10m refresh=1m stale=1h staleif=!errors.Is(err, ErrForbidden) immutable
	Roles(ctx context.Context) (map[string][]string, error)
}

// Query is what a search takes.
type Query struct{ Text, Trace string }

// Directory accepts a warning.
type Directory interface {
	//cache:allow partial-key // Trace does not change the result
	//cache:cacheable name=search key=q.Text
	Search(ctx context.Context, q Query) ([]User, error)
}

// Store is a generic interface.
//
//cache:config name=rows
type Store[K comparable, V any] interface {
	//cache:cacheable
	Find(ctx context.Context, id K) (V, error)
}
