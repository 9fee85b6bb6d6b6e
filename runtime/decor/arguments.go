package decor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

var errOtherKey = errors.New("a copy of the arguments gives another key, so it is not used for a load")

// An opener makes a call of decoded arguments, and returns its keys.
type opener[A any] func(ctx context.Context, args A) (engine.Call, []key.Entry, error)

// encodeArgs reports a failure itself.
func (s *Store[A, V]) encodeArgs(ctx context.Context, args A) (encoded string, ok bool) {
	data, err := s.args.Append(nil, args, s.maxBytes)
	if err != nil {
		s.reportUnencodable(ctx, err)
	}
	return codec.Freeze(data), err == nil
}

// backgroundArgs encodes the arguments that a background entry stores. It comes before the load,
// which may change them.
func (s *Store[A, V]) backgroundArgs(ctx context.Context, args A) (encoded string, ok bool) {
	if !s.read.Cache.Background {
		return "", true
	}
	return s.encodeArgs(ctx, args)
}

// copyArgs is engine.Call.Copy.
func (s *Store[A, V]) copyArgs(ctx context.Context, args A, keys []key.Entry, open opener[A]) engine.Copy {
	encoded, ok := s.encodeArgs(ctx, args)
	if !ok {
		return nil
	}
	return s.savedArgs(encoded, key.Names(keys), open)
}

// savedArgs returns the Copy of encoded arguments. They must still give the named keys, or the
// answer to another question would be stored there.
func (s *Store[A, V]) savedArgs(encoded string, names []string, open opener[A]) engine.Copy {
	return func(ctx context.Context) (call engine.Call, keys []key.Entry, err error) {
		args, err := s.args.Decode(encoded)
		if err != nil {
			return nil, nil, err
		}
		panicked := report.Guard("a key expression", func() { call, keys, err = open(ctx, args) })
		if err = cmp.Or(panicked, err); err == nil && !slices.Equal(key.Names(keys), names) {
			err = errOtherKey
		}
		return call, keys, err
	}
}

// inBackground has the entries of a background cache reloaded on schedule, from their stored arguments.
func inBackground[S, A, V any](p *Plan, s *Store[A, V], openFor func(*Source[S]) opener[A]) {
	if !s.read.Cache.Background {
		return
	}
	(*engine.Plan)(p).OnStart(func(src any) {
		open := openFor(src.(*Source[S]))
		s.cache.ReloadOnSchedule(func(name, args string) engine.Copy { return s.savedArgs(args, []string{name}, open) })
	})
}
