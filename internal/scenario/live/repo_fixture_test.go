package live

import "context"

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

//cache:config ttl=1h local=1h null=1h
type Shop interface {
	//cache:cacheable name=prices scope=off
	Price(ctx context.Context, id int64) (*int64, error)
	//cache:cacheable name=notes scope=off remote=off
	Note(ctx context.Context, id int64) (*int64, error)
	//cache:cacheable name=orders scope=tenantOf(ctx)
	Order(ctx context.Context, id int64) (*int64, error)
	//cache:cacheable name=carts scope=tenantOf(ctx) remote=off
	Cart(ctx context.Context, id int64) (*int64, error)

	//cache:evict name=prices key=id
	SetPrice(ctx context.Context, id, price int64) error
}

// OldShop is Shop in the version of the service that had no cache of prices.
type OldShop interface {
	//cache:cacheable shares=Shop.Order
	Order(ctx context.Context, id int64) (*int64, error)

	SetPrice(ctx context.Context, id, price int64) error
}

type Ranks interface {
	//cache:cacheable name=ranks ttl=1h refresh=10m idle=24h background jitter=off
	Rank(ctx context.Context, id int64) (*int64, error)
}

// Carts has a scope of type any.
type Carts interface {
	//cache:cacheable name=baskets scope=ctx.Value(tenantKey{}) ttl=1h local=1h
	Cart(ctx context.Context, id int64) (*int64, error)
}
