// Package decor is what the code that cachegen generates calls. Applications use package cache.
//
// Generated files are committed and outlive the release that wrote them, so nothing here is ever
// removed or changed in meaning.
package decor

import (
	"context"
	"errors"
	"reflect"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
)

// Key is a key or a list of tags under construction. It must not be kept.
type Key key.Builder

// Part appends one part of a key or tag, by value.
func Part[T any](k *Key, v T) { key.Part((*key.Builder)(k), v) }

// Scope appends the scope, which comes before any part.
func Scope[T any](k *Key, v T) { key.Scope((*key.Builder)(k), v) }

// Tag starts a tag of the given kind, in Read.Tags or Read.ResultTags.
func Tag(k *Key, kind string) { (*key.Builder)(k).Tag(kind) }

// Plan collects the readers of one interface.
type Plan engine.Plan

// Source is the implementation behind one decorator.
type Source[S any] struct {
	Next S
	// Watch is nil, except on a manager from package cachetest. A method that is no read calls it
	// first, with a signature such as "Repo.Rename(id, name)" and those arguments. It defers end.
	Watch func(ctx context.Context, signature string, args ...any) (end func(results ...any))

	origin
}

// origin is all of a Source that needs no type.
type origin struct {
	source  any // the Source itself
	engine  *engine.Engine
	watcher engine.Watcher
	space   key.Space
	tx      *mode.Tx
}

// watch tells the watcher of a new decorator, and returns its Source.Watch.
func watch(w engine.Watcher, readers []*engine.Cache, source any, tx *mode.Tx) func(context.Context, string, ...any) func(...any) {
	if w == nil {
		return nil
	}
	w.Bound(readers, source, tx)
	return func(ctx context.Context, signature string, args ...any) func(...any) {
		return w.Call(ctx, tx, signature, args)
	}
}

// Bind returns the source and the caches of a decorator. It calls declare once for each manager
// and source, so later calls are cheap.
func Bind[S, C any](m *cache.Manager, next S, opts []cache.DecoratorOption, declare func(*Plan) *C) (*Source[S], *C, error) {
	if m == nil {
		return nil, nil, errors.New("cachegen: the manager is nil; make one with cache.New")
	}
	if any(next) == nil {
		return nil, nil, errors.New("cachegen: the implementation to wrap is nil")
	}
	e := (*engine.Engine)(m)
	placement := e.Place()
	for _, opt := range opts {
		opt(&placement)
	}
	space, tx, err := placement.Result()
	if err != nil {
		return nil, nil, err
	}
	binding, err := e.Bind(reflect.TypeFor[C](), space, func(p *engine.Plan) any { return declare((*Plan)(p)) })
	if err != nil {
		return nil, nil, err
	}
	src := &Source[S]{Next: next, origin: origin{engine: e, watcher: e.Watcher(), space: space, tx: tx}}
	src.source = src
	src.Watch = watch(src.watcher, binding.Readers, src, tx)
	if tx == nil {
		binding.Started.Do(func() {
			for _, start := range binding.Background {
				start(src)
			}
		})
	}
	return src, binding.Caches.(*C), nil
}

// BindNamed is Bind for a generic interface, whose instantiations the name keeps apart.
func BindNamed[S, C any](m *cache.Manager, next S, name string, opts []cache.DecoratorOption, declare func(*Plan) *C) (*Source[S], *C, error) {
	if name == "" {
		return nil, nil, errors.New(`cachegen: the name is empty; give each instantiation one of its own, such as "users"`)
	}
	named := func(p *engine.Placement) { p.Named(name) }
	return Bind(m, next, append([]cache.DecoratorOption{named}, opts...), declare)
}

// bypasses reports whether a read in mode m must leave the cache alone.
func (s *origin) bypasses(m *mode.Mode) bool { return m.Bypass || m.Tx.Open() || s.tx.Open() }
