package promises

import (
	"context"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait for something that must happen.
const patience = 15 * time.Second

var bg = context.Background()

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

func await(tb testing.TB, what string, done <-chan struct{}) {
	tb.Helper()
	select {
	case <-done:
	case <-time.After(patience):
		tb.Fatalf("gave up waiting until %s", what)
	}
}

// A call runs on a goroutine of its own.
type call struct {
	tb     testing.TB
	done   chan struct{}
	resume func()
	row    *Row
	err    error
}

func start(ctx context.Context, tb testing.TB, f getter, id int) *call {
	c := &call{tb: tb, done: make(chan struct{}), resume: func() {}}
	go func() {
		defer close(c.done)
		c.row, c.err = f(ctx, id)
	}()
	return c
}

// paused starts a call, and returns when the source has done its query or its commit.
func paused(tb testing.TB, f getter, id int) *call {
	tb.Helper()
	reached, resumed := make(chan struct{}), make(chan struct{})
	c := start(meanwhile(func() { close(reached); <-resumed }), tb, f, id)
	c.resume = sync.OnceFunc(func() { close(resumed) })
	tb.Cleanup(c.resume)
	await(tb, "the call reaches the source", reached)
	return c
}

// watched tells when a call first asks for Done, which it does only to wait for a load or a lock.
type watched struct {
	context.Context
	asked func()
}

func (ctx watched) Done() <-chan struct{} {
	ctx.asked()
	return ctx.Context.Done()
}

// waiting starts a call, and returns when that has joined a load or gone for a lock.
func waiting(tb testing.TB, f getter, id int) *call {
	tb.Helper()
	asked := make(chan struct{})
	c := start(watched{bg, sync.OnceFunc(func() { close(asked) })}, tb, f, id)
	await(tb, "the call waits", asked)
	return c
}

// blocked is waiting, and also gives a call that fails to wait the time to show it.
func blocked(tb testing.TB, f getter, id int) *call {
	tb.Helper()
	c := waiting(tb, f, id)
	select {
	case <-c.done:
		tb.Fatalf("the call did not wait: it returned %+v, %v", c.row, c.err)
	case <-time.After(50 * time.Millisecond):
	}
	return c
}

// finish lets the call end, and returns the version of its row, or 0.
func (c *call) finish() int {
	c.tb.Helper()
	c.resume()
	await(c.tb, "the call returns", c.done)
	check(c.tb, c.err)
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
