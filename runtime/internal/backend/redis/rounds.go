package redis

import (
	"context"
	"sync"
)

// mostRounds is how many reads of the log may be under way for callers. With one, a caller that came
// during it would always wait for two round trips.
const mostRounds = 4

// rounds lets a crowd share the runs of one task. A caller gets a run that starts after it came.
type rounds struct{ of roundsOf[struct{}] }

// join returns the error of a run of task, or that of ctx.
func (rs *rounds) join(ctx context.Context, task func() error) error {
	_, err := rs.of.join(ctx, func(*struct{}) {}, func(*struct{}) error { return task() })
	return err
}

// roundsOf is rounds for a task that works on a T, to which each caller adds before it runs.
type roundsOf[T any] struct {
	mu      sync.Mutex
	running int
	next    *round[T] // that callers wait for, and that has not started
}

type round[T any] struct {
	work T
	done chan struct{}
	err  error
}

func (rs *roundsOf[T]) join(ctx context.Context, add func(*T), task func(*T) error) (*T, error) {
	rs.mu.Lock()
	if rs.next == nil {
		rs.next = &round[T]{done: make(chan struct{})}
	}
	r := rs.next
	if add(&r.work); rs.running < mostRounds {
		rs.running++
		go rs.run(task)
	}
	rs.mu.Unlock()
	select {
	case <-r.done:
		return &r.work, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (rs *roundsOf[T]) run(task func(*T) error) {
	for r := rs.take(); r != nil; r = rs.take() {
		r.err = task(&r.work)
		close(r.done)
	}
}

// take returns the next round. If there is none, its caller must stop.
func (rs *roundsOf[T]) take() (r *round[T]) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r, rs.next = rs.next, nil; r == nil {
		rs.running--
	}
	return r
}
