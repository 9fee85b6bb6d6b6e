package behaviour

import (
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
)

func TestSpringConformance(t *testing.T) {
	eachCase(t, map[string]func(*site, *node){
		"a null is an entry with every sync": func(s *site, n *node) {
			for _, v := range []variant{Variants.Unsynced, Variants.Plain, Variants.Locked, Variants.RWLocked} {
				s.miss(n.bind(v), 7, "nil")
				s.hit(n.peer().bind(v), 7, "nil")
			}
		},
		"nil and variadic arguments are keys": func(s *site, n *node) {
			s.loads(2, func() { n.everywhere(func(n *node) { n.keys.Search(nil); n.keys.List("a", "b") }) })
		},
		"arguments outside the key do not count": func(s *site, n *node) {
			s.miss(memberOf(1, n.spring.Member), 1, "old")
			s.hit(memberOf(2, n.spring.Member), 1, "old")
		},
		"a false condition reads nothing": func(s *site, n *node) {
			s.warm(n.variants.Conditional)
			s.miss(n.variants.Conditional, 1, "old")
			s.hit(n.variants.Conditional, 2, "old")
			n.saw(cache.EventMiss, 2)
		},
		"conditions are per directive": func(s *site, n *node) {
			s.warm(n.spring.Get, memberOf(0, n.spring.Member))
			s.ok(n.spring.Insert(bg, row(1, "new")))
			must(n.spring.Publish(bg, row(1, "new")))
			s.miss(memberOf(0, n.spring.Member), 1, "new")
			s.hit(n.spring.Get, 1, "old")
		},
		"unless sees the result, beside sync and before a key": func(s *site, n *node) {
			s.db.renameAll("draft")
			s.miss(n.variants.Choosy, 1, "draft")
			s.miss(n.variants.Choosy, 1, "draft")
			s.db.mute = true
			must(n.spring.Create(bg, row(1, "")))
			n.saw(cache.EventFault, 0)
		},
		"errors are unchanged and not cached": func(s *site, n *node) {
			s.db.queried.fail(errDown)
			equal(s, "the error", errorOf(n.spring.Get(bg, 1)), errDown)
			s.miss(n.spring.Get, 1, "old")
		},
		"several writes all apply": func(s *site, n *node) {
			must(n.spring.Save(bg, row(0, "new")))
			s.hit(n.spring.Get, 9, "new")
			s.hit(memberOf(0, n.spring.Member), 9, "new")
			s.ok(n.spring.Insert(bg, &User{ID: 9, Org: 2, Name: "old"}))
			s.miss(n.spring.Get, 9, "old")
			s.miss(memberOf(0, n.spring.Member), 9, "old")
		},
		"methods share entries, and all removes each": func(s *site, n *node) {
			s.warm(n.users.Get)
			s.loads(0, func() { must(n.users.Reload(bg, row(1, ""))) })
			s.ok(n.users.Import(bg, row(8, "")))
			s.warm(n.users.Get)
		},
		"writes beside a cacheable apply, but not on a hit": func(s *site, n *node) {
			left := memberOf(0, n.spring.Member)
			s.warm(left)
			s.miss(n.spring.Plain, 1, "old")
			s.miss(left, 2, "old")
			s.hit(n.spring.Get, 1, "old")
			s.hit(n.spring.Plain, 1, "old")
			s.hit(left, 2, "old")
		},
		"departure: an evict runs on failure, and before also after": func(s *site, n *node) {
			s.db.written.once(func(ctx) error { s.warm(n.users.Get); return errDown })
			s.is(n.users.InsertAnnounced(bg, row(1, "old")), errDown)
			s.miss(n.users.Get, 1, "old")
		},
	}, func(s *site, n *node, test func(*site, *node)) { test(s, n) })
}

func TestSpringAFailedCacheIsAMissAndIsReported(t *testing.T) {
	t.Parallel()
	s := onRedis(t)
	n, proxy := s.proxied()
	proxy.Refuse(true)
	proxy.Cut()
	s.miss(n.users.Get, 1, "old")
	s.is(n.Evict(bg, cache.Key("users", secret)), cache.ErrUnavailable)
	s.eventually("the breaker", func() bool { return n.seen(cache.EventBreakerOpen) > 0 })
	proxy.Refuse(false)
	s.eventually("Redis", func() bool { return n.seen(cache.EventBreakerClose) > 0 })
	n.saw(cache.EventQueued, 1)
	equal(s, "reported", n.Stats()["users"].RedisErrors > 0, true)
}
