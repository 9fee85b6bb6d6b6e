package lifetimes

import (
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestBackgroundGoesOnAfterAnOutageMidReload(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	m := w.manager(cache.Options{Redis: proxy.Redis})
	repo := open(w, NewCachedScheduled, m)
	w.read(repo.Get, 1)
	held := w.Hold(&w.src.AfterLoad, 1)
	w.Await("a reload", held.Reached)
	proxy.Disconnect()
	held.Release()
	w.Eventually("the breaker to open", func() bool { return m.Health().BreakerOpen })
	w.awaitQuiet(1)

	w.src.version.Add(1)
	proxy.Reconnect()
	w.awaitLoads(w.src, 1, w.src.LoadsOf(1)+2)
	w.expect(repo.Get, 1, 1)
	w.expectMisses(m, "scheduled", 1)
}

func TestNoStaleValueWhileItsEvictionIsQueued(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	m := w.manager(cache.Options{Redis: proxy.Redis})
	repo := staleRow(w, m)
	w.src.AfterLoad.Fail(errDown)
	w.expect(repo.Get, 1, 0)
	proxy.Disconnect()
	if m.Evict(ctx, cache.Key("stale", 1)) == nil {
		t.Fatal("the eviction was not queued")
	}
	w.expectError(repo.Get, 1, errDown)
	proxy.Reconnect()
	w.Eventually("the eviction to be delivered", func() bool {
		w.expectError(repo.Get, 1, errDown)
		return m.Health().QueuedEvictions == 0
	})
	time.Sleep(period)
	w.expectError(repo.Get, 1, errDown)
}
