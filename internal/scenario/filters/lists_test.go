package filters

import (
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestARowEvictsTheListsThatShowIt(t *testing.T) {
	eachTier(t, func(w *world) {
		lists := decorate(w, NewCachedLists)
		page, index, other := call(lists.Page, 10), call(lists.Index, 10), call(lists.Page, 20)
		w.cached(page, "a b nil")
		w.cached(index, "map[a:{1 10 a} b:{2 10 b}]")
		w.cached(other, "c nil")

		w.db.set(User{2, 10, "new"})
		w.Check(lists.Touch(bg, 2))
		w.hit(other, "c nil")
		w.cached(page, "a new nil")
		w.cached(index, "map[a:{1 10 a} new:{2 10 new}]")

		harness.Must(lists.Reorder(bg, 20))
		w.hit(other, "c nil")
		w.Check(lists.Touch(bg, 3))
		w.miss(other, "c nil")
		w.saw(cache.EventFault, 0)
	})
}

func TestARowThatJoinsNeedsTheTagOfTheList(t *testing.T) {
	eachTier(t, func(w *world) {
		users := decorate(w, NewCachedUsers)
		list := call(users.List, &Find{Org: 30})
		w.cached(list, "")
		w.db.set(User{7, 30, "joined"})
		w.Check(users.Touch(bg, 7))
		w.hit(list, "")
		w.Check(users.Join(bg, 30))
		w.cached(list, "joined")
	})
}

func TestAListIsNotStoredIfARowChangedDuringItsLoad(t *testing.T) {
	eachTier(t, func(w *world) {
		lists := decorate(w, NewCachedLists)
		harness.Must(lists.Page(harness.Meanwhile(func() {
			w.db.set(User{2, 10, "new"})
			w.Check(lists.Touch(bg, 2))
		}), 10))
		w.miss(call(lists.Page, 10), "a new nil")
	})
}

func TestARefreshedListHasTheTagsOfItsNewRows(t *testing.T) {
	eachTier(t, func(w *world) {
		refreshed := decorate(w, NewCachedRefreshed)
		list := call(refreshed.List, &Find{Org: 20})
		w.miss(list, "c")
		w.db.set(User{7, 20, "joined"})
		w.becomes(list, "c joined")
		w.db.set(User{7, 20, "new"})
		w.Check(refreshed.Touch(bg, 7))
		harness.Equal(w, "the answer", list(), "c new")
	})
}

func TestAListWithOverAThousandTagsIsNotCached(t *testing.T) {
	eachTier(t, func(w *world) {
		for id := range int64(1000) {
			w.db.set(User{100 + id, 30, "x"})
		}
		lists := decorate(w, NewCachedLists)
		page, source := call(lists.Page, 30), call(w.db.Page, 30)
		w.cached(page, source())
		w.saw(cache.EventTooLarge, 0)

		w.db.set(User{5000, 30, "x"})
		w.Check(lists.Touch(bg, 1099))
		w.uncached(page, source())
		w.saw(cache.EventTooLarge, 2)
		w.cached(call(lists.Team, 30), source()) // its rows all give one tag
		w.saw(cache.EventFault, 0)
	})
}
