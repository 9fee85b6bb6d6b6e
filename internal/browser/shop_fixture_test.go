package browser

import "context"

type Product struct {
	ID, Brand int64
	Name      string
	Cents     int
	Sizes     []string
}

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

//cache:config ttl=10m scope=off
type Shop interface {
	//cache:cacheable name=products tag=product(id) tag=brand(result.Brand)
	Product(ctx context.Context, id int64) (*Product, error)
	//cache:cacheable name=prices scope=tenantOf(ctx) local=2s
	Price(ctx context.Context, id int64, currency string) (int, error)
	//cache:cacheable name=search ttl=20s
	Search(ctx context.Context, words string) ([]int64, error)
	//cache:cacheable name=stock local=off ttl=5s
	Stock(ctx context.Context, id int64) (int, error)
	//cache:cacheable name=reviews
	Reviews(ctx context.Context, id int64) ([]string, error)

	//cache:put name=products key=p.ID
	Save(ctx context.Context, p *Product) (*Product, error)
	//cache:evict tag=brand(brand)
	RenameBrand(ctx context.Context, brand int64) error
}
