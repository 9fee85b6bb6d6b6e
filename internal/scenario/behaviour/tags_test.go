package behaviour

import (
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
)

func TestATagSpansCaches(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.warm(n.tagged.Get, memberOf(1, n.tagged.Member), memberOf(2, n.tagged.Member), n.users.Get)
		s.ok(n.tagged.Insert(bg, row(2, "new")))
		s.miss(n.tagged.Get, 2, "new")
		s.miss(memberOf(1, n.tagged.Member), 2, "new")
		n.everywhere(func(n *node) {
			s.hit(n.tagged.Get, 1, "old")
			s.hit(memberOf(2, n.tagged.Member), 1, "old") // org(2) is not user(2)
			s.hit(n.users.Get, 2, "old")
		})
		s.miss(memberOf(2, n.peer().tagged.Member), 2, "new")
	})
}

func TestATagFromTheResultFollowsTheRow(t *testing.T) {
	eachCase(t, map[string]func(*node) error{
		"read":  func(n *node) error { return errorOf(n.tagged.Get(bg, 7)) },
		"batch": func(n *node) error { return errorOf(n.tagged.GetMany(bg, []int64{1, 7, 8})) },
		"put":   func(n *node) error { return errorOf(n.tagged.Save(bg, &User{ID: 7, Org: 5, Name: "old"})) },
	}, func(s *site, n *node, store func(*node) error) {
		touch := func(org int64) { s.ok(n.tagged.InsertAll(bg, []*User{{ID: 99, Org: org}})) }
		s.db.set(&User{ID: 7, Org: 5, Name: "old"})
		s.ok(store(n))
		s.db.set(&User{ID: 7, Org: 6, Name: "moved"})
		touch(6)
		n.everywhere(func(n *node) { s.hit(n.tagged.Get, 7, "old") })
		touch(5)
		s.miss(n.tagged.Get, 7, "moved")
		touch(5)
		n.everywhere(func(n *node) { s.hit(n.tagged.Get, 7, "moved") })
		touch(6)
		s.miss(n.peer().tagged.Get, 7, "moved")
	})
}

func TestANullHasTheTagsOfItsParameters(t *testing.T) {
	eachCase(t, map[string]func(*node) getter{
		"read":  func(n *node) getter { return n.tagged.Get },
		"batch": func(n *node) getter { return single(n.tagged.GetMany) },
	}, func(s *site, n *node, read func(*node) getter) {
		s.miss(read(n), 7, "nil")
		n.everywhere(func(n *node) { s.hit(read(n), 7, "nil") })
		s.ok(n.tagged.Insert(bg, row(7, "new")))
		s.miss(read(n), 7, "new")
		n.saw(cache.EventFault, 0)
	})
}

func TestAPutOutlivesItsOwnCallsEvictionOfItsTag(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.warm(memberOf(1, n.tagged.Member))
		must(n.tagged.Replace(bg, row(1, "new")))
		n.everywhere(func(n *node) { s.hit(n.tagged.Get, 1, "new") })
		s.miss(memberOf(1, n.tagged.Member), 1, "new")
	})
}
