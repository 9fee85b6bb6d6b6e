package engine

import (
	"context"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// takeAtOnce leaves some due entries to other processes, and some workers to other caches.
const takeAtOnce = workers / 4

// schedule returns that of a background cache, under the settings of now.
func (c *Cache) schedule() backend.Schedule { return c.home.Schedule(&c.settings.Load().Cache) }

// ReloadOnSchedule reloads the due entries of a background cache until the manager is closed. saved
// gives the Copy of an entry's stored arguments.
func (c *Cache) ReloadOnSchedule(saved func(name, args string) Copy) {
	e := c.engine
	if e.watcher != nil {
		return
	}
	c.schedule().Serve()
	e.spawn(func() {
		for e.life.Err() == nil {
			next := c.reloadDue(saved)
			if next == 0 {
				continue
			}
			refresh := c.settings.Load().Refresh
			// An entry that another process adds is not due for a whole period, so it is seen in time.
			longest := min(max(refresh/4, time.Millisecond), time.Second)
			// Entries that fall due close together are taken together.
			shortest := min(refresh/100, 100*time.Millisecond)
			if next < 0 || next > longest {
				next = longest
			}
			select {
			case <-e.life.Done():
			case <-time.After(max(next, shortest)):
			}
		}
	})
}

// reloadDue takes only as many entries as it has workers for, so that none waits out its lease here.
// It returns the time until the next is due, or a negative one.
func (c *Cache) reloadDue(saved func(name, args string) Copy) (next time.Duration) {
	e := c.engine
	if c.Off() || e.workers.Acquire(e.life, 1) != nil {
		return -1
	}
	free := 1
	for free < takeAtOnce && e.workers.TryAcquire(1) {
		free++
	}
	due, next, err := c.schedule().Take(context.Background(), free, c.leaseLife())
	if err != nil {
		c.Report.Error(e.life, report.RedisError, err)
		next = -1
	}
	e.workers.Release(int64(free - len(due)))
	for _, s := range due {
		c.startReload(context.Background(), saved(s.Name, s.Args), []backend.Scheduled{s})
	}
	return next
}

// scheduleStored makes the values that were stored due after one period.
func (r *read) scheduleStored(s sent) { r.cache.scheduleStored(r.ctx, s.values, s.outcomes) }

func (c *Cache) scheduleStored(ctx context.Context, values []backend.Loaded, outcomes []backend.Outcome) {
	if !c.reader.Policy.Background {
		return
	}
	var stored []backend.Scheduled
	for i := range values {
		if outcomes[i].Stored {
			stored = append(stored, backend.Scheduled{Name: values[i].Key.Name, Args: values[i].Args})
		}
	}
	c.addToSchedule(ctx, stored, c.settings.Load().Refresh)
}

func (c *Cache) addToSchedule(ctx context.Context, entries []backend.Scheduled, wait time.Duration) {
	if !c.reader.Policy.Background || len(entries) == 0 {
		return
	}
	if err := c.schedule().Add(context.WithoutCancel(ctx), entries, wait); err != nil {
		c.Report.Error(ctx, report.RedisError, err) // a due hit will add them again
	}
}

// retryAfter puts entries back on the schedule. One that was not taken from there needs no such thing.
func (r *read) retryAfter(entries []backend.Scheduled, wait time.Duration) {
	notTaken := func(s backend.Scheduled) bool { return s.Ticket == nil }
	r.cache.addToSchedule(r.ctx, slices.DeleteFunc(slices.Clone(entries), notTaken), wait)
}

func (r *read) unschedule(entries []backend.Scheduled) {
	if r.Background {
		r.reportRedis(r.cache.schedule().Drop(context.WithoutCancel(r.ctx), entries))
	}
}

// scheduleReloaded sets the next time of each entry that a reload claimed.
func (r *read) scheduleReloaded(c claims, s sent, scheduled map[string]backend.Scheduled) {
	r.scheduleStored(s)
	// A value that was meant to be stored either was, or lost to a write, which did its own scheduling.
	lives := map[string]bool{}
	for i := range s.values {
		lives[s.values[i].Key.Name] = s.values[i].Life > 0
	}
	var gone []backend.Scheduled
	for i, found := range c.found {
		switch e := scheduled[c.keys[i].Name]; {
		case found.Err != nil, lives[e.Name]:
		case found.Age == entry.Fresh: // another has reloaded it
			r.retryAfter([]backend.Scheduled{e}, found.Holds)
		default:
			gone = append(gone, e)
		}
	}
	r.unschedule(gone)
}
