package hosted

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func sharded(o *cache.Options) { o.Sharded = true }

var shardedEndpoints = harness.Deployments{
	"refuses several slots": func(tb testing.TB) harness.Deployment { return harness.OnServer(redistest.StartOneMaster(tb)) },
	"routes by the first key": func(tb testing.TB) harness.Deployment {
		return harness.OnShards(redistest.StartShards(tb))
	},
}

// storesAndEvicts checks each way to store and to evict, between two nodes.
func (w *world) storesAndEvicts(a, b *node) {
	w.Helper()
	ids := upTo(8)
	harness.Must(a.rows.GetMany(bg, ids))
	w.hit(b.rows.Get, ids...)
	w.update(a, ids...)
	w.read(b.rows.Get, ids...)
	for _, id := range ids {
		harness.Must(b.rows.Save(bg, id))
	}
	w.hit(a.rows.Get, ids...)

	for _, c := range []struct {
		readA, readB getter
		target       func(id int) cache.Target
	}{
		{a.rows.Tagged, b.rows.Tagged, func(id int) cache.Target { return cache.Tag("row", id) }},
		{a.rows.Locked, b.rows.Locked, func(int) cache.Target { return cache.All("locked") }},
		{a.accounts.Get, b.accounts.Get, func(id int) cache.Target { return cache.Key("accounts", id) }},
	} {
		w.read(c.readA, ids...)
		w.hit(c.readB, ids...)
		var targets []cache.Target
		for _, id := range ids {
			w.db.row(id, 1)
			targets = append(targets, c.target(id))
		}
		w.Check(a.Evict(bg, targets...))
		w.read(c.readB, ids...)
	}

	w.warm(b.rows.Copied, 1)
	w.db.row(1, 1)
	w.Check(a.Evict(bg, cache.Key("copied", 1)))
	w.converges(b.rows.Copied, 1)
}

func TestAShardedEndpointIsFoundOut(t *testing.T) {
	on(t, shardedEndpoints, func(t *testing.T, w *world) {
		a, b := w.node(), w.node()
		w.storesAndEvicts(a, b)
		w.untroubled(a)
		w.untroubled(b)
		w.ExpectKeysToExpire()
	})
}

func TestAShardedEndpointThatIsDownAtTheStart(t *testing.T) {
	on(t, shardedEndpoints, func(t *testing.T, w *world) {
		proxy, other, ids := w.StartProxy(), w.node(), upTo(8)
		w.warm(other.rows.Get, ids...)
		proxy.Disconnect()
		n := w.node(harness.Using(proxy.Redis))
		w.update(n, ids...)
		proxy.Reconnect()
		w.settled(n)
		w.read(other.rows.Get, ids...)
	})
}

// An endpoint may have one server at first, and more later.
func TestOptionSharded(t *testing.T) {
	t.Parallel()
	shards := redistest.StartShards(t)
	w := newWorld(t, harness.OnShards(shards))
	one := redistest.Start(t)
	growing := newRoute(one.Addr)
	n := w.node(sharded, harness.Using(w.Client(growing.Dial)))
	w.warm(n.rows.Get, 1000)

	growing.lead(shards.Addr)
	one.Stop()
	w.warm(n.rows.Get, 1001)
	w.settled(n)
	w.storesAndEvicts(n, w.node())
}

func TestOneServerIsNotTakenAsSharded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	a, b := w.node(), w.node()
	w.storesAndEvicts(a, b)
	harness.Equal(t, "markers and probes", append(w.Keys("#mark:*"), w.Keys("#probe:*")...), nil)
}

// A route is a dialer that leads every address to one server.
type route struct{ addr atomic.Pointer[string] }

func newRoute(addr string) *route {
	r := new(route)
	r.lead(addr)
	return r
}

func (r *route) lead(addr string) { r.addr.Store(&addr) }

func (r *route) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	return dial(ctx, network, *r.addr.Load())
}
