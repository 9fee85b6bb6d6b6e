package promises

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestNoOldRowAfterACommit(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		for i, way := range ways() {
			id, read := 10*i, way.read(b.users)
			w.miss(read, id, 0)

			ctx, end := cache.WithTx(bg)
			ctx, commit := w.db.begin(ctx)
			w.version(ctx, way.write(a.users), id)
			harness.Equal(t, way.name+": its own write", w.version(ctx, way.read(a.users), id), 1)
			w.heard(b, a)
			w.hit(read, id, 0)
			commit()
			end()

			w.read(way.read(a.users), id, 1)
			w.heard(b, a)
			w.read(read, id, 1)
		}
	})
}

func TestALoadThatSpansTheEndOfATransactionIsNotStored(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		ctx, end := cache.WithTx(bg)
		ctx, commit := w.db.begin(ctx)
		w.version(ctx, a.strict.Save, 1)
		w.version(harness.Meanwhile(func() { commit(); end() }), b.strict.Get, 1)
		w.read(b.strict.Get, 1, 1)
	})
}

func TestNoPhantomRowAfterARollback(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		ctx, end := cache.WithTx(bg)
		ctx, _ = w.db.begin(ctx)
		w.version(ctx, a.users.Save, -1)
		for _, ctx := range []context.Context{ctx, cache.WithForce(ctx)} {
			for _, get := range []getter{a.users.Get, batched(a.users.GetMany), a.users.Find} {
				harness.Equal(t, "the inserted row", w.version(ctx, get, -1), 1)
			}
		}
		w.read(b.users.Get, -1, 0)
		end()
		for _, get := range []getter{a.users.Get, a.users.Find, b.users.Get, b.users.Find} {
			w.read(get, -1, 0)
		}
	})
}

func TestAReadInATransactionJoinsNoLoad(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		n := w.node()
		ctx, end := cache.WithTx(bg)
		defer end()
		ctx, _ = w.db.begin(ctx)
		w.Check(n.users.Update(ctx, 1))
		w.version(harness.During(ctx, func(context.Context) { w.miss(n.users.Get, 1, 0) }), n.users.Get, 1)

		w.Check(n.users.Update(ctx, 2))
		w.version(harness.Meanwhile(func() { harness.Equal(t, "its own write", w.version(ctx, n.users.Get, 2), 1) }), n.users.Get, 2)
	})
}

func TestASavepointEvictsAtTheOuterEnd(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		n := w.node()
		w.miss(n.users.Get, 1, 0)
		outer, endOuter := cache.WithTx(bg)
		outer, commit := w.db.begin(outer)
		inner, endInner := cache.WithTx(outer)
		w.version(inner, n.users.Save, 1)
		endInner()
		w.miss(n.users.Get, 1, 0) // stores the row that the outer commit will replace
		harness.Equal(t, "after the inner end", w.version(inner, n.users.Get, 1), 1)
		commit()
		endOuter()
		w.miss(n.users.Get, 1, 1)
	})
}

func TestAnInnerTransactionThatCommitsEvictsAtItsOwnEnd(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		n := w.node()
		outer, endOuter := cache.WithTx(bg)
		defer endOuter()
		bound := harness.Must(NewCachedUsers(w.db, n.Manager, cache.ForTx(outer)))
		for id, save := range []getter{n.users.Save, bound.Save} {
			w.miss(n.users.Get, id, 0)
			inner, endInner := cache.WithTx(outer)
			inner, commit := w.db.begin(inner)
			w.version(inner, save, id)
			commit()
			endInner()
			w.miss(n.users.Get, id, 1)
		}
	})
}

func TestNestedTransactionsShareTheirLocksUntilBothEnd(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		n := w.node()
		outer, endOuter := cache.WithTx(bg)
		w.Check(n.hasty.Update(outer, 1))
		inner, endInner := cache.WithTx(outer)
		w.Check(n.hasty.Update(inner, 1))
		w.Check(n.hasty.Update(inner, 2))
		endInner()
		w.Is(n.hasty.Update(bg, 1), cache.ErrBusy)
		w.Is(n.hasty.Update(bg, 2), cache.ErrBusy)
		endOuter()
		w.Check(n.hasty.Update(bg, 1))
		w.Check(n.hasty.Update(bg, 2))
	})
}

func TestForTxBindsCallsWithAnyContext(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		n := w.node()
		w.miss(n.users.Get, 1, 0)
		tx, end := cache.WithTx(bg)
		bound := harness.Must(NewCachedUsers(w.db, n.Manager, cache.ForTx(tx)))
		ctx, commit := w.db.begin(bg)
		w.version(ctx, bound.Save, 1)
		harness.Equal(t, "its own write", w.version(ctx, bound.Get, 1), 1)
		harness.Equal(t, "its own write in a batch", w.version(ctx, batched(bound.GetMany), 1), 1)
		w.hit(n.users.Get, 1, 0)
		commit()
		end()
		w.miss(n.users.Get, 1, 1)

		w.Check(bound.Update(bg, 1))
		w.miss(n.users.Get, 1, 2)
	})
}

func TestAfterTheEndWritesEvictAtOnce(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		n := w.node()
		ctx, end := cache.WithTx(bg)
		w.miss(n.users.Get, 1, 0)
		// The transaction ends while one of its writes is in the source.
		w.version(harness.During(ctx, func(context.Context) { end() }), n.users.Save, 1)
		w.miss(n.users.Get, 1, 1)
		end()
		w.hit(n.users.Get, 1, 1)
		w.Check(n.users.Update(ctx, 1))
		w.miss(n.users.Get, 1, 2)

		again, end := cache.WithTx(ctx)
		again, commit := w.db.begin(again)
		w.Check(n.users.Update(again, 1))
		w.hit(n.users.Get, 1, 2)
		commit()
		end()
		w.miss(n.users.Get, 1, 3)
	})
}

func TestTheEndEvictsForEveryManagerDespiteCancellation(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		n, apart := w.node(), w.node(func(o *cache.Options) { o.Prefix += "-apart" })
		ctx, cancel := context.WithCancel(bg)
		ctx, end := cache.WithTx(ctx)
		ctx, commit := w.db.begin(ctx)
		w.Check(n.users.Update(ctx, 1))
		w.Check(apart.Evict(ctx, cache.Key("users", 1)))
		w.miss(n.users.Get, 1, 0)
		w.miss(apart.users.Get, 1, 0)
		commit()
		cancel()
		end()
		w.miss(n.users.Get, 1, 1)
		w.miss(apart.users.Get, 1, 1)
	})
}
