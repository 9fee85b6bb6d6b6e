package promises

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestAWriteCancelledAfterItsCommitEvicts(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		for i, way := range ways() {
			id, read := 10*i, way.read(b.strict)
			w.miss(read, id, 0)
			ctx, cancel := context.WithCancel(bg)
			w.version(harness.During(ctx, func(context.Context) { cancel() }), way.write(a.strict), id)
			w.miss(read, id, 1)
		}
		harness.Equal(t, "queued", a.Count(cache.EventQueued), 0)
	})
}

func TestCancelledCallersLeaveRedisInUse(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n := w.proxied()
		w.miss(n.strict.Get, 0, 0)
		for i, match := range []func([]byte) bool{redistest.Containing("get\r\n", ":strict:"), operation("claim"), storing} {
			w.Check(w.Redis.Del(bg, w.EndKey()).Err()) // so that the read claims
			ctx, cancel := context.WithCancel(bg)
			hold := n.proxy.Hold(match)
			call := w.start(ctx, n.strict.Get, i+1)
			w.Await("the call is in Redis", hold.Reached)
			cancel()
			w.hit(n.strict.Get, 0, 0)
			hold.Release()
			w.Await("the call returns", call.done)
			w.hit(n.strict.Get, 0, 0)
		}
		harness.Equal(t, "Redis errors", n.Count(cache.EventRedisError), 0)
	})
}

func TestAValueTooLargeToSendInTimeLeavesRedisInUse(t *testing.T) {
	const size = 1 << 20
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n := w.proxied(harness.Timeout(2 * short))
		w.miss(n.strict.Get, 1, 0)
		n.proxy.Hold(func(chunk []byte) bool { return len(chunk) > size })
		harness.Equal(t, "bytes", len(harness.Must(n.extras.Blob(bg, size))), size)
		harness.Equal(t, "Redis errors", n.Stats()["blobs"].RedisErrors, 1)
		w.hit(n.strict.Get, 1, 0)
		harness.Equal(t, "breaks", n.Health().BreakerOpens, 0)
	})
}

func TestAClientWithOneConnection(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	client := redis.NewClient(&redis.Options{Addr: w.Addrs[0], PoolSize: 1, MaxActiveConns: 1})
	defer func() { _ = client.Close() }()
	a, b := w.node(harness.Using(client)), w.node(harness.Using(client))
	exercise(t, w, a, b)
	w.Check(client.Ping(bg).Err())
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
