package decor_test

import (
	"cmp"
	"context"
	"log/slog"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/decor"
)

// A method is an interface of one read.
type method[A, V any] func(context.Context, A) (V, error)

// decorated is what generated code would make of a method.
type decorated[A, V any] struct {
	*decor.Reader[method[A, V], A, V]
	src *decor.Source[method[A, V]]
}

func (d decorated[A, V]) get(ctx context.Context, args A) (V, error) { return d.Get(ctx, d.src, args) }

func (d decorated[A, V]) value(t *testing.T, args A) V {
	t.Helper()
	v, err := d.get(t.Context(), args)
	if err != nil {
		t.Error(err)
	}
	return v
}

// decorate declares read once for each pair of types, as Bind does for each interface.
func decorate[A, V any](t *testing.T, m *cache.Manager, read decor.Read[A, V], next method[A, V]) decorated[A, V] {
	t.Helper()
	if read.Key == nil {
		read.Key = func(_ context.Context, k *decor.Key, args A) { decor.Part(k, args) }
	}
	src, reader, err := decor.Bind(m, next, nil, func(p *decor.Plan) *decor.Reader[method[A, V], A, V] {
		return decor.NewReader(p, read, func(ctx context.Context, src *decor.Source[method[A, V]], args A) (V, error) {
			return src.Next(ctx, args)
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	return decorated[A, V]{reader, src}
}

func manager(t *testing.T, opts cache.Options) *cache.Manager {
	t.Helper()
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	m, err := cache.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}
