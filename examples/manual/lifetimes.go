package manual

import "context"

// Quotes is the manual's example of timeout.
type Quotes interface {
	//cache:cacheable name=quotes ttl=1m stale=1h timeout=5s wait=100ms
	Quote(ctx context.Context, symbol string) (float64, error)
}
