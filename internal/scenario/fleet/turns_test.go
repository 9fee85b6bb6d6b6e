package fleet

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
)

func (w *world) lineKey() string { return w.Key("#line{" + w.Key("#lock:locked:1") + "}") }

// freezeInLine stops the polls of a node that is first in line, and keeps its place from expiring.
func (w *world) freezeInLine(n *node) (poll *redistest.Hold) {
	w.Helper()
	w.Eventually("the node is in line", func() bool {
		poll = n.proxy.Hold(operation("lock"))
		w.Await("the node polls", poll.Reached)
		inLine := harness.Must(w.Redis.Expire(bg, w.lineKey(), time.Hour).Result())
		if !inLine {
			poll.Release()
		}
		return inLine
	})
	return poll
}

// A process whose callers never stop coming must not keep the lock from another.
func TestALockGoesToWhoeverHasWaitedLongest(t *testing.T) {
	calls := map[string]func(Locked, context.Context) error{
		"reader": func(r Locked, ctx context.Context) error { return harness.ErrorOf(r.Get(ctx, 1)) },
		"writer": func(r Locked, ctx context.Context) error { return r.Update(ctx, 1) },
	}
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			on(t, bothProtocols, func(t *testing.T, w *world) {
				busy, other := w.node(), w.node()
				here, there := w.locked(busy), w.locked(other)
				holding := w.Hold(&w.db.AfterWrite, 1)
				holder := harness.Spawn(func() error { return here.Update(bg, 1) })
				w.Await("the lock is held", holding.Reached)

				order := make(chan string, 2)
				noting := func(who string) context.Context { return harness.Meanwhile(func() { order <- who }) }
				earlier := harness.Spawn(func() error { return call(there, noting("earlier")) })
				poll := w.freezeInLine(other)
				time.Sleep(50 * time.Millisecond) // more than a caller may overtake by
				holding.Release()
				w.Check(<-holder)

				later := harness.Spawn(func() error { return here.Update(noting("later"), 1) })
				for range 2 {
					w.pass(busy, "the later caller is refused a free lock", operation("lock"))
				}
				poll.Release()
				w.Check(<-earlier)
				w.Check(<-later)
				harness.Equal(t, "the first to reach the source", <-order, "earlier")
			})
		})
	}
}

func TestAWaiterThatGivesUpLeavesTheLine(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		w.Check(w.Redis.Set(bg, w.Key("#lock:locked:1"), "an earlier release", time.Hour).Err())
		n := w.node()
		ctx, cancel := context.WithCancel(bg)
		defer cancel()
		waiter := harness.Spawn(func() error { return w.locked(n).Update(ctx, 1) })
		poll := w.freezeInLine(n)
		place := w.Redis.Get(bg, w.lineKey()).Val()
		leaving := n.proxy.Hold(func(chunk []byte) bool { return operation("line")(chunk) && !operation("lock")(chunk) })
		cancel()
		poll.Release()
		w.Is(<-waiter, context.Canceled)
		w.Await("it leaves, and its caller does not wait for that", leaving.Reached)
		w.Check(w.Redis.Set(bg, w.lineKey(), place, time.Hour).Err())
		leaving.Release()
		w.Eventually("the line is empty", func() bool { return w.Redis.Exists(bg, w.lineKey()).Val() == 0 })
		harness.Equal(t, "writes", w.db.Writes(), 0)
	})
}

func TestAWaiterThatDiesLosesItsPlace(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		w.Check(w.Redis.Set(bg, w.Key("#lock:locked:1"), "an earlier release", time.Hour).Err())
		dying, other := w.node(), w.node()
		go func() { _ = w.locked(dying).Update(t.Context(), 1) }()
		w.pass(dying, "it polls", operation("lock"))
		w.Await("it polls for the last time", dying.proxy.Hold(operation("lock")).Reached)
		time.Sleep(50 * time.Millisecond) // more than a caller may overtake by
		w.Check(w.Redis.Del(bg, w.Key("#lock:locked:1")).Err())
		w.Check(harness.Receive(t, "the next write", harness.Spawn(func() error { return w.locked(other).Update(bg, 1) })))
	})
}

func TestTheStoredFormOfALine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	sample := strings.TrimSpace(string(harness.Must(os.ReadFile("../../../testdata/frozen/line.txt"))))
	w.Check(w.Redis.Set(bg, w.lineKey(), sample, time.Hour).Err())
	n := w.node()
	writer := harness.Spawn(func() error { return w.locked(n).Update(bg, 1) })
	for range 2 {
		w.pass(n, "the writer waits its turn", operation("lock"))
	}
	w.Check(w.Redis.Set(bg, w.lineKey(), "2"+sample[1:], time.Hour).Err())
	w.Check(harness.Receive(t, "another version holds up nobody", writer))
}
