package hosted

import (
	"context"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// The nodes here have a Timeout of harness.Patience, so only a deadline ends a wait in time.

// A deadline is a context whose deadline is always near, and passes when the test says so.
type deadline struct {
	context.Context
	passed <-chan struct{}
}

func (d deadline) Deadline() (time.Time, bool) { return time.Now().Add(harness.Patience), true }
func (d deadline) Done() <-chan struct{}       { return d.passed }

func (d deadline) Err() error {
	select {
	case <-d.passed:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func TestADeadlineEndsEachWaitOfARead(t *testing.T) {
	t.Parallel()
	get := func(n *node) getter { return n.rows.Get }
	tagged := func(n *node) getter { return n.rows.Tagged }
	for name, c := range map[string]struct {
		reader func(*node) getter
		held   func([]byte) bool
		// open is for a wait that only a read with an open ticket has, on one server.
		open bool
	}{
		"lookup":          {get, redistest.Containing("mget"), false},
		"claim":           {get, operation("claim"), false},
		"commit":          {get, operation("commit"), false},
		"settle":          {get, operation("settle"), true},
		"lock":            {func(n *node) getter { return n.rows.Locked }, operation("lock"), false},
		"place in log":    {tagged, operation("position"), false},
		"tags of a value": {tagged, operation("fence", "#tag:"), false},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, bothProtocols, func(t *testing.T, w *world) {
				if c.open && len(w.Addrs) > 1 {
					return
				}
				proxy := w.StartProxy()
				n := w.node(harness.Using(proxy.Redis), func(o *cache.Options) { o.Sharded = !c.open })
				w.warm(c.reader(n), upTo(9)...)
				hold := proxy.Hold(c.held)
				_, _ = c.reader(n)(deadline{bg, hold.Reached}, 100)
				w.Await("the read came to that wait", hold.Reached)
				w.untroubled(n) // as it would not be, had the Timeout ended the wait
				hold.Release()
			})
		})
	}
}

func TestADeadlineEndsTheWaitForAConnection(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		proxy := w.StartProxy()
		n := w.node(harness.Using(proxy.Redis))
		w.warm(n.rows.Get, upTo(9)...)
		proxy.Freeze()
		proxy.Cut()
		ctx, cancel := context.WithTimeout(bg, 10*time.Millisecond)
		defer cancel()
		w.Within(10*short, "the read", func() { _, _ = n.rows.Get(ctx, 1) })
		proxy.Thaw()
	})
}

func TestADeadlineDoesNotEndTheWaitOfAWrite(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		proxy := w.StartProxy()
		n, other := w.node(harness.Using(proxy.Redis)), w.node()
		w.warm(other.rows.Get, 1)
		hold := proxy.Hold(operation("delete"))
		ctx, cancel := context.WithTimeout(bg, 10*time.Millisecond)
		defer cancel()
		written := harness.Spawn(func() error { return n.rows.Update(ctx, 1) })
		w.Await("the eviction is sent", hold.Reached)
		select {
		case <-written:
			t.Fatal("the write returned before Redis had it")
		case <-time.After(200 * time.Millisecond):
		}
		hold.Release()
		w.Check(harness.Receive(t, "the write returns", written))
		w.read(other.rows.Get, 1)
		w.untroubled(n)
	})
}
