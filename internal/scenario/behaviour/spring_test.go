package behaviour

import (
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestSpringConformance(t *testing.T) {
	eachCase(t, map[string]func(*world, *node){
		"a null is an entry with every sync": func(w *world, n *node) {
			for _, v := range []variant{Variants.Unsynced, Variants.Plain, Variants.Locked, Variants.RWLocked} {
				w.miss(n.bind(v), 7, "nil")
				w.hit(n.peer().bind(v), 7, "nil")
			}
		},
		"nil and variadic arguments are keys": func(w *world, n *node) {
			w.loads(2, func() { n.everywhere(func(n *node) { n.keys.Search(nil); n.keys.List("a", "b") }) })
		},
		"arguments outside the key do not count": func(w *world, n *node) {
			w.miss(memberOf(1, n.spring.Member), 1, "old")
			w.hit(memberOf(2, n.spring.Member), 1, "old")
		},
		"a false condition reads nothing": func(w *world, n *node) {
			w.warm(n.variants.Conditional)
			w.miss(n.variants.Conditional, 1, "old")
			w.hit(n.variants.Conditional, 2, "old")
			n.saw(cache.EventMiss, 2)
		},
		"conditions are per directive": func(w *world, n *node) {
			w.warm(n.spring.Get, memberOf(0, n.spring.Member))
			w.ok(n.spring.Insert(bg, row(1, "new")))
			harness.Must(n.spring.Publish(bg, row(1, "new")))
			w.miss(memberOf(0, n.spring.Member), 1, "new")
			w.hit(n.spring.Get, 1, "old")
		},
		"unless sees the result, beside sync and before a key": func(w *world, n *node) {
			w.db.renameAll("draft")
			w.miss(n.variants.Choosy, 1, "draft")
			w.miss(n.variants.Choosy, 1, "draft")
			w.db.mute = true
			harness.Must(n.spring.Create(bg, row(1, "")))
			n.saw(cache.EventFault, 0)
		},
		"errors are unchanged and not cached": func(w *world, n *node) {
			w.db.AfterLoad.FailOnce(errDown)
			harness.Equal(w, "the error", harness.ErrorOf(n.spring.Get(bg, 1)), errDown)
			w.miss(n.spring.Get, 1, "old")
		},
		"several writes all apply": func(w *world, n *node) {
			harness.Must(n.spring.Save(bg, row(0, "new")))
			w.hit(n.spring.Get, 9, "new")
			w.hit(memberOf(0, n.spring.Member), 9, "new")
			w.ok(n.spring.Insert(bg, &User{ID: 9, Org: 2, Name: "old"}))
			w.miss(n.spring.Get, 9, "old")
			w.miss(memberOf(0, n.spring.Member), 9, "old")
		},
		"methods share entries, and all removes each": func(w *world, n *node) {
			w.warm(n.users.Get)
			w.loads(0, func() { harness.Must(n.users.Reload(bg, row(1, ""))) })
			w.ok(n.users.Import(bg, row(8, "")))
			w.warm(n.users.Get)
		},
		"writes beside a cacheable apply, but not on a hit": func(w *world, n *node) {
			left := memberOf(0, n.spring.Member)
			w.warm(left)
			w.miss(n.spring.Plain, 1, "old")
			w.miss(left, 2, "old")
			w.hit(n.spring.Get, 1, "old")
			w.hit(n.spring.Plain, 1, "old")
			w.hit(left, 2, "old")
		},
		"departure: an evict runs on failure, and before also after": func(w *world, n *node) {
			w.db.AfterWrite.Once(func(ctx) error { w.warm(n.users.Get); return errDown })
			w.Is(n.users.InsertAnnounced(bg, row(1, "old")), errDown)
			w.miss(n.users.Get, 1, "old")
		},
	}, func(w *world, n *node, test func(*world, *node)) { test(w, n) })
}

func TestSpringAFailedCacheIsAMissAndIsReported(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	n, proxy := w.proxied()
	proxy.Disconnect()
	w.miss(n.users.Get, 1, "old")
	w.Is(n.Evict(bg, cache.Key("users", secret)), cache.ErrUnavailable)
	w.Eventually("the breaker", func() bool { return n.Count(cache.EventBreakerOpen) > 0 })
	proxy.Reconnect()
	w.Eventually("Redis", func() bool { return n.Count(cache.EventBreakerClose) > 0 })
	n.saw(cache.EventQueued, 1)
	harness.Equal(w, "reported", n.Stats()["users"].RedisErrors > 0, true)
}
