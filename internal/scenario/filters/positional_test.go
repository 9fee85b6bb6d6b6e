package filters

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

type loader = func(context.Context, []int64) ([]*User, []error)

func each(load loader, ids ...int64) read {
	return func() string { return showEach(load(bg, ids)) }
}

func showEach(found []*User, errs []error) string {
	if len(found) != len(errs) {
		return fmt.Sprintf("%d rows and %d errors", len(found), len(errs))
	}
	texts := make([]string, len(found))
	for i := range found {
		texts[i] = show(found[i], errs[i])
	}
	return strings.Join(texts, ", ")
}

func TestAPositionalBatchAnswersEveryElement(t *testing.T) {
	eachTier(t, func(w *world) {
		loaders := decorate(w, NewCachedLoaders)
		w.miss(call(loaders.ByID, 2), "b")
		harness.Must(loaders.Save(bg, User{7, 10, "put"}))
		w.cached(call(loaders.InOrder, []int64{1, 9, 2, 1, 7, 9, 3}), "a nil b a put nil c")
		harness.Equal(w, "asked", w.db.lastAsked(), "[1 9 3]")
		w.hit(call(loaders.ByID, 9), ErrNone.Error())
		w.hit(each(loaders.Each, 9, 1, 1), "nil, a, a")
		w.uncached(call(loaders.InOrder, nil), "")

		w.db.fail(8, errDown)
		w.uncached(call(loaders.InOrder, []int64{1, 8}), "down")
		w.saw(cache.EventFault, 0)
	})
}

func TestWhatAMatchLeftOutIsAskedAgainForItsError(t *testing.T) {
	eachTier(t, func(w *world) {
		loaders := decorate(w, NewCachedLoaders)
		harness.Must(loaders.List(bg, byIDs(8, 9)))
		w.db.fail(8, ErrNone)
		w.cached(each(loaders.Each, 8, 9), "no such row, nil")
		w.hit(call(loaders.ByID, 9), ErrNone.Error())
	})
}

func TestOnlyAnElementsNotFoundIsCached(t *testing.T) {
	eachTier(t, func(w *world) {
		loaders := decorate(w, NewCachedLoaders)
		w.db.fail(8, fmt.Errorf("8: %w", ErrNone))
		w.db.fail(2, errDown)
		all := each(loaders.Each, 1, 8, 2, 9, 2, 8)
		w.miss(all, "a, 8: no such row, down, nil, down, 8: no such row")
		w.miss(all, "a, no such row, down, nil, down, no such row")
		harness.Equal(w, "asked", w.db.lastAsked(), "[2]")
		w.saw(cache.EventLoadError, 2)
		w.hit(call(loaders.ByID, 8), ErrNone.Error())

		w.db.fail(2, nil)
		w.cached(all, "a, no such row, b, nil, b, no such row")
		w.hit(func() string { return showEach(loaders.EachOf(bg, byIDs(2, 8))) }, "b, no such row")

		w.db.fail(3, errDown) // its condition is false
		w.uncached(each(loaders.Each, 3, 1), "down, a")
		w.saw(cache.EventFault, 0)
	})
}

func TestOneErrorIsThatOfEveryMissingElement(t *testing.T) {
	eachTier(t, func(w *world) {
		loaders := decorate(w, NewCachedLoaders)
		w.miss(each(loaders.Each, 1), "a")
		w.db.AfterLoad.Fail(errDown)
		w.uncached(each(loaders.Each, 2, 1, 9), "down, a, down")

		// It may mean that one is missing, or that all are.
		w.db.AfterLoad.Fail(ErrNone)
		found, errs := loaders.Each(bg, []int64{2, 9})
		harness.Equal(w, "rows", found, nil)
		harness.Equal(w, "errors", errs, []error{ErrNone})
		w.db.AfterLoad.Off()
		w.miss(each(loaders.Each, 2, 9), "b, nil")
	})
}

func TestASourceMayLeaveOutItsErrors(t *testing.T) {
	eachTier(t, func(w *world) {
		loaders := decorate(w, NewCachedLoaders)
		w.db.distort = func(found []*User, _ []error) ([]*User, []error) { return found, nil }
		w.cached(each(loaders.Each, 1, 9), "a, nil")
		w.uncached(each(loaders.Each, 3, 3), "c, c")
	})
}

func TestAnAnswerOfAnotherLengthIsNotStored(t *testing.T) {
	eachTier(t, func(w *world) {
		loaders := decorate(w, NewCachedLoaders)
		w.miss(call(loaders.ByID, 3), "c")
		w.db.distort = func(found []*User, errs []error) ([]*User, []error) { return found[1:], errs }
		w.uncached(call(loaders.InOrder, []int64{1, 2}), "b")
		w.expect(call(loaders.InOrder, []int64{1, 2, 3}), "b c", 2)
		w.db.distort = func(found []*User, errs []error) ([]*User, []error) { return found, append(errs, errDown) }
		w.uncached(each(loaders.Each, 1, 2), "2 rows and 3 errors")
		w.saw(cache.EventFault, 5)
		w.miss(call(loaders.ByID, 1), "a")
	})
}

func TestAStaleValueStandsInForOneElement(t *testing.T) {
	eachTier(t, func(w *world) {
		all := each(decorate(w, NewCachedStaleLoader).Each, 1, 2, 3, 9)
		w.db.fail(9, errDown)
		w.miss(all, "a, b, c, down")
		w.db.fail(2, errDown)
		w.db.fail(3, errors.New("forbidden"))
		w.db.set(User{1, 10, "new"})
		w.Eventually("a stale hit", func() bool { return all() == "new, b, forbidden, down" && w.node.Count(cache.EventStaleHit) > 0 })
	})
}

func TestAnElementKeepsItsValueIfItsRefreshFails(t *testing.T) {
	eachTier(t, func(w *world) {
		all := each(decorate(w, NewCachedRefreshedLoader).Each, 1, 2, 9)
		w.db.fail(9, errDown)
		w.miss(all, "a, b, down")
		w.db.fail(2, errDown)
		w.db.set(User{1, 10, "new"})
		w.Eventually("a failed refresh", func() bool { return all() == "new, b, down" && w.node.Count(cache.EventRefreshError) > 0 })
		w.db.fail(2, nil)
		w.db.set(User{2, 10, "back"})
		w.becomes(all, "new, back, down")
	})
}

func TestAnElementStaysOnScheduleIfItsReloadFails(t *testing.T) {
	eachTier(t, func(w *world) {
		all := each(decorate(w, NewCachedScheduledLoader).Each, 1, 2)
		w.miss(all, "a, b")
		w.db.fail(2, errDown)
		w.Eventually("two failed reloads", func() bool { return w.node.Count(cache.EventRefreshError) > 1 })
		harness.Equal(w, "the answer", all(), "a, b")
	})
}

func TestACallerThatLeavesKeepsItsHits(t *testing.T) {
	eachTier(t, func(w *world) {
		loader := decorate(w, NewCachedRefreshedLoader)
		w.miss(each(loader.Each, 1), "a")
		ctx, cancel := context.WithCancel(bg)
		hold := w.Hold(&w.db.AfterLoad, 10)
		answer := harness.Spawn(func() string { return showEach(loader.Each(ctx, []int64{2, 1})) })
		w.Eventually("the load", func() bool { return w.db.LoadsOf(2) > 0 })
		cancel()
		harness.Equal(w, "the answer", harness.Receive(w, "the answer", answer), "context canceled, a")
		hold.Release()
	})
}

func TestAVerifiedHitOutlastsTheErrorOfItsElement(t *testing.T) {
	eachTier(t, func(w *world) {
		both := each(decorate(w, NewCachedLoaders).Each, 1, 2)
		w.miss(both, "a, b")
		w.db.fail(2, errDown)
		w.Eventually("a verified read", func() bool {
			harness.Equal(w, "the answer", both(), "a, b")
			return w.node.Count(cache.EventVerified) > 0
		})
	}, func(o *cache.Options) { o.Verify = 0.5 })
}
