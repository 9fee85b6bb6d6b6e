package hosted

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// The places of masters in mastersOf.
var logAndAnother = map[string]int{"the log's": 0, "another": 1}

// cutOff starts a node with a proxy of its own to one master.
func (w *world) cutOff(master *redistest.Server, options ...harness.Option) (*node, *harness.Proxy) {
	proxy := &harness.Proxy{Proxy: redistest.StartProxy(w, master.Addr)}
	return w.node(append(options, harness.Using(w.Client(proxy.Dial)))...), proxy
}

func TestOneMasterIsFrozen(t *testing.T) {
	t.Parallel()
	for name, place := range logAndAnother {
		t.Run(name, func(t *testing.T) {
			c, w := ownCluster(t)
			master, ids := w.mastersOf(c)[place], upTo(90)
			lost, kept := w.split(ids, c.MasterOf, master)
			n, other := w.node(harness.Timeout(2*short)), w.node(harness.Timeout(2*short))
			harness.Must(n.rows.GetMany(bg, ids))
			w.warm(n.rows.Get, ids...)
			w.warm(other.rows.Get, kept[:9]...)

			w.Check(master.Freeze())
			harness.Equal(t, "hits on the frozen master", w.read(n.rows.Get, lost...), nil)
			harness.Equal(t, "the breaker is open", n.Health().BreakerOpen, true)
			// A third of them have their copy of the cache's fence on the frozen master.
			w.Eventually("keys on the others are hits", func() bool { return len(w.read(n.rows.Get, kept...)) > len(kept)/3 })
			ids = slices.Concat(lost[:9], kept[:9])
			w.update(n, ids...)
			w.read(n.rows.Get, ids...)
			w.read(other.rows.Get, kept[:9]...)

			w.Check(master.Thaw())
			w.settled(n)
			w.warm(other.rows.Get, ids...)
		})
	}
}

// Pages loads from Rows. Another process fills a page again from a row whose eviction is queued.
func TestNestedCachesWhileAMasterIsDown(t *testing.T) {
	t.Parallel()
	for name, place := range logAndAnother {
		t.Run(name, func(t *testing.T) {
			c, w := ownCluster(t)
			master := w.mastersOf(c)[place]
			lost, _ := w.split(upTo(30), c.MasterOf, master)
			n, proxy := w.cutOff(master)
			other := w.node()
			w.warm(other.pages.Get, lost...)

			proxy.Disconnect()
			for _, id := range lost {
				w.update(n, id)
				_ = n.Evict(bg, cache.Key("pages", id))
				harness.Must(other.pages.Get(bg, id))
			}
			w.read(n.pages.Get, lost...)
			proxy.Reconnect()
			w.settled(n)
			w.read(other.pages.Get, lost...)
		})
	}
}

func TestTheQueueForOneMasterDoesNotWaitForAnother(t *testing.T) {
	c, w := ownCluster(t)
	masters := w.mastersOf(c)
	down, _ := w.split(upTo(30), c.MasterOf, masters[1])
	refusing, _ := w.split(upTo(30), c.MasterOf, masters[2])
	n, proxy := w.cutOff(masters[1])
	other := w.node()
	w.warm(other.rows.Get, refusing...)
	proxy.Disconnect()
	w.update(n, down...)

	admin := masters[2].Client()
	w.Check(admin.Do(bg, "acl", "setuser", "default", "-del").Err())
	for _, id := range refusing {
		w.db.row(id, 1)
		w.Mentions(n.Evict(bg, cache.Key("hosted", down[0]), cache.Key("hosted", id)), "DEL")
	}
	w.Check(admin.Do(bg, "acl", "setuser", "default", "+del").Err())
	w.converges(other.rows.Get, refusing...)
}

// With no replica to promote, the Cluster marks the master as failed, and its slots have none.
func TestAMasterThatTheClusterHasGivenUpOn(t *testing.T) {
	c, w := ownCluster(t, "--cluster-node-timeout", "1500")
	master, ids := w.mastersOf(c)[1], upTo(30)
	lost, _ := w.split(ids, c.MasterOf, master)
	n := w.node()
	w.warm(n.rows.Get, ids...)
	snapshot := harness.Must(master.Snapshot())
	w.update(n, lost[1:]...)
	master.Stop()
	w.update(n, lost[0])
	// The slots of a healthy Cluster are read only every ten seconds.
	w.Within(8*time.Second, "the news", func() {
		w.Eventually("the node hears that the master has failed", func() bool {
			w.read(n.rows.Get, lost[1])
			return strings.Contains(strings.Join(n.redisErrors(), "\n"), "CLUSTER:")
		})
	})

	late := w.node()
	time.Sleep(short) // for a delivery that was under way
	records := w.Redis.XLen(bg, w.LogKey()).Val()
	time.Sleep(short)
	harness.Equal(t, "records of the log", w.Redis.XLen(bg, w.LogKey()).Val(), records)
	for _, n := range []*node{n, late} {
		harness.Equal(t, "the breaker is open", n.Health().BreakerOpen, true)
		harness.Equal(t, "times that it closed", n.Count(cache.EventBreakerClose), 0)
	}

	w.Check(master.RestartFrom(snapshot))
	w.warm(n.rows.Get, ids...)
	for _, n := range []*node{n, late} {
		w.settled(n)
		w.Eventually("each breaker has closed", func() bool { return n.Count(cache.EventBreakerClose) == n.Count(cache.EventBreakerOpen) })
	}
}

func TestSlotsMoveUnderTraffic(t *testing.T) {
	c, w := ownCluster(t)
	a, b, ids := w.node(), w.node(), upTo(8)
	w.warm(a.rows.Get, ids...)
	var keys []string
	for _, key := range append(w.Keys("#*"), w.Keys("hosted:*")...) { // the log, the markers, fences and entries
		if !slices.ContainsFunc(keys, func(other string) bool { return redistest.SameSlot(key, other) }) {
			keys = append(keys, key)
		}
	}

	var rounds atomic.Int64
	var stop atomic.Bool
	traffic := harness.Spawn(func() bool {
		for ; !stop.Load(); rounds.Add(1) {
			together(len(ids), func(id int) {
				want := harness.Must(a.rows.Save(bg, id))
				harness.Equal(t, "the row", harness.Must(b.rows.Get(bg, id)), want)
			})
		}
		return true
	})
	defer func() {
		stop.Store(true)
		<-traffic
	}()
	someTraffic := func() {
		before := rounds.Load()
		w.Eventually("the traffic goes on", func() bool { return rounds.Load() > before+2 })
	}
	for some := range slices.Chunk(keys, 8) {
		var moves []*redistest.Move
		for _, key := range some {
			moves = append(moves, harness.Must(c.BeginMove(key)))
		}
		someTraffic()
		for _, move := range moves {
			w.Check(move.Finish())
		}
		someTraffic()
	}
	w.heard(b)
	for _, n := range []*node{a, b} {
		harness.Equal(t, "causes of an open breaker", n.Errors(cache.EventBreakerOpen), nil)
		harness.Equal(t, "evictions that were queued", n.Count(cache.EventQueued), 0)
		harness.Equal(t, "losses that were noticed", n.Health().LocalDrops, 0)
	}
}
