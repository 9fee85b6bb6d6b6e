package decor

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/cespare/xxhash/v2"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// Store is the entries of one reader, as puts see them.
type Store[A, V any] struct {
	read     Read[A, V]
	cache    *engine.Cache
	values   codec.Codec[V] // nil if values are never encoded
	args     codec.Codec[A] // nil without refresh or timeout
	maxBytes int
	// framed says that an entry's body is a JSON object, which shows its key.
	framed bool
}

// NewStore declares entries that another interface reads, so that this one can put into them.
func NewStore[A, V any](p *Plan, read Read[A, V]) *Store[A, V] { return newStore(p, read, false) }

func newStore[A, V any](p *Plan, r Read[A, V], batch bool) *Store[A, V] {
	plan, c := (*engine.Plan)(p), r.Cache
	s := &Store[A, V]{read: r, maxBytes: plan.Engine().MaxValueBytes(), framed: c.JSON && c.Compress == nil}
	if err := s.compile(); err != nil {
		plan.Fail(r.Method, err)
		return s
	}
	reader := engine.Reader{
		Policy: policy.Policy{
			Name: c.Name, TTL: c.TTL, Local: c.Local, Null: c.Null, Jitter: c.Jitter, ComputedTTL: r.TTL != nil,
			Refresh: c.Refresh, Idle: c.Idle, Stale: c.Stale, Background: c.Background,
			Sync: policy.Sync(c.Sync), Wait: c.Wait, BusyFail: c.BusyFail, Timeout: c.Timeout, Compress: c.Compress != nil,
			Shared: !c.RemoteOff, Scoped: c.Scoped, LateTags: r.ResultTags != nil, Immutable: c.Immutable,
		},
		Method: r.Method, Batch: batch, NoContext: r.NoContext, NoError: r.NoError,
		Params: r.Params, Writes: r.Writes, Eventual: c.Eventual,
		Args: reflect.TypeFor[A](), Value: reflect.TypeFor[V](),
		Codec: fmt.Sprintf("%t %T", c.JSON, c.Codec),
		Parts: c.Parts, Layout: c.Layout,
	}
	var values uint64
	if s.values != nil {
		values = s.values.Fingerprint()
		reader.Decode = func(payload string) (any, error) { return s.values.Decode(payload) }
	}
	// Both texts are stored formats. Stale and idle change what an entry's expiry means.
	reader.Fingerprint = xxhash.Sum64String(fmt.Sprintf("%x %t %t %s", values, c.Stale > 0, c.Idle > 0, c.Layout))
	if c.Background {
		reader.Job = xxhash.Sum64String(fmt.Sprintf("%x %x %s", reader.Fingerprint, s.args.Fingerprint(), r.Method)) | 1
	}
	s.cache = plan.Declare(reader)
	return s
}

// setMethod sets engine.Cache.Method. c is nil if the reader could not be declared.
func setMethod(c *engine.Cache, reader any) {
	if c != nil {
		c.Method = reader
	}
}

func (s *Store[A, V]) compile() error {
	var valuesErr, argsErr error
	switch c := s.read.Cache; {
	case c.Immutable && c.RemoteOff:
	case c.Codec != nil:
		s.values = codec.Custom[V](c.Codec)
	case c.JSON:
		s.values, valuesErr = codec.JSON[V]()
	default:
		s.values, valuesErr = codec.Binary[V]()
	}
	if c := s.read.Cache; c.Compress != nil && s.values != nil {
		s.values = codec.Compressed(s.values, c.Compress, s.maxBytes)
	}
	switch c := s.read.Cache; {
	case c.Background && c.JSON:
		s.args, argsErr = codec.JSON[A]()
	case c.Refresh > 0 || c.Timeout > 0:
		s.args, argsErr = codec.Binary[A]()
	}
	if argsErr != nil {
		argsErr = fmt.Errorf("refresh and timeout need a copy of the arguments: %w", argsErr)
	}
	return errors.Join(valuesErr, argsErr)
}
