package manual

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

// A Session has a field that changes with no write.
type Session struct {
	UserID   int64
	LastSeen time.Time `cache:"volatile"`
}

// Reports has a reader that nothing evicts.
type Reports interface {
	//cache:cacheable name=topBuyers ttl=5m eventual
	TopBuyers(ctx context.Context) ([]int64, error)
}

// Rollout audits every cache, and runs a new one in shadow.
func Rollout(opts cache.Options) (*cache.Manager, error) {
	opts.Verify = 0.001
	opts.Caches = map[string]cache.Override{"orders": {Verify: 1}}
	return cache.New(opts)
}
