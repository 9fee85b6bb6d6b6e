package engine

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
)

// A Watcher is told of every call through a manager's decorators. Package cachetest has the only one.
// A source is a *decor.Source, and tx is the transaction that its decorator is bound to, or nil.
type Watcher interface {
	// Bound follows the constructor of a decorator.
	Bound(readers []*Cache, source any, tx *mode.Tx)
	// Read comes before a read, and returns the context for it.
	Read(ctx context.Context, c *Cache, source any, tx *mode.Tx, args any) context.Context
	// Compared follows the load of each key of a read. The engine does nothing about a difference.
	Compared(ctx context.Context, c *Cache, found Comparison)
	// Call comes before any other call. The signature is as in "Repo.Rename(id, name)", or empty
	// for the puts and evicts of a call that may not have been announced.
	Call(ctx context.Context, tx *mode.Tx, signature string, args []any) (end func(results ...any))
	// Evicted follows a write.
	Evicted(ctx context.Context, targets []key.Target)
}

// Watch sets the watcher, before any decorator is made. A watched engine reloads nothing, since a
// test's source need not be safe for use behind its back.
func (e *Engine) Watch(w Watcher) { e.watcher = w }

// Watcher returns nil for an ordinary manager.
func (e *Engine) Watcher() Watcher { return e.watcher }

// Declared returns what the reader's generated code says of it.
func (c *Cache) Declared() *Reader { return &c.reader }
