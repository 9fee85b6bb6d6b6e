package harness

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Hook is code that a test puts into a [Source]. Its error becomes that of the call. Each method
// replaces what the hook did before.
type Hook struct {
	f atomic.Pointer[func(context.Context) error]
}

// Always runs f in every later call.
func (h *Hook) Always(f func(context.Context) error) { h.f.Store(&f) }

// Once runs f in the next call.
func (h *Hook) Once(f func(context.Context) error) {
	var used atomic.Bool
	h.Always(func(ctx context.Context) error {
		if used.Swap(true) {
			return nil
		}
		return f(ctx)
	})
}

// Fail fails every later call.
func (h *Hook) Fail(err error) { h.Always(func(context.Context) error { return err }) }

// FailOnce fails the next call.
func (h *Hook) FailOnce(err error) { h.Once(func(context.Context) error { return err }) }

// Off leaves later calls alone.
func (h *Hook) Off() { h.f.Store(nil) }

func (h *Hook) run(ctx context.Context) error {
	if f := h.f.Load(); f != nil {
		return (*f)(ctx)
	}
	return nil
}

// A Hold stops calls in the source until it is released, or the test ends. A call whose context
// ends first fails with that context's error.
type Hold struct {
	// Reached is closed when the first call has been stopped.
	Reached <-chan struct{}
	// Release lets the calls go on. It may be called again.
	Release func()

	arrived atomic.Int64
}

// Hold stops the next n calls that come to the hook.
func (w *World) Hold(hook *Hook, n int64) *Hold { return w.hold(hook, n, func() error { return nil }) }

// HoldThen stops the next call that comes to the hook. Once released, that call runs then.
func (w *World) HoldThen(hook *Hook, then func() error) *Hold { return w.hold(hook, 1, then) }

func (w *World) hold(hook *Hook, n int64, then func() error) *Hold {
	reached, released := make(chan struct{}), make(chan struct{})
	h := &Hold{Reached: reached, Release: sync.OnceFunc(func() { close(released) })}
	w.Cleanup(h.Release)
	hook.Always(func(ctx context.Context) error {
		switch arrived := h.arrived.Add(1); {
		case arrived > n:
			return nil
		case arrived == 1:
			close(reached)
		}
		select {
		case <-released:
			return then()
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return h
}

// Arrived returns how many calls have come to the hold, with those that it let pass.
func (h *Hold) Arrived() int64 { return h.arrived.Load() }
