package mode

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

// Tx collects the writes of one database transaction, until it ends.
//
// A Tx inside another may be a savepoint, whose writes show at the outer commit, or a transaction
// of its own, whose writes show at once. So a write is recorded in both, and evicted at both ends.
type Tx struct {
	outer *Tx
	ended atomic.Bool

	ctx    context.Context // that it was begun in
	caller uintptr         // that began it

	mu      *sync.Mutex // shared with outer
	ledgers map[any]Ledger
	// cleanup settles the ledgers if nothing can call End any more.
	cleanup runtime.Cleanup

	afterMu sync.Mutex // not mu, which is held while a write waits for a lock
	after   []func()
}

// A Ledger is what one manager owes at the end of a transaction. It must not keep the transaction
// reachable, as its context would: then one that nobody ends is never found.
type Ledger interface {
	Settle(ctx context.Context)
	// Forgotten follows Settle if End was never called. begunAt is a file and a line.
	Forgotten(begunAt string)
}

// NewTx begins a transaction inside that of ctx, if it has one. caller comes from runtime.Callers.
func NewTx(ctx context.Context, caller uintptr) *Tx {
	if outer := From(ctx).Tx; outer.Open() {
		return &Tx{ctx: ctx, caller: caller, outer: outer, mu: outer.mu}
	}
	return &Tx{ctx: ctx, caller: caller, mu: new(sync.Mutex)}
}

// Open reports whether tx, or a transaction around it, has not ended. tx may be nil.
func (tx *Tx) Open() bool {
	for ; tx != nil; tx = tx.outer {
		if !tx.ended.Load() {
			return true
		}
	}
	return false
}

// Inside reports whether tx is other, or was begun inside it.
func (tx *Tx) Inside(other *Tx) bool {
	for ; tx != nil; tx = tx.outer {
		if tx == other {
			return true
		}
	}
	return false
}

// Record calls f with owner's ledger in tx and in each open transaction around it. create makes a
// ledger on first use. Record returns false, and does nothing, unless tx is open.
func Record[L Ledger](tx *Tx, owner any, create func() L, f func([]L)) bool {
	if tx == nil {
		return false
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	var ledgers []L
	for ; tx != nil; tx = tx.outer {
		if tx.ended.Load() {
			continue
		}
		if tx.ledgers == nil {
			tx.ledgers = map[any]Ledger{}
			tx.cleanup = runtime.AddCleanup(tx, func(f forgotten) { go f.settle() }, forgotten{tx.mu, tx.ledgers, tx.caller})
		}
		if tx.ledgers[owner] == nil {
			tx.ledgers[owner] = create()
		}
		ledgers = append(ledgers, tx.ledgers[owner].(L))
	}
	if len(ledgers) > 0 {
		f(ledgers)
	}
	return len(ledgers) > 0
}

// End settles every ledger. A second call waits for the first and does nothing.
func (tx *Tx) End() {
	defer tx.runAfter()
	tx.mu.Lock()
	defer tx.mu.Unlock()
	// Reads bypass the cache until the evictions are done.
	defer tx.ended.Store(true)
	tx.cleanup.Stop()
	ledgers := tx.ledgers
	tx.ledgers = nil
	for _, ledger := range ledgers {
		ledger.Settle(tx.ctx)
	}
}

// forgotten is what is left of a transaction that became unreachable before its end.
type forgotten struct {
	mu      *sync.Mutex
	ledgers map[any]Ledger
	caller  uintptr
}

// settle waits for Redis, so it must not run on the goroutine that all cleanups share.
func (f forgotten) settle() {
	f.mu.Lock()
	for _, ledger := range f.ledgers {
		ledger.Settle(context.Background())
	}
	f.mu.Unlock()
	frame, _ := runtime.CallersFrames([]uintptr{f.caller}).Next()
	for _, ledger := range f.ledgers {
		ledger.Forgotten(fmt.Sprintf("%s:%d", frame.File, frame.Line))
	}
}

// AfterEnd has f called when tx has ended, and again for each open transaction around it.
func (tx *Tx) AfterEnd(f func()) {
	for ; tx != nil; tx = tx.outer {
		tx.afterMu.Lock()
		if !tx.ended.Load() {
			tx.after = append(tx.after, f)
		}
		tx.afterMu.Unlock()
	}
}

func (tx *Tx) runAfter() {
	tx.afterMu.Lock()
	after := tx.after
	tx.after = nil
	tx.afterMu.Unlock()
	for _, f := range after {
		f()
	}
}
