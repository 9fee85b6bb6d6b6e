package harness

import (
	"context"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait for something that must happen. Only a test that fails reaches it.
const Patience = 30 * time.Second

// Eventually polls until done returns true, or ends the test.
func (w *World) Eventually(what string, done func() bool) {
	w.Helper()
	if !poll(done) {
		w.Fatalf("gave up waiting: %s", what)
	}
}

// poll reports whether done returned true within Patience.
func poll(done func() bool) bool {
	deadline := time.Now().Add(Patience)
	for gap := time.Millisecond; !done(); gap = min(2*gap, 10*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(gap)
	}
	return true
}

// Await waits until done is closed, or ends the test.
func (w *World) Await(what string, done <-chan struct{}) {
	w.Helper()
	Receive(w, what, done)
}

// Receive returns the next value of c, or ends the test.
func Receive[T any](tb testing.TB, what string, c <-chan T) (v T) {
	tb.Helper()
	select {
	case v = <-c:
	case <-time.After(Patience):
		tb.Fatalf("gave up waiting: %s", what)
	}
	return v
}

// Spawn calls f on a goroutine of its own.
func Spawn[T any](f func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- f() }()
	return result
}

// OnWait returns a context that runs f whenever a call asks for its Done channel, as a call must
// before it waits for a load or a lock.
func OnWait(ctx context.Context, f func()) context.Context { return watched{ctx, f} }

// Watch is [OnWait] with a channel that is closed the first time.
func Watch(ctx context.Context) (_ context.Context, waiting <-chan struct{}) {
	asked := make(chan struct{})
	return OnWait(ctx, sync.OnceFunc(func() { close(asked) })), asked
}

type watched struct {
	context.Context
	asked func()
}

func (w watched) Done() <-chan struct{} {
	w.asked()
	return w.Context.Done()
}
