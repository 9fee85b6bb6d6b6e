package behaviour

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/behaviour/elsewhere"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestNonsenseInOptionsNamesTheField(t *testing.T) {
	for field, o := range map[string]cache.Options{
		"TTL": {TTL: 5}, "LocalTTL": {LocalTTL: -1}, "NullTTL": {NullTTL: -1}, "Timeout": {Timeout: -1},
		"LockLease": {LockLease: -1}, "RefreshTimeout": {RefreshTimeout: -1}, "LocalBytes": {LocalBytes: 64},
		"LocalObjects": {LocalObjects: -1}, "MaxValueBytes": {MaxValueBytes: -1}, "Prefix": {Prefix: "{a}"},
		"Redis": {Redis: (*redis.Client)(nil), Prefix: "a"}, "Caches": {Caches: map[string]cache.Override{"a": {TTL: -1}}},
	} {
		inProcess(t).Mentions(harness.ErrorOf(cache.New(o)), "Options."+field)
	}
}

func TestTheConstructorRefusesAConflict(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.Mentions(harness.ErrorOf(elsewhere.NewCachedLater(later{}, n.Manager)), `"plain"`, "Variants.Plain", "Later.Plain")
		w.Mentions(harness.ErrorOf(elsewhere.NewCachedSlower(w.db, n.Manager)), `"text"`, "ttl")
		harness.Must(elsewhere.NewCachedSlower(w.db, n.Manager, cache.ForSource("other")))
		harness.Must(elsewhere.NewCachedBeside(w.db, n.Manager))
		harness.Must(NewCachedStore[int](struct{ Store[int] }{}, n.Manager, "a"))
		w.Mentions(harness.ErrorOf(NewCachedStore[bool](struct{ Store[bool] }{}, n.Manager, "a")), "int", "bool")
		harness.Must(NewCachedStore[bool](struct{ Store[bool] }{}, n.Manager, "b"))
	})
}

func TestReadsCallThroughAndWritesStillEvict(t *testing.T) {
	t.Parallel()
	for _, off := range []func(*world) *node{
		func(w *world) *node { return w.start(func(o *cache.Options) { o.Disabled = true }) },
		func(w *world) *node {
			return w.start(func(o *cache.Options) { o.Caches = map[string]cache.Override{"users": {Disabled: true}} })
		},
		func(w *world) *node { n := w.start(); w.ok(n.Close()); w.ok(n.Close()); return n },
	} {
		w := onRedis(t)
		on, n := w.start(), off(w)
		w.warm(on.users.Get, n.users.Get, single(n.users.GetMany))
		harness.Must(n.users.Save(bg, row(1, "new")))
		w.miss(on.peer().users.Get, 1, "new")
	}
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	for _, w := range []*world{inProcess(t), onRedis(t)} {
		before := goleak.IgnoreCurrent()
		n := w.start()
		w.warm(n.variants.Locked, n.variants.Shared, n.variants.Refreshed, n.tagged.Get)
		slow, resume := w.lead(bg, n.variants.Locked, 7)
		w.ok(n.Close())
		resume()
		w.answer("nil", slow)
		w.miss(n.variants.Locked, 1, "old")
		harness.Must(n.users.Save(bg, row(1, "new")))
		goleak.VerifyNone(t, before)
	}
}

func TestAPoolOfOneSurvivesCancelledCallers(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	proxy := w.StartProxy()
	small := redis.NewClient(&redis.Options{Addr: proxy.Addr, PoolSize: 1})
	t.Cleanup(func() { small.Close() })
	n := w.start(harness.Using(small))
	ctx, cancel := context.WithCancel(bg)
	hold := proxy.Hold(redistest.Containing("users:1"))
	first := ask(ctx, n.users.Get, 1)
	w.Await("the command is held", hold.Reached)
	cancel()
	hold.Release()
	harness.Receive(w, "the call returns", first)
	w.warm(n.variants.Locked)
	w.hit(n.peer().variants.Locked, 1, "old")
	n.saw(cache.EventRedisError, 0)
}

func TestEndlessPutsStayUnderTheCap(t *testing.T) {
	t.Parallel()
	w := inProcess(t)
	n := w.start(func(o *cache.Options) { o.LocalBytes = 2 << 20 })
	for i := range 16 {
		users, name := harness.Must(NewCachedUsers(w.db, n.Manager, cache.ForSource(fmt.Sprint(i)))), strings.Repeat("x", 8<<10)
		for range 100 {
			harness.Must(users.Save(bg, row(1, name)))
		}
		w.hit(users.Get, 1, name)
	}
	harness.Equal(w, "under the cap", n.Health().LocalBytes <= 2<<20, true)
}

func TestReloadsAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := inProcess(t)
		n := w.start()
		for _, age := range []time.Duration{0, time.Minute, time.Minute, time.Hour} {
			time.Sleep(age)
			harness.Must(n.variants.Refreshed(bg, 1))
			synctest.Wait()
			if n.Count(cache.EventRefresh) > 0 {
				w.db.AfterLoad.FailOnce(errDown)
			}
		}
		for _, kind := range []cache.EventKind{cache.EventRefresh, cache.EventRefreshError, cache.EventStaleHit} {
			n.saw(kind, 1)
		}
		harness.Equal(w, "a warning is logged", strings.Contains(n.Logged(), "level=WARN"), true)
	})
}
