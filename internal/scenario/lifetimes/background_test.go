package lifetimes

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

func TestBackgroundReloadsOncePerPeriod(t *testing.T) {
	inProcess(t, func(w *world) {
		m := w.peer()
		repo := open(w, NewCachedScheduled, m)
		for id := range int64(100) {
			w.expect(repo.Get, id, 0)
		}
		for range 105 {
			time.Sleep(period / 10)
			w.expect(repo.Get, 1, 0)
		}
		for id := range int64(100) {
			w.expectLoads(id, 11)
		}
		w.expectMisses(m, "scheduled", 100)
	})
}

func TestBackgroundReloadsWhatAnyMethodStored(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo := open(w, NewCachedScheduled, m)
		w.read(repo.Get, 1)
		_, err := repo.GetMany(ctx, []int64{2, 3})
		w.Check(err)
		w.read(repo.Save, 4)
		w.read(open(w, NewCachedWriter, w.peer()).Save, 5)

		version := w.src.version.Add(1)
		for id := int64(1); id <= 5; id++ {
			w.awaitLoads(w.src, id, w.src.LoadsOf(id)+2)
			w.expect(repo.Get, id, version)
		}
		w.expectMisses(m, "scheduled", 3)
	})
}

func TestBackgroundKeepsTheArgumentsButNoContext(t *testing.T) {
	everywhere(t, func(w *world) {
		f := newFilter()
		_, err := open(w, NewCachedScheduled, w.peer()).Search(context.WithValue(ctx, tenantKey{}, "acme"), f)
		w.Check(err)
		spoil(f)
		w.awaitLoads(w.src, 0, 4)
		_, got := w.src.asked()
		if want := []string{"acme [red] 5 map[new:2]", " [red] 5 map[new:2]"}; !slices.Equal(slices.Compact(got), want) {
			w.Errorf("the source saw %q, want %q", got, want)
		}
	})
}

func TestProcessThatStartedLaterReloads(t *testing.T) {
	onRedis(t, func(w *world) {
		maker := w.peer()
		repo := open(w, NewCachedScheduled, maker)
		w.read(repo.Get, 1)
		_, err := repo.GetMany(ctx, []int64{2})
		w.Check(err)
		want, err := repo.Search(ctx, newFilter())
		w.Check(err)
		w.Check(maker.Close())

		later := newSource()
		openOver(w, NewCachedScheduled, w.peer(), later)
		for id := range int64(3) {
			w.awaitLoads(later, id, 2)
		}
		if _, got := later.asked(); got[0] != want {
			w.Errorf("the source saw %q, want %q", got[0], want)
		}
	})
}

func TestProcessThatCannotReloadLeavesItToOthers(t *testing.T) {
	onRedis(t, func(w *world) {
		maker := w.peer()
		repo, err := NewCachedRelease[int64](release[int64]{w.src}, maker, "one")
		w.Check(err)
		w.read(repo.Find, 1)
		w.Check(maker.Close())

		unfit := newSource()
		openOver(w, NewCachedScheduled, w.peer(), unfit)
		_, err = NewCachedRelease[string](release[string]{unfit}, w.peer(), "one")
		w.Check(err)
		_, err = NewCachedRelease[int64](release[int64]{unfit}, w.peer(), "another source")
		w.Check(err)
		_, err = NewCachedRelease[int64](release[int64]{unfit}, w.manager(cache.Options{Disabled: true}), "one")
		w.Check(err)
		time.Sleep(5 * period)

		fit := newSource()
		_, err = NewCachedRelease[int64](release[int64]{fit}, w.peer(), "one")
		w.Check(err)
		w.awaitLoads(fit, 0, 2)
		if n := unfit.LoadsOf(0) + unfit.LoadsOf(1); n != 0 {
			w.Errorf("%d loads by processes that lack the method", n)
		}
	})
}

func TestBackgroundCallsTheFirstDecoratorOutsideATransaction(t *testing.T) {
	inProcess(t, func(w *world) {
		m, inTx, second := w.peer(), newSource(), newSource()
		tx, end := cache.WithTx(ctx)
		openOver(w, NewCachedScheduled, m, inTx, cache.ForTx(tx))
		end()
		open(w, NewCachedScheduled, m)
		w.read(openOver(w, NewCachedScheduled, m, second).Get, 1)
		time.Sleep(3*period + period/2)
		if got := []int{inTx.LoadsOf(1), w.src.LoadsOf(1), second.LoadsOf(1)}; !slices.Equal(got, []int{0, 3, 1}) {
			w.Errorf("loads by decorator: %v", got)
		}
	})
}

func TestEvictionEndsTheSchedule(t *testing.T) {
	t.Parallel()
	for name, target := range evictions("scheduled") {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(w *world) {
				m := w.peer()
				repo := open(w, NewCachedScheduled, m)
				w.read(repo.Get, 1)
				held := w.Hold(&w.src.AfterLoad, 1)
				w.Await("a reload", held.Reached)
				w.src.version.Add(1)
				w.Check(m.Evict(ctx, target))
				held.Release()
				w.awaitQuiet(1)
				w.awaitNoKeys("#due:*")
				w.awaitNoKeys("#reload:*")
				w.expect(repo.Get, 1, 1)
				w.expectMisses(m, "scheduled", 2)
			})
		})
	}
}

func TestScheduleSurvivesAPutDuringASlowReload(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := open(w, NewCachedScheduled, w.peer())
		w.read(repo.Get, 1)
		held := w.Hold(&w.src.AfterLoad, 1)
		w.Await("a reload", held.Reached)
		w.read(repo.Save, 1)
		time.Sleep(3 * period) // the put's own turn comes and goes
		held.Release()
		w.awaitLoads(w.src, 1, w.src.LoadsOf(1)+2)
		w.expect(repo.Get, 1, 1)
	})
}

func TestDueHitRestoresALostSchedule(t *testing.T) {
	onRedis(t, func(w *world) {
		maker := w.peer()
		w.read(open(w, NewCachedScheduled, maker).Get, 1)
		w.Check(maker.Close())
		w.Check(w.Redis.Del(ctx, w.keys("#due:*")...).Err())
		later := newSource()
		repo := openOver(w, NewCachedScheduled, w.peer(), later)
		w.Eventually("a due hit", func() bool { w.read(repo.Get, 1); return later.LoadsOf(1) > 0 })
		w.awaitLoads(later, 1, 3)
	})
}

func TestEntryWhoseKeyHasMovedOnLeavesTheSchedule(t *testing.T) {
	inProcess(t, func(w *world) {
		m := w.peer()
		w.read(open(w, NewCachedUnattended, m).Dated, 1)
		day.Add(1)
		time.Sleep(2 * idle)
		before := m.Stats()["dated"]
		time.Sleep(time.Minute)
		synctest.Wait()
		if after := m.Stats()["dated"]; after != before {
			w.Errorf("work goes on for an entry that has ended:\n%+v\n%+v", before, after)
		}
	})
}

func TestBackgroundUnderRemoteOff(t *testing.T) {
	onRedis(t, func(w *world) {
		m := w.peer()
		repo := open(w, NewCachedUnattended, m)
		w.read(repo.Private, 1)
		w.src.version.Add(1)
		w.awaitLoads(w.src, 1, w.src.LoadsOf(1)+2)
		w.expect(repo.Private, 1, 1)
		w.expectMisses(m, "private", 1)
		if keys := w.keys("*"); len(keys) > 0 {
			w.Errorf("Redis holds %q", keys)
		}
		w.Check(w.peer().Evict(ctx, cache.Key("private", 1)))
		w.awaitQuiet(1)
	})
}
