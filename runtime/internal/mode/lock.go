package mode

import "sync"

// A Lock is a key's lock, which calls inside its holder may share. The last to let go frees it.
type Lock struct {
	mu      sync.Mutex
	holders int
	free    func()
}

// NewLock returns a Lock with one holder.
func NewLock(free func()) *Lock { return &Lock{holders: 1, free: free} }

// Share adds a holder, unless l is nil or already free.
func (l *Lock) Share() bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders > 0 {
		l.holders++
	}
	return l.holders > 0
}

// Release removes a holder.
func (l *Lock) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders--; l.holders == 0 {
		l.free()
	}
}

// Shared reports whether l has more than one holder.
func (l *Lock) Shared() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.holders > 1
}
