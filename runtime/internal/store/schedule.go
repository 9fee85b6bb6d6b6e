package store

import (
	"container/heap"
	"context"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A Schedule holds the time at which each entry of a background cache is reloaded. Whoever takes an
// entry adds it again, or drops it.
type Schedule interface {
	// Add makes the slots' entries due after wait.
	Add(ctx context.Context, slots []*Slot, wait time.Duration)
	// Take returns up to most due entries, as slots with a key and arguments, and the time until
	// the next is due, or a negative one. Other processes leave them alone for lease.
	Take(ctx context.Context, most int, lease time.Duration) (due []*Slot, next time.Duration)
	// Drop removes slots that one call of Take returned, except those added again since.
	Drop(ctx context.Context, slots []*Slot)
}

func newSchedule(c *Cache) Schedule {
	if c.Shared {
		return redisSchedule{c, c.Store.Conn.Schedule(c.Space.Schedule(c.Name, c.Job))}
	}
	return &processSchedule{store: c.Store, index: map[string]*appointment{}}
}

type redisSchedule struct {
	cache *Cache
	set   remote.Schedule
}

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

type processSchedule struct {
	store *Store

	mu    sync.Mutex
	queue appointments
	index map[string]*appointment
}

type appointment struct {
	key, args string
	due       time.Duration
	position  int
}

func (s *processSchedule) Add(_ context.Context, slots []*Slot, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slot := range slots {
		if old := s.index[slot.Key]; old != nil {
			heap.Remove(&s.queue, old.position)
		}
		s.index[slot.Key] = &appointment{key: slot.Key, args: slot.Args, due: s.store.Now() + wait}
		heap.Push(&s.queue, s.index[slot.Key])
	}
}

func (s *processSchedule) Take(_ context.Context, most int, _ time.Duration) (due []*Slot, next time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.store.Now()
	for len(s.queue) > 0 {
		first := s.queue[0]
		if first.due > now || len(due) == most {
			return due, max(first.due-now, 0)
		}
		heap.Pop(&s.queue)
		delete(s.index, first.key)
		due = append(due, &Slot{Key: first.key, Args: first.args})
	}
	return due, -1
}

// Drop has nothing to do: no other process could take over, so Take has removed them.
func (*processSchedule) Drop(context.Context, []*Slot) {}

// appointments is a heap, soonest first.
type appointments []*appointment

func (h appointments) Len() int           { return len(h) }
func (h appointments) Less(i, j int) bool { return h[i].due < h[j].due }

func (h appointments) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i, j
}

func (h *appointments) Push(x any) {
	a := x.(*appointment)
	a.position = len(*h)
	*h = append(*h, a)
}

func (h *appointments) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return a
}
