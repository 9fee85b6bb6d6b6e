package refresh

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/store"
)

// takeAtOnce leaves some due entries to other processes, and some workers to other caches.
const takeAtOnce = Workers / 4

// Schedule reloads the due entries of a background cache until the pool is closed.
func (p *Pool) Schedule(c *store.Cache, build Builder) {
	// An entry that another process adds is not due for a whole period, so it is seen in time.
	longest := min(max(c.Refresh/4, time.Millisecond), time.Second)
	// Entries that fall due close together are taken together.
	shortest := min(c.Refresh/100, 100*time.Millisecond)
	c.Schedule.Serve()
	p.spawn(func() {
		for p.ctx.Err() == nil {
			next, more := p.takeDue(c, build)
			if more {
				continue
			}
			if next < 0 || next > longest {
				next = longest
			}
			select {
			case <-p.ctx.Done():
			case <-time.After(max(next, shortest)):
			}
		}
	})
}

// takeDue takes only as many entries as it has workers for, so that none waits out its lease here.
func (p *Pool) takeDue(c *store.Cache, build Builder) (next time.Duration, more bool) {
	if p.workers.Acquire(p.ctx, 1) != nil {
		return 0, false
	}
	free := 1
	for free < takeAtOnce && p.workers.TryAcquire(1) {
		free++
	}
	due, next := c.Schedule.Take(p.ctx, free, leaseOf(c))
	p.workers.Release(int64(free - len(due)))
	for _, slot := range due {
		p.start(context.Background(), c, build, []*store.Slot{slot})
	}
	return next, next == 0
}
