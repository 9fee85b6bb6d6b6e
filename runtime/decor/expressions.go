package decor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

var errZeroScope = errors.New("a read has a zero scope, so it bypasses the cache")

// expressions are those of a Read[A, V], with the types taken out: args is a *A, and value a *V. Each
// is nil where the Read's is.
type expressions struct {
	key, tags  func(ctx context.Context, k *Key, args any)
	resultTags func(ctx context.Context, k *Key, args, value any)
	unless     func(ctx context.Context, args, value any) bool
	ttl        func(ctx context.Context, args, value any) time.Duration
	notFound   func(ctx context.Context, args any) error

	unlessNull, notFoundIf, staleIf func(ctx context.Context, args any, err error) bool
}

// The expressions that take only arguments are compiled once for each type of those, not for each reader.

func untypedKey[A any](f func(context.Context, *Key, A)) func(context.Context, *Key, any) {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, k *Key, args any) { f(ctx, k, *args.(*A)) }
}

func untypedError[A any](f func(context.Context, A) error) func(context.Context, any) error {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, args any) error { return f(ctx, *args.(*A)) }
}

func untypedTest[A any](f func(context.Context, A, error) bool) func(context.Context, any, error) bool {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, args any, err error) bool { return f(ctx, *args.(*A), err) }
}

func (s *entries) fault(ctx context.Context, err error) {
	kind := report.Fault
	if errors.Is(err, key.ErrTooManyTags) {
		kind = report.TooLarge
	}
	s.cache.Report.Error(ctx, kind, err)
}

// try runs an expression, and reports its panic.
func (s *entries) try(ctx context.Context, in string, f func()) bool {
	err := report.Guard(in, f)
	if err != nil {
		s.fault(ctx, err)
	}
	return err == nil
}

// entry returns the entry that k holds, with the tags of its arguments.
func (s *entries) entry(ctx context.Context, k *key.Builder, args any) (e key.Entry, err error) {
	e = s.cache.Entry(k)
	if s.JSON && s.Compress == nil { // the body is then a JSON object, which shows its key
		e.Whole = k.Whole()
	}
	if s.tags != nil {
		e.Fences, err = s.tag(e.Fences, &e, func(k *Key) { s.tagArgs(ctx, k, args) })
	}
	return e, err
}

// tag appends to fences those of the tags that build gives.
func (s *entries) tag(fences []string, e *key.Entry, build func(*Key)) ([]string, error) {
	k := key.StartTags(s.cache.Space(), e.Scope)
	defer k.Free()
	panicked := report.Guard("a tag expression", func() { build((*Key)(k)) })
	tags := k.Tags()
	if err := cmp.Or(panicked, k.Err()); err != nil {
		return nil, err
	}
	return e.AppendFences(fences, tags), nil
}

// notFoundError returns the error of a null hit, or nil if there is none.
func (s *entries) notFoundError(ctx context.Context, args any) (err error) {
	if s.notFound != nil {
		s.try(ctx, "a notfound expression", func() { err = s.notFound(ctx, args) })
	}
	return err
}

// isNotFound reports whether err means "there is none".
func (s *entries) isNotFound(ctx context.Context, args any, err error) (is bool) {
	if s.notFound == nil {
		return false
	}
	s.try(ctx, "a notfound expression", func() {
		if s.notFoundIf != nil {
			is = s.notFoundIf(ctx, args, err)
		} else {
			is = errors.Is(err, s.notFound(ctx, args))
		}
	})
	return is
}

func (s *entries) mayBeStale(ctx context.Context, args any, err error) (ok bool) {
	if s.staleIf == nil {
		return true
	}
	s.try(ctx, "a staleif expression", func() { ok = s.staleIf(ctx, args, err) })
	return ok
}
