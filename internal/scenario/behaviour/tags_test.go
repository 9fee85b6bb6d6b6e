package behaviour

import (
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestATagSpansCaches(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.warm(n.tagged.Get, memberOf(1, n.tagged.Member), memberOf(2, n.tagged.Member), n.users.Get)
		w.ok(n.tagged.Insert(bg, row(2, "new")))
		w.miss(n.tagged.Get, 2, "new")
		w.miss(memberOf(1, n.tagged.Member), 2, "new")
		n.everywhere(func(n *node) {
			w.hit(n.tagged.Get, 1, "old")
			w.hit(memberOf(2, n.tagged.Member), 1, "old") // org(2) is not user(2)
			w.hit(n.users.Get, 2, "old")
		})
		w.miss(memberOf(2, n.peer().tagged.Member), 2, "new")
	})
}

func TestATagFromTheResultFollowsTheRow(t *testing.T) {
	eachCase(t, map[string]func(*node) error{
		"read":  func(n *node) error { return harness.ErrorOf(n.tagged.Get(bg, 7)) },
		"batch": func(n *node) error { return harness.ErrorOf(n.tagged.GetMany(bg, []int64{1, 7, 8})) },
		"put":   func(n *node) error { return harness.ErrorOf(n.tagged.Save(bg, &User{ID: 7, Org: 5, Name: "old"})) },
	}, func(w *world, n *node, store func(*node) error) {
		touch := func(org int64) { w.ok(n.tagged.InsertAll(bg, []*User{{ID: 99, Org: org}})) }
		w.db.set(&User{ID: 7, Org: 5, Name: "old"})
		w.ok(store(n))
		w.db.set(&User{ID: 7, Org: 6, Name: "moved"})
		touch(6)
		n.everywhere(func(n *node) { w.hit(n.tagged.Get, 7, "old") })
		touch(5)
		w.miss(n.tagged.Get, 7, "moved")
		touch(5)
		n.everywhere(func(n *node) { w.hit(n.tagged.Get, 7, "moved") })
		touch(6)
		w.miss(n.peer().tagged.Get, 7, "moved")
	})
}

func TestANullHasTheTagsOfItsParameters(t *testing.T) {
	eachCase(t, map[string]func(*node) getter{
		"read":  func(n *node) getter { return n.tagged.Get },
		"batch": func(n *node) getter { return single(n.tagged.GetMany) },
	}, func(w *world, n *node, read func(*node) getter) {
		w.miss(read(n), 7, "nil")
		n.everywhere(func(n *node) { w.hit(read(n), 7, "nil") })
		w.ok(n.tagged.Insert(bg, row(7, "new")))
		w.miss(read(n), 7, "new")
		n.saw(cache.EventFault, 0)
	})
}

func TestAPutOutlivesItsOwnCallsEvictionOfItsTag(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.warm(memberOf(1, n.tagged.Member))
		harness.Must(n.tagged.Replace(bg, row(1, "new")))
		n.everywhere(func(n *node) { w.hit(n.tagged.Get, 1, "new") })
		w.miss(memberOf(1, n.tagged.Member), 1, "new")
	})
}
