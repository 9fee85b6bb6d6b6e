package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A ledger is what one manager owes when a transaction ends. It keeps no context: see mode.Ledger.
type ledger struct {
	engine  *Engine
	targets map[key.Target]bool
	doubts  []*doubt
	held    locks
	rows    []key.Space // whose outboxes to drain
}

// Settle implements mode.Ledger.
func (l *ledger) Settle(ctx context.Context) {
	defer l.held.release()
	for _, space := range l.rows {
		l.engine.drain(ctx, space)
	}
	l.engine.check(ctx, l.doubts, l.targets)
	_, _ = l.engine.evict(ctx, l.targets, tickets{}) // reported, and queued
}

// Forgotten implements mode.Ledger.
func (l *ledger) Forgotten(begunAt string) {
	l.engine.reporter.Manager.Error(context.Background(), report.Fault, fmt.Errorf(
		"the func from cache.WithTx at %s was never called, so its writes were evicted late; defer it, so that it runs after the commit", begunAt))
}

// record calls f, and returns true, if the write is in a transaction. f gets the ledger of that one
// and of each around it.
func (w *Write) record(f func([]*ledger)) bool {
	return mode.Record(w.tx, w.engine, func() *ledger {
		return &ledger{engine: w.engine, targets: map[key.Target]bool{}, held: locks{}}
	}, f)
}

// recordTargets has what is named evicted when the transaction ends, and reports whether there is one.
func (w *Write) recordTargets() bool {
	return w.record(func(ledgers []*ledger) {
		doubts := w.allDoubts()
		for _, l := range ledgers {
			maps.Copy(l.targets, w.targets)
			l.doubts = append(l.doubts, doubts...)
		}
	})
}

// locks holds one share in each lock, by key.
type locks map[string]*mode.Lock

func (held locks) release() {
	for _, lock := range held {
		lock.Release()
	}
}

// lock takes the wanted locks. In a transaction they are held until that, and each around it, ends.
func (w *Write) lock() (err error) {
	if !w.record(func(ledgers []*ledger) { err = w.lockFor(ledgers) }) {
		err = w.lockFor(nil)
	}
	return err
}

// lockFor takes the locks in sorted order, so that two writers cannot wait for each other. It shares
// those that an enclosing call or a transaction has.
func (w *Write) lockFor(ledgers []*ledger) error {
	w.held = locks{}
	ctx := w.ctx
	if len(ledgers) > 0 {
		// A held lock keeps its context, which would keep a forgotten transaction from being found.
		loan := lend(ctx)
		defer loan.end()
		ctx = loan
	}
	for i, name := range slices.Sorted(maps.Keys(w.wanted)) {
		_, lock := mode.From(w.ctx).Holds(name)
		for _, l := range ledgers {
			lock = cmp.Or(l.held[name], lock)
		}
		if !lock.Share() {
			request := w.wanted[name]
			if i == len(w.wanted)-1 {
				request.Try = w.tryLockAndEvict
			}
			held, err := w.engine.locks.Acquire(ctx, request)
			if err != nil {
				return err
			}
			lock = mode.NewLock(held)
		}
		w.held[name] = lock
		for _, l := range ledgers {
			if l.held[name] == nil && lock.Share() {
				l.held[name] = lock
			}
		}
	}
	return nil
}

// tryLockAndEvict saves a round trip: the eviction that follows the last lock goes with it.
func (w *Write) tryLockAndEvict(ctx context.Context, entry string, lease, waited time.Duration) (lock gate.Lock, err error) {
	w.withLock = len(w.targets)
	lock, w.ticket, err = w.engine.redis.LockAndInvalidate(ctx, entry, lease, waited, slices.Collect(maps.Keys(w.targets)))
	return lock, err
}

// A loan stands for another context until end is called, and from then on for an empty one.
type loan struct {
	of atomic.Pointer[context.Context]
}

func lend(ctx context.Context) *loan {
	l := new(loan)
	l.of.Store(&ctx)
	return l
}

func (l *loan) end() { l.of.Store(new(context.Background())) }

func (l *loan) Deadline() (time.Time, bool) { return (*l.of.Load()).Deadline() }
func (l *loan) Done() <-chan struct{}       { return (*l.of.Load()).Done() }
func (l *loan) Err() error                  { return (*l.of.Load()).Err() }
func (l *loan) Value(key any) any           { return (*l.of.Load()).Value(key) }
