package decor

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Reader is a cacheable method of the interface S.
type Reader[S, A, V any] struct {
	*Store[A, V]
	load func(context.Context, *Source[S], A) (V, error)
}

// NewReader declares a cacheable method, which load calls.
func NewReader[S, A, V any](p *Plan, read Read[A, V], load func(ctx context.Context, src *Source[S], args A) (V, error)) *Reader[S, A, V] {
	r := &Reader[S, A, V]{Store: newStore(p, read, false), load: load}
	inBackground(p, r.Store, r.opener)
	setMethod(r.cache, r)
	return r
}

// Get is the method: a local hit is answered here, with no allocation but the value's own.
func (r *Reader[S, A, V]) Get(ctx context.Context, src *Source[S], args A) (V, error) {
	c, m := r.cache, mode.From(ctx)
	if c.Off() || src.bypasses(m) {
		return r.bypass(ctx, src, args)
	}
	k := key.Start(c.Head)
	asked, sampled := r.prepare(ctx, k, args), c.Sample()
	if asked == use && !sampled && !m.Force && m.Shared == nil {
		if content := (entry.Content{}); c.Hit(k.Borrow(), &content) {
			if v, ok, err := r.answer(ctx, args, &content); ok {
				stripe := k.Stripe
				k.Free()
				c.Report.LocalHit(ctx, stripe, content.Null())
				return v, err
			}
		}
	}
	if asked == bypass {
		k.Free()
		return r.bypass(ctx, src, args)
	}

	e, err := r.entry(ctx, k, args)
	if k.Free(); err != nil {
		r.fault(ctx, err)
		return r.bypass(ctx, src, args)
	}
	if src.watcher != nil {
		ctx = src.watcher.Read(ctx, c, src, src.tx, args)
	}
	call := &singleCall[S, A, V]{reader: r, ctx: ctx, src: src, args: args}
	if asked == force || m.Force {
		err = c.Force(ctx, call, []key.Entry{e})
	} else {
		err = c.Get(ctx, call, e, sampled)
	}
	if err != nil {
		return call.value, err
	}
	return call.value, call.notFound
}

func (r *Reader[S, A, V]) bypass(ctx context.Context, src *Source[S], args A) (V, error) {
	if src.watcher != nil {
		src.watcher.Read(ctx, r.cache, src, src.tx, args)
	}
	r.cache.Report.Count(ctx, report.Bypass, 1)
	return r.load(ctx, src, args)
}

// answer turns a cached value into the method's results, if it can.
func (r *Reader[S, A, V]) answer(ctx context.Context, args A, content *entry.Content) (v V, ok bool, err error) {
	if content.Kind == entry.NotFound || content.Kind == entry.Absent {
		err = r.notFound(ctx, args)
		return v, err != nil, err
	}
	v, ok = r.decode(ctx, content)
	return v, ok, nil
}

func (r *Reader[S, A, V]) notFound(ctx context.Context, args A) (err error) {
	if r.read.NotFound != nil {
		r.try(ctx, "a notfound expression", func() { err = r.read.NotFound(ctx, args) })
	}
	return err
}

func (r *Reader[S, A, V]) opener(src *Source[S]) opener[A] {
	return func(ctx context.Context, args A) (engine.Call, []key.Entry, error) {
		k := key.Start(r.cache.Head)
		defer k.Free()
		if r.read.Key(ctx, (*Key)(k), args); k.Err() != nil {
			return nil, nil, k.Err()
		}
		e, err := r.entry(ctx, k, args)
		return &singleCall[S, A, V]{reader: r, ctx: ctx, src: src, args: args}, []key.Entry{e}, err
	}
}

// A singleCall is the engine.Call of a Reader.
type singleCall[S, A, V any] struct {
	reader *Reader[S, A, V]
	ctx    context.Context
	src    *Source[S]
	args   A

	value    V
	notFound error
}

func (c *singleCall[S, A, V]) Accept(_ *key.Entry, content entry.Content) (entry.Content, bool) {
	v, ok, err := c.reader.answer(c.ctx, c.args, &content)
	if ok {
		c.value, c.notFound = v, err
	}
	return content, ok
}

func (c *singleCall[S, A, V]) Load(ctx context.Context, keys []key.Entry) ([]engine.Result, error) {
	r := c.reader
	stored, storable := r.backgroundArgs(c.ctx, c.args)
	value, err := r.load(ctx, c.src, c.args)
	c.value, c.notFound = value, nil
	kind := entry.NotFound
	switch {
	case err == nil:
		kind = r.kindOf(value)
	case r.isNotFound(c.ctx, c.args, err):
		c.notFound = err
	default:
		return nil, err
	}
	res := engine.Result{Failed: true}
	if storable {
		res = r.result(c.ctx, &keys[0], c.args, kind, value, err)
		res.Args = stored
	}
	return []engine.Result{res}, nil
}

func (c *singleCall[S, A, V]) StaleIf(err error) bool { return c.reader.staleIf(c.ctx, c.args, err) }

func (c *singleCall[S, A, V]) Copy(keys []key.Entry) engine.Copy {
	return c.reader.copyArgs(c.ctx, c.args, keys, c.reader.opener(c.src))
}

func (c *singleCall[S, A, V]) Adopt(call engine.Call) {
	other := call.(*singleCall[S, A, V])
	c.value, c.notFound = other.value, other.notFound
}
