package promises

import (
	"context"
	"sync"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

// A call runs on a goroutine of its own.
type call struct {
	w      *world
	done   chan struct{}
	resume func()
	row    *Row
	err    error
}

func (w *world) start(ctx context.Context, f getter, id int) *call {
	c := &call{w: w, done: make(chan struct{}), resume: func() {}}
	go func() {
		defer close(c.done)
		c.row, c.err = f(ctx, id)
	}()
	return c
}

// paused starts a call, and returns when the source has done its query or its commit.
func (w *world) paused(f getter, id int) *call {
	w.Helper()
	reached, resumed := make(chan struct{}), make(chan struct{})
	c := w.start(harness.Meanwhile(func() { close(reached); <-resumed }), f, id)
	c.resume = sync.OnceFunc(func() { close(resumed) })
	w.Cleanup(c.resume)
	w.Await("the call reaches the source", reached)
	return c
}

// waiting starts a call, and returns when that has joined a load or gone for a lock.
func (w *world) waiting(f getter, id int) *call {
	w.Helper()
	ctx, asked := harness.Watch(bg)
	c := w.start(ctx, f, id)
	w.Await("the call waits", asked)
	return c
}

// blocked is waiting, and also gives a call that fails to wait the time to show it.
func (w *world) blocked(f getter, id int) *call {
	w.Helper()
	c := w.waiting(f, id)
	select {
	case <-c.done:
		w.Fatalf("the call did not wait: it returned %+v, %v", c.row, c.err)
	case <-time.After(50 * time.Millisecond):
	}
	return c
}

// finish lets the call end, and returns the version of its row, or 0.
func (c *call) finish() int {
	c.w.Helper()
	c.resume()
	c.w.Await("the call returns", c.done)
	c.w.Check(c.err)
	if c.row == nil {
		return 0
	}
	return c.row.Version
}

// rowless lets a method that returns only an error be started as a call.
func rowless(f func(context.Context, int) error) getter {
	return func(ctx context.Context, id int) (*Row, error) { return nil, f(ctx, id) }
}

// batched reads one row through a batch of three.
func batched(getMany func(context.Context, []int) ([]*Row, error)) getter {
	return func(ctx context.Context, id int) (*Row, error) {
		rows, err := getMany(ctx, []int{id + 100, id, id + 200})
		for _, row := range rows {
			if row.ID == id {
				return row, err
			}
		}
		return nil, err
	}
}
