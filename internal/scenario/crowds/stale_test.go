package crowds

import (
	"context"
	"io/fs"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// makeStale stores version 0 and lets its ttl pass. The source then has version 1.
func (w *world) makeStale(get getter) {
	w.Helper()
	w.gets(0, ask(bg, get, 1))
	w.Pass(2 * time.Minute)
	w.src.version.Add(1)
}

func TestEveryCallerWhoseDeadlinePassesGetsTheStaleValue(t *testing.T) {
	everywhere(t, func(w *world) {
		n := w.node()
		w.makeStale(n.Old)
		hold := w.Hold(&w.src.AfterLoad, 100)
		defer hold.Release()
		short, cancel := context.WithTimeout(bg, 100*time.Millisecond)
		defer cancel()
		var calls []<-chan answer
		for range 8 {
			calls = append(calls, ask(short, n.Old, 1))
		}
		for _, call := range calls {
			w.gets(0, call)
		}
		harness.Equal(w, "stale hits", n.Count(cache.EventStaleHit), 8)
	})
}

// staleif is about the source's errors, and the source has given none.
func TestACallerWhoseWaitRunsOutGetsTheStaleValue(t *testing.T) {
	everywhere(t, func(w *world) {
		n := w.node()
		w.makeStale(n.Impatient)
		leader, release := w.hold(bg, n.Impatient, 1)
		w.gets(0, ask(bg, n.Impatient, 1))
		release()
		w.gets(1, leader)
	})
}

func TestWithATimeoutTheFirstCallerWaitsNoLongerThanAnother(t *testing.T) {
	everywhere(t, func(w *world) {
		n := w.node()
		w.makeStale(n.Quick)
		first, release := w.hold(bg, n.Quick, 1)
		w.gets(0, first)
		w.gets(0, ask(bg, n.Quick, 1))
		w.loads(2)
		release()
		w.Eventually("the load is stored", func() bool { return harness.Must(n.Quick(bg, 1)).Version == 1 })
	})
}

func TestACallerWithNoStaleValueWaitsOnForItsOwnLoad(t *testing.T) {
	everywhere(t, func(w *world) {
		n := w.node()
		w.makeStale(n.Quick)
		w.Check(n.Touch(bg, 1))
		first, release := w.hold(bg, n.Quick, 1)
		w.Eventually("the wait runs out", func() bool { return n.Count(cache.EventBusy) > 0 })
		release()
		w.gets(2, first)
		w.loads(2)
	})
}

func TestStaleIfDoesNotJudgeTheFirstCallersOwnDeadline(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node()
		w.gets(0, ask(bg, n.Impatient, 1))
		time.Sleep(2 * time.Minute)
		w.src.version.Add(1)
		hangThen := func(err error) <-chan answer {
			ctx, cancel := context.WithTimeout(bg, time.Second)
			w.Cleanup(cancel)
			w.src.AfterLoad.Once(func(ctx context.Context) error { <-ctx.Done(); return err })
			return ask(ctx, n.Impatient, 1)
		}
		w.gets(0, hangThen(context.DeadlineExceeded))
		w.fails(fs.ErrPermission, hangThen(fs.ErrPermission)) // a late answer is still judged
	})
}
