package decor

import (
	"cmp"
	"context"
	"errors"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
)

var (
	errZeroScope = errors.New("a read has a zero scope, so it bypasses the cache")
	errOtherKey  = errors.New("a reload's copy of the arguments gives another key, so the entry is not reloaded")
)

// verdict is what a call's arguments ask of the cache.
type verdict uint8

const (
	bypass verdict = iota
	use
	force
)

// prepare evaluates what comes before a read, and spells its key.
func (s *Store[A, V]) prepare(ctx context.Context, k *key.Builder, args A) (v verdict) {
	defer func() {
		if p := recover(); p != nil { // not report.Guard, whose closure a hit cannot afford
			s.fault(ctx, &report.Panic{In: "a key, condition or force expression", Value: p})
			v = bypass
		}
	}()
	if s.read.Condition != nil && !s.read.Condition(ctx, args) {
		return bypass
	}
	s.read.Key(ctx, (*Key)(k), args)
	switch {
	case k.Err() != nil:
		s.fault(ctx, k.Err())
		return bypass
	case k.ZeroScope():
		s.fault(ctx, errZeroScope)
		return bypass
	case s.read.Force != nil && s.read.Force(ctx, args):
		return force
	}
	return use
}

func (s *Store[A, V]) fault(ctx context.Context, err error) {
	s.cache.Report.Error(ctx, report.Fault, err)
}

// try runs an expression, and reports its panic.
func (s *Store[A, V]) try(ctx context.Context, in string, f func()) bool {
	err := report.Guard(in, f)
	if err != nil {
		s.fault(ctx, err)
	}
	return err == nil
}

// describe sets the key that k spells in slot, with its fences.
func (s *Store[A, V]) describe(ctx context.Context, slot *store.Slot, k *key.Builder, args A) (err error) {
	slot.Key, slot.Scope = k.Key(), k.Scope()
	slot.Fences = s.cache.Fences(slot.Key, slot.Scope)
	if s.read.Cache.JSON {
		slot.WholeKey = k.Whole()
	}
	if s.read.Tags != nil {
		slot.Fences, err = s.tag(slot.Fences, slot, func(k *Key) { s.read.Tags(ctx, k, args) })
	}
	return err
}

// tag appends to fences those of the tags that spell gives.
func (s *Store[A, V]) tag(fences []string, slot *store.Slot, spell func(*Key)) ([]string, error) {
	k := key.StartTags(s.cache.Space, slot.Scope)
	defer k.Free()
	panicked := report.Guard("a tag expression", func() { spell((*Key)(k)) })
	if err := cmp.Or(panicked, k.Err()); err != nil {
		return nil, err
	}
	return store.TagFences(fences, slot.Key, k.Tags()), nil
}

func (s *Store[A, V]) encodeArgs(args A) (string, error) {
	data, err := s.args.Append(nil, args, s.cache.Store.MaxValueBytes)
	return codec.Freeze(data), err
}

// revive decodes the arguments of a reload, and completes its slot. They must still give its key,
// or the answer to another question would be stored there.
func (s *Store[A, V]) revive(ctx context.Context, slot *store.Slot, encoded string) (A, error) {
	args, err := s.args.Decode(encoded)
	if err != nil {
		return args, err
	}
	k := key.Start(s.cache.Head)
	defer k.Free()
	if s.read.Key(ctx, (*Key)(k), args); k.Err() != nil || k.Borrow() != slot.Key {
		return args, errOtherKey
	}
	return args, s.describe(ctx, slot, k, args)
}
