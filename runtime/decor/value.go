package decor

import (
	"context"
	"errors"
	"reflect"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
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

// A result is what the source gave for one key.
type result[V any] struct {
	kind  entry.Kind
	value V
	err   error // of a null that is the notfound error
}

// record describes a result in its slot: its encoded form, for other callers, and its lifetime,
// if it may be stored.
func (s *Store[A, V]) record(ctx context.Context, slot *store.Slot, args A, res result[V]) {
	c := s.cache
	slot.Value = local.Value{Kind: res.kind}
	if res.kind.HasPayload() && c.Immutable {
		slot.Value.Object = res.value
	}
	if res.kind.HasPayload() && (c.Shared || !c.Immutable) {
		data, err := s.values.Append(nil, res.value, c.Store.MaxValueBytes)
		if err != nil {
			s.reportUnencodable(ctx, err)
			return
		}
		slot.Value.Payload = codec.Freeze(data)
	}
	slot.Loaded = true

	life, unless := c.Null, false
	evaluated := s.try(ctx, "an unless or ttl expression", func() {
		if res.kind != entry.Value {
			unless = s.read.UnlessNull != nil && s.read.UnlessNull(ctx, args, res.err)
			return
		}
		life, unless = c.TTL, s.read.Unless != nil && s.read.Unless(ctx, args, res.value)
		if !unless && s.read.TTL != nil {
			life = min(life, s.read.TTL(ctx, args, res.value))
		}
	})
	if !evaluated {
		return
	}
	if unless || life <= 0 {
		c.Report.Count(ctx, report.Skipped, 1)
		return
	}

	var err error
	if res.kind == entry.Value && s.read.ResultTags != nil {
		if slot.Late, err = s.tag(nil, slot, func(k *Key) { s.read.ResultTags(ctx, k, args, res.value) }); err != nil {
			s.fault(ctx, err)
			return
		}
	}
	slot.Life = life
}

// keepArgs encodes the arguments of a background entry. It comes before the load, which may
// change them.
func (s *Store[A, V]) keepArgs(ctx context.Context, slot *store.Slot, args A) (ok bool) {
	if !s.cache.Background {
		return true
	}
	var err error
	if slot.Args, err = s.encodeArgs(args); err != nil {
		s.reportUnencodable(ctx, err)
	}
	return err == nil
}

func (s *Store[A, V]) reportUnencodable(ctx context.Context, err error) {
	kind := report.Unencodable
	if errors.Is(err, codec.ErrTooLarge) {
		kind = report.TooLarge
	}
	s.cache.Report.Error(ctx, kind, err)
}

// decode returns the caller's own copy of a value or, under immutable, the shared one.
func (s *Store[A, V]) decode(ctx context.Context, value *local.Value) (v V, ok bool) {
	if !value.Kind.HasPayload() {
		return v, true
	}
	if value.Object != nil {
		v, ok = value.Object.(V)
		return v, ok
	}
	v, err := s.values.Decode(value.Payload)
	if err != nil {
		s.cache.Report.Error(ctx, report.BadEntry, err)
		return v, false
	}
	if s.cache.Immutable {
		value.Object = v
	}
	return v, true
}
