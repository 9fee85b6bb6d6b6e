package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
)

// A ledger is what one manager owes when a transaction ends.
type ledger struct {
	ctx     context.Context
	engine  *Engine
	targets map[key.Target]bool
	held    locks
}

// Settle implements mode.Ledger.
func (l *ledger) Settle() {
	defer l.held.release()
	_, _ = l.engine.evict(l.ctx, l.targets, tickets{}) // reported, and queued
}

// record calls f, and returns true, if the write is in a transaction. f gets the ledger of that one
// and of each around it.
func (w *Write) record(f func([]*ledger)) bool {
	return mode.Record(w.tx, w.engine, func() *ledger {
		return &ledger{ctx: w.ctx, engine: w.engine, targets: map[key.Target]bool{}, held: locks{}}
	}, f)
}

// recordTargets has what is named evicted when the transaction ends, and reports whether there is one.
func (w *Write) recordTargets() bool {
	return w.record(func(ledgers []*ledger) {
		for _, l := range ledgers {
			maps.Copy(l.targets, w.targets)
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
	for _, name := range slices.Sorted(maps.Keys(w.wanted)) {
		_, lock := mode.From(w.ctx).Holds(name)
		for _, l := range ledgers {
			lock = cmp.Or(l.held[name], lock)
		}
		if !lock.Share() {
			release, err := w.engine.locks.Acquire(w.ctx, w.wanted[name])
			if err != nil {
				return err
			}
			lock = mode.NewLock(release)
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
