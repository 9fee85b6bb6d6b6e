package decor

import (
	"cmp"
	"context"
	"errors"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

var errZeroScope = errors.New("a read has a zero scope, so it bypasses the cache")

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
	kind := report.Fault
	if errors.Is(err, key.ErrTooManyTags) {
		kind = report.TooLarge
	}
	s.cache.Report.Error(ctx, kind, err)
}

// try runs an expression, and reports its panic.
func (s *Store[A, V]) try(ctx context.Context, in string, f func()) bool {
	err := report.Guard(in, f)
	if err != nil {
		s.fault(ctx, err)
	}
	return err == nil
}

// entry returns the entry that k spells, with the tags of its arguments.
func (s *Store[A, V]) entry(ctx context.Context, k *key.Builder, args A) (e key.Entry, err error) {
	e = s.cache.Entry(k)
	if s.framed {
		e.Whole = k.Whole()
	}
	if s.read.Tags != nil {
		e.Fences, err = s.tag(e.Fences, &e, func(k *Key) { s.read.Tags(ctx, k, args) })
	}
	return e, err
}

// tag appends to fences those of the tags that spell gives.
func (s *Store[A, V]) tag(fences []string, e *key.Entry, spell func(*Key)) ([]string, error) {
	k := key.StartTags(s.cache.Space(), e.Scope)
	defer k.Free()
	panicked := report.Guard("a tag expression", func() { spell((*Key)(k)) })
	tags := k.Tags()
	if err := cmp.Or(panicked, k.Err()); err != nil {
		return nil, err
	}
	return e.AppendFences(fences, tags), nil
}
