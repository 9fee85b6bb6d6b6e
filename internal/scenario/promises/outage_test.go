package promises

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// short is the Timeout where a test must sit through one.
const short = 500 * time.Millisecond

// ownServer is for a test that breaks its server.
func ownServer(t *testing.T, args ...string) (*redistest.Server, *world) {
	t.Parallel()
	server := redistest.Start(t, args...)
	return server, newWorld(t, harness.OnServer(server))
}

// ridesOut checks a node through one outage.
func ridesOut(t *testing.T, w *world, n *node, begin, end func()) {
	other := w.node(harness.Timeout(short))
	w.recovered(n)
	for id := range 3 {
		w.read(n.users.Get, id, 0)
		w.read(other.users.Get, id, 0)
	}
	begin()
	// A client on its default settings would take ten seconds.
	w.Within(5*short, "the first read", func() { w.miss(n.users.Get, 10, 0) })
	harness.Equal(t, "the breaker is open", n.Health().BreakerOpen, true)
	w.Within(5*short, "fifty later calls", func() {
		for id := 20; id < 30; id++ {
			for _, call := range []getter{n.strict.Get, n.users.Find, n.extras.GetLocked, n.accounts.Get, n.strict.Save} {
				w.version(bg, call, id)
			}
		}
	})
	w.hit(n.users.Get, 10, 0)
	w.read(n.users.Save, 0, 1)
	w.Check(n.users.UpdateByTag(bg, 1))
	w.db.change(2)
	w.Is(n.Evict(bg, cache.Key("users", 2)), cache.ErrUnavailable)
	for id := range 3 {
		w.miss(n.users.Get, id, 1)
	}

	end()
	w.Eventually("the queue is delivered with no call", func() bool { return n.Health().QueuedEvictions == 0 })
	for id := range 3 {
		w.converges(other.users.Get, id, 1)
	}
	w.recovered(n)
}

func TestRedisIsFrozen(t *testing.T) {
	server, w := ownServer(t)
	ridesOut(t, w, w.node(harness.Timeout(short)), func() { w.Check(server.Freeze()) }, func() { w.Check(server.Thaw()) })
}

func TestRedisIsStopped(t *testing.T) {
	server, w := ownServer(t)
	ridesOut(t, w, w.node(harness.Timeout(short)), func() {
		w.Check(w.Redis.Save(bg).Err())
		server.Stop()
	}, func() { w.Check(server.Restart()) })
}

func TestTheNetworkIsSilent(t *testing.T) {
	on(t, everyRedis, func(t *testing.T, w *world) {
		n := w.proxied(harness.Timeout(short))
		ridesOut(t, w, n, n.proxy.Freeze, n.proxy.Thaw)
	})
}

func TestTheNetworkIsCut(t *testing.T) {
	on(t, everyRedis, func(t *testing.T, w *world) {
		n := w.proxied(harness.Timeout(short))
		ridesOut(t, w, n, n.proxy.Disconnect, n.proxy.Reconnect)
	})
}

func TestNewWhileRedisIsFrozen(t *testing.T) {
	on(t, everyRedis, func(t *testing.T, w *world) {
		other := w.node()
		w.miss(other.strict.Get, 1, 0)
		proxy := redistest.StartProxy(t, w.Addrs...)
		proxy.Freeze()
		var n *node
		w.Within(5*short, "New", func() { n = w.node(harness.Using(w.Client(proxy.Dial)), harness.Timeout(short)) })
		w.Check(n.strict.Update(bg, 1))
		proxy.Thaw()
		w.recovered(n)
		w.read(other.strict.Get, 1, 1)
	})
}

func TestRedisIsNotReadBeforeTheQueueIsDelivered(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n, other := w.proxied(), w.node()
		w.miss(n.users.Get, 1, 0)
		n.proxy.Disconnect()
		w.Check(n.users.Update(bg, 1))
		delivery := n.proxy.Hold(operation("delete"))
		n.proxy.Reconnect()
		w.Await("the delivery is sent", delivery.Reached)

		harness.Equal(t, "queued", n.Health().QueuedEvictions, 1)
		w.hit(other.users.Get, 1, 0)
		w.miss(n.users.Get, 1, 1)
		delivery.Release()
		w.converges(other.users.Get, 1, 1)
	})
}

func TestADeliveryThatIsLostIsSentAgain(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n, other := w.proxied(), w.node()
		w.miss(other.strict.Get, 1, 0)
		n.proxy.Disconnect()
		w.Check(n.strict.Update(bg, 1))
		delivery := n.proxy.Hold(operation("delete"))
		n.proxy.Reconnect()
		w.Await("the delivery is sent", delivery.Reached)
		n.proxy.Disconnect()
		w.Eventually("the breaker opens", func() bool { return n.Health().BreakerOpen })
		n.proxy.Reconnect()
		w.recovered(n)
		w.read(other.strict.Get, 1, 1)
	})
}

func TestAnAcknowledgementDoesNotClearAnEqualEvictionQueuedSince(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, other := w.proxied(), w.node()
	n.proxy.Disconnect()
	w.Check(n.strict.Update(bg, 1))
	acknowledgement := n.proxy.HoldReply(operation("delete"))
	n.proxy.Reconnect()
	w.Await("Redis has the delivery", acknowledgement.Reached)
	w.miss(other.strict.Get, 1, 1)

	// A failed read opens the breaker, so the second write is only queued.
	n.proxy.LoseReplies(operation("position"), func() {
		w.read(n.strict.Save, 1, 2)
	})
	acknowledgement.Release()
	w.recovered(n)
	w.read(other.strict.Get, 1, 2)
}

func TestAQueueOverflows(t *testing.T) {
	const queueSize = 10_000
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n, other := w.proxied(), w.node()
		rows := 5 * queueSize // each is two targets
		if len(w.Addrs) > 1 {
			rows = queueSize // what a Cluster adds is the delivery
		}
		probes := []int{0, rows / 2, rows - 1}
		for _, id := range probes {
			for _, get := range []getter{other.users.Get, other.strict.Get, other.extras.GetUser} {
				w.miss(get, id, 0)
			}
			w.db.change(id)
		}
		n.proxy.Disconnect()
		for from := 0; from < rows; from += 500 {
			var targets []cache.Target
			for _, id := range sequence(from, 500) {
				targets = append(targets, cache.Key("user", id), cache.Tag("row", id))
			}
			w.Is(n.Evict(bg, targets...), cache.ErrUnavailable)
			if queued := n.Health().QueuedEvictions; queued > queueSize {
				t.Fatalf("%d evictions are queued", queued)
			}
		}
		n.proxy.Reconnect()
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
	on(t, everyRedis, func(t *testing.T, w *world) {
		n, writer := w.proxied(), w.node()
		w.miss(n.private.Get, 1, 0)
		w.miss(n.private.Get, 2, 0)
		n.proxy.Disconnect()
		// More records than one read of the log returns.
		pipe := w.Redis.Pipeline()
		for range 1100 {
			pipe.XAdd(bg, &redis.XAddArgs{Stream: w.LogKey(), Values: []string{"v", "1", "w", "another", "t", w.Prefix + ":users:9"}})
		}
		harness.Must(pipe.Exec(bg))
		w.Check(writer.private.Update(bg, 1))
		n.proxy.Reconnect()
		w.converges(n.private.Get, 1, 1)
		w.hit(n.private.Get, 2, 0)
	})
}

func TestRedisComesBackEmpty(t *testing.T) {
	server, w := ownServer(t)
	n, writer := w.proxied(), w.node()
	w.miss(n.users.Get, 1, 0)
	load := w.paused(n.strict.Get, 1)
	n.proxy.Disconnect()
	w.Check(writer.users.UpdateByTag(bg, 1))
	w.Check(server.Restart())
	n.proxy.Reconnect()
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
	w.Check(w.Redis.Save(bg).Err())
	w.Check(writer.users.Update(bg, 1))
	w.Check(writer.Evict(bg, cache.Tag("org", 0)))
	w.heard(n, writer)
	w.Check(writer.Close())

	w.Check(server.Restart())
	w.Eventually("it is noticed", func() bool { return n.Health().LocalDrops > 0 })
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
	n := w.node(harness.Using(w.Client(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, current.Load().Addr)
	})))
	w.recovered(n)
	other := w.node(harness.Using(promoted.Client()))
	w.miss(other.strict.Get, 1, 0)

	current.Store(promoted)
	host, port, _ := net.SplitHostPort(promoted.Addr)
	w.Check(w.Redis.Do(bg, "replicaof", host, port).Err())
	w.Check(n.strict.Update(bg, 1))
	w.converges(other.strict.Get, 1, 1)
	w.Eventually("the node leaves the replica", func() bool {
		return harness.CommandsDuring([]*redistest.Server{old}, func() { w.recovered(n) })[0]["mget"] == 0
	})
}

func TestAClusterMasterDies(t *testing.T) {
	t.Parallel()
	c := redistest.StartReplicatedCluster(t)
	w := newWorld(t, harness.OnCluster(c))
	n, other := w.node(harness.Timeout(short)), w.node(harness.Timeout(short))
	w.recovered(n)
	ids := sequence(0, 12)
	for _, id := range ids {
		w.read(other.users.Get, id, 0)
	}
	logMaster := harness.Must(c.Client().MasterForKey(bg, w.LogKey())).Options().Addr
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
