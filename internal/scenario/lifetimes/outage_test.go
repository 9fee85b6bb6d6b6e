package lifetimes

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

// behindProxy returns a manager, and a func that cuts it off from Redis or connects it again.
func behindProxy(w *world) (m *cache.Manager, cutOff func(bool)) {
	direct := w.rdb
	proxy := redistest.StartProxy(w, direct.(*redis.Client).Options().Addr)
	w.rdb = proxy.Client()
	m = w.peer()
	w.rdb = direct
	return m, func(cut bool) {
		proxy.Refuse(cut)
		proxy.Cut()
	}
}

func TestBackgroundGoesOnAfterAnOutageMidReload(t *testing.T) {
	t.Parallel()
	w := newWorld(t, server)
	m, cutOff := behindProxy(w)
	repo := open(w, NewCachedScheduled, m)
	w.read(repo.Get, 1)
	paused := w.src.pause(1)
	w.await("a reload", paused.reached)
	cutOff(true)
	paused.release()
	w.await("the breaker to open", func() bool { return m.Health().BreakerOpen })
	w.awaitQuiet(1)

	w.src.version.Add(1)
	cutOff(false)
	w.awaitLoads(w.src, 1, w.src.count(1)+2)
	w.expect(repo.Get, 1, 1)
	w.expectMisses(m, "scheduled", 1)
}

func TestNoStaleValueWhileItsEvictionIsQueued(t *testing.T) {
	t.Parallel()
	w := newWorld(t, server)
	m, cutOff := behindProxy(w)
	repo := staleRow(w, m)
	w.src.fail(errDown)
	w.expect(repo.Get, 1, 0)
	cutOff(true)
	if m.Evict(ctx, cache.Key("stale", 1)) == nil {
		t.Fatal("the eviction was not queued")
	}
	w.expectError(repo.Get, 1, errDown)
	cutOff(false)
	w.await("the eviction to be delivered", func() bool {
		w.expectError(repo.Get, 1, errDown)
		return m.Health().QueuedEvictions == 0
	})
	time.Sleep(period)
	w.expectError(repo.Get, 1, errDown)
}
