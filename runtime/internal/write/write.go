// Package write carries out the puts and evicts of one call, or of one transaction.
package write

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
)

// errPanicked is what directives see as the error of a call that did not return.
var errPanicked = errors.New("the call panicked")

// Write is one call of a method with puts or evicts.
type Write struct {
	ctx   context.Context
	store *store.Store
	space key.Space
	tx    *mode.Tx

	targets map[key.Target]bool
	puts    map[string]put // by key
	wanted  map[string]wish
	held    locks

	succeeded, canPut bool
}

type put struct {
	cache *store.Cache
	slot  *store.Slot
}

// locks holds one share in each lock, by key.
type locks map[string]*mode.Lock

func (held locks) release() {
	for _, lock := range held {
		lock.Release()
	}
}

type wish struct {
	wait   time.Duration
	report *report.Cache
}

// New begins a write. bound is the transaction of the decorator, or nil.
func New(ctx context.Context, s *store.Store, space key.Space, bound *mode.Tx) *Write {
	if !bound.Open() {
		bound = mode.From(ctx).Tx
	}
	return &Write{ctx: ctx, store: s, space: space, tx: bound, targets: map[key.Target]bool{}}
}

// Run calls before, call and after, and carries out what the first and last of them name.
// It returns call's error, or why a lock kept it from calling.
func (w *Write) Run(before func(), call func(context.Context) error, after func(error), puts bool) (err error) {
	defer func() { w.held.release() }()
	ctx := w.ctx
	if before != nil {
		before()
		if err := w.lockAndEvict(); err != nil {
			return err
		}
		m := *mode.From(ctx)
		for entryKey, lock := range w.held {
			defer m.Hold(lock, entryKey).End()
		}
		ctx = mode.With(ctx, m)
	}

	var start store.Start
	if puts = puts && !w.tx.Open(); puts {
		start = w.store.Start(ctx)
	}
	err = errPanicked
	defer func() {
		w.succeeded = err == nil
		// A source whose context ended may have cut its result short.
		w.canPut = puts && w.succeeded && w.ctx.Err() == nil
		after(err)
		_ = w.finish(start) // trouble is reported, and never fails the call
	}()
	return call(ctx)
}

// lockAndEvict does what comes before the call. It fails only for a writer that needs a lock.
func (w *Write) lockAndEvict() error {
	if len(w.wanted) == 0 {
		if !w.tx.Open() {
			_ = w.Flush()
		}
		return nil
	}
	var err error
	if !w.record(func(l *ledger) { err = w.lock(l.held) }) {
		err = w.lock(nil)
	}
	if err != nil {
		return err
	}
	// With the entries gone and the locks held, our death cannot leave an old value behind.
	return w.Flush()
}

// lock takes the wanted locks in sorted order, so that two writers cannot wait for each other.
// It shares those that an enclosing call or the transaction has, and adds its own to the latter's.
func (w *Write) lock(inTx locks) error {
	w.held = locks{}
	began, enclosing := time.Now(), mode.From(w.ctx)
	for _, entryKey := range slices.Sorted(maps.Keys(w.wanted)) {
		_, lock := enclosing.Holds(entryKey)
		if lock = cmp.Or(inTx[entryKey], lock); !lock.Share() {
			want := w.wanted[entryKey]
			release, err := w.store.Locks.Acquire(w.ctx, gate.Request{Key: entryKey, Deadline: began.Add(want.wait), Report: want.report})
			if err != nil {
				return err
			}
			lock = mode.NewLock(release)
		}
		w.held[entryKey] = lock
		if inTx != nil && inTx[entryKey] == nil && lock.Share() {
			inTx[entryKey] = lock
		}
	}
	return nil
}

func (w *Write) finish(start store.Start) error {
	if len(w.targets) == 0 || w.record(func(l *ledger) { maps.Copy(l.targets, w.targets) }) {
		return nil
	}
	puts := map[*store.Cache][]*store.Slot{}
	for _, p := range w.puts {
		puts[p.cache] = append(puts[p.cache], p.slot)
	}
	err := w.store.Write(w.ctx, start, slices.Collect(maps.Keys(w.targets)), puts)
	for c, slots := range puts {
		c.Report.Count(w.ctx, report.Put, len(slices.DeleteFunc(slots, func(s *store.Slot) bool { return !s.Stored })))
	}
	return err
}

// Flush evicts now what has been named. It stays named, since the call may change the arguments
// that named it. An error says that Redis does not have it yet.
func (w *Write) Flush() error {
	if len(w.targets) == 0 {
		return nil
	}
	w.record(func(l *ledger) { maps.Copy(l.targets, w.targets) })
	return w.store.Write(w.ctx, store.Start{}, slices.Collect(maps.Keys(w.targets)), nil)
}

// A ledger is what one manager owes when a transaction ends.
type ledger struct {
	ctx     context.Context
	store   *store.Store
	targets map[key.Target]bool
	held    locks
}

// record calls f, and returns true, if the write is in a transaction.
func (w *Write) record(f func(*ledger)) bool {
	return mode.Record(w.tx, w.store, func() *ledger {
		return &ledger{ctx: w.ctx, store: w.store, targets: map[key.Target]bool{}, held: locks{}}
	}, f)
}

// Settle implements mode.Ledger.
func (l *ledger) Settle() {
	if len(l.targets) > 0 {
		_ = l.store.Write(l.ctx, store.Start{}, slices.Collect(maps.Keys(l.targets)), nil) // reported, and queued
	}
	l.held.release()
}
