// Package tenants holds the manual's example of defaults for a whole package.
//
//cache:import "database/sql"
//cache:config scope=tenantOf(ctx) notfound=sql.ErrNoRows strict
package tenants

import (
	"context"
	"io"
)

//go:generate go tool cachegen

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

// Invoices has a directive on every method, as strict asks.
//
//cache:config name=invoices
type Invoices interface {
	//cache:cacheable
	Total(ctx context.Context, id int64) (int, error)

	//cache:evict key=id
	Pay(ctx context.Context, id int64) error

	//cache:cacheable name=turnover ttl=1h eventual
	Turnover(ctx context.Context) (int, error)

	//cache:none
	Export(ctx context.Context, w io.Writer) error
}
