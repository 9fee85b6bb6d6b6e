package promises

import (
	"context"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// closeLimit is Close's second, and room for a busy machine.
const closeLimit = 2 * time.Second

// goroutinesOf returns the stacks of the goroutines that descend from a labelled one.
func goroutinesOf(label string) (stacks string) {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1)
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, `"world":"`+label+`"`) {
			stacks += stack + "\n"
		}
	}
	return stacks
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	for name, outage := range map[string]func(*redistest.Proxy){
		"healthy": nil,
		"cut":     func(p *redistest.Proxy) { p.Refuse(true); p.Cut() },
		"frozen":  func(p *redistest.Proxy) { p.Refuse(true); p.Cut() },
	} {
		t.Run(name, func(t *testing.T) {
			on(t, everyRedis, func(t *testing.T, w *world) {
				proxy := redistest.StartProxy(t, w.Addrs...)
				client := w.Client(proxy.Dial)
				w.Check(client.Ping(bg).Err()) // starts the client's own goroutines
				pprof.Do(bg, pprof.Labels("world", w.Prefix), func(context.Context) {
					n := w.node(harness.Using(client))
					w.read(n.accounts.Save, 1, 1)
					w.miss(n.extras.GetRefreshed, 1, 1)
					if !strings.Contains(goroutinesOf(w.Prefix), "backend/redis") {
						t.Fatal("the label did not reach the manager's goroutines")
					}
					var want error
					if outage != nil {
						outage(proxy)
						w.Check(n.users.Update(bg, 1))
						want = cache.ErrUnavailable
					}
					if name == "frozen" { // with evictions queued, and a Timeout far longer than Close may take
						proxy.Freeze()
						proxy.Refuse(false)
					}
					w.Within(closeLimit, "Close", func() { w.Is(n.Close(), want) })
				})
				for deadline := time.Now().Add(3 * time.Second); goroutinesOf(w.Prefix) != ""; time.Sleep(50 * time.Millisecond) {
					if time.Now().After(deadline) {
						t.Fatalf("goroutines are left:\n%s", goroutinesOf(w.Prefix))
					}
				}
				proxy.Thaw()
				proxy.Refuse(false)
				w.Eventually("the given client works", func() bool { return client.Ping(bg).Err() == nil })
			})
		})
	}
}

func TestCloseSendsWhatIsQueued(t *testing.T) {
	on(t, everyRedis, func(t *testing.T, w *world) {
		other := w.node()
		// On a busy machine, Close may run out of its second. It must then say so.
		w.Eventually("Close delivers", func() bool {
			n, version := w.proxied(), w.version(bg, other.strict.Get, 1)
			ping := n.proxy.Hold(redistest.Containing("ping"))
			n.proxy.Disconnect()
			w.Check(n.strict.Update(bg, 1))
			n.proxy.Reconnect()
			w.Await("only Close can deliver", ping.Reached)
			if err := n.Close(); err != nil {
				w.Is(err, cache.ErrUnavailable)
				w.Check(other.Evict(bg, cache.Key("strict", 1)))
				return false
			}
			w.read(other.strict.Get, 1, version+1)
			return true
		})
	})
}

func TestAfterCloseReadsPassAndWritesEvict(t *testing.T) {
	on(t, everyRedis, func(t *testing.T, w *world) {
		n, other := w.pair()
		w.miss(n.users.Get, 1, 0)
		w.miss(other.accounts.Get, 2, 0)
		writer := w.paused(n.accounts.Save, 2)
		w.Check(n.Close())
		writer.finish()
		harness.Equal(t, "after a write that spans Close", w.start(bg, other.accounts.Get, 2).finish(), 1)
		w.miss(n.users.Get, 1, 0)
		w.read(n.users.Save, 1, 1)
		w.miss(other.users.Get, 1, 1)
	})
}
