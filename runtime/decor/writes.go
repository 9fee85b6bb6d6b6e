package decor

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
	"github.com/cachegen/cachegen/runtime/internal/write"
)

// Writes collects what one call evicts and puts. A directive whose expression panics is reported
// and skipped.
type Writes write.Write

// Write makes a call with puts or evicts, and returns its error. If a lock cannot be had, or its
// entry evicted, it returns ErrBusy, ErrUnavailable or the error of ctx instead, with no call.
func (s *Source[S]) Write(ctx context.Context, call Write) error {
	w := write.New(ctx, s.engine.Store(), s.space, s.tx)
	var before func()
	if call.Before != nil {
		before = func() { call.Before((*Writes)(w)) }
	}
	return w.Run(before, call.Call, func(err error) { call.After((*Writes)(w), err) }, call.Puts)
}

// Evict removes one entry of the named cache.
func (w *Writes) Evict(name string, key func(*Key)) {
	_, err := w.write().Key(name, spelling(key))
	w.report(name, err)
}

// EvictAll removes every entry of the named cache, or of one scope of it. scope may be nil.
func (w *Writes) EvictAll(name string, scope func(*Key)) {
	w.report(name, w.write().All(name, spelling(scope)))
}

// EvictTag removes every entry that is filed under a tag.
func (w *Writes) EvictTag(kind string, parts func(*Key)) {
	w.report("", w.write().Tag(kind, spelling(parts)))
}

// Lock locks and evicts one entry of an rwlock cache, in Write.Before. wait is its reader's Cache.Wait.
func (w *Writes) Lock(name string, wait time.Duration, key func(*Key)) {
	w.report(name, w.write().Lock(name, wait, spelling(key)))
}

// Try runs the condition or the loop of a directive on the named cache, or with "" on a tag.
func (w *Writes) Try(name string, f func()) {
	w.report(name, report.Guard("a condition or each expression", f))
}

func (w *Writes) write() *write.Write { return (*write.Write)(w) }

func (w *Writes) report(name string, err error) {
	if err != nil {
		w.write().Report(name).Error(w.write().Context(), report.Fault, err)
	}
}

func spelling(spell func(*Key)) func(*key.Builder) {
	if spell == nil {
		return nil
	}
	return func(k *key.Builder) { spell((*Key)(k)) }
}

// Put evicts a key and, where it can, stores a value there as the reader would.
func (s *Store[A, V]) Put(writes *Writes, put Put[A, V]) {
	w := writes.write()
	ctx := w.Context()
	var (
		applies, stores bool
		// unwanted says that the user ruled the value out, so its key need not be computable.
		unwanted bool
		value    V
		args     A
	)
	evaluated := s.try(ctx, "an expression of a put", func() {
		if applies = put.Condition == nil || put.Condition(); !applies || !w.Succeeded() {
			return
		}
		if unwanted = put.Unless != nil && put.Unless(); unwanted {
			return
		}
		value = put.Value()
		if unwanted = s.kindOf(value) != entry.Value; !unwanted && put.Args != nil {
			args = put.Args()
		}
		stores = !unwanted && w.CanPut() && !s.cache.Off()
	})
	if evaluated && !applies {
		return
	}

	k, err := write.Spell(s.cache.Head, spelling(put.Key))
	if err != nil {
		if !unwanted {
			s.fault(ctx, err)
		}
		return
	}
	defer k.Free()
	entryKey := w.Entry(s.cache.Name, k)
	var slot *store.Slot
	if stores && entryKey != "" {
		slot = s.putSlot(ctx, k, args, value)
	}
	w.Put(s.cache.Cache, entryKey, slot)
}

// putSlot returns nil if the reader would not store the value.
func (s *Store[A, V]) putSlot(ctx context.Context, k *key.Builder, args A, value V) *store.Slot {
	slot := new(store.Slot)
	if err := s.describe(ctx, slot, k, args); err != nil {
		s.fault(ctx, err)
		return nil
	}
	if s.keepArgs(ctx, slot, args) {
		s.record(ctx, slot, args, result[V]{kind: entry.Value, value: value})
	}
	if slot.Life == 0 {
		return nil
	}
	if s.cache.Immutable && !s.cache.Shared && s.values != nil {
		// The value may be an argument, which its owner never promised to leave alone.
		data, err := s.values.Append(nil, value, s.cache.Store.MaxValueBytes)
		if err == nil {
			slot.Value.Object, err = s.values.Decode(codec.Freeze(data))
		}
		if err != nil {
			s.reportUnencodable(ctx, err)
			return nil
		}
	}
	return slot
}
