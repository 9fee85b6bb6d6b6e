package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// A Target is something for Manager.Evict to remove. Make one with Key, Tag, All or Scope.
type Target struct {
	form    form
	name    string
	parts   []any
	scoped  bool
	scope   any
	sources []string
}

type form uint8

const (
	oneKey form = iota
	oneTag
	wholeCache
	wholeScope
)

// Key is one entry of a cache. The parts are those of its reader's key, in order; 42, UserID(42)
// and "42" are the same part. Where the reader's part has an interface type, pass a pointer to a
// variable of that type.
func Key(cache string, parts ...any) Target { return Target{form: oneKey, name: cache, parts: parts} }

// Tag is every entry, in any cache, that is filed under the tag kind(parts).
func Tag(kind string, parts ...any) Target { return Target{form: oneTag, name: kind, parts: parts} }

// All is every entry of a cache, in every scope.
func All(cache string) Target { return Target{form: wholeCache, name: cache} }

// Scope is every entry that is cached under the tenant's scope, in every cache and every source. Caches
// with no scope are left alone. So are those that only processes of the first release have, which do not
// declare them: name such a cache with All and In.
//
// Where a scope has an interface type, as in scope=ctx.Value(k), give the tenant the type that it has there.
// From narrows it to the decorators of one ForSource. A zero tenant is an error, and so is In.
func Scope(tenant any) Target { return Target{form: wholeScope, parts: []any{tenant}} }

// In narrows t to one scope. A key or tag of a scoped cache needs it. With a zero scope, t stands
// for the whole cache, or for every tag of its kind.
func (t Target) In(scope any) Target {
	t.scoped, t.scope = true, scope
	return t
}

// From moves t to the source that ForSource, or the constructor of a generic interface, was given.
// For a decorator with both, call it with the constructor's name first.
func (t Target) From(source string) Target {
	t.sources = append(slices.Clip(t.sources), source)
	return t
}

func (t Target) build(k *key.Builder) {
	if t.scoped {
		k.AnyScope(t.scope)
	}
	for _, part := range t.parts {
		k.AnyPart(part)
	}
}

// Evict removes the targets from every tier in every process, as one write. It needs no decorator,
// takes no lock, and is not stopped by the end of ctx. Inside WithTx it evicts again at the end.
//
// Each target is checked against the readers that the processes of the prefix have declared. One that
// lacks its scope evicts in every scope, and one that fits no reader is evicted as written. Both are
// reported as a fault, and neither is an error.
//
// It returns nil once Redis has the write, and ErrUnavailable if that is only queued. A target
// that makes no sense is an error too; the others are still evicted.
func (m *Manager) Evict(ctx context.Context, targets ...Target) error {
	e := m.engine()
	w := e.NewWrite(ctx, e.Space(), nil)
	w.ByHand()
	var errs []error
	for i, t := range targets {
		if err := m.name(w, t); err != nil {
			errs = append(errs, fmt.Errorf("cachegen: Evict: target %d: %w", i+1, err))
		}
	}
	return errors.Join(append(errs, cmp.Or(w.Flush(), w.MissedScopes()))...)
}

func (m *Manager) name(w *engine.Write, t Target) error {
	if err := key.CheckName(t.name); err != nil && t.form != wholeScope {
		return err
	}
	space := m.engine().Space()
	for _, source := range t.sources {
		space = space.From(source)
	}
	w.In(space)
	switch t.form {
	case wholeScope:
		if t.scoped {
			return errors.New("a Scope has its tenant already, so In does not go with it; give a Scope for each tenant")
		}
		return w.Scope(t.parts[0])
	case oneTag:
		return w.Tag(t.name, t.build)
	case wholeCache:
		return w.All(t.name, t.build)
	default:
		_, err := w.Key(t.name, t.build)
		return err
	}
}
