package engine

import (
	"context"
	"slices"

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
// got is nil, or the one that Redis has just given.
func (e *Engine) claimAny(ctx context.Context, got backend.Ticket) (own tickets) {
	own.memory, _ = e.memory.ClaimAny(ctx) // never fails
	if e.redis != nil && !e.closed.Load() {
		endless := context.WithoutCancel(ctx)
		e.awaitPublished(endless)
		if own.redis = got; got != nil {
			return own
		}
		var err error
		if own.redis, err = e.redis.ClaimAny(endless); err != nil {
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

// evictAndPut evicts the targets, and stores each value that no other write has raced since the call began.
//
// It keeps no copy of what goes to Redis. Such a copy could outlive a later write:
//
//	we:    write to Redis
//	rival: writes to Redis, from another process, and our follower marks that
//	we:    mark our own write, which now looks the later one
func (w *Write) evictAndPut(own tickets) {
	var shared, private []*Cache
	var inMemory []backend.Put
	for _, p := range w.puts {
		switch {
		case !p.cache.Shared():
			private, inMemory = p.addTo(private, inMemory)
		case own.redis != nil: // or else the claim failed, which has been reported
			shared, own.puts = p.addTo(shared, own.puts)
		}
	}
	for _, lock := range w.held {
		if shared := lock.Seal(); shared != nil {
			own.unlock = append(own.unlock, shared)
		}
	}
	if own, _ = w.engine.evict(w.ctx, w.targets, own); len(w.puts) == 0 {
		return
	}

	ctx := context.WithoutCancel(w.ctx)
	for i, c := range shared {
		c.putEnded(ctx, own.puts[i])
	}
	for i, c := range private {
		p := inMemory[i]
		for j := range p.Values {
			p.Values[j].Ticket = own.memory
		}
		p.Outcomes = c.home.Commit(ctx, p.Cache, p.Values)
		c.putEnded(ctx, p)
	}
}

// addTo adds the value to the put of its cache. Each of the puts is for the cache at the same place.
func (p *put) addTo(caches []*Cache, puts []backend.Put) ([]*Cache, []backend.Put) {
	i := slices.Index(caches, p.cache)
	if i < 0 {
		i, caches, puts = len(caches), append(caches, p.cache), append(puts, backend.Put{Cache: &p.cache.settings.Load().Cache})
	}
	puts[i].Values = append(puts[i].Values, p.value)
	return caches, puts
}

func (c *Cache) putEnded(ctx context.Context, p backend.Put) {
	c.committed(ctx, p.Values, p.Outcomes)
	c.scheduleStored(ctx, p.Values, p.Outcomes)
	stored := 0
	for _, outcome := range p.Outcomes {
		if outcome.Stored {
			stored++
		}
	}
	c.Report.Count(ctx, report.Put, stored)
}
