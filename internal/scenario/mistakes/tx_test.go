package mistakes

import (
	"context"
	"runtime"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// collect runs the garbage collector until s has reported so many faults.
func (w *world) collect(s *service, faults int) {
	w.Helper()
	w.Eventually("a transaction is found", func() bool {
		runtime.GC()
		return s.Count(cache.EventFault) >= faults
	})
}

// collectAll returns once the transactions that are unreachable now have had their time to be found:
// it forgets two of its own in turn.
func (w *world) collectAll() {
	w.Helper()
	s := w.service(func(o *cache.Options) { o.Prefix += "-other" })
	for i := range 2 {
		w.Check(s.users.Touch(forgetEnd(bg), 2))
		w.collect(s, i+1)
	}
}

func forgetEnd(ctx context.Context) context.Context {
	ctx, _ = cache.WithTx(ctx)
	return ctx
}

func TestAForgottenTransactionIsEvictedAndReported(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		w.warm(s.users.User)
		w.Check(s.users.Touch(forgetEnd(bg), 1))
		w.collect(s, 1)
		w.faults(s.Node, 1, "cache.WithTx", "mistakes/tx_test.go:", "never called")
		harness.Equal(w, "the row is loaded again", w.loads(s.users.User, ann), true)
	})
}

func TestAForgottenTransactionFreesItsLocks(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		w.Check(s.users.Sell(forgetEnd(bg), 1))
		w.collect(s, 1)
		harness.Equal(w, "locks", w.Keys("#lock:*"), nil)
		w.Check(s.users.Sell(bg, 1))
		harness.Equal(w, "waits for the lock", s.Count(cache.EventLockWait), 0)
	})
}

// A request holds its own context, as those of some web frameworks do.
type request struct{ ctx context.Context }

type requestKey struct{}

func TestAForgottenTransactionIsFoundThoughItsParentHoldsIt(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s, r := w.service(), &request{}
		r.ctx = forgetEnd(context.WithValue(bg, requestKey{}, r))
		w.Check(s.users.Sell(r.ctx, 1))
		w.collect(s, 1)
	})
}

func TestATransactionThatCanStillBeUsedIsLeftAlone(t *testing.T) {
	run(t, everywhere, func(w *world) {
		for name, keep := range map[string]func(*service, context.Context, func()) any{
			"its func":    func(_ *service, _ context.Context, end func()) any { return end },
			"its context": func(_ *service, ctx context.Context, _ func()) any { return ctx },
			"a decorator": func(s *service, ctx context.Context, _ func()) any {
				return harness.Must(NewCachedUsers(w.db, s.Manager, cache.ForTx(ctx)))
			},
			"one inside it": func(_ *service, ctx context.Context, _ func()) any { return forgetEnd(ctx) },
		} {
			s := w.service()
			w.warm(s.users.User)
			ctx, end := cache.WithTx(bg)
			w.Check(s.users.Touch(ctx, 1))
			kept := keep(s, ctx, end)
			w.collectAll()
			w.faults(s.Node, 0)
			harness.Equal(w, "evicted while "+name+" is reachable", w.loads(s.users.User, ann), false)
			runtime.KeepAlive(kept)
			w.collect(s, 1)
		}
	})
}

func TestATransactionThatEndedIsNotReported(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		for range 20 {
			outer, endOuter := cache.WithTx(bg)
			inner, endInner := cache.WithTx(outer)
			w.Check(s.users.Sell(inner, 1))
			endInner()
			endOuter()
			w.Check(s.users.Touch(inner, 1))
		}
		w.collectAll()
		w.faults(s.Node, 0)
	})
}

func TestAForgottenInnerTransactionLeavesTheOuterItsLocks(t *testing.T) {
	run(t, onRedis, func(w *world) {
		s := w.service()
		outer, end := cache.WithTx(bg)
		w.Check(s.users.Sell(forgetEnd(outer), 1))
		w.collect(s, 1)
		harness.Equal(w, "locks", len(w.Keys("#lock:*")), 1)
		end()
		harness.Equal(w, "locks after the end", w.Keys("#lock:*"), nil)
		w.collectAll()
		w.faults(s.Node, 1)
	})
}

func TestAForgottenOuterTransactionEvictsTheInnerWritesAgain(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		inner, end := cache.WithTx(forgetEnd(bg))
		w.Check(s.users.Touch(inner, 1))
		end()
		w.warm(s.users.User) // before the outer commit
		runtime.KeepAlive(inner)
		w.collect(s, 1)
		harness.Equal(w, "the row is loaded again", w.loads(s.users.User, ann), true)
	})
}
