// Package cachetest finds the eviction that a team forgot. Run the tests that you already have
// through a decorator on its manager:
//
//	repo, err := NewCachedUserRepo(sqlRepo, cachetest.New(t))
//
// Every hit is compared with the source, and the test gets the source's answer. Around each call
// that is not a read, the manager also primes: it calls the readers itself, with values that it has
// seen. An entry that is still cached afterwards, and differs from the source, fails the test:
//
//	user_test.go:41: cachetest: UserRepo.Rename(7, "bo") changed the answer of UserRepo.GetByEmail("a@x.test"), and did not evict it
//	    field Name: cached "ann", source "bo"
//	    add above Rename: //cache:evict tag=user(id)
//
// docs/verifying.md has the rules.
package cachetest

import (
	"context"
	"log/slog"
	"slices"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/mode"
)

// An Option is given to New.
type Option func(*options)

type options struct {
	spareAll bool
	spared   []string
}

// NoPriming keeps the manager from calling the readers of the named caches by itself, or with no
// names those of any. It is for a get-or-create, or a strict mock. Hits are still compared.
func NoPriming(names ...string) Option {
	return func(o *options) {
		o.spareAll = o.spareAll || len(names) == 0
		o.spared = append(o.spared, names...)
	}
}

func (o *options) spares(c *engine.Cache) bool {
	return o.spareAll || slices.Contains(o.spared, c.Declared().Policy.Name)
}

// New returns a manager that keeps its entries in the process, fails t for each that is out of date,
// and is closed with the test. Its Stats count the primed reads too.
func New(t testing.TB, opts ...Option) *cache.Manager {
	t.Helper()
	w := newWatcher(t)
	for _, opt := range opts {
		opt(&w.options)
	}
	m, err := cache.New(cache.Options{Verify: 1, Logger: slog.New(slog.DiscardHandler), Observer: w.observe})
	if err != nil {
		t.Fatalf("cachetest: %v", err)
	}
	(*engine.Engine)(m).Watch(w)
	w.join()
	t.Cleanup(func() {
		w.close()
		_ = m.Close() // it fails only over Redis
	})
	return m
}

// observe logs the trouble that keeps one of the test's own calls from using the cache as written.
func (w *watcher) observe(ctx context.Context, e cache.Event) {
	if e.Kind != cache.EventFault && e.Kind != cache.EventUnencodable && e.Kind != cache.EventTooLarge || mode.From(ctx).Primed {
		return
	}
	if e.Cache == "" { // a tag or a transaction belongs to no cache
		w.logOnce("%s: %v", e.Kind, e.Err)
		return
	}
	w.logOnce("cache %q: %s: %v", e.Cache, e.Kind, e.Err)
}
