package engine

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

type put struct {
	cache *Cache
	value backend.Loaded
}

// claimAny comes before a call that may put. Its keys are not known yet, so its tickets are for any.
func (e *Engine) claimAny(ctx context.Context) (own tickets) {
	own.memory, _ = e.memory.ClaimAny(ctx) // never fails
	if e.redis != nil && !e.closed.Load() {
		e.awaitPublished(context.WithoutCancel(ctx))
		var err error
		if own.redis, err = e.redis.ClaimAny(context.WithoutCancel(ctx)); err != nil {
			e.reporter.Manager.Error(ctx, report.RedisError, err)
		}
	}
	return own
}

// CanPut reports whether the call succeeded outside a transaction, before its context ended.
func (w *Write) CanPut() bool { return w.canPut }

// Withdraw takes back an earlier put of the named entry, which stays evicted.
func (w *Write) Withdraw(name string) { delete(w.puts, name) }

// Put stores a value after the evictions, which must name its entry, if its reader would store it.
func (w *Write) Put(c *Cache, k key.Entry, res Result) {
	s := c.settings.Load()
	value := s.toStore(w.ctx, c.Report, &res)
	if value.Life == 0 {
		return
	}
	// Another holder of the lock may still be writing, and readers must wait for that.
	if lock := w.held[k.Name]; s.Sync == policy.RWLock && (lock == nil || lock.Shared()) {
		return
	}
	if w.puts == nil {
		w.puts = map[string]put{}
	}
	value.Key = k
	w.puts[k.Name] = put{c, value}
}

// commitPuts stores each value that no other write has raced since the call began.
//
// It keeps no copy of what goes to Redis. Such a copy could outlive a later write:
//
//	we:    write to Redis
//	rival: writes to Redis, from another process, and our follower marks that
//	we:    mark our own write, which now looks the later one
func (w *Write) commitPuts(own tickets) {
	byCache := map[*Cache][]backend.Loaded{}
	for _, p := range w.puts {
		if p.value.Ticket = own.memory; p.cache.Shared() {
			p.value.Ticket = own.redis
		}
		byCache[p.cache] = append(byCache[p.cache], p.value)
	}
	ctx := context.WithoutCancel(w.ctx)
	for c, values := range byCache {
		outcomes := c.commit(ctx, c.settings.Load(), values)
		c.scheduleStored(ctx, values, outcomes)
		stored := 0
		for _, outcome := range outcomes {
			if outcome.Stored {
				stored++
			}
		}
		c.Report.Count(w.ctx, report.Put, stored)
	}
}
