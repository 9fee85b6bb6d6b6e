package filters

import (
	"testing"

	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestEachCacheableTakesItsOwnCalls(t *testing.T) {
	eachTier(t, func(w *world) {
		users := decorate(w, NewCachedUsers)
		id, name := call(users.Get, byID(1)), call(users.Get, &Find{Name: "a"})
		w.cached(id, "a")
		w.cached(name, "a")
		w.hit(call(users.ByID, 1), "a")
		w.cached(call(users.Get, byID(0)), ErrNone.Error()) // a pointer to zero is set

		w.Check(users.Forget(bg, 1))
		w.hit(name, "a")
		w.miss(call(users.ByID, 1), "a")
		w.hit(id, "a")
		w.Check(users.Touch(bg, 1))
		w.miss(id, "a")
		w.miss(name, "a")

		w.db.set(User{1, 10, "new"})
		w.miss(call(users.Get, &Find{ID: new(int64(1)), Fresh: true}), "new")
		w.hit(id, "new")
	})
}

func TestAnyOtherCallGoesToTheSource(t *testing.T) {
	eachTier(t, func(w *world) {
		users, one, none := decorate(w, NewCachedUsers), new(int64(1)), ErrNone.Error()
		w.cached(call(users.Get, byID(1)), "a")
		w.cached(call(users.Get, &Find{Name: "b"}), "b")
		w.uncached(call(users.Get, &Find{ID: one, Org: 20}), none)
		w.uncached(call(users.Get, &Find{ID: one, Name: "b"}), none)
		w.uncached(call(users.Get, &Find{ID: one, deleted: true}), none)
		w.uncached(call(users.Get, &Find{ID: one, Limit: new(0)}), none)
		w.uncached(call(users.Get, &Find{ID: one, IDs: []int64{}}), none)
		w.uncached(call(users.Get, &Find{}), "a")
		w.uncached(call(users.Get, nil), "a")
		w.hit(call(users.Get, byID(1)), "a")
		w.saw(cache.EventBypass, 14)
		w.saw(cache.EventFault, 0)
	})
}

func TestAPutBuildsTheFilterForItsTags(t *testing.T) {
	eachTier(t, func(w *world) {
		users := decorate(w, NewCachedUsers)
		harness.Must(users.Save(bg, User{7, 10, "put"}))
		w.hit(call(users.Get, byID(7)), "put")
		w.Check(users.Touch(bg, 7))
		w.miss(call(users.Get, byID(7)), "put")
	})
}

func TestAFieldCanBeTheScope(t *testing.T) {
	eachTier(t, func(w *world) {
		scoped := decorate(w, NewCachedScoped)
		harness.Must(scoped.Save(bg, User{7, 10, "put"}))
		w.hit(call(scoped.Get, &Find{Org: 10, ID: new(int64(7))}), "put")
		w.miss(call(scoped.Get, &Find{Org: 20, ID: new(int64(7))}), ErrNone.Error())
		w.uncached(call(scoped.Get, byID(7)), "put")
		w.saw(cache.EventFault, 0)
	})
}

func TestABatchOfAFieldAsksForWhatIsMissing(t *testing.T) {
	eachTier(t, func(w *world) {
		users, find := decorate(w, NewCachedUsers), byIDs(3, 1, 9, 2)
		w.miss(call(users.Get, byID(1)), "a")
		during := harness.Meanwhile(func() { harness.Equal(w, "the caller's filter in the load", find, byIDs(3, 1, 9, 2)) })
		harness.Equal(w, "the answer", show(users.List(during, find)), "c a b")
		harness.Equal(w, "asked", w.db.lastAsked(), "[3 9 2]")
		harness.Equal(w, "the caller's filter", find, byIDs(3, 1, 9, 2))
		w.hit(call(users.List, find), "c a b")
		w.hit(call(users.Get, byID(9)), ErrNone.Error())

		w.Check(users.Touch(bg, 2))
		w.cached(call(users.ListByValue, *find), "c a b")
		harness.Equal(w, "asked", w.db.lastAsked(), "[2]")

		w.uncached(call(users.List, &Find{IDs: find.IDs, Limit: new(1)}), "a")
		w.uncached(call(users.ListByValue, Find{IDs: find.IDs, deleted: true}), "")
		w.uncached(call(users.List, &Find{IDs: []int64{}}), "")
		w.uncached(call(decorate(w, NewCachedStale).List, nil), "a b c")
		w.saw(cache.EventFault, 0)
	})
}

func TestARefreshHasItsOwnFilter(t *testing.T) {
	eachTier(t, func(w *world) {
		refreshed := decorate(w, NewCachedRefreshed)
		reads := map[string]read{"new": call(refreshed.Get, byID(1)), "c new": call(refreshed.List, byIDs(3, 1))}
		for _, r := range reads {
			r()
		}
		w.db.set(User{1, 10, "new"})
		for want, r := range reads {
			w.becomes(r, want)
		}
		w.saw(cache.EventMiss, 3)
		w.saw(cache.EventFault, 0)
	})
}

func TestWhatAPutStoredIsReloadedOnSchedule(t *testing.T) {
	eachTier(t, func(w *world) {
		scheduled := decorate(w, NewCachedScheduled)
		harness.Must(scheduled.Save(bg, User{7, 10, "put"}))
		w.db.set(User{7, 10, "new"})
		w.Eventually("both reloads", func() bool { return w.db.LoadsOf(7) > 0 && w.db.Loads() > int64(w.db.LoadsOf(7)) })
		w.becomes(call(scheduled.Get, byID(7)), "new")
		w.becomes(call(scheduled.List, &Find{Org: 10, IDs: []int64{7}}), "new")
		w.saw(cache.EventMiss, 0)
		w.saw(cache.EventFault, 0)
	})
}

func TestOnlyTheCallsOfTheFilterGetStaleValues(t *testing.T) {
	eachTier(t, func(w *world) {
		stale := decorate(w, NewCachedStale)
		for want, r := range map[string]read{"a": call(stale.Get, byID(1)), "b a": call(stale.List, byIDs(2, 1))} {
			w.db.AfterLoad.Off()
			w.miss(r, want)
			w.db.AfterLoad.Fail(errDown)
			before := w.node.Count(cache.EventStaleHit)
			w.Eventually("a stale hit", func() bool {
				harness.Equal(w, "the answer", r(), want)
				return w.node.Count(cache.EventStaleHit) > before
			})
		}
		w.miss(call(stale.Get, &Find{ID: new(int64(1)), Org: 10}), "down")
	})
}

func TestProtobufRequests(t *testing.T) {
	eachTier(t, func(w *world) {
		requests := decorate(w, NewCachedRequests)
		w.cached(call(requests.Describe, structpb.NewStringValue("")), "")
		w.cached(call(requests.Describe, structpb.NewNumberValue(0)), "0")
		w.uncached(call(requests.Describe, structpb.NewBoolValue(false)), "false")
		w.uncached(call(requests.Describe, nil), "<nil>")
		newer := structpb.NewNumberValue(0)
		newer.ProtoReflect().SetUnknown([]byte{15 << 3, 1})
		w.uncached(call(requests.Describe, newer), "0")

		w.cached(call(requests.Measure, &fieldmaskpb.FieldMask{Paths: []string{"a"}}), "map[a:1]")
		both := &fieldmaskpb.FieldMask{Paths: []string{"a", "bb"}}
		w.cached(call(requests.Measure, both), "map[a:1 bb:2]")
		harness.Equal(w, "asked", w.db.lastAsked(), "[bb]")
		harness.Equal(w, "the caller's request", both.GetPaths(), []string{"a", "bb"})
		w.uncached(call(requests.Measure, nil), "map[]")
		w.saw(cache.EventFault, 0)
	})
}
