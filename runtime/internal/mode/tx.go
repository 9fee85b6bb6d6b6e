package mode

import (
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

	mu      *sync.Mutex // shared with outer
	ledgers map[any]Ledger
}

// A Ledger is what one manager owes at the end of a transaction.
type Ledger interface {
	Settle()
}

// NewTx begins a transaction inside outer, which may be nil.
func NewTx(outer *Tx) *Tx {
	if !outer.Open() {
		return &Tx{mu: new(sync.Mutex)}
	}
	return &Tx{outer: outer, mu: outer.mu}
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
	tx.mu.Lock()
	defer tx.mu.Unlock()
	// Reads bypass the cache until the evictions are done.
	defer tx.ended.Store(true)
	ledgers := tx.ledgers
	tx.ledgers = nil
	for _, ledger := range ledgers {
		ledger.Settle()
	}
}
