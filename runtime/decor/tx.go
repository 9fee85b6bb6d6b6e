package decor

import (
	"context"
	"slices"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/mode"
)

// Tx is one call of a method with //cache:tx.
type Tx struct {
	ctx context.Context
	end func()
}

// Begin is cache.WithTx for a method that runs a callback in a transaction. Defer Tx.End.
func (s *Source[S]) Begin(ctx context.Context) (context.Context, *Tx) {
	// On a transaction's own decorator this may be a savepoint, and ctx need not know of the outer
	// one. Its evictions must be repeated when that commits.
	if s.tx.Open() {
		ctx = within(ctx, s.tx)
	}
	ctx, end := cache.WithTx(ctx)
	return ctx, &Tx{ctx: ctx, end: end}
}

// Context puts the callback's context in the transaction. The source need not have derived it from
// the one that Begin returned.
func (tx *Tx) Context(ctx context.Context) context.Context { return within(ctx, mode.From(tx.ctx).Tx) }

// Options returns those for the decorator of the callback's store, given those of the method's own.
func (tx *Tx) Options(opts []cache.DecoratorOption) []cache.DecoratorOption {
	return append(slices.Clip(opts), cache.ForTx(tx.ctx))
}

// End evicts all that was written in the transaction.
func (tx *Tx) End() { tx.end() }

func within(ctx context.Context, tx *mode.Tx) context.Context {
	m := *mode.From(ctx)
	if m.Tx == tx {
		return ctx
	}
	m.Tx = tx
	return mode.With(ctx, m)
}
