// Package mode carries, in one context value, all that changes how a call uses the cache.
package mode

import (
	"cmp"
	"context"
	"sync/atomic"
)

// Mode is the zero value for an ordinary call.
type Mode struct {
	Bypass, Force bool
	// InSharedLoad marks a call made by a load whose result goes to Redis. It skips the local
	// tier, or a copy that is a millisecond out of date would live on for a whole ttl.
	InSharedLoad bool
	Tx           *Tx
	held         *Hold
}

type contextKey struct{}

var ordinary Mode

// From returns the mode of ctx, which callers must not change.
func From(ctx context.Context) *Mode {
	if m, ok := ctx.Value(contextKey{}).(*Mode); ok {
		return m
	}
	return &ordinary
}

// With returns a context whose mode is m.
func With(ctx context.Context, m Mode) context.Context {
	return context.WithValue(ctx, contextKey{}, &m)
}

// A Hold records that an enclosing call is loading or writing a key. A call inside it must not
// wait for that key: it would wait for itself.
type Hold struct {
	outer *Hold
	key   string
	lock  *Lock
	ended atomic.Bool
}

// Hold adds a hold on key to m. lock is nil unless the call has the key's lock.
func (m *Mode) Hold(key string, lock *Lock) *Hold {
	m.held = &Hold{outer: m.held, key: key, lock: lock}
	return m.held
}

// End ends h, for contexts that outlive their call.
func (h *Hold) End() { h.ended.Store(true) }

// Holds reports whether an enclosing call holds key, and returns its lock if it has that.
func (m *Mode) Holds(key string) (held bool, lock *Lock) {
	for h := m.held; h != nil; h = h.outer {
		if h.key == key && !h.ended.Load() {
			held, lock = true, cmp.Or(lock, h.lock)
		}
	}
	return held, lock
}
