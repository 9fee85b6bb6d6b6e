package promises

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestHitsTakeNoLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	a, b := w.proxied(), w.node()
	w.miss(a.accounts.Get, 1, 0)
	reply := a.proxy.HoldReply(redistest.Containing(":accounts:1"))
	slow := w.start(bg, a.accounts.Get, 1)
	w.Await("a hit is under way", reply.Reached)
	harness.Equal(t, "locked", w.Exists("#lock:accounts:1"), false)
	w.hit(a.accounts.Get, 1, 0)
	w.hit(b.accounts.Get, 1, 0)
	reply.Release()
	slow.finish()
}

func TestReadsWaitForAWrite(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		for id, write := range []getter{a.accounts.Save, rowless(a.accounts.Update)} {
			w.miss(b.accounts.Get, id, 0)
			writer := w.paused(write, id)
			here, there := w.blocked(a.accounts.Get, id), w.blocked(b.accounts.Get, id)
			w.miss(b.accounts.Get, id+10, 0)
			writer.finish()
			harness.Equal(t, "the read here", here.finish(), 1)
			harness.Equal(t, "the read there", there.finish(), 1)
			w.hit(b.accounts.Get, id, 1)
		}
	})
}

func TestWritesWaitForAWriteAndForALoad(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		for id, first := range []getter{a.accounts.Get, a.accounts.Save} {
			holder := w.paused(first, id)
			writes := w.db.Writes()
			writer := w.blocked(b.accounts.Save, id)
			harness.Equal(t, "writes", w.db.Writes(), writes)
			version := holder.finish()
			harness.Equal(t, "the second version", writer.finish(), version+1)
			w.hit(a.accounts.Get, id, version+1)
		}
	})
}

func TestOppositeTransfersDoNotDeadlock(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		transfer := func(n *node, to int) getter {
			return rowless(func(ctx context.Context, from int) error { return n.accounts.Transfer(ctx, from, to) })
		}
		// Taken in the order of the arguments, each would get its first lock and wait for the other's.
		one, two := w.paused(a.accounts.Save, 1), w.paused(a.accounts.Save, 2)
		there, back := w.blocked(transfer(a, 2), 1), w.blocked(transfer(b, 1), 2)
		two.finish()
		w.read(b.accounts.Save, 2, 2) // neither holds the second lock while it waits for the first
		one.finish()
		there.finish()
		back.finish()
		w.read(a.accounts.Get, 1, 3)
		w.read(a.accounts.Get, 2, 4)
		w.Check(a.accounts.Transfer(bg, 3, 3))
	})
}

func TestATransactionHoldsItsLocksUntilItsEnd(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		for id, commits := range []bool{false, true} {
			w.miss(b.accounts.Get, id, 0)
			ctx, end := cache.WithTx(bg)
			ctx, commit := w.db.begin(ctx)
			w.version(ctx, a.accounts.Save, id)
			w.Check(a.accounts.Transfer(ctx, id, 9))
			harness.Equal(t, "its own writes", w.version(ctx, a.accounts.Get, id), 2)

			reader, want := w.blocked(b.accounts.Get, id), 0
			if commits {
				commit()
				want = 2
			}
			end()
			harness.Equal(t, "the read that waited", reader.finish(), want)
			w.hit(a.accounts.Get, id, want)
			w.Check(b.accounts.Update(bg, 9))
		}
	})
}

func TestOnlyALockHolderStores(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		ctx, end := cache.WithTx(bg)
		defer end()
		ctx, commit := w.db.begin(ctx)
		w.Check(a.hasty.Update(ctx, 1))
		w.Check(a.accounts.Update(ctx, 1))
		w.miss(b.hasty.Get, 1, 0)
		w.version(cache.WithForce(bg), b.hasty.Get, 1)
		w.miss(batched(b.accounts.GetMany), 1, 0)
		commit() // and no eviction yet, as if the writer had died
		w.miss(b.hasty.Get, 1, 2)
		w.miss(batched(b.accounts.GetMany), 1, 2)
	})
}

func TestABusyWriterDoesNotCallTheSource(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		holder := w.paused(a.hasty.Get, 1) // has the later of the writer's two locks
		w.Is(b.hasty.Update(bg, 1), cache.ErrBusy)
		harness.Equal(t, "writes", w.db.Writes(), 0)
		w.miss(a.hasty.Find, 1, 0) // the earlier lock is free again
		holder.finish()

		writer := w.paused(rowless(a.hasty.Update), 1)
		loads := w.db.Loads()
		_, err := b.hasty.Find(bg, 1)
		w.Is(err, cache.ErrBusy)
		harness.Equal(t, "loads", w.db.Loads(), loads)
		writer.finish()

		writer = w.paused(a.accounts.Save, 2)
		ctx, cancel := context.WithCancel(bg)
		w.Is(b.accounts.Update(harness.OnWait(ctx, cancel), 2), context.Canceled)
		harness.Equal(t, "the only write", writer.finish(), w.db.row(bg, 2, 0).Version)
	})
}

func TestAWriterWithoutRedisDoesNotCallTheSource(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, other := w.proxied(), w.node()
	w.miss(n.accounts.Get, 1, 0)

	// It gets the lock, and cannot evict.
	n.proxy.LoseReplies(operation("delete"), func() {
		w.Is(n.accounts.Update(bg, 1), cache.ErrUnavailable)
	})
	w.recovered(n)

	n.proxy.Disconnect()
	w.Is(n.accounts.Update(bg, 1), cache.ErrUnavailable)
	_, err := n.hasty.Find(bg, 1)
	w.Is(err, cache.ErrUnavailable)
	harness.Equal(t, "writes", w.db.Writes(), 0)
	w.miss(n.accounts.Get, 1, 0)

	w.read(other.accounts.Save, 1, 1) // long before the lease would end
	w.miss(n.accounts.Get, 1, 1)
}

func TestALockIsFreedWhenRedisReturns(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, other := w.proxied(), w.node()
	w.miss(other.accounts.Get, 1, 0)
	w.Check(n.accounts.Update(harness.Meanwhile(n.proxy.Disconnect), 1))
	reader := w.blocked(other.accounts.Get, 1)
	n.proxy.Reconnect()
	harness.Equal(t, "the read that waited", reader.finish(), 1)

	// Redis grants the lock, and the reply is lost.
	w.recovered(n)
	n.proxy.LoseReplies(redistest.Containing("evalsha", "#lock:accounts:2"), func() {
		w.Is(n.accounts.Update(bg, 2), cache.ErrUnavailable)
	})
	harness.Equal(t, "the next write", w.start(bg, other.accounts.Save, 2).finish(), 1)
}

func TestAWriterThatFailsOrPanicsFreesItsLock(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		_, err := a.accounts.Save(harness.Failing(bg, errSourceDown), 1)
		w.Is(err, errSourceDown)
		harness.Equal(t, "after a failure", w.start(bg, b.accounts.Get, 1).finish(), 1)
		func() {
			defer func() { harness.Equal(t, "the panic", recover(), any("boom")) }()
			_, _ = a.accounts.Save(harness.Meanwhile(func() { panic("boom") }), 1)
		}()
		harness.Equal(t, "after a panic", w.start(bg, b.accounts.Get, 1).finish(), 2)
	})
}

func TestNestedCallsDoNotWaitForTheirOwnLock(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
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
				w.start(harness.During(bg, func(ctx context.Context) { _, err = inner(ctx, id) }), outer, id).finish()
				w.Check(err)
				harness.Equal(t, innerName+" in "+outerName, w.version(bg, n.accounts.Get, id), w.db.row(bg, id, 0).Version)
			}
		}
	})
}

// The source of a locked load writes the same key, in a transaction that outlives the load.
func TestATransactionKeepsALockThatItsCallerTook(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		tx, end := cache.WithTx(bg)
		defer end()
		bound := harness.Must(NewCachedHasty(w.db, a.Manager, cache.ForTx(tx)))
		var commit func()
		w.version(harness.During(bg, func(ctx context.Context) {
			ctx, commit = w.db.begin(ctx)
			w.Check(bound.Update(ctx, 1))
		}), a.hasty.Get, 1)
		w.read(b.hasty.Get, 1, 0)
		commit()
		w.read(b.hasty.Get, 1, 1)
	})
}

func TestALiveHolderKeepsItsLockPastTheLease(t *testing.T) {
	t.Parallel()
	const lease = 1500 * time.Millisecond
	w := newWorld(t, harness.Standalone(t))
	a, b := w.node(func(o *cache.Options) { o.LockLease = lease }), w.node()
	holder := w.paused(a.accounts.Save, 1)
	next := w.waiting(b.accounts.Save, 1)
	time.Sleep(lease * 3 / 2)
	harness.Equal(t, "writes", w.db.Writes(), 1)
	holder.finish()
	harness.Equal(t, "the next version", next.finish(), 2)
}

func TestWritersOfOneKeyNeverOverlap(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		var inside sync.Mutex
		var writers []*call
		for _, n := range []*node{a, b, a, b, a, b, a, b} {
			writers = append(writers, w.start(harness.Meanwhile(func() {
				if !inside.TryLock() {
					t.Error("two writers are in the source")
					return
				}
				time.Sleep(2 * time.Millisecond)
				inside.Unlock()
			}), n.accounts.Save, 1))
		}
		for _, writer := range writers {
			writer.finish()
		}
		w.hit(a.accounts.Get, 1, len(writers))
	})
}
