package live

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

const hour = time.Hour

func null(get getter) getter {
	return func(ctx context.Context, _ int64) (*int64, error) {
		_, err := get(ctx, missing)
		return new(int64), err
	}
}

func TestALowerLifetimeHoldsForWhatIsCached(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		w.serves(bg, null(s.Price), null(s.Note))
		w.Check(s.Override(bg, "", cache.Override{NullTTL: time.Minute}))
		harness.Equal(w, "nulls are loaded again", w.loads(bg, null(s.Price)) && w.loads(bg, null(s.Note)), true)

		w.serves(bg, s.Price, s.Note)
		w.db.value.Add(1)
		w.Check(s.Override(bg, "", cache.Override{TTL: time.Minute}))
		w.serves(bg, s.Price, s.Note)
	})
}

func TestALoadInFlightKeepsNoCopyForTheOldTime(t *testing.T) {
	run(t, standalone, func(w *world) {
		s := w.service()
		w.Check(harness.ErrorOf(s.Price(harness.Meanwhile(func() {
			w.Check(s.Override(bg, "prices", cache.Override{LocalTTL: time.Minute}))
		}), 1)))
		w.kept(ann, s.Price, s.Price)
		stats := s.Stats()["prices"]
		harness.Equal(w, "hits in Redis, and local ones", []uint64{stats.RemoteHits, stats.LocalHits}, []uint64{1, 1})
	})
}

// alone runs a test on a manager with no Redis, and on a clock of its own.
func alone(t *testing.T, test func(*world, *service)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		test(w, w.service())
		synctest.Wait() // a call that is still ending would race the audit
	})
}

func TestMaxLoadsChangesUnderLoad(t *testing.T) {
	alone(t, func(w *world, s *service) {
		capAt := func(most int) { w.Check(s.Override(bg, "prices", cache.Override{MaxLoads: most})) }
		finish := make(chan struct{})
		w.db.AfterLoad.Always(func(context.Context) error { <-finish; return nil })
		begun := func(what string, want int64) {
			w.Helper()
			synctest.Wait()
			harness.Equal(w, "loads begun "+what, w.db.Loads(), want)
		}
		capAt(2)
		for id := range int64(6) {
			go func() { _, _ = s.Price(bg, id) }()
		}
		begun("under a cap of 2", 2)
		capAt(3)
		begun("once it is 3", 3)
		capAt(1)
		finish <- struct{}{}
		finish <- struct{}{}
		begun("with one left under a cap of 1", 3)
		finish <- struct{}{}
		begun("with none left", 4)
		capAt(0)
		begun("with no cap", 6)
		close(finish)
	})
}

func TestBackgroundReloadsFollowOverrides(t *testing.T) {
	alone(t, func(w *world, s *service) {
		ranks := harness.Must(NewCachedRanks(w.db, s.Manager))
		reloads := func(d time.Duration) int64 {
			before := w.db.Loads()
			time.Sleep(d)
			synctest.Wait()
			return w.db.Loads() - before
		}
		w.read(bg, ranks.Rank)
		harness.Equal(w, "reloads at the declared refresh", reloads(25*time.Minute), 2)
		w.Check(s.Override(bg, "ranks", off))
		harness.Equal(w, "reloads while it is off", reloads(25*time.Minute), 0)

		w.Check(s.Override(bg, "ranks", cache.Override{TTL: 400 * time.Millisecond}))
		w.faults(s.Node, 1, "live override", "200ms")
		time.Sleep(time.Second) // the longest pause under the old settings
		w.read(bg, ranks.Rank)
		harness.Equal(w, "reloads at half the lowered ttl", reloads(1100*time.Millisecond), 5)
	})
}
