package lifetimes

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

const due = 11 * time.Minute // past the refresh of Ahead

// dueRow returns a decorator whose row 1 is due, at version 0, while the source has version 1.
func dueRow(w *world, m *cache.Manager) Ahead {
	repo := open(w, NewCachedAhead, m)
	w.expect(repo.Get, 1, 0)
	w.Pass(due)
	w.src.version.Add(1)
	return repo
}

func awaitRefreshes(w *world, m *cache.Manager, name string, n uint64) {
	w.Helper()
	w.Eventually("a reload to end", func() bool { return m.Stats()[name].Refreshes >= n })
}

func TestDueHitReturnsAtOnceAndReloadsOnceInAllProcesses(t *testing.T) {
	everywhere(t, func(w *world) {
		repos := []Ahead{dueRow(w, w.peer()), open(w, NewCachedAhead, w.peer()), open(w, NewCachedAhead, w.peer())}
		held := w.Hold(&w.src.AfterLoad, 100)
		var callers sync.WaitGroup
		for i := range 30 {
			callers.Go(func() {
				if row, err := repos[i%3].Get(ctx, 1); err != nil || row.Version != 0 {
					w.Errorf("got %v, %v; want the old row", row, err)
				}
			})
		}
		callers.Wait()
		w.Await("the reload", held.Reached)
		held.Release()
		for _, repo := range repos {
			w.Eventually("the new row", func() bool { return w.read(repo.Get, 1) == 1 })
		}
		w.expectLoads(1, 2)
	})
}

func TestRefreshNeedsADueHitAndStartsTTLAgain(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo := open(w, NewCachedAhead, m)
		w.expect(repo.Get, 1, 0)
		w.src.version.Add(1)
		w.Pass(8 * time.Minute)
		w.expect(repo.Get, 1, 0)
		w.Pass(42 * time.Minute)
		w.expectLoads(1, 1)

		w.expect(repo.Get, 1, 0)
		awaitRefreshes(w, m, "ahead", 1)
		w.src.version.Add(1)
		w.Pass(50 * time.Minute)
		w.expect(repo.Get, 1, 1)
		awaitRefreshes(w, m, "ahead", 2)
		w.expectMisses(m, "ahead", 1)

		w.src.version.Add(1)
		w.Pass(time.Hour)
		w.expect(repo.Get, 1, 3)
	})
}

func TestLocalCopyDoesNotHideThatAnEntryIsDue(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := open(w, NewCachedAssorted, w.peer())
		w.expect(repo.Quick, 1, 0)
		w.src.version.Add(1)
		w.Eventually("the new row", func() bool { return w.read(repo.Quick, 1) == 1 })
	})
}

func TestBatchReloadsItsDueElementsInOneCall(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo := open(w, NewCachedAhead, m)
		_, err := repo.GetMany(ctx, []int64{1, 2})
		w.Check(err)
		w.Pass(due)
		w.expect(repo.Get, 3, 0)
		w.src.version.Add(1)

		ids := []int64{3, 2, 4, 1, 2}
		rows, err := repo.GetMany(ctx, ids)
		clear(ids)
		if want := []*Row{{ID: 3}, {ID: 2}, {ID: 4, Version: 1}, {ID: 1}}; err != nil || !reflect.DeepEqual(rows, want) {
			w.Fatalf("got %v, %v", rows, err)
		}
		awaitRefreshes(w, m, "ahead", 1)
		if batches, _ := w.src.asked(); !reflect.DeepEqual(batches, [][]int64{{1, 2}, {4}, {2, 1}}) {
			w.Errorf("the source was asked for %v", batches)
		}
		w.Pass(time.Second)
		w.expect(repo.Get, 1, 1)
		w.expect(repo.Get, 2, 1)
		w.expect(repo.Get, 3, 0)
	})
}

func newFilter() *Filter {
	return &Filter{Words: []string{"red"}, Limit: new(5), Boost: map[string]int{"new": 2}}
}

func spoil(f *Filter) { f.Words[0], *f.Limit, f.Boost["new"] = "spoilt", -1, -1 }

func TestReloadHasItsOwnArgumentsAndTheCallersValues(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo := open(w, NewCachedAhead, m)
		request, cancel := context.WithCancel(context.WithValue(ctx, tenantKey{}, "acme"))
		defer cancel()
		want, err := repo.Search(request, newFilter())
		w.Check(err)
		w.Pass(due)

		held, f := w.Hold(&w.src.AfterLoad, 1), newFilter()
		_, err = repo.Search(request, f)
		w.Check(err)
		spoil(f)
		cancel()
		w.Await("the reload", held.Reached)
		held.Release()
		awaitRefreshes(w, m, "search", 1)
		if _, got := w.src.asked(); !reflect.DeepEqual(got, []string{want, want}) {
			w.Errorf("the source saw %q, want %q twice", got, want)
		}
	})
}

func TestReloadThatFindsNothingReplacesTheValue(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo := dueRow(w, m)
		w.src.AfterLoad.Fail(ErrNone)
		w.expect(repo.Get, 1, 0)
		awaitRefreshes(w, m, "ahead", 1)
		w.Pass(time.Second)
		if row, err := repo.Get(ctx, 1); !errors.Is(err, ErrNone) {
			w.Errorf("got %v, %v", row, err)
		}
		w.expectLoads(1, 2)
	})
}

func TestReloadNeverUndoesAPut(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.peer()
		repo, held := dueRow(w, m), w.Hold(&w.src.AfterLoad, 1)
		w.expect(repo.Get, 1, 0)
		w.Await("the reload", held.Reached)
		w.expect(open(w, NewCachedAhead, w.peer()).Save, 1, 2)
		held.Release()
		awaitRefreshes(w, m, "ahead", 1)
		w.Pass(time.Second)
		w.expect(repo.Get, 1, 2)
		w.expectLoads(1, 2)
	})
}

func TestReloadNeverRevivesAnEvictedEntry(t *testing.T) {
	t.Parallel()
	for name, target := range evictions("ahead") {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(w *world) {
				m := w.peer()
				repo, held := dueRow(w, m), w.Hold(&w.src.AfterLoad, 1)
				w.expect(repo.Get, 1, 0)
				w.Await("the reload", held.Reached)
				w.src.version.Add(1)
				w.Check(w.peer().Evict(ctx, target))
				held.Release()
				awaitRefreshes(w, m, "ahead", 1)
				w.Pass(time.Second)
				w.expect(repo.Get, 1, 2)
			})
		})
	}
}
