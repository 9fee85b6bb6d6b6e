package decor

import (
	"cmp"
	"context"
	"reflect"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// single is all of a Reader that needs no type.
type single struct {
	*entries
	// load sets *value. src is a *Source.
	load func(ctx context.Context, src, args, value any) error
	// receive is Read.Receiver, for a copy of the arguments. It may be nil.
	receive func(src, args any)
}

func newSingle(p *Plan, s *entries, method any, load func(ctx context.Context, src, args, value any) error) *single {
	r := &single{entries: s, load: load}
	s.serve(p, method, r.opener)
	return r
}

// bypassOnPanic is deferred.
func (r *single) bypassOnPanic(ctx context.Context, asked *verdict) {
	if p := recover(); p != nil {
		r.fault(ctx, &report.Panic{In: "a key, condition, force or notfound expression", Value: p})
		*asked = bypass
	}
}

func (r *single) badKey(ctx context.Context, k *key.Builder) verdict {
	r.fault(ctx, cmp.Or(k.Err(), errZeroScope))
	return bypass
}

// get sets *call.value, for the key that k holds, and frees k. If it is not done, it has done neither,
// and the call must bypass the cache.
func (r *single) get(ctx context.Context, src *origin, k *key.Builder, asked verdict, call *singleCall) (done bool, err error) {
	e, err := r.entry(ctx, k, call.args)
	if err != nil {
		r.fault(ctx, err)
		return false, nil
	}
	k.Free()
	if src.watcher != nil {
		ctx = src.watcher.Read(ctx, r.cache, src.source, src.tx, reflect.ValueOf(call.args).Elem().Interface())
	}
	call.reader, call.ctx, call.src = r, ctx, src.source
	if asked == force {
		err = r.cache.Force(ctx, call, []key.Entry{e})
	} else {
		err = r.cache.Get(ctx, call, e, asked == verify)
	}
	if err != nil {
		return true, err
	}
	return true, call.notFound
}

func (r *single) opener(src any) opener {
	return func(ctx context.Context, args any) (engine.Call, []key.Entry, error) {
		if r.receive != nil {
			r.receive(src, args)
		}
		k := key.Start(r.cache.Head)
		defer k.Free()
		if r.key(ctx, (*Key)(k), args); k.Err() != nil {
			return nil, nil, k.Err()
		}
		e, err := r.entry(ctx, k, args)
		return &singleCall{reader: r, ctx: ctx, src: src, args: args, value: reflect.New(r.reader.Value).Interface()}, []key.Entry{e}, err
	}
}

// A singleCall is the engine.Call of a Reader.
type singleCall struct {
	reader    *single
	ctx       context.Context
	src, args any

	value    any
	notFound error
}

func (c *singleCall) Accept(_ *key.Entry, content entry.Content) (_ entry.Content, ok bool) {
	var notFound error
	if content.Kind.Missing() {
		if notFound = c.reader.notFoundError(c.ctx, c.args); notFound == nil {
			return content, false
		}
	}
	if ok = c.reader.decode(c.ctx, &content, c.value); ok {
		c.notFound = notFound
	}
	return content, ok
}

func (c *singleCall) Load(ctx context.Context, keys []key.Entry) ([]engine.Result, error) {
	r := c.reader
	stored, storable := r.backgroundArgs(c.ctx, c.args)
	err := r.load(ctx, c.src, c.args, c.value)
	kind := entry.NotFound
	switch c.notFound = nil; {
	case err == nil:
		kind = r.kindOf(c.value)
	case r.isNotFound(c.ctx, c.args, err):
		c.notFound = err
	default:
		return nil, err
	}
	res := engine.Result{Failed: true}
	if storable {
		res = r.result(c.ctx, &keys[0], c.args, kind, c.value, err)
		res.Args = stored
	}
	return []engine.Result{res}, nil
}

func (c *singleCall) StaleIf(err error) bool { return c.reader.mayBeStale(c.ctx, c.args, err) }

func (c *singleCall) Copy(keys []key.Entry) engine.Copy {
	return c.reader.copyArgs(c.ctx, c.args, keys, c.reader.opener(c.src))
}

func (c *singleCall) Adopt(call engine.Call) {
	other := call.(*singleCall)
	reflect.ValueOf(c.value).Elem().Set(reflect.ValueOf(other.value).Elem())
	c.notFound = other.notFound
}
