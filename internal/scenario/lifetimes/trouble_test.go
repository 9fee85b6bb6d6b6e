package lifetimes

import (
	"context"
	"errors"
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

const workers = 64 // of one manager

var failures = map[string]func(context.Context) error{
	"error":  func(context.Context) error { return errDown },
	"panic":  func(context.Context) error { panic("broken") },
	"Goexit": func(context.Context) error { runtime.Goexit(); return nil },
}

// mostTries is how many loads a back-off that doubles from 50 ms up to longest allows in a span.
func mostTries(span, longest time.Duration) int {
	return 3 + int(math.Log2(1+float64(min(span, longest))/float64(50*time.Millisecond))) + int(span/longest)
}

func TestFailedReloadKeepsTheValueAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	for name, failure := range failures {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(w *world) {
				m := w.peer()
				repo, began := dueRow(w, m), time.Now()
				w.src.AfterLoad.Always(failure)
				w.Eventually("six failed reloads", func() bool {
					w.expect(repo.Get, 1, 0)
					return m.Stats()["ahead"].RefreshErrors >= 6
				})
				if took := time.Since(began); took < (50+100+200+400)*time.Millisecond {
					w.Errorf("six tries took only %v", took)
				}
				w.src.AfterLoad.Off()
				w.Eventually("the new row", func() bool { return w.read(repo.Get, 1) == 1 })
				w.expectMisses(m, "ahead", 1)
			})
		})
	}
}

func TestFailedReloadDoesNotLengthenTTL(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo := dueRow(w, m)
		w.src.AfterLoad.Fail(errDown)
		w.expect(repo.Get, 1, 0)
		w.Eventually("the failure", func() bool { return m.Stats()["ahead"].RefreshErrors == 1 })
		w.Pass(time.Hour - due)
		if row, err := repo.Get(ctx, 1); !errors.Is(err, errDown) {
			w.Errorf("got %v, %v", row, err)
		}
	})
}

func TestFailedBackgroundReloadBacksOffWithNoCaller(t *testing.T) {
	t.Parallel()
	for name, failure := range failures {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(w *world) {
				m := w.peer()
				repo := open(w, NewCachedScheduled, m)
				w.expect(repo.Get, 1, 0)
				w.src.AfterLoad.Always(failure)
				began, before := time.Now(), w.src.LoadsOf(1)
				w.Eventually("six failed reloads", func() bool { return m.Stats()["scheduled"].RefreshErrors >= 6 })
				if took := time.Since(began); took < (50+100+200+400)*time.Millisecond {
					w.Errorf("%d tries took only %v", w.src.LoadsOf(1)-before, took)
				}
				w.src.AfterLoad.Off()
				w.src.version.Add(1)
				w.awaitLoads(w.src, 1, w.src.LoadsOf(1)+2)
				w.expect(repo.Get, 1, 1)
				w.expectMisses(m, "scheduled", 1)
			})
		})
	}
}

func TestReloadEndsAtRefreshTimeout(t *testing.T) {
	everywhere(t, func(w *world) {
		reported := make(chan error, 10)
		repo := dueRow(w, w.manager(cache.Options{
			RefreshTimeout: 100 * time.Millisecond,
			Observer: func(_ context.Context, e cache.Event) {
				if e.Kind == cache.EventRefreshError {
					reported <- e.Err
				}
			},
		}))
		// An answer that comes after the deadline may have been cut short, even with no error.
		w.src.AfterLoad.Always(func(ctx context.Context) error { <-ctx.Done(); return nil })
		w.expect(repo.Get, 1, 0)
		w.Eventually("the report", func() bool { return len(reported) > 0 })
		if err := <-reported; !errors.Is(err, context.DeadlineExceeded) {
			w.Errorf("reported %v", err)
		}
		w.Pass(time.Second)
		w.expect(repo.Get, 1, 0)
	})
}

func TestReloadsRunInABoundedPool(t *testing.T) {
	everywhere(t, func(w *world) {
		const rows = workers + 20
		repo := open(w, NewCachedAhead, w.manager(cache.Options{RefreshTimeout: time.Hour}))
		readAll := func() (reloaded int64) {
			for id := range int64(rows) {
				reloaded += w.read(repo.Get, id)
			}
			return reloaded
		}
		readAll()
		w.Pass(due)
		w.src.version.Add(1)
		held := w.Hold(&w.src.AfterLoad, rows)
		readAll()
		w.Eventually("a full pool", func() bool { return held.Arrived() >= workers })
		if readAll(); held.Arrived() != workers {
			w.Errorf("%d reloads at once", held.Arrived())
		}
		held.Release()
		w.Eventually("every row to be reloaded", func() bool { return readAll() == rows })
	})
}

func TestBackgroundReloadsWaitForAWorker(t *testing.T) {
	inProcess(t, func(w *world) {
		const rows = 3 * workers
		repo := open(w, NewCachedScheduled, w.peer())
		for id := range int64(rows) {
			w.expect(repo.Get, id, 0)
		}
		held := w.Hold(&w.src.AfterLoad, rows)
		time.Sleep(10 * period)
		if n := held.Arrived(); n != workers {
			w.Errorf("%d reloads at once", n)
		}
		held.Release()
		synctest.Wait()
		for id := range int64(rows) {
			w.expectLoads(id, 2)
		}
	})
}

func TestCloseCancelsReloads(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.manager(cache.Options{RefreshTimeout: time.Hour})
		repo := dueRow(w, m)
		started, stuck := make(chan context.Context, 1), make(chan struct{})
		defer close(stuck)
		w.src.AfterLoad.Always(func(ctx context.Context) error {
			started <- ctx
			<-stuck // a source that ignores its context
			return nil
		})
		w.expect(repo.Get, 1, 0)
		w.Eventually("the reload", func() bool { return len(started) > 0 })

		limit, began := time.Second, time.Now()
		if w.Redis != nil && !*full {
			limit *= 10 // the clock is real, and the machine may be busy
		}
		w.Check(m.Close())
		if took := time.Since(began); took > limit {
			w.Errorf("Close took %v", took)
		}
		if err := (<-started).Err(); !errors.Is(err, context.Canceled) {
			w.Errorf("the reload's context has the error %v", err)
		}
	})
}

func TestCloseHandsAReloadToOthers(t *testing.T) {
	onRedis(t, func(w *world) {
		m := w.peer()
		repo, held := dueRow(w, m), w.Hold(&w.src.AfterLoad, 1)
		w.expect(repo.Get, 1, 0)
		w.Await("the reload", held.Reached)
		w.Check(m.Close())
		other := open(w, NewCachedAhead, w.peer())
		w.Eventually("the new row", func() bool { return w.read(other.Get, 1) == 1 })
		if n := m.Stats()["ahead"].RefreshErrors; n != 0 {
			w.Errorf("Close was reported as %d failures", n)
		}
	})
}
