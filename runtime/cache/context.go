package cache

import (
	"context"
	"errors"
	"runtime"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/mode"
)

// WithBypass returns a context in which reads do not touch the cache. Writes still evict.
func WithBypass(ctx context.Context) context.Context {
	m := *mode.From(ctx)
	m.Bypass = true
	return mode.With(ctx, m)
}

// WithForce returns a context in which reads call the source and store what it returns. That is
// not a write: other processes keep their local copies until those end.
func WithForce(ctx context.Context) context.Context {
	m := *mode.From(ctx)
	m.Force = true
	return mode.With(ctx, m)
}

// WithTx returns a context for a database transaction. In it, reads bypass the cache, and puts and
// evicts are only recorded. The func evicts all that was recorded, and frees the locks taken under
// sync=rwlock; defer it so that it runs after the commit or rollback.
//
// Inside another WithTx, writes are evicted when either ends, since the inner transaction may be a
// savepoint or may commit on its own. Locks are held until both have ended.
//
// If the func is never called, that is reported as a fault, and the writes are evicted, once the
// garbage collector finds that the func, the context and every decorator from ForTx are unreachable.
// That can take minutes, and until then others read old values.
func WithTx(ctx context.Context) (context.Context, func()) {
	var caller [1]uintptr
	runtime.Callers(2, caller[:])
	m := *mode.From(ctx)
	m.Tx = mode.NewTx(ctx, caller[0])
	return mode.With(ctx, m), m.Tx.End
}

// RecentlyWritten reports whether ctx is that of a load which began within Options.ReplicaLag of a
// write to its entry. A replica may not have that write yet, so the source should ask the primary.
func RecentlyWritten(ctx context.Context) bool { return mode.From(ctx).RecentlyWritten }

// A DecoratorOption is given to a generated constructor.
type DecoratorOption func(*engine.Placement)

// ForTx binds a decorator to the transaction of ctx, which comes from WithTx. Its calls then belong
// to that transaction whatever context they are given.
func ForTx(ctx context.Context) DecoratorOption {
	tx := mode.From(ctx).Tx
	return func(p *engine.Placement) {
		if tx == nil {
			p.Fail(errors.New("cachegen: ForTx was given a context with no transaction; pass the one that cache.WithTx returned"))
		}
		p.Within(tx)
	}
}

// ForSource keeps a decorator's entries, tags and locks apart from those of other sources behind
// the same interface, such as another database. The name is part of every key. The empty name is
// the default source.
func ForSource(name string) DecoratorOption {
	return func(p *engine.Placement) { p.From(name) }
}
