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

// Scope names the tenant's scope, in every cache of every source that ends in the write's.
func (w *Write) Scope(tenant any) error {
	k, err := BuildKey("", func(k *key.Builder) { k.AnyScope(tenant) })
	if err != nil {
		return err
	}
	defer k.Free()
	if k.ZeroScope() {
		return errZeroTenant
	}
	// Under scope=ctx.Value(…) a key names the tenant's type too, and no shape says which caches do that.
	inInterface := ""
	if held, err := BuildKey("", func(k *key.Builder) { key.Scope(k, tenant) }); err == nil {
		inInterface = held.Scope()
		held.Free()
	}
	w.nameScope(k.Scope(), inInterface)
	return nil
}

// ScopeAsInKey is Scope for the text that stands after the slash of a key.
func (w *Write) ScopeAsInKey(text string) { w.nameScope("/"+text, "") }

// nameScope leaves a doubt about which caches have a scope. So that is settled each time that the
// write is carried out: at the end of a transaction too, and after an outage.
func (w *Write) nameScope(scope, inInterface string) {
	if w.doubts == nil {
		w.doubts = map[eviction]*doubt{}
	}
	v := eviction{family: family{source: w.space.Source()}, scoped: true, wholeScope: scope, inInterface: inInterface}
	w.doubts[v] = &doubt{eviction: v}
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
		if found = true; d.inInterface != "" {
			targets[e.space.Of(id.source).All(id.name, d.inInterface)] = true
		}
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
