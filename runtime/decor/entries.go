package decor

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// Store is the entries of one reader, as puts see them.
type Store[A, V any] struct{ entries *entries }

// entries is all of a reader that needs no type.
//
// Generic code is compiled again for each reader of each user, with every method of every generic
// type that it names. So only a local hit is generic. All else passes a *A and a *V as any.
type entries struct {
	Cache
	expressions
	cache  *engine.Cache    // nil if the reader could not be declared
	reader engine.Reader    // what was declared
	values *codec.Converter // nil if values are never encoded
	args   *codec.Converter // nil without refresh or timeout

	maxBytes int
}

// NewStore declares entries that another interface reads, so that this one can put into them.
func NewStore[A, V any](p *Plan, read Read[A, V]) *Store[A, V] {
	return &Store[A, V]{newEntries(p, &read, false)}
}

func newEntries[A, V any](p *Plan, r *Read[A, V], batch bool) *entries {
	s := &entries{Cache: r.Cache}
	s.reader.Method, s.reader.Params, s.reader.Writes = r.Method, r.Params, r.Writes
	s.reader.Batch, s.reader.NoContext, s.reader.NoError = batch, r.NoContext, r.NoError
	s.key, s.tags, s.notFound = untypedKey(r.Key), untypedKey(r.Tags), untypedError(r.NotFound)
	s.unlessNull, s.notFoundIf, s.staleIf = untypedTest(r.UnlessNull), untypedTest(r.NotFoundIf), untypedTest(r.StaleIf)
	if f := r.ResultTags; f != nil {
		s.resultTags = func(ctx context.Context, k *Key, args, value any) { f(ctx, k, *args.(*A), *value.(*V)) }
	}
	if f := r.Unless; f != nil {
		s.unless = func(ctx context.Context, args, value any) bool { return f(ctx, *args.(*A), *value.(*V)) }
	}
	if f := r.TTL; f != nil {
		s.ttl = func(ctx context.Context, args, value any) time.Duration { return f(ctx, *args.(*A), *value.(*V)) }
	}
	s.declare((*engine.Plan)(p), (*A)(nil), (*V)(nil))
	return s
}

// declare is given a nil *A and a nil *V.
func (s *entries) declare(plan *engine.Plan, args, value any) {
	r := &s.reader
	r.Args, r.Value, s.maxBytes = reflect.TypeOf(args).Elem(), reflect.TypeOf(value).Elem(), plan.Engine().MaxValueBytes()
	if err := s.compile(); err != nil {
		plan.Fail(r.Method, err)
		return
	}
	r.Policy = policy.Policy{
		Name: s.Name, TTL: s.TTL, Local: s.Local, Null: s.Null, Jitter: s.Jitter, ComputedTTL: s.ttl != nil,
		Refresh: s.Refresh, Idle: s.Idle, Stale: s.Stale, Background: s.Background,
		Sync: policy.Sync(s.Sync), Wait: s.Wait, BusyFail: s.BusyFail, Timeout: s.Timeout, Compress: s.Compress != nil,
		Shared: !s.RemoteOff, Scoped: s.Scoped, LateTags: s.resultTags != nil, Immutable: s.Immutable,
	}
	r.Eventual, r.Codec = s.Eventual, fmt.Sprintf("%t %T", s.JSON, s.Codec)
	r.SetLayout(s.Layout, s.Parts)
	var values uint64
	if s.values != nil {
		values, r.Decode = s.values.Fingerprint(), s.decodeObject
	}
	// Both texts are stored formats. Stale and idle change what an entry's expiry means.
	r.Fingerprint = xxhash.Sum64String(fmt.Sprintf("%x %t %t %s", values, s.Stale > 0, s.Idle > 0, r.Layout))
	if s.Background {
		r.Job = xxhash.Sum64String(fmt.Sprintf("%x %x %s", r.Fingerprint, s.args.Fingerprint(), r.Method)) | 1
	}
	s.cache = plan.Declare(*r)
}

func (s *entries) compile() error {
	var valuesErr, argsErr error
	switch value := s.reader.Value; {
	case s.Immutable && s.RemoteOff:
	case s.Codec != nil:
		s.values = codec.NewCustom(value, s.Codec)
	case s.JSON:
		s.values, valuesErr = codec.NewJSON(value)
	default:
		s.values, valuesErr = codec.NewBinary(value)
	}
	if s.Compress != nil && s.values != nil {
		s.values = s.values.Compressed(s.Compress, s.maxBytes)
	}
	switch {
	case s.Background && s.JSON:
		s.args, argsErr = codec.NewJSON(s.reader.Args)
	case s.Refresh > 0 || s.Timeout > 0:
		s.args, argsErr = codec.NewBinary(s.reader.Args)
	}
	if argsErr != nil {
		argsErr = fmt.Errorf("refresh and timeout need a copy of the arguments: %w", argsErr)
	}
	return errors.Join(valuesErr, argsErr)
}

// serve makes method the reader's engine.Cache.Method, and has a background cache reloaded on schedule
// from its entries' stored arguments. openFor is given a *Source.
func (s *entries) serve(p *Plan, method any, openFor func(src any) opener) {
	if s.cache == nil {
		return
	}
	if s.cache.Method = method; s.Background {
		(*engine.Plan)(p).OnStart(func(src any) {
			open := openFor(src)
			s.cache.ReloadOnSchedule(func(name, args string) engine.Copy { return s.savedArgs(args, []string{name}, open) })
		})
	}
}
