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

// firstOf returns the method's first result, given a *V.
func (s *entries) firstOf(value any) reflect.Value {
	whole := reflect.ValueOf(value).Elem()
	if s.Tuple {
		return whole.Field(0)
	}
	return whole
}

// kindOf tells a value from the two forms of nil.
func (s *entries) kindOf(value any) entry.Kind {
	first := s.firstOf(value)
	if first.Kind() == reflect.Interface && !first.IsNil() {
		first = first.Elem()
	}
	switch {
	case first.Kind() != reflect.Pointer && first.Kind() != reflect.Interface || !first.IsNil():
		return entry.Value
	case reflect.ValueOf(value).Elem().IsZero():
		return entry.Nil
	}
	return entry.NilFirst
}

// result encodes what the source gave for one key, and evaluates the expressions over it. notFound
// is the error of a null that is one.
func (s *entries) result(ctx context.Context, e *key.Entry, args any, kind entry.Kind, value any, notFound error) engine.Result {
	res := engine.Result{Content: entry.Content{Kind: kind}, TTL: policy.Forever}
	immutable := s.Immutable
	if kind.HasPayload() && immutable {
		res.Content.Object = reflect.ValueOf(value).Elem().Interface()
	}
	if kind.HasPayload() && (s.cache.Shared() || !immutable) {
		data, err := s.values.Append(nil, value, s.maxBytes)
		if err != nil {
			s.reportUnencodable(s.cache.About(ctx, *e), err)
			return engine.Result{Failed: true}
		}
		res.Content.Payload = codec.Freeze(data)
	}

	res.Failed = !s.try(ctx, "an unless or ttl expression", func() {
		if kind != entry.Value {
			res.Unless = s.unlessNull != nil && s.unlessNull(ctx, args, notFound)
			return
		}
		if res.Unless = s.unless != nil && s.unless(ctx, args, value); !res.Unless && s.ttl != nil {
			res.TTL = s.ttl(ctx, args, value)
		}
	})
	if !res.Failed && !res.Unless && res.TTL > 0 && s.resultTags != nil && (kind == entry.Value || s.reader.LateReads != nil) {
		var err error
		if res.Late, err = s.tag(nil, e, func(k *Key) { s.tagResult(ctx, k, args, kind, value) }); err != nil {
			s.fault(ctx, err)
			res.Failed = true
		}
	}
	return res
}

func (s *entries) reportUnencodable(ctx context.Context, err error) {
	kind := report.Unencodable
	if errors.Is(err, codec.ErrTooLarge) {
		kind = report.TooLarge
	}
	s.cache.Report.Error(ctx, kind, err)
}

// decode sets *value to the caller's own copy of a value or, under immutable, to the shared one. If it
// fails, the value is zero.
func (s *entries) decode(ctx context.Context, content *entry.Content, value any) (ok bool) {
	into := reflect.ValueOf(value).Elem()
	if into.SetZero(); !content.Kind.HasPayload() {
		return true
	}
	if content.Object != nil {
		object := reflect.ValueOf(content.Object)
		if ok = object.Type() == into.Type() || into.Kind() == reflect.Interface && object.Type().Implements(into.Type()); ok {
			into.Set(object)
		}
		return ok
	}
	if err := s.values.DecodeInto(content.Payload, value); err != nil {
		s.cache.Report.Error(ctx, report.BadEntry, err)
		return false
	}
	if s.Immutable {
		content.Object = into.Interface()
	}
	return true
}

// decodeObject returns a new V.
func (s *entries) decodeObject(payload string) (any, error) {
	value := reflect.New(s.reader.Value)
	err := s.values.DecodeInto(payload, value.Interface())
	return value.Elem().Interface(), err
}
