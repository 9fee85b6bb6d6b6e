package mode

import (
	"sync"
	"sync/atomic"
)

// Tx collects the writes of one database transaction, until it ends.
type Tx struct {
	ended   atomic.Bool
	mu      sync.Mutex
	ledgers map[any]Ledger
}

// A Ledger is what one manager owes at the end of a transaction.
type Ledger interface {
	Settle()
}

// Open reports whether tx is a transaction that has not ended. tx may be nil.
func (tx *Tx) Open() bool { return tx != nil && !tx.ended.Load() }

// Record calls f with owner's ledger, which open makes on first use. It returns false, and does
// nothing, unless tx is open.
func Record[L Ledger](tx *Tx, owner any, open func() L, f func(L)) bool {
	if tx == nil {
		return false
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if !tx.Open() {
		return false
	}
	if tx.ledgers[owner] == nil {
		if tx.ledgers == nil {
			tx.ledgers = map[any]Ledger{}
		}
		tx.ledgers[owner] = open()
	}
	f(tx.ledgers[owner].(L))
	return true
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
