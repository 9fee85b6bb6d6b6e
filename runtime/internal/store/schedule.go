package store

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A Schedule holds the time at which each entry of a background cache is reloaded. Whoever takes an
// entry adds it again, or drops it.
type Schedule interface {
	// Serve says that this process will take from the schedule.
	Serve()
	// Add makes the slots' entries due after wait.
	Add(ctx context.Context, slots []*Slot, wait time.Duration)
	// Take returns up to most due entries, as slots with a key and arguments, and the time until
	// the next is due, or a negative one. They are due again after lease.
	Take(ctx context.Context, most int, lease time.Duration) (due []*Slot, next time.Duration)
	// Drop removes slots that one call of Take returned, except those added again since.
	Drop(ctx context.Context, slots []*Slot)
}

func newSchedule(c *Cache) Schedule {
	name := c.Space.Schedule(c.Name, c.Job)
	if c.Shared {
		return redisSchedule{c, c.Store.Conn.Schedule(name)}
	}
	s, _ := c.Store.schedules.LoadOrStore(name, &processSchedule{store: c.Store})
	return s.(*processSchedule)
}

type redisSchedule struct {
	cache *Cache
	set   remote.Schedule
}

func (redisSchedule) Serve() {}

func (s redisSchedule) Add(ctx context.Context, slots []*Slot, wait time.Duration) {
	c := s.cache
	// If every process dies, the set ends about when its last entry does.
	life := wait + min(c.TTL+c.Stale, c.IdleLease())
	if err := s.set.Add(Keys(slots), wait, life); err != nil {
		c.Report.Error(ctx, report.RedisError, err) // a due hit will add them again
	}
}

func (s redisSchedule) Take(ctx context.Context, most int, lease time.Duration) ([]*Slot, time.Duration) {
	if s.cache.Store.Conn.Down() != nil {
		return nil, -1
	}
	due, next, err := s.take(most, lease)
	if err != nil {
		s.cache.Report.Error(ctx, report.RedisError, err)
		return due, -1
	}
	return due, next
}

func (s redisSchedule) take(most int, lease time.Duration) (due []*Slot, next time.Duration, err error) {
	taken, err := s.set.Take(most, lease)
	if err != nil || len(taken.Entries) == 0 {
		return nil, taken.Next, err
	}
	values, err := s.cache.Store.Conn.Get(taken.Entries, 0)
	if err != nil {
		return nil, 0, err
	}
	var gone []string
	for i, entryKey := range taken.Entries {
		if e, err := entry.Parse(entryKey, values[i].Raw); err == nil && e.Job == s.cache.Job {
			due = append(due, &Slot{Key: entryKey, Args: e.Args, taken: taken.Claim})
		} else {
			gone = append(gone, entryKey)
		}
	}
	return due, taken.Next, s.set.Remove(taken.Claim, gone)
}

func (s redisSchedule) Drop(ctx context.Context, slots []*Slot) {
	if len(slots) == 0 || slots[0].taken == "" {
		return
	}
	if err := s.set.Remove(slots[0].taken, Keys(slots)); err != nil {
		s.cache.Report.Error(ctx, report.RedisError, err)
	}
}
