package promises

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

// short is the Timeout where a test must sit through one.
const short = 500 * time.Millisecond

// ownServer is for a test that breaks its server.
func ownServer(t *testing.T, args ...string) (*redistest.Server, *world) {
	t.Parallel()
	server := redistest.Start(t, args...)
	return server, newWorld(t, serverAt(server.Addr))
}

func within(tb testing.TB, limit time.Duration, what string, f func()) {
	tb.Helper()
	began := time.Now()
	f()
	if took := time.Since(began); took > limit {
		tb.Errorf("%s took %v, want at most %v", what, took, limit)
	}
}

// ridesOut checks a node through one outage.
func ridesOut(t *testing.T, w *world, n *node, begin, end func()) {
	other := w.node(timeout(short))
	w.recovered(n)
	for id := range 3 {
		w.read(n.users.Get, id, 0)
		w.read(other.users.Get, id, 0)
	}
	begin()
	// A client on its default settings would take ten seconds.
	within(t, 5*short, "the first read", func() { w.miss(n.users.Get, 10, 0) })
	equal(t, "the breaker is open", n.Health().BreakerOpen, true)
	within(t, 5*short, "fifty later calls", func() {
		for id := 20; id < 30; id++ {
			for _, call := range []getter{n.strict.Get, n.users.Find, n.extras.GetLocked, n.accounts.Get, n.strict.Save} {
				w.version(bg, call, id)
			}
		}
	})
	w.hit(n.users.Get, 10, 0)
	w.read(n.users.Save, 0, 1)
	check(t, n.users.UpdateByTag(bg, 1))
	w.db.change(2)
	is(t, n.Evict(bg, cache.Key("users", 2)), cache.ErrUnavailable)
	for id := range 3 {
		w.miss(n.users.Get, id, 1)
	}

	end()
	eventually(t, "the queue is delivered with no call", func() bool { return n.Health().QueuedEvictions == 0 })
	for id := range 3 {
		w.converges(other.users.Get, id, 1)
	}
	w.recovered(n)
}

func TestRedisIsFrozen(t *testing.T) {
	server, w := ownServer(t)
	ridesOut(t, w, w.node(timeout(short)), func() { check(t, server.Freeze()) }, func() { check(t, server.Thaw()) })
}

func TestRedisIsStopped(t *testing.T) {
	server, w := ownServer(t)
	ridesOut(t, w, w.node(timeout(short)), func() {
		check(t, w.redis.Save(bg).Err())
		server.Stop()
	}, func() { check(t, server.Restart()) })
}

func TestTheNetworkIsSilent(t *testing.T) {
	everyRedis.run(t, func(t *testing.T, w *world) {
		n := w.proxied(timeout(short))
		ridesOut(t, w, n, n.proxy.Freeze, n.proxy.Thaw)
	})
}

func TestTheNetworkIsCut(t *testing.T) {
	everyRedis.run(t, func(t *testing.T, w *world) {
		n := w.proxied(timeout(short))
		ridesOut(t, w, n, n.disconnect, n.reconnect)
	})
}

func TestNewWhileRedisIsFrozen(t *testing.T) {
	everyRedis.run(t, func(t *testing.T, w *world) {
		other := w.node()
		w.miss(other.strict.Get, 1, 0)
		proxy := redistest.StartProxy(t, w.addrs...)
		proxy.Freeze()
		var n *node
		within(t, 5*short, "New", func() { n = w.node(using(w.client(proxy.Dial)), timeout(short)) })
		check(t, n.strict.Update(bg, 1))
		proxy.Thaw()
		w.recovered(n)
		w.read(other.strict.Get, 1, 1)
	})
}

func TestRedisIsNotReadBeforeTheQueueIsDelivered(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		n, other := w.proxied(), w.node()
		w.miss(n.users.Get, 1, 0)
		n.disconnect()
		check(t, n.users.Update(bg, 1))
		delivery := n.proxy.Hold(operation("delete"))
		n.reconnect()
		await(t, "the delivery is sent", delivery.Reached)

		equal(t, "queued", n.Health().QueuedEvictions, 1)
		w.hit(other.users.Get, 1, 0)
		w.miss(n.users.Get, 1, 1)
		delivery.Release()
		w.converges(other.users.Get, 1, 1)
	})
}

func TestADeliveryThatIsLostIsSentAgain(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		n, other := w.proxied(), w.node()
		w.miss(other.strict.Get, 1, 0)
		n.disconnect()
		check(t, n.strict.Update(bg, 1))
		delivery := n.proxy.Hold(operation("delete"))
		n.reconnect()
		await(t, "the delivery is sent", delivery.Reached)
		n.disconnect()
		eventually(t, "the breaker opens", func() bool { return n.Health().BreakerOpen })
		n.reconnect()
		w.recovered(n)
		w.read(other.strict.Get, 1, 1)
	})
}

func TestAnAcknowledgementDoesNotClearAnEqualEvictionQueuedSince(t *testing.T) {
	t.Parallel()
	w := newWorld(t, standalone(t))
	n, other := w.proxied(), w.node()
	n.disconnect()
	check(t, n.strict.Update(bg, 1))
	acknowledgement := n.proxy.HoldReply(operation("delete"))
	n.reconnect()
	await(t, "Redis has the delivery", acknowledgement.Reached)
	w.miss(other.strict.Get, 1, 1)

	// A failed read opens the breaker, so the second write is only queued.
	n.proxy.CutReply(operation("position"))
	w.read(n.strict.Save, 1, 2)
	acknowledgement.Release()
	w.recovered(n)
	w.read(other.strict.Get, 1, 2)
}

func TestAQueueOverflows(t *testing.T) {
	const queueSize = 10_000
	bothProtocols.run(t, func(t *testing.T, w *world) {
		n, other := w.proxied(), w.node()
		rows := 5 * queueSize // each is two targets
		if len(w.addrs) > 1 {
			rows = queueSize // what a Cluster adds is the delivery
		}
		probes := []int{0, rows / 2, rows - 1}
		for _, id := range probes {
			for _, get := range []getter{other.users.Get, other.strict.Get, other.extras.GetUser} {
				w.miss(get, id, 0)
			}
			w.db.change(id)
		}
		n.disconnect()
		for from := 0; from < rows; from += 500 {
			var targets []cache.Target
			for _, id := range sequence(from, 500) {
				targets = append(targets, cache.Key("user", id), cache.Tag("row", id))
			}
			is(t, n.Evict(bg, targets...), cache.ErrUnavailable)
			if queued := n.Health().QueuedEvictions; queued > queueSize {
				t.Fatalf("%d evictions are queued", queued)
			}
		}
		n.reconnect()
		w.recovered(n)
		w.heard(other, n)
		for _, id := range probes {
			for _, get := range []getter{other.users.Get, other.strict.Get, other.extras.GetUser} {
				w.miss(get, id, 1)
			}
		}
	})
}

func TestAFollowerCatchesUpAndKeepsItsOtherCopies(t *testing.T) {
	everyRedis.run(t, func(t *testing.T, w *world) {
		n, writer := w.proxied(), w.node()
		w.miss(n.private.Get, 1, 0)
		w.miss(n.private.Get, 2, 0)
		n.disconnect()
		// More records than one read of the log returns.
		pipe := w.redis.Pipeline()
		for range 1100 {
			pipe.XAdd(bg, &redis.XAddArgs{Stream: w.log(), Values: []string{"v", "1", "w", "another", "t", w.prefix + ":users:9"}})
		}
		must(pipe.Exec(bg))
		check(t, writer.private.Update(bg, 1))
		n.reconnect()
		w.converges(n.private.Get, 1, 1)
		w.hit(n.private.Get, 2, 0)
	})
}

func TestRedisComesBackEmpty(t *testing.T) {
	server, w := ownServer(t)
	n, writer := w.proxied(), w.node()
	w.miss(n.users.Get, 1, 0)
	load := paused(t, n.strict.Get, 1)
	n.disconnect()
	check(t, writer.users.UpdateByTag(bg, 1))
	check(t, server.Restart())
	n.reconnect()
	w.recovered(n)
	load.finish()
	w.read(n.users.Get, 1, 1)
	w.read(n.strict.Get, 1, 1)
}

func TestRedisComesBackWithOlderData(t *testing.T) {
	server, w := ownServer(t)
	n, writer := w.pair()
	w.miss(n.users.Get, 1, 0)
	w.miss(n.strict.Find, 1, 0)
	check(t, w.redis.Save(bg).Err())
	check(t, writer.users.Update(bg, 1))
	check(t, writer.Evict(bg, cache.Tag("org", 0)))
	w.heard(n, writer)
	check(t, writer.Close())

	check(t, server.Restart())
	eventually(t, "it is noticed", func() bool { return n.Health().LocalDrops > 0 })
	w.read(n.users.Get, 1, 1)
	w.recovered(n)
	late := w.node()
	w.read(late.users.Get, 1, 1)
	w.read(late.strict.Find, 1, 1)
}

// A managed Redis fails over by pointing one name at the promoted replica. Open connections stay.
func TestTheMasterBehindAnAddressIsDemoted(t *testing.T) {
	old, w := ownServer(t, "--repl-diskless-sync-delay", "0")
	promoted := redistest.Start(t, "--repl-diskless-sync-delay", "0")
	var current atomic.Pointer[redistest.Server]
	current.Store(old)
	n := w.node(using(w.client(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, current.Load().Addr)
	})))
	w.recovered(n)
	other := w.node(using(promoted.Client()))
	w.miss(other.strict.Get, 1, 0)

	current.Store(promoted)
	host, port, _ := net.SplitHostPort(promoted.Addr)
	check(t, w.redis.Do(bg, "replicaof", host, port).Err())
	check(t, n.strict.Update(bg, 1))
	w.converges(other.strict.Get, 1, 1)
	eventually(t, "the node leaves the replica", func() bool {
		return commandsDuring([]*redistest.Server{old}, func() { w.recovered(n) })[0]["mget"] == 0
	})
}

func TestAClusterMasterDies(t *testing.T) {
	t.Parallel()
	c := redistest.StartReplicatedCluster(t)
	w := newWorld(t, clusterOf(c))
	n, other := w.node(timeout(short)), w.node(timeout(short))
	w.recovered(n)
	ids := sequence(0, 12)
	for _, id := range ids {
		w.read(other.users.Get, id, 0)
	}
	logMaster := must(c.Client().MasterForKey(bg, w.log())).Options().Addr
	for _, master := range c.Masters {
		if master.Addr == logMaster {
			master.Stop()
		}
	}
	for _, id := range ids {
		w.read(n.users.Save, id, 1)
		w.read(n.users.Get, id, 1)
	}
	w.recovered(n)
	for _, id := range ids {
		w.converges(other.users.Get, id, 1)
	}
}
