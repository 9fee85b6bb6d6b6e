// Package mode carries, in one context value, all that changes how a call uses the cache.
package mode

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/cachegen/cachegen/runtime/internal/gate"
)

// Mode is the zero value for an ordinary call.
type Mode struct {
	Bypass, Force bool
	Tx            *Tx

	// InLoad marks a call that the source of a load makes.
	InLoad bool
	// RecentlyWritten marks a load that began within Options.ReplicaLag of a write to its entry.
	RecentlyWritten bool
	// Nested is nil without that option. A read sets it, to tell the enclosing load that its source used a cache.
	Nested *atomic.Bool
	// Loading is the engine's cache whose load that is.
	Loading any
	// Primed marks a read that package cachetest makes, and what its source calls.
	Primed bool
	// Shared is the nearest enclosing load whose result goes to Redis, or nil.
	Shared *SharedLoad
	// Flight is the nearest enclosing load that other callers can wait for, or nil.
	Flight *gate.Load

	held *Hold
}

// A SharedLoad is a load whose result goes to Redis. What it reads from other caches lives on in
// that result for a whole ttl, so it must not be even a millisecond out of date.
type SharedLoad struct {
	// CaughtUp holds a manager that has read the log of writes to its end during the load.
	CaughtUp atomic.Value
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

// A Hold records that an enclosing call is loading or writing some keys. A call inside it
// must not wait for them, which would be to wait for itself, nor answer with the values that are
// being replaced.
type Hold struct {
	outer *Hold
	keys  []string // sorted
	lock  *Lock
	ended atomic.Bool
}

// Hold adds a hold on keys to m, and sorts them. lock is nil unless the call has their lock.
func (m *Mode) Hold(lock *Lock, keys ...string) *Hold {
	slices.Sort(keys)
	m.held = &Hold{outer: m.held, keys: keys, lock: lock}
	return m.held
}

// End ends h, for contexts that outlive their call.
func (h *Hold) End() { h.ended.Store(true) }

// Holds reports whether an enclosing call holds key, and returns its lock if it has that.
func (m *Mode) Holds(key string) (held bool, lock *Lock) {
	for h := m.held; h != nil; h = h.outer {
		if _, found := slices.BinarySearch(h.keys, key); found && !h.ended.Load() {
			held, lock = true, cmp.Or(lock, h.lock)
		}
	}
	return held, lock
}
