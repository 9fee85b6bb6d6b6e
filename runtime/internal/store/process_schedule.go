package store

import (
	"container/heap"
	"context"
	"sync"
	"time"
)

// processSchedule is the schedule of entries that live in the process.
type processSchedule struct {
	store *Store

	mu    sync.Mutex
	queue appointments
	index map[string]*appointment // nil until it is served
}

type appointment struct {
	key, args string
	due       time.Duration
	position  int
}

func (s *processSchedule) Serve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index == nil {
		s.index = map[string]*appointment{}
	}
}

func (s *processSchedule) Add(_ context.Context, slots []*Slot, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index == nil {
		return // nobody would ever take them out
	}
	for _, slot := range slots {
		if old := s.index[slot.Key]; old != nil {
			heap.Remove(&s.queue, old.position)
		}
		s.index[slot.Key] = &appointment{key: slot.Key, args: slot.Args, due: s.store.Now() + wait}
		heap.Push(&s.queue, s.index[slot.Key])
	}
}

func (s *processSchedule) Take(_ context.Context, most int, lease time.Duration) (due []*Slot, next time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.store.Now()
	for len(s.queue) > 0 {
		first := s.queue[0]
		if first.due > now || len(due) == most {
			return due, max(first.due-now, 0)
		}
		first.due = now + lease
		heap.Fix(&s.queue, 0)
		due = append(due, &Slot{Key: first.key, Args: first.args, appointment: first})
	}
	return due, -1
}

func (s *processSchedule) Drop(_ context.Context, slots []*Slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slot := range slots {
		if taken := slot.appointment; taken != nil && s.index[slot.Key] == taken {
			heap.Remove(&s.queue, taken.position)
			delete(s.index, slot.Key)
		}
	}
}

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
