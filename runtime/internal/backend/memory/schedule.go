package memory

import (
	"container/heap"
	"context"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/local"
)

// Schedule implements backend.Backend.
func (b *Backend) Schedule(c *backend.Cache) backend.Schedule {
	s, _ := b.schedules.LoadOrStore(c.Space.Schedule(c.Name, c.Job), &schedule{tier: b.tier})
	return s.(*schedule)
}

type schedule struct {
	tier *local.Tier

	mu     sync.Mutex
	queue  queue
	byName map[string]*item // nil until it is served
}

type item struct {
	name, args string
	due        time.Duration
	position   int
}

func (s *schedule) Serve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName == nil {
		s.byName = map[string]*item{}
	}
}

func (s *schedule) Add(_ context.Context, entries []backend.Scheduled, wait time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName == nil {
		return nil // nobody would ever take them out
	}
	for _, e := range entries {
		if old := s.byName[e.Name]; old != nil {
			heap.Remove(&s.queue, old.position)
		}
		s.byName[e.Name] = &item{name: e.Name, args: e.Args, due: s.tier.Now() + wait}
		heap.Push(&s.queue, s.byName[e.Name])
	}
	return nil
}

func (s *schedule) Take(_ context.Context, most int, lease time.Duration) (due []backend.Scheduled, next time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.tier.Now()
	for len(s.queue) > 0 {
		first := s.queue[0]
		if first.due > now || len(due) == most {
			return due, max(first.due-now, 0), nil
		}
		first.due = now + lease
		heap.Fix(&s.queue, 0)
		due = append(due, backend.Scheduled{Name: first.name, Args: first.args, Ticket: first})
	}
	return due, -1, nil
}

func (s *schedule) Drop(_ context.Context, entries []backend.Scheduled) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range entries {
		if taken, ok := e.Ticket.(*item); ok && s.byName[e.Name] == taken {
			heap.Remove(&s.queue, taken.position)
			delete(s.byName, e.Name)
		}
	}
	return nil
}

// queue is a heap, soonest first.
type queue []*item

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].due < q[j].due }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].position, q[j].position = i, j
}

func (q *queue) Push(x any) {
	added := x.(*item)
	added.position = len(*q)
	*q = append(*q, added)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	removed := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return removed
}
