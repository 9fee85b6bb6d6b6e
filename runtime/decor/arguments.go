package decor

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

var errOtherKey = errors.New("a copy of the arguments gives another key, so it is not used for a load")

// An opener makes a call of decoded arguments, and returns its keys.
type opener func(ctx context.Context, args any) (engine.Call, []key.Entry, error)

// encodeArgs reports a failure itself.
func (s *entries) encodeArgs(ctx context.Context, args any) (encoded string, ok bool) {
	data, err := s.args.Append(nil, args, s.maxBytes)
	if err != nil {
		s.reportUnencodable(ctx, err)
	}
	return codec.Freeze(data), err == nil
}

// backgroundArgs encodes the arguments that a background entry stores. It comes before the load,
// which may change them.
func (s *entries) backgroundArgs(ctx context.Context, args any) (encoded string, ok bool) {
	if !s.Background {
		return "", true
	}
	return s.encodeArgs(ctx, args)
}

// copyArgs is engine.Call.Copy.
func (s *entries) copyArgs(ctx context.Context, args any, keys []key.Entry, open opener) engine.Copy {
	encoded, ok := s.encodeArgs(ctx, args)
	if !ok {
		return nil
	}
	return s.savedArgs(encoded, key.Names(keys), open)
}

// savedArgs returns the Copy of encoded arguments. They must still give the named keys, or the
// answer to another question would be stored there.
func (s *entries) savedArgs(encoded string, names []string, open opener) engine.Copy {
	return func(ctx context.Context) (call engine.Call, keys []key.Entry, err error) {
		args := reflect.New(s.reader.Args).Interface()
		if err := s.args.DecodeInto(encoded, args); err != nil {
			return nil, nil, err
		}
		panicked := report.Guard("a key expression", func() { call, keys, err = open(ctx, args) })
		if err = cmp.Or(panicked, err); err == nil && !slices.Equal(key.Names(keys), names) {
			err = errOtherKey
		}
		return call, keys, err
	}
}
