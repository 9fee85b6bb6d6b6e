package promises

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

func is(tb testing.TB, err, want error) {
	tb.Helper()
	if !errors.Is(err, want) {
		tb.Fatalf("got the error %v, want %v", err, want)
	}
}

func TestHitsTakeNoLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t, standalone(t))
	a, b := w.proxied(), w.node()
	w.miss(a.accounts.Get, 1, 0)
	reply := a.proxy.HoldReply(redistest.Containing("mget", ":accounts:1"))
	slow := start(bg, t, a.accounts.Get, 1)
	await(t, "a hit is under way", reply.Reached)
	equal(t, "locked", w.exists("#lock:accounts:1"), false)
	w.hit(a.accounts.Get, 1, 0)
	w.hit(b.accounts.Get, 1, 0)
	reply.Release()
	slow.finish()
}

func TestReadsWaitForAWrite(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		for id, write := range []getter{a.accounts.Save, rowless(a.accounts.Update)} {
			w.miss(b.accounts.Get, id, 0)
			writer := paused(t, write, id)
			here, there := blocked(t, a.accounts.Get, id), blocked(t, b.accounts.Get, id)
			w.miss(b.accounts.Get, id+10, 0)
			writer.finish()
			equal(t, "the read here", here.finish(), 1)
			equal(t, "the read there", there.finish(), 1)
			w.hit(b.accounts.Get, id, 1)
		}
	})
}

func TestWritesWaitForAWriteAndForALoad(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		for id, first := range []getter{a.accounts.Get, a.accounts.Save} {
			holder := paused(t, first, id)
			writes := w.db.writes.Load()
			writer := blocked(t, b.accounts.Save, id)
			equal(t, "writes", w.db.writes.Load(), writes)
			version := holder.finish()
			equal(t, "the second version", writer.finish(), version+1)
			w.hit(a.accounts.Get, id, version+1)
		}
	})
}

func TestOppositeTransfersDoNotDeadlock(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		transfer := func(n *node, to int) getter {
			return rowless(func(ctx context.Context, from int) error { return n.accounts.Transfer(ctx, from, to) })
		}
		// Taken in the order of the arguments, each would get its first lock and wait for the other's.
		one, two := paused(t, a.accounts.Save, 1), paused(t, a.accounts.Save, 2)
		there, back := blocked(t, transfer(a, 2), 1), blocked(t, transfer(b, 1), 2)
		two.finish()
		w.read(b.accounts.Save, 2, 2) // neither holds the second lock while it waits for the first
		one.finish()
		there.finish()
		back.finish()
		w.read(a.accounts.Get, 1, 3)
		w.read(a.accounts.Get, 2, 4)
		check(t, a.accounts.Transfer(bg, 3, 3))
	})
}

func TestATransactionHoldsItsLocksUntilItsEnd(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		for id, commits := range []bool{false, true} {
			w.miss(b.accounts.Get, id, 0)
			ctx, end := cache.WithTx(bg)
			ctx, commit := w.db.begin(ctx)
			w.version(ctx, a.accounts.Save, id)
			check(t, a.accounts.Transfer(ctx, id, 9))
			equal(t, "its own writes", w.version(ctx, a.accounts.Get, id), 2)

			reader, want := blocked(t, b.accounts.Get, id), 0
			if commits {
				commit()
				want = 2
			}
			end()
			equal(t, "the read that waited", reader.finish(), want)
			w.hit(a.accounts.Get, id, want)
			check(t, b.accounts.Update(bg, 9))
		}
	})
}

func TestOnlyALockHolderStores(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		ctx, end := cache.WithTx(bg)
		defer end()
		ctx, commit := w.db.begin(ctx)
		check(t, a.hasty.Update(ctx, 1))
		check(t, a.accounts.Update(ctx, 1))
		w.miss(b.hasty.Get, 1, 0)
		w.version(cache.WithForce(bg), b.hasty.Get, 1)
		w.miss(batched(b.accounts.GetMany), 1, 0)
		commit() // and no eviction yet, as if the writer had died
		w.miss(b.hasty.Get, 1, 2)
		w.miss(batched(b.accounts.GetMany), 1, 2)
	})
}

func TestABusyWriterDoesNotCallTheSource(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		holder := paused(t, a.hasty.Get, 1) // has the later of the writer's two locks
		is(t, b.hasty.Update(bg, 1), cache.ErrBusy)
		equal(t, "writes", w.db.writes.Load(), 0)
		w.miss(a.hasty.Find, 1, 0) // the earlier lock is free again
		holder.finish()

		writer := paused(t, rowless(a.hasty.Update), 1)
		loads := w.db.loads.Load()
		_, err := b.hasty.Find(bg, 1)
		is(t, err, cache.ErrBusy)
		equal(t, "loads", w.db.loads.Load(), loads)
		writer.finish()

		writer = paused(t, a.accounts.Save, 2)
		ctx, cancel := context.WithCancel(bg)
		is(t, b.accounts.Update(watched{ctx, cancel}, 2), context.Canceled)
		equal(t, "the only write", writer.finish(), w.db.row(bg, 2, 0).Version)
	})
}

func TestAWriterWithoutRedisDoesNotCallTheSource(t *testing.T) {
	t.Parallel()
	w := newWorld(t, standalone(t))
	n, other := w.proxied(), w.node()
	w.miss(n.accounts.Get, 1, 0)

	// It gets the lock, and cannot evict.
	n.proxy.CutReply(operation("delete"))
	is(t, n.accounts.Update(bg, 1), cache.ErrUnavailable)
	w.recovered(n)

	n.disconnect()
	is(t, n.accounts.Update(bg, 1), cache.ErrUnavailable)
	_, err := n.hasty.Find(bg, 1)
	is(t, err, cache.ErrUnavailable)
	equal(t, "writes", w.db.writes.Load(), 0)
	w.miss(n.accounts.Get, 1, 0)

	w.read(other.accounts.Save, 1, 1) // long before the lease would end
	w.miss(n.accounts.Get, 1, 1)
}

func TestALockIsFreedWhenRedisReturns(t *testing.T) {
	t.Parallel()
	w := newWorld(t, standalone(t))
	n, other := w.proxied(), w.node()
	w.miss(other.accounts.Get, 1, 0)
	check(t, n.accounts.Update(meanwhile(n.disconnect), 1))
	reader := blocked(t, other.accounts.Get, 1)
	n.reconnect()
	equal(t, "the read that waited", reader.finish(), 1)

	// Redis grants the lock, and the reply is lost.
	w.recovered(n)
	n.proxy.CutReply(redistest.Containing("evalsha", "#lock:accounts:2"))
	is(t, n.accounts.Update(bg, 2), cache.ErrUnavailable)
	equal(t, "the next write", start(bg, t, other.accounts.Save, 2).finish(), 1)
}

func TestAWriterThatFailsOrPanicsFreesItsLock(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		_, err := a.accounts.Save(failing(bg), 1)
		is(t, err, errSourceDown)
		equal(t, "after a failure", start(bg, t, b.accounts.Get, 1).finish(), 1)
		func() {
			defer func() { equal(t, "the panic", recover(), any("boom")) }()
			_, _ = a.accounts.Save(meanwhile(func() { panic("boom") }), 1)
		}()
		equal(t, "after a panic", start(bg, t, b.accounts.Get, 1).finish(), 2)
	})
}

func TestNestedCallsDoNotWaitForTheirOwnLock(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		n := w.node()
		inTx := func(ctx context.Context, id int) (*Row, error) {
			ctx, end := cache.WithTx(ctx)
			defer end()
			return n.accounts.Save(ctx, id)
		}
		calls := map[string]getter{
			"read": n.accounts.Get, "put": n.accounts.Save, "evict": rowless(n.accounts.Update), "transaction": inTx,
		}
		id := 0
		for outerName, outer := range calls {
			for innerName, inner := range calls {
				id++
				var err error
				start(during(bg, func(ctx context.Context) { _, err = inner(ctx, id) }), t, outer, id).finish()
				check(t, err)
				equal(t, innerName+" in "+outerName, w.version(bg, n.accounts.Get, id), w.db.row(bg, id, 0).Version)
			}
		}
	})
}

// The source of a locked load writes the same key, in a transaction that outlives the load.
func TestATransactionKeepsALockThatItsCallerTook(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		tx, end := cache.WithTx(bg)
		defer end()
		bound := must(NewCachedHasty(w.db, a.Manager, cache.ForTx(tx)))
		var commit func()
		w.version(during(bg, func(ctx context.Context) {
			ctx, commit = w.db.begin(ctx)
			check(t, bound.Update(ctx, 1))
		}), a.hasty.Get, 1)
		w.read(b.hasty.Get, 1, 0)
		commit()
		w.read(b.hasty.Get, 1, 1)
	})
}

func TestALiveHolderKeepsItsLockPastTheLease(t *testing.T) {
	t.Parallel()
	const lease = 1500 * time.Millisecond
	w := newWorld(t, standalone(t))
	a, b := w.node(func(o *cache.Options) { o.LockLease = lease }), w.node()
	holder := paused(t, a.accounts.Save, 1)
	next := waiting(t, b.accounts.Save, 1)
	time.Sleep(lease * 3 / 2)
	equal(t, "writes", w.db.writes.Load(), 1)
	holder.finish()
	equal(t, "the next version", next.finish(), 2)
}

func TestWritersOfOneKeyNeverOverlap(t *testing.T) {
	withAndWithout.run(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		var inside sync.Mutex
		var writers []*call
		for _, n := range []*node{a, b, a, b, a, b, a, b} {
			writers = append(writers, start(meanwhile(func() {
				if !inside.TryLock() {
					t.Error("two writers are in the source")
					return
				}
				time.Sleep(2 * time.Millisecond)
				inside.Unlock()
			}), t, n.accounts.Save, 1))
		}
		for _, writer := range writers {
			writer.finish()
		}
		w.hit(a.accounts.Get, 1, len(writers))
	})
}
