package hosted

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// The tests in this file that keep the cores busy are not parallel.

func TestABurst(t *testing.T) {
	const callers = 2000
	for protocol, find := range bothProtocols {
		for name, call := range map[string]func(*node, int) error{
			"evicts":        func(n *node, id int) error { return n.rows.Update(bg, id) },
			"misses":        func(n *node, id int) error { return harness.ErrorOf(n.rows.Get(bg, id)) },
			"rwlock writes": func(n *node, id int) error { return harness.ErrorOf(n.accounts.Save(bg, id)) },
		} {
			t.Run(protocol+"/"+name, func(t *testing.T) {
				w := newWorld(t, find(t))
				link := redistest.StartSlowLink(t, w.Addrs...)
				var trips atomic.Int64
				counted := &tap{via: link.Dial, writing: func([]byte) error { trips.Add(1); return nil }}
				n := w.node(harness.Using(w.Client(counted.Dial)), func(o *cache.Options) { o.LockLease = time.Minute })
				link.SetDelay(5*time.Millisecond, 5*time.Millisecond)
				together(callers, func(id int) { w.Is(call(n, id), nil) })
				w.untroubled(n)
				// With a round trip for each call, the last would wait for seconds.
				if trips.Load() > callers {
					t.Errorf("%d calls took %d round trips", callers, trips.Load())
				}
				// A put needs the log since it began. Were each to read that for itself, it would be 100 times this.
				if each := counted.read.Load() / callers; each > 20_000 {
					t.Errorf("each call read %d bytes", each)
				}
			})
		}
	}
}

func TestWaitingForOurOwnConnectionsOpensNoBreaker(t *testing.T) {
	w := newWorld(t, harness.Standalone(t))
	link := redistest.StartSlowLink(t, w.Addrs...)
	n := w.node(harness.Timeout(2*time.Second), harness.Using(w.Client(link.Dial)))
	// Each batch fills a round trip, and there are more of them than two rounds of trips take.
	batches := 8 + 2*runtime.GOMAXPROCS(0)
	ids := upTo(600 + batches)
	harness.Must(n.rows.GetMany(bg, ids))
	link.SetDelay(0, 1100*time.Millisecond)
	together(batches, func(i int) { w.Is(harness.ErrorOf(n.rows.GetMany(bg, ids[i:i+600])), nil) })
	if errors := strings.Join(n.redisErrors(), "\n"); !strings.Contains(errors, "no connection was free") {
		t.Errorf("no call waited in vain: %q", errors)
	}
	harness.Equal(t, "causes of an open breaker", n.Errors(cache.EventBreakerOpen), nil)
}

func TestACrowdReadsOneLargeValue(t *testing.T) {
	const size, readers = 3 << 19, 128
	for protocol, find := range bothProtocols {
		for _, known := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s/size known=%t", protocol, known), func(t *testing.T) {
				w := newWorld(t, find(t))
				harness.Must(w.node().rows.Blob(bg, size))
				var holding atomic.Bool
				var held atomic.Int64
				released := make(chan struct{})
				link := &tap{writing: func(p []byte) error {
					if holding.Load() && bytes.Contains(p, []byte(w.Key("blobs:"))) {
						held.Add(1)
						<-released
					}
					return nil
				}}
				n := w.node(harness.Using(w.Client(link.Dial)))
				if w.warm(n.rows.Get, 1); known {
					harness.Must(n.rows.Blob(bg, size))
				}
				loads, before := w.db.Loads(), link.read.Load()

				holding.Store(true)
				var begun atomic.Int64
				crowd := harness.Spawn(func() bool {
					together(readers, func(int) {
						begun.Add(1)
						harness.Equal(t, "size", len(harness.Must(n.rows.Blob(bg, size))), size)
					})
					return true
				})
				w.Eventually("the crowd waits", func() bool { return begun.Load() == readers && held.Load() > 0 })
				if known {
					w.hit(n.rows.Get, 1)
				}
				close(released)
				harness.Receive(t, "the crowd has its value", crowd)

				harness.Equal(t, "loads", w.db.Loads(), loads)
				if transfers := (link.read.Load() - before) / size; transfers > readers/2 {
					t.Errorf("%d readers took %d transfers", readers, transfers)
				}
				w.untroubled(n)
			})
		}
	}
}

// Sharing a transfer must not give a reader what Redis had before the reader began.
func TestAReaderSharesNoTransferThatHasBegun(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	n, writer := w.node(harness.Using(proxy.Redis)), w.node()
	harness.Must(n.rows.Blob(bg, size))
	reply := proxy.HoldReply(redistest.Containing("mget", w.Key("blobs:")))
	early := harness.Spawn(func() error { return harness.ErrorOf(n.rows.Blob(bg, size)) })
	w.Await("Redis has answered", reply.Reached)
	w.Check(writer.Evict(bg, cache.Key("blobs", size)))
	harness.Must(n.rows.Blob(bg, size))
	harness.Equal(t, "loads", w.db.Loads(), 2)
	reply.Release()
	w.Check(harness.Receive(t, "the early read returns", early))
}

// Under -race, this shows that a request shares no memory with a caller that has left it.
func TestCallersLeaveTheirRequests(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		link := redistest.StartSlowLink(t, w.Addrs...)
		n := w.node(harness.Using(w.Client(link.Dial)))
		link.SetDelay(time.Millisecond, time.Millisecond)
		together(8, func(caller int) {
			for i := range 40 {
				ctx, cancel := context.WithTimeout(bg, time.Duration(i)*250*time.Microsecond)
				id := caller*100 + i%7
				if row, err := []getter{n.rows.Get, n.rows.Tagged, n.rows.Copied}[i%3](ctx, id); err == nil && row.ID != id {
					t.Errorf("asked for row %d, and got %d", id, row.ID)
				}
				cancel()
			}
		})
		w.untroubled(n)
	})
}
