package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

var (
	errZeroTenant = errors.New("the tenant of Scope is zero, and nothing is cached under that; to evict every tenant of a cache, use All")
	errNoScopes   = errors.New("an eviction names a Scope, but no reader is known to have one, so it may remove nothing; check Options.Prefix, and the source in From")
	errSomeScopes = fmt.Errorf("%w: it did not say which caches have a scope, so the others are evicted when it does", backend.ErrUnavailable)
)

// Scope names the scope that build gives, in every cache of every source that ends in the write's.
//
// Which caches those are is a doubt, so it is settled each time that the write is carried out: at the
// end of a transaction too, and after an outage.
func (w *Write) Scope(build func(*key.Builder)) error {
	k, err := BuildKey("", build)
	if err != nil {
		return err
	}
	defer k.Free()
	if k.ZeroScope() {
		return errZeroTenant
	}
	if w.doubts == nil {
		w.doubts = map[eviction]*doubt{}
	}
	v := eviction{family: family{source: w.space.Source()}, scoped: true, wholeScope: k.Scope()}
	w.doubts[v] = &doubt{eviction: v}
	return nil
}

// MissedScopes returns an error if Flush could not learn which caches a Scope names.
func (w *Write) MissedScopes() error {
	for _, d := range w.doubts {
		if d.wholeScope != "" && d.postponed.Load() {
			return errSomeScopes
		}
	}
	return nil
}

// addScope adds d's scope of each known cache to targets, and reports whether there is any.
func (e *Engine) addScope(ctx context.Context, d *doubt, targets map[key.Target]bool) (found bool) {
	for _, id := range e.catalog.scopedCaches() {
		if !strings.HasSuffix(id.source, d.source) {
			continue
		}
		found = true
		if target := e.space.Of(id.source).All(id.name, d.wholeScope); !targets[target] {
			targets[target] = true
			e.reporter.Cache(id.name).Count(ctx, report.Evict, 1)
		}
	}
	return found
}

// scopedCaches returns the caches that have a scope in some reader. One may come twice.
func (c *catalog) scopedCaches() (ids []family) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, known := range []forms{c.own, c.published} {
		for id, all := range known {
			if !id.tag && slices.ContainsFunc(all, func(f form) bool { return f.scoped }) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
