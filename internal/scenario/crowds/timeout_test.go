package crowds

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// leave starts a load, and cancels its caller while it is held in the source.
func (w *world) leave(get getter, id int64) (release func()) {
	w.Helper()
	ctx, cancel := context.WithCancel(bg)
	call, release := w.hold(ctx, get, id)
	cancel()
	w.fails(context.Canceled, call)
	return release
}

func TestALoadWithATimeoutIsStoredAfterItsCallerHasLeft(t *testing.T) {
	everywhere(t, func(w *world) {
		n := w.node()
		release := w.leave(n.Timed, 1)
		joiner := w.wait(bg, n.Timed, 1)
		release()
		w.gets(0, joiner)
		w.gets(0, ask(bg, n.Timed, 1))
		w.loads(1)
	})
}

func TestABatchWithATimeout(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node()
		w.leave(batched(n.TimedMany), 1)()
		synctest.Wait()
		w.src.version.Add(1)
		rows := harness.Must(n.TimedMany(bg, []int64{5, 1001, 6, 1}))
		harness.Equal(w, "rows", rows, []*Row{{5, 1}, {1001, 0}, {6, 1}, {1, 0}})
		w.src.AfterLoad.FailOnce(errDown)
		w.Is(harness.ErrorOf(n.TimedMany(bg, []int64{1, 7})), errDown)
	})
}

func TestAWriteVoidsALoadWhoseCallerHasLeft(t *testing.T) {
	everywhere(t, func(w *world) {
		n := w.node()
		release := w.leave(n.Timed, 1)
		w.Check(n.Touch(bg, 1))
		later := w.wait(bg, n.Timed, 1)
		release()
		w.gets(1, later)
	})
}

func TestALoadKeepsItsLockAfterItsCallerHasLeft(t *testing.T) {
	everywhere(t, func(w *world) {
		n := w.node()
		release := w.leave(n.Account, 1)
		w.Is(n.Pay(bg, 1), cache.ErrBusy)
		release()
		w.Eventually("the lock is free", func() bool { return n.Pay(bg, 1) == nil })
	})
}

func TestALoadHasItsOwnCopyOfTheArguments(t *testing.T) {
	inProcess(t, func(w *world) {
		n, filter := w.node(), &Filter{ID: 1}
		release := w.leave(func(ctx context.Context, _ int64) (*Row, error) { return n.Filtered(ctx, filter) }, 0)
		filter.ID = 2
		release()
		synctest.Wait()
		harness.Equal(w, "the row", harness.Must(n.Filtered(bg, &Filter{ID: 1})).ID, 1)
		w.loads(1)
	})
}

func TestACallerWhoStaysGetsWhatTheSourceGave(t *testing.T) {
	inProcess(t, func(w *world) {
		n, seen := w.node(), false
		w.gets(0, ask(harness.Meanwhile(func() { seen = true }), n.Timed, 1))
		harness.Equal(w, "the load had its caller's values", seen, true)
		w.fails(errNone, ask(bg, n.Timed, -1))
		w.fails(errDown, ask(harness.Failing(bg, errDown), n.Timed, 2))
		w.src.version.Add(1)
		w.gets(1, ask(bg, forced(n.Timed), 1))
	})
}

func TestATimeoutEndsTheLoadAndEveryWaitForIt(t *testing.T) {
	for name, hang := range map[string]func(context.Context, <-chan struct{}) error{
		"a source that heeds its context": func(ctx context.Context, _ <-chan struct{}) error { <-ctx.Done(); return ctx.Err() },
		"one that ignores it":             func(_ context.Context, end <-chan struct{}) error { <-end; return nil },
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, func(w *world) {
				n, end, began := w.node(), make(chan struct{}), time.Now()
				w.src.AfterLoad.Once(func(ctx context.Context) error { return hang(ctx, end) })
				first := w.wait(bg, n.Timed, 1)
				synctest.Wait()
				w.src.version.Add(1)
				joiner := w.wait(bg, n.Timed, 1)
				time.Sleep(time.Minute)
				synctest.Wait()
				w.fails(context.DeadlineExceeded, first)
				w.gets(1, joiner)
				harness.Equal(w, "the wait", time.Since(began), time.Minute)

				close(end) // a late answer may have been cut short
				synctest.Wait()
				w.gets(1, ask(bg, n.Timed, 1))
			})
		})
	}
}

func TestAPanicAfterTheCallerHasLeftIsReported(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node()
		ctx, cancel := context.WithCancel(bg)
		hold := w.HoldThen(&w.src.AfterLoad, func() error { panic("boom") })
		call := ask(ctx, n.Timed, 1)
		w.Await("the load is held", hold.Reached)
		cancel()
		w.fails(context.Canceled, call)
		hold.Release()
		synctest.Wait()
		harness.Equal(w, "faults", n.Count(cache.EventFault), 1)
		w.gets(0, ask(bg, n.Timed, 1))
	})
}

func TestCloseCancelsOnlyTheLoadsThatHaveNoCaller(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node()
		w.leave(n.Timed, 1)
		awaited, release := w.hold(bg, n.Timed, 2)
		w.Check(n.Close())
		synctest.Wait()
		harness.Equal(w, "loads that failed", n.Count(cache.EventLoadError), 1)
		release()
		w.gets(0, awaited)
	})
}

func TestAnAnswerThatTheTimeoutCutShortReachesNoCaller(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node()
		w.src.inside[1] = func(ctx context.Context) (*Row, error) {
			query, cancel := context.WithCancel(ctx) // so that it may hear first
			defer cancel()
			<-query.Done()
			return &Row{}, nil
		}
		for range 200 { // the source's return races with the timeout
			w.Is(harness.ErrorOf(n.Timed(bg, 1)), context.DeadlineExceeded)
		}
	})
}

func TestAMethodWithNoErrorIsAnsweredAfterATimeout(t *testing.T) {
	inProcess(t, func(w *world) {
		w.src.inside[1] = func(ctx context.Context) (*Row, error) {
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-time.After(time.Hour):
				return &Row{ID: 1}, nil
			}
		}
		// All three wait for room, so the load begins after them, and each may take its outcome.
		n := w.node(maxLoads(1))
		_, release := w.hold(bg, n.Other, 2)
		var calls []<-chan *Row
		for range 3 {
			calls = append(calls, harness.Spawn(func() *Row { return n.Sure(bg, 1) }))
		}
		synctest.Wait()
		release()
		for i, call := range calls {
			if <-call == nil {
				w.Errorf("caller %d got nothing", i)
			}
		}
	})
}

func TestASlowLookupDoesNotUseUpTheWait(t *testing.T) {
	const wait = 20 * time.Millisecond
	onRedis(t, func(w *world) {
		proxy := w.StartProxy()
		n := w.node(harness.Using(proxy.Redis))
		w.gets(0, ask(bg, n.Impatient, 2))
		first, release := w.hold(bg, n.Impatient, 1)
		defer release()
		lookup := proxy.Hold(redistest.Containing("impatient:1"))
		second := ask(bg, n.Impatient, 1)
		w.Await("the lookup is held", lookup.Reached)
		time.Sleep(wait)
		lookup.Release()
		released := time.Now()
		w.fails(cache.ErrBusy, second)
		if waited := time.Since(released); waited < wait {
			w.Errorf("it gave up after %v", waited)
		}
		release()
		w.gets(0, first)
	})
}
