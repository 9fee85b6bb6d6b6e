package lifetimes

import (
	"context"
	"time"
)

// Token is good until it expires.
type Token struct {
	Secret  string
	Expires time.Time
}

// Manual holds the directives that docs/lifetimes.md quotes.
//
//cache:import "errors"
type Manual interface {
	//cache:cacheable name=tokens ttl=time.Until(result.Expires) - time.Minute
	Token(ctx context.Context, audience string) (Token, error)

	//cache:cacheable name=rates ttl=10m refresh=4m idle=30m local=5s stale=5m
	Rate(ctx context.Context, currency string) (float64, error)

	//cache:cacheable name=rankings ttl=1h refresh=1m idle=30m background codec=json
	Ranking(ctx context.Context, region string) ([]string, error)

	//cache:cacheable name=prices ttl=1m stale=1h staleif=!errors.Is(err, ErrForbidden)
	Price(ctx context.Context, sku string) (int64, error)
}
