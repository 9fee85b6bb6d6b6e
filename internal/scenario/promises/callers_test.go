package promises

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestAWriteCancelledAfterItsCommitEvicts(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		for i, way := range ways() {
			id, read := 10*i, way.read(b.strict)
			w.miss(read, id, 0)
			ctx, cancel := context.WithCancel(bg)
			w.version(during(ctx, func(context.Context) { cancel() }), way.write(a.strict), id)
			w.miss(read, id, 1)
		}
		equal(t, "queued", a.count(cache.EventQueued), 0)
	})
}

func TestCancelledCallersLeaveRedisInUse(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		n := w.proxied()
		w.miss(n.strict.Get, 0, 0)
		for i, match := range []func([]byte) bool{redistest.Containing("get\r\n", ":strict:"), operation("claim"), operation("commit")} {
			ctx, cancel := context.WithCancel(bg)
			hold := n.proxy.Hold(match)
			call := start(ctx, t, n.strict.Get, i+1)
			await(t, "the call is in Redis", hold.Reached)
			cancel()
			w.hit(n.strict.Get, 0, 0)
			hold.Release()
			await(t, "the call returns", call.done)
			w.hit(n.strict.Get, 0, 0)
		}
		equal(t, "Redis errors", n.count(cache.EventRedisError), 0)
	})
}

func TestAValueTooLargeToSendInTimeLeavesRedisInUse(t *testing.T) {
	const size = 1 << 20
	bothProtocols.run(t, func(t *testing.T, w *world) {
		n := w.proxied(timeout(2 * short))
		w.miss(n.strict.Get, 1, 0)
		n.proxy.Hold(func(chunk []byte) bool { return len(chunk) > size })
		equal(t, "bytes", len(must(n.extras.Blob(bg, size))), size)
		equal(t, "Redis errors", n.Stats()["blobs"].RedisErrors, 1)
		w.hit(n.strict.Get, 1, 0)
		equal(t, "breaks", n.Health().BreakerOpens, 0)
	})
}

func TestAClientWithOneConnection(t *testing.T) {
	t.Parallel()
	w := newWorld(t, standalone(t))
	client := redis.NewClient(&redis.Options{Addr: w.addrs[0], PoolSize: 1, MaxActiveConns: 1})
	defer func() { _ = client.Close() }()
	a, b := w.node(using(client)), w.node(using(client))
	exercise(t, w, a, b)
	check(t, client.Ping(bg).Err())
}

// exercise uses each kind of Redis call, and checks that none fails.
func exercise(t *testing.T, w *world, a, b *node) {
	entriesAreShared(t, w, a, b, 1000)
	putsRace(w, a, b, tiers["local=off"], 2000)
	oneLoadUnderLock(t, w, a, b, 3000)
	refreshRaces(t, w, a, b, 4000)
	forceRaces(t, w, a, b, 5000)
	w.read(a.accounts.Save, 6000, 1)
	w.hit(b.accounts.Get, 6000, 1)
	if trouble := append(a.redisErrors(), b.redisErrors()...); len(trouble) > 0 {
		t.Errorf("Redis errors: %q", trouble)
	}
}
