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
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestNonsenseInOptionsNamesTheField(t *testing.T) {
	for field, o := range map[string]cache.Options{
		"TTL": {TTL: 5}, "LocalTTL": {LocalTTL: -1}, "NullTTL": {NullTTL: -1}, "Timeout": {Timeout: -1},
		"LockLease": {LockLease: -1}, "RefreshTimeout": {RefreshTimeout: -1}, "LocalBytes": {LocalBytes: 64},
		"LocalObjects": {LocalObjects: -1}, "MaxValueBytes": {MaxValueBytes: -1}, "Prefix": {Prefix: "{a}"},
		"Redis": {Redis: (*redis.Client)(nil), Prefix: "a"}, "Caches": {Caches: map[string]cache.Override{"a": {TTL: -1}}},
	} {
		inProcess(t).mentions(errorOf(cache.New(o)), "Options."+field)
	}
}

func TestTheConstructorRefusesAConflict(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.mentions(errorOf(elsewhere.NewCachedLater(later{}, n.Manager)), `"plain"`, "Variants.Plain", "Later.Plain")
		s.mentions(errorOf(elsewhere.NewCachedSlower(s.db, n.Manager)), `"text"`, "ttl")
		must(elsewhere.NewCachedSlower(s.db, n.Manager, cache.ForSource("other")))
		must(elsewhere.NewCachedBeside(s.db, n.Manager))
		must(NewCachedStore[int](struct{ Store[int] }{}, n.Manager, "a"))
		s.mentions(errorOf(NewCachedStore[bool](struct{ Store[bool] }{}, n.Manager, "a")), "int", "bool")
		must(NewCachedStore[bool](struct{ Store[bool] }{}, n.Manager, "b"))
	})
}

func TestReadsCallThroughAndWritesStillEvict(t *testing.T) {
	t.Parallel()
	for _, off := range []func(*site) *node{
		func(s *site) *node { return s.start(func(o *cache.Options) { o.Disabled = true }) },
		func(s *site) *node {
			return s.start(func(o *cache.Options) { o.Caches = map[string]cache.Override{"users": {Disabled: true}} })
		},
		func(s *site) *node { n := s.start(); s.ok(n.Close()); s.ok(n.Close()); return n },
	} {
		s := onRedis(t)
		on, n := s.start(), off(s)
		s.warm(on.users.Get, n.users.Get, single(n.users.GetMany))
		must(n.users.Save(bg, row(1, "new")))
		s.miss(on.peer().users.Get, 1, "new")
	}
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	for _, s := range []*site{inProcess(t), onRedis(t)} {
		before := goleak.IgnoreCurrent()
		n := s.start()
		s.warm(n.variants.Locked, n.variants.Shared, n.variants.Refreshed, n.tagged.Get)
		slow, resume := s.lead(bg, n.variants.Locked, 7)
		s.ok(n.Close())
		resume()
		s.answer("nil", slow)
		s.miss(n.variants.Locked, 1, "old")
		must(n.users.Save(bg, row(1, "new")))
		goleak.VerifyNone(t, before)
	}
}

func TestAPoolOfOneSurvivesCancelledCallers(t *testing.T) {
	t.Parallel()
	s := onRedis(t)
	proxy := redistest.StartProxy(t, server.Addr)
	small := redis.NewClient(&redis.Options{Addr: proxy.Addr, PoolSize: 1})
	t.Cleanup(func() { small.Close() })
	n := s.start(via(small))
	ctx, cancel := context.WithCancel(bg)
	hold := proxy.Hold(redistest.Containing("users:1"))
	first := ask(ctx, n.users.Get, 1)
	receive(s, hold.Reached)
	cancel()
	hold.Release()
	receive(s, first)
	s.warm(n.variants.Locked)
	s.hit(n.peer().variants.Locked, 1, "old")
	n.saw(cache.EventRedisError, 0)
}

func TestEndlessPutsStayUnderTheCap(t *testing.T) {
	t.Parallel()
	s := inProcess(t)
	n := s.start(func(o *cache.Options) { o.LocalBytes = 2 << 20 })
	for i := range 16 {
		users, name := must(NewCachedUsers(s.db, n.Manager, cache.ForSource(fmt.Sprint(i)))), strings.Repeat("x", 8<<10)
		for range 100 {
			must(users.Save(bg, row(1, name)))
		}
		s.hit(users.Get, 1, name)
	}
	equal(s, "under the cap", n.Health().LocalBytes <= 2<<20, true)
}

func TestReloadsAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inProcess(t)
		n := s.start()
		for _, age := range []time.Duration{0, time.Minute, time.Minute, time.Hour} {
			time.Sleep(age)
			must(n.variants.Refreshed(bg, 1))
			synctest.Wait()
			if n.seen(cache.EventRefresh) > 0 {
				s.db.queried.fail(errDown)
			}
		}
		for _, kind := range []cache.EventKind{cache.EventRefresh, cache.EventRefreshError, cache.EventStaleHit} {
			n.saw(kind, 1)
		}
		equal(s, "a warning is logged", strings.Contains(n.logged(), "level=WARN"), true)
	})
}
