package redis

import (
	"context"
	"sync"
)

// mostRounds is how many reads of the log may be under way for callers. With one, a caller that came
// during it would always wait for two round trips.
const mostRounds = 4

// rounds lets a crowd share the runs of one task. A caller gets a run that starts after it came.
type rounds struct {
	mu      sync.Mutex
	running int
	next    *round // that callers wait for, and that has not started
}

type round struct {
	done chan struct{}
	err  error
}

// join returns the error of a run of task, or that of ctx.
func (rs *rounds) join(ctx context.Context, task func() error) error {
	rs.mu.Lock()
	if rs.next == nil {
		rs.next = &round{done: make(chan struct{})}
	}
	r := rs.next
	if rs.running < mostRounds {
		rs.running++
		go rs.run(task)
	}
	rs.mu.Unlock()
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (rs *rounds) run(task func() error) {
	for r := rs.take(); r != nil; r = rs.take() {
		r.err = task()
		close(r.done)
	}
}

// take returns the next round. If there is none, its caller must stop.
func (rs *rounds) take() (r *round) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r, rs.next = rs.next, nil; r == nil {
		rs.running--
	}
	return r
}
