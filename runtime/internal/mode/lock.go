package mode

import (
	"sync"

	"github.com/cachegen/cachegen/runtime/internal/gate"
)

// A Lock is a key's lock, which calls inside its holder may share. The last to let go frees it.
type Lock struct {
	mu      sync.Mutex
	holders int
	sealed  bool
	held    *gate.Held
}

// NewLock returns a Lock with one holder.
func NewLock(held *gate.Held) *Lock { return &Lock{holders: 1, held: held} }

// Share adds a holder, unless l is nil, sealed or already free.
func (l *Lock) Share() bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders == 0 || l.sealed {
		return false
	}
	l.holders++
	return true
}

// Seal returns the part of l that is in Redis, for its only holder to free with its last step there. It
// is then shared no more. If l is nil or has other holders, Seal returns nil.
func (l *Lock) Seal() gate.Lock {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders != 1 {
		return nil
	}
	l.sealed = true
	return l.held.Shared
}

// Release removes a holder.
func (l *Lock) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders--; l.holders == 0 {
		l.held.Release()
	}
}

// Shared reports whether l has more than one holder.
func (l *Lock) Shared() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.holders > 1
}
