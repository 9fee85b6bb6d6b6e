package decor

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
)

// Reader is a cacheable method of the interface S.
type Reader[S, A, V any] struct {
	*Store[A, V]
	load func(context.Context, *Source[S], A) (V, error)
}

// NewReader declares a cacheable method, which load calls.
func NewReader[S, A, V any](p *Plan, read Read[A, V], load func(ctx context.Context, src *Source[S], args A) (V, error)) *Reader[S, A, V] {
	r := &Reader[S, A, V]{Store: newStore(p, read, false), load: load}
	inBackground(p, r.Store, func(ctx context.Context, src *Source[S], args A) (store.Caller, error) {
		return r.newCall(ctx, src, args), nil
	})
	return r
}

// inBackground has the entries of a background cache reloaded on schedule, each by a caller for
// its stored arguments.
func inBackground[S, A, V any](p *Plan, s *Store[A, V], newCall func(context.Context, *Source[S], A) (store.Caller, error)) {
	if !s.read.Cache.Background {
		return
	}
	(*engine.Plan)(p).OnStart(func(src any) {
		if s.cache.Off() {
			return
		}
		s.reloads.Schedule(s.cache.Cache, func(ctx context.Context, slots []*store.Slot) (store.Caller, error) {
			args, err := s.revive(ctx, slots[0], slots[0].Args)
			if err != nil {
				return nil, err
			}
			return newCall(ctx, src.(*Source[S]), args)
		})
	})
}

// Get is the method: a local hit is answered here, with no allocation but the value's own.
func (r *Reader[S, A, V]) Get(ctx context.Context, src *Source[S], args A) (V, error) {
	c, m := r.cache, mode.From(ctx)
	if c.Off() || src.bypasses(m) {
		return r.bypass(ctx, src, args)
	}
	k := key.Start(c.Head)
	asked := r.prepare(ctx, k, args)
	if asked == use && !m.Force && !m.InSharedLoad {
		if value := (local.Value{}); c.Hit(k.Borrow(), &value) {
			if v, ok, err := r.answer(ctx, args, &value); ok {
				stripe := k.Stripe
				k.Free()
				c.Report.LocalHit(ctx, stripe, value.Kind != entry.Value)
				return v, err
			}
		}
	}
	return r.beyondLocal(ctx, src, args, k, asked)
}

func (r *Reader[S, A, V]) bypass(ctx context.Context, src *Source[S], args A) (V, error) {
	r.cache.Report.Count(ctx, report.Bypass, 1)
	return r.load(ctx, src, args)
}

// answer turns a cached value into the method's results, if it can.
func (r *Reader[S, A, V]) answer(ctx context.Context, args A, value *local.Value) (v V, ok bool, err error) {
	if value.Kind == entry.NotFound || value.Kind == entry.Absent {
		err = r.notFound(ctx, args)
		return v, err != nil, err
	}
	v, ok = r.decode(ctx, value)
	return v, ok, nil
}

func (r *Reader[S, A, V]) notFound(ctx context.Context, args A) (err error) {
	if r.read.NotFound != nil {
		r.try(ctx, "a notfound expression", func() { err = r.read.NotFound(ctx, args) })
	}
	return err
}

// beyondLocal frees k.
func (r *Reader[S, A, V]) beyondLocal(ctx context.Context, src *Source[S], args A, k *key.Builder, asked verdict) (V, error) {
	if asked == bypass {
		k.Free()
		return r.bypass(ctx, src, args)
	}
	c, m := r.newCall(ctx, src, args), mode.From(ctx)
	err := r.describe(ctx, &c.slot, k, args)
	k.Free()
	if err != nil {
		r.fault(ctx, err)
		return r.bypass(ctx, src, args)
	}
	c.call.Caller, c.slots[0] = c, &c.slot
	if asked == force || m.Force {
		c.call.Purpose = store.Force
	}
	if err := r.cache.Read(ctx, m, &c.call, c.slots[:]); err != nil {
		return c.value, err
	}
	if len(r.reloads.Due(c.slots[:])) > 0 {
		r.reloadAhead(ctx, src, args, &store.Slot{Key: c.slot.Key})
	}
	return c.value, c.err
}

func (r *Reader[S, A, V]) reloadAhead(ctx context.Context, src *Source[S], args A, slot *store.Slot) {
	// Copied now: once we return, the caller may change them.
	copied, err := r.encodeArgs(args)
	if err != nil {
		r.reportUnencodable(ctx, err)
		return
	}
	if r.cache.Background {
		slot.Args = copied
	}
	r.reloads.Ahead(ctx, r.cache.Cache, func(ctx context.Context, _ []*store.Slot) (store.Caller, error) {
		args, err := r.revive(ctx, slot, copied)
		return r.newCall(ctx, src, args), err
	}, []*store.Slot{slot})
}

// A singleCall is one call of a Reader that went beyond the local tier.
type singleCall[S, A, V any] struct {
	reader *Reader[S, A, V]
	ctx    context.Context
	src    *Source[S]
	args   A

	value V
	err   error // "there is none"

	// These are here to share one allocation.
	call  store.Call
	slot  store.Slot
	slots [1]*store.Slot
}

func (r *Reader[S, A, V]) newCall(ctx context.Context, src *Source[S], args A) *singleCall[S, A, V] {
	return &singleCall[S, A, V]{reader: r, ctx: ctx, src: src, args: args}
}

func (c *singleCall[S, A, V]) Accept(slot *store.Slot) bool {
	v, ok, err := c.reader.answer(c.ctx, c.args, &slot.Value)
	if ok {
		c.value, c.err = v, err
	}
	return ok
}

func (c *singleCall[S, A, V]) Load(ctx context.Context, slots []*store.Slot) error {
	r := c.reader
	kept := r.keepArgs(c.ctx, slots[0], c.args)
	c.value, c.err = r.load(ctx, c.src, c.args)
	res := result[V]{kind: entry.NotFound, err: c.err}
	if c.err == nil {
		res = result[V]{kind: r.kindOf(c.value), value: c.value}
	} else if !r.isNotFound(c.ctx, c.args, c.err) {
		return c.err
	}
	if kept {
		r.record(c.ctx, slots[0], c.args, res)
	}
	return nil
}

func (c *singleCall[S, A, V]) StaleIf(err error) bool { return c.reader.staleIf(c.ctx, c.args, err) }
