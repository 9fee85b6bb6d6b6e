package decor

import (
	"context"
	"errors"

	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// BatchReader is a cacheable method that reads many entries, each a V, and returns them as an R.
type BatchReader[S, A, V, R any] struct {
	*Store[A, V]
	load func(context.Context, *Source[S], A) (R, error)
	get  func(context.Context, *Source[S], A) (r R, answered bool, err error)
}

// Get is the method.
func (r *BatchReader[S, A, V, R]) Get(ctx context.Context, src *Source[S], args A) (R, error) {
	if src.watcher != nil {
		ctx = src.watcher.Read(ctx, r.entries.cache, src, src.tx, args)
	}
	if !r.entries.cache.Off() && !src.bypasses(mode.From(ctx)) {
		if result, answered, err := r.get(ctx, src, args); answered {
			return result, err
		}
	}
	r.entries.cache.Report.Count(ctx, report.Bypass, 1)
	return r.load(ctx, src, args)
}

// NewSliceReader declares a batch method that returns a slice. A holds the method's parameters
// and the element that read's expressions see as "it"; each points to the slice and to that field.
// If the slice is in a struct that A points to, each first makes A point to a copy.
// match gives the element that a result answers.
func NewSliceReader[S, A, E, V any](
	p *Plan, read Read[A, V], each func(*A) (*[]E, *E),
	match func(ctx context.Context, args A, result V) E,
	load func(context.Context, *Source[S], A) ([]V, error),
) *BatchReader[S, A, V, []V] {
	b := &batch[S, A, E, V, []V]{entries: newEntries(p, &read, true), read: read, each: each, load: load}
	b.split = func(ctx context.Context, args A, results []V, yield func(E, V)) {
		for _, result := range results {
			if !b.isNull(result) { // a nil holds the place of an absent element
				yield(match(ctx, args, result), result)
			}
		}
	}
	b.join = func(elements []element[E, V]) []V {
		results := make([]V, 0, len(elements))
		for i := range elements {
			if e := &elements[i]; e.first == i && e.present && !e.null {
				results = append(results, e.value)
			}
		}
		return results
	}
	return b.declare(p)
}

// NewMapReader is NewSliceReader for a method that returns a map from elements to results.
func NewMapReader[S, A any, E comparable, V any](
	p *Plan, read Read[A, V], each func(*A) (*[]E, *E),
	load func(context.Context, *Source[S], A) (map[E]V, error),
) *BatchReader[S, A, V, map[E]V] {
	b := &batch[S, A, E, V, map[E]V]{entries: newEntries(p, &read, true), read: read, each: each, load: load}
	b.split = func(_ context.Context, _ A, results map[E]V, yield func(E, V)) {
		for it, result := range results {
			yield(it, result)
		}
	}
	b.join = func(elements []element[E, V]) map[E]V {
		results := make(map[E]V, len(elements))
		for i := range elements {
			if first := &elements[elements[i].first]; first.present {
				results[elements[i].it] = first.value
			}
		}
		return results
	}
	return b.declare(p)
}

var (
	errUnasked = errors.New("a batch returned an element that matches nothing asked for; check match=")
	errTwice   = errors.New("a batch returned two elements that match the same one; check match=")
)
