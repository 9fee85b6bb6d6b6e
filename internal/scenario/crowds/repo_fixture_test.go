package crowds

import (
	"context"
	"errors"
)

var (
	errNone = errors.New("no such row")
	errDown = errors.New("the source is down")
)

// Row is one version of a row.
type Row struct{ ID, Version int64 }

// Filter is an argument that its caller can change.
type Filter struct{ ID int64 }

// Repo has a reader for each way to load.
//
//cache:config ttl=1h notfound=errNone jitter=off
type Repo interface {
	//cache:cacheable name=plain
	Plain(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=other
	Other(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=locked sync=lock wait=1h
	Locked(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=bare
	Bare(id int64) (*Row, error)
	//cache:cacheable name=failing wait=1s busy=fail
	Failing(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=many each=ids match=result.ID
	Many(ctx context.Context, ids []int64) ([]*Row, error)

	//cache:cacheable name=token remote=off
	Token(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=strict local=off
	Strict(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=old ttl=1m stale=1h local=off
	Old(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=impatient ttl=1m stale=1h local=off wait=20ms busy=fail staleif=errors.Is(err, errDown)
	Impatient(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=timed timeout=1m
	Timed(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=sure timeout=1m
	Sure(ctx context.Context, id int64) *Row
	//cache:cacheable name=filtered timeout=1m key=f.ID
	Filtered(ctx context.Context, f *Filter) (*Row, error)
	//cache:cacheable name=timedMany timeout=1m each=ids match=result.ID
	TimedMany(ctx context.Context, ids []int64) ([]*Row, error)
	//cache:cacheable name=quick ttl=1m stale=1h local=off timeout=1m wait=20ms
	Quick(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=account sync=rwlock timeout=1m wait=20ms
	Account(ctx context.Context, id int64) (*Row, error)

	//cache:cacheable name=text
	Text(ctx context.Context, id int64, size int) (string, error)
	//cache:cacheable name=packed compress
	Packed(ctx context.Context, id int64, size int) (string, error)

	//cache:evict name=token key=id
	//cache:evict name=strict key=id
	//cache:evict name=timed key=id
	//cache:evict name=quick key=id
	Touch(ctx context.Context, id int64) error
	//cache:evict name=account key=id
	Pay(ctx context.Context, id int64) error
}
