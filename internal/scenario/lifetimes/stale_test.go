package lifetimes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

const expired = 11 * time.Minute // past the ttl of Stale

// staleRow returns a decorator whose row 1 has expired, at version 0, while the source has version 1.
func staleRow(w *world, m *cache.Manager) Stale {
	repo := open(w, NewCachedStale, m)
	w.expect(repo.Get, 1, 0)
	w.Pass(expired)
	w.src.version.Add(1)
	return repo
}

func (w *world) expectError(get getter, id int64, want error) {
	w.Helper()
	if row, err := get(ctx, id); !errors.Is(err, want) || row != nil {
		w.Fatalf("got %+v, %v; want the error %q", row, err, want)
	}
}

func TestStaleValueAnswersOnlyAFailedLoad(t *testing.T) {
	everywhere(t, func(w *world) {
		var reported []error
		repo := staleRow(w, w.manager(cache.Options{Observer: func(_ context.Context, e cache.Event) {
			if e.Kind == cache.EventStaleHit {
				reported = append(reported, e.Err)
			}
		}}))
		w.src.AfterLoad.Fail(errDown)
		w.expect(repo.Get, 1, 0)
		w.expectError(repo.Get, 2, errDown)
		w.src.AfterLoad.Off()
		w.expect(repo.Get, 1, 1)
		if len(reported) != 1 || !errors.Is(reported[0], errDown) {
			w.Errorf("reported %v", reported)
		}
	})
}

func TestStaleValueEnds(t *testing.T) {
	everywhere(t, func(w *world) {
		staleRow(w, w.peer())
		repo := open(w, NewCachedStale, w.peer())
		w.src.AfterLoad.Fail(errDown)
		w.Pass(55 * time.Minute)
		w.expect(repo.Get, 1, 0)
		w.Pass(4 * time.Minute)
		w.expectError(repo.Get, 1, errDown)
	})
}

func TestStaleIfChoosesTheErrors(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := staleRow(w, w.peer())
		w.src.AfterLoad.Fail(fmt.Errorf("row 1: %w", ErrForbidden))
		for range 4 {
			w.expectError(repo.Get, 1, ErrForbidden)
		}
	})
}

func TestStaleValueAnswersALoadThatRanOutOfTime(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := staleRow(w, w.peer())
		w.Hold(&w.src.AfterLoad, 1)
		brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		if row, err := repo.Get(brief, 1); err != nil || row.Version != 0 {
			w.Errorf("got %v, %v", row, err)
		}
	})
}

func TestNoStaleValueOnceTheSourceHasNone(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := staleRow(w, w.peer())
		w.src.AfterLoad.Fail(ErrNone)
		w.expectError(repo.Get, 1, ErrNone)
		w.Pass(time.Minute) // the null ends
		w.src.AfterLoad.Fail(errDown)
		w.expectError(repo.Get, 1, errDown)
	})
}

func TestAnswerThatIsNotStoredStillEndsTheStaleValue(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*source){
		"null=off": func(s *source) { s.AfterLoad.Fail(ErrNone) },
		"unless":   func(s *source) { s.setLife(-1) },
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(w *world) {
				repo := open(w, NewCachedAssorted, w.peer())
				w.expect(repo.Picky, 1, 0)
				w.Pass(expired)
				change(w.src)
				_, _ = repo.Picky(ctx, 1)
				w.expectLoads(1, 2)
				w.src.AfterLoad.Fail(errDown)
				w.expectError(repo.Picky, 1, errDown)
			})
		})
	}
}

func TestValueEvictedDuringTheFailingLoadIsNotReturned(t *testing.T) {
	t.Parallel()
	for name, target := range evictions("stale") {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(w *world) {
				repo, writer := staleRow(w, w.peer()), w.peer()
				w.src.AfterLoad.Always(func(context.Context) error { return errors.Join(errDown, writer.Evict(ctx, target)) })
				w.expectError(repo.Get, 1, errDown)
				w.src.AfterLoad.Fail(errDown)
				w.expectError(repo.Get, 1, errDown)
			})
		})
	}
}

func TestStaleLoadsBackOff(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo, began := staleRow(w, m), time.Now()
		w.src.AfterLoad.Fail(errDown)
		for range 100 {
			w.expect(repo.Get, 1, 0)
			time.Sleep(5 * time.Millisecond)
		}
		if n, most := w.src.LoadsOf(1)-1, mostTries(time.Since(began), 30*time.Second); n < 3 || n > most {
			w.Errorf("%d loads, want from 3 to %d", n, most)
		}
		w.Check(m.Evict(ctx, cache.Key("stale", 1)))
		w.expectError(repo.Get, 1, errDown)
		w.src.AfterLoad.Off()
		w.expect(repo.Get, 1, 1)
	})
}

func TestEveryWaiterGetsTheStaleValue(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := staleRow(w, w.peer())
		w.src.AfterLoad.Always(func(context.Context) error { time.Sleep(50 * time.Millisecond); return errDown })
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				row, err := repo.Get(ctx, 1)
				if err != nil || row.Version != 0 {
					w.Errorf("got %v, %v", row, err)
					return
				}
				row.Version = -1 // each has its own
			})
		}
		callers.Wait()
	})
}

func TestBatchIsStaleOnlyIfItCanBeWhole(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := staleRow(w, w.peer())
		w.expect(repo.Get, 2, 1)
		w.src.AfterLoad.Fail(errDown)
		if rows, err := repo.GetMany(ctx, []int64{2, 1}); err != nil || len(rows) != 2 || rows[0].Version != 1 || rows[1].Version != 0 {
			w.Errorf("got %v, %v", rows, err)
		}
		if rows, err := repo.GetMany(ctx, []int64{1, 2, 3}); !errors.Is(err, errDown) || rows != nil {
			w.Errorf("got %v, %v", rows, err)
		}
	})
}

func TestForcedReadIsNeverStale(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := staleRow(w, w.peer())
		w.src.AfterLoad.Fail(errDown)
		if row, err := repo.Get(cache.WithForce(ctx), 1); !errors.Is(err, errDown) {
			w.Errorf("got %v, %v", row, err)
		}
		w.expect(repo.Get, 1, 0)
	})
}
