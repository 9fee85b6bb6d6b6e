package decor

import (
	"context"
	"errors"
	"reflect"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// kindOf tells a value from the two forms of nil.
func (s *Store[A, V]) kindOf(v V) entry.Kind {
	whole := reflect.ValueOf(&v).Elem()
	first := whole
	if s.read.Cache.Tuple {
		first = whole.Field(0)
	}
	if first.Kind() == reflect.Interface && !first.IsNil() {
		first = first.Elem()
	}
	switch {
	case first.Kind() != reflect.Pointer && first.Kind() != reflect.Interface || !first.IsNil():
		return entry.Value
	case whole.IsZero():
		return entry.Nil
	}
	return entry.NilFirst
}

// isNotFound reports whether err means "there is none".
func (s *Store[A, V]) isNotFound(ctx context.Context, args A, err error) (is bool) {
	if s.read.NotFound == nil {
		return false
	}
	s.try(ctx, "a notfound expression", func() {
		if s.read.NotFoundIf != nil {
			is = s.read.NotFoundIf(ctx, args, err)
		} else {
			is = errors.Is(err, s.read.NotFound(ctx, args))
		}
	})
	return is
}

func (s *Store[A, V]) staleIf(ctx context.Context, args A, err error) (ok bool) {
	if s.read.StaleIf == nil {
		return true
	}
	s.try(ctx, "a staleif expression", func() { ok = s.read.StaleIf(ctx, args, err) })
	return ok
}

// result encodes what the source gave for one key, and evaluates the expressions over it. notFound
// is the error of a null that is one.
func (s *Store[A, V]) result(ctx context.Context, e *key.Entry, args A, kind entry.Kind, value V, notFound error) engine.Result {
	res := engine.Result{Content: entry.Content{Kind: kind}, TTL: policy.Forever}
	immutable := s.read.Cache.Immutable
	if kind.HasPayload() && immutable {
		res.Content.Object = value
	}
	if kind.HasPayload() && (s.cache.Shared() || !immutable) {
		data, err := s.values.Append(nil, value, s.maxBytes)
		if err != nil {
			s.reportUnencodable(ctx, err)
			return engine.Result{Failed: true}
		}
		res.Content.Payload = codec.Freeze(data)
	}

	res.Failed = !s.try(ctx, "an unless or ttl expression", func() {
		if kind != entry.Value {
			res.Unless = s.read.UnlessNull != nil && s.read.UnlessNull(ctx, args, notFound)
			return
		}
		if res.Unless = s.read.Unless != nil && s.read.Unless(ctx, args, value); !res.Unless && s.read.TTL != nil {
			res.TTL = s.read.TTL(ctx, args, value)
		}
	})
	if !res.Failed && !res.Unless && res.TTL > 0 && kind == entry.Value && s.read.ResultTags != nil {
		var err error
		if res.Late, err = s.tag(nil, e, func(k *Key) { s.read.ResultTags(ctx, k, args, value) }); err != nil {
			s.fault(ctx, err)
			res.Failed = true
		}
	}
	return res
}

func (s *Store[A, V]) reportUnencodable(ctx context.Context, err error) {
	kind := report.Unencodable
	if errors.Is(err, codec.ErrTooLarge) {
		kind = report.TooLarge
	}
	s.cache.Report.Error(ctx, kind, err)
}

// decode returns the caller's own copy of a value or, under immutable, the shared one.
func (s *Store[A, V]) decode(ctx context.Context, content *entry.Content) (v V, ok bool) {
	if !content.Kind.HasPayload() {
		return v, true
	}
	if content.Object != nil {
		v, ok = content.Object.(V)
		return v, ok
	}
	v, err := s.values.Decode(content.Payload)
	if err != nil {
		s.cache.Report.Error(ctx, report.BadEntry, err)
		return v, false
	}
	if s.read.Cache.Immutable {
		content.Object = v
	}
	return v, true
}
