package decor

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// Put evicts a key and, where it can, stores a value there as the reader would.
func (s *Store[A, V]) Put(w *Writes, put Put[A, V]) {
	var (
		args  A
		value V
	)
	s.entries.put(w.write(), untypedPut{put.Condition, put.Unless, put.Key, &args, &value, func(wantsArgs bool) {
		if !wantsArgs {
			value = put.Value()
		} else if put.Args != nil {
			args = put.Args()
		}
	}})
}

type untypedPut struct {
	condition, unless func() bool
	key               func(*Key)
	args, value       any
	// evaluate sets *value, or else *args.
	evaluate func(args bool)
}

func (s *entries) put(w *engine.Write, put untypedPut) {
	ctx := w.Context()
	var (
		applies, stores bool
		// unwanted says that the user ruled the value out, so its key need not be computable.
		unwanted bool
	)
	evaluated := s.try(ctx, "an expression of a put", func() {
		if applies = put.condition == nil || put.condition(); !applies || !w.Succeeded() {
			return
		}
		if unwanted = put.unless != nil && put.unless(); unwanted {
			return
		}
		put.evaluate(false)
		if unwanted = s.kindOf(put.value) != entry.Value; !unwanted {
			put.evaluate(true)
		}
		stores = !unwanted && w.CanPut() && !s.cache.Off()
	})
	if evaluated && !applies {
		return
	}

	k, err := engine.BuildKey(s.cache.Head, onBuilder(put.key))
	if err != nil {
		if !unwanted {
			s.fault(ctx, err)
		}
		return
	}
	defer k.Free()
	name := w.Entry(s.Name, k)
	if w.Withdraw(name); !stores || name == "" {
		return
	}
	e, err := s.entry(ctx, k, put.args)
	if err != nil {
		s.fault(ctx, err)
		return
	}
	w.Put(s.cache, e, s.putResult(ctx, &e, put.args, put.value))
}

// putResult is the result that the reader would have had, if its source had returned value.
func (s *entries) putResult(ctx context.Context, e *key.Entry, args, value any) engine.Result {
	stored, storable := s.backgroundArgs(ctx, args)
	if !storable {
		return engine.Result{Failed: true}
	}
	res := s.result(ctx, e, args, entry.Value, value, nil)
	res.Args = stored
	if !res.Failed && !res.Unless && s.Immutable && !s.cache.Shared() && s.values != nil {
		// The value may be an argument, which its owner never promised to leave alone.
		data, err := s.values.Append(nil, value, s.maxBytes)
		if err == nil {
			res.Content.Object, err = s.decodeObject(codec.Freeze(data))
		}
		if res.Failed = err != nil; res.Failed {
			s.reportUnencodable(ctx, err)
		}
	}
	return res
}
