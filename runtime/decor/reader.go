package decor

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Reader is a cacheable method of the interface S.
type Reader[S, A, V any] struct {
	*Store[A, V]
	single *single

	// These are what a hit or a bypass needs, with their types.
	receiver         func(A, any) A
	key              func(context.Context, *Key, A)
	condition, force func(context.Context, A) bool
	notFound         func(context.Context, A) error
	load             func(context.Context, *Source[S], A) (V, error)
}

// NewReader declares a cacheable method, which load calls.
func NewReader[S, A, V any](p *Plan, read Read[A, V], load func(ctx context.Context, src *Source[S], args A) (V, error)) *Reader[S, A, V] {
	r := &Reader[S, A, V]{
		Store: &Store[A, V]{newEntries(p, &read, false)},
		key:   read.Key, condition: read.Condition, force: read.Force, notFound: read.NotFound, load: load,
		receiver: read.Receiver,
	}
	r.single = newSingle(p, r.entries, r, func(ctx context.Context, src, args, value any) (err error) {
		*value.(*V), err = load(ctx, src.(*Source[S]), *args.(*A))
		return err
	})
	if f := read.Receiver; f != nil {
		r.single.receive = func(src, args any) { *args.(*A) = f(*args.(*A), src.(*Source[S]).Next) }
	}
	return r
}

// verdict is what a call asks of the cache, or what became of that.
type verdict uint8

const (
	bypass verdict = iota
	use
	verify
	force
	answered
)

// Get is the method.
func (r *Reader[S, A, V]) Get(ctx context.Context, src *Source[S], args A) (V, error) {
	if r.receiver != nil {
		args = r.receiver(args, src.Next)
	}
	s, m := r.single, mode.From(ctx)
	if !s.cache.Off() && !src.bypasses(m) {
		k := key.Start(s.cache.Head)
		v, asked, err := tryLocal(ctx, r, m, k, args)
		if asked == answered {
			return v, err
		}
		if asked != bypass {
			call := &struct {
				args    A
				value   V
				untyped singleCall
			}{args: args}
			call.untyped.args, call.untyped.value = &call.args, &call.value
			if done, err := s.get(ctx, &src.origin, k, asked, &call.untyped); done {
				return call.value, err
			}
		}
		k.Free()
	}
	if src.watcher != nil {
		src.watcher.Read(ctx, s.cache, src, src.tx, args)
	}
	s.cache.Report.Count(ctx, report.Bypass, 1)
	return r.load(ctx, src, args)
}

// tryLocal builds the call's key. It answers a local hit, with no allocation but the value's own, and
// then frees k.
func tryLocal[S, A, V any](ctx context.Context, r *Reader[S, A, V], m *mode.Mode, k *key.Builder, args A) (v V, asked verdict, err error) {
	s := r.single
	defer s.bypassOnPanic(ctx, &asked) // not report.Guard, whose closure a hit cannot afford
	if r.condition != nil && !r.condition(ctx, args) {
		return v, bypass, nil
	}
	if r.key(ctx, (*Key)(k), args); k.Err() != nil || k.ZeroScope() {
		return v, s.badKey(ctx, k), nil
	}
	if r.force != nil && r.force(ctx, args) || m.Force {
		return v, force, nil
	}
	if s.cache.Sample() {
		return v, verify, nil
	}

	var content entry.Content
	ok := m.Shared == nil && m.Nested == nil && s.cache.Hit(k.Borrow(), &content)
	switch {
	case !ok:
	case content.Object != nil:
		v, ok = content.Object.(V)
	case content.Kind.HasPayload():
		v, err = codec.Decode[V](s.values, content.Payload)
		ok = err == nil
	case content.Kind.Missing():
		if r.notFound != nil {
			err = r.notFound(ctx, args)
		}
		ok = err != nil
	}
	if !ok {
		return v, use, nil // the long way meets the same trouble, and reports it
	}
	stripe := k.Stripe
	k.Free()
	s.cache.Report.LocalHit(ctx, stripe, content.Null())
	return v, answered, err
}
