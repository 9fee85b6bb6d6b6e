package mistakes

import "context"

type Row struct {
	ID, Org int64
	Name    string
}

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

//cache:config ttl=1h scope=tenantOf(ctx)
type Orders interface {
	//cache:cacheable name=orders tag=buyer(id)
	Order(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=carts key="open", id tag=shelf(result.Org, max(id, 1), "a, b) tag=c(") remote=off
	Cart(ctx context.Context, id int64) (*Row, error)
	//cache:put name=orders key=result.ID
	Place(ctx context.Context, id int64) (*Row, error)
}

//cache:config ttl=1h
type Users interface {
	//cache:cacheable name=users tag=org(result.Org)
	User(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=stock sync=rwlock wait=1m
	Stock(ctx context.Context, id int64) (*Row, error)
	//cache:cacheable name=ranks refresh=10m
	Rank(ctx context.Context, id int64) (*Row, error)

	//cache:evict name=users key=id
	Touch(ctx context.Context, id int64) error
	//cache:evict name=stock key=id
	Sell(ctx context.Context, id int64) error
}

// Admin is what another module might write, where the generator cannot check it.
type Admin interface {
	//cache:allow external
	//cache:allow missed-reader
	//cache:evict external name=orders key=id
	Unscoped(ctx context.Context, id int64) error
	//cache:allow external
	//cache:allow missed-reader
	//cache:evict external tag=buyer(id)
	UnscopedTag(ctx context.Context, id int64) error
	//cache:allow external
	//cache:evict external name=usres key=id before
	Misspelled(ctx context.Context, id int64) error
	//cache:evict external name=users key=id
	Touch(ctx context.Context, id int64) error
	// Both evicts a cache under the key that it has, and under the one that it had before its scope.
	//
	//cache:allow external
	//cache:evict external name=orders key=id
	//cache:evict external name=orders key=id scope=tenantOf(ctx)
	Both(ctx context.Context, id int64) error
	//cache:allow external
	//cache:allow missed-reader
	//cache:evict name=stock key=id
	//cache:evict external name=orders key=id before
	LockedAndUnscoped(ctx context.Context, id int64) error
}
