package engine

import (
	"context"
	"sync/atomic"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Settings are the options that lie over the directives.
type Settings struct {
	Defaults  policy.Lifetimes
	Overrides map[string]policy.Lifetimes // by cache
}

// Cache is one reader's use of the engine.
type Cache struct {
	// Head starts each of its keys.
	Head   string
	Report *report.Cache
	// Method is the reader in package decor, whose Get a Watcher calls. It is nil if there is only a put.
	Method any

	engine   *Engine
	reader   Reader
	all      key.Target
	home     backend.Backend // where its entries live
	schedule backend.Schedule
	// settings is replaced whole, and a call loads it once, so no call sees half of a change.
	settings atomic.Pointer[settings]
	// writes says that the reader has a put or an evict, and loaded that it has called its source.
	writes, loaded atomic.Bool
	// unfed says why no feed evicts what the reader reads. It is nil while one does.
	unfed atomic.Pointer[error]
}

// settings are a reader's directive and the manager's options, resolved.
type settings struct {
	backend.Cache
	// table is where a local hit looks. It is nil if the process keeps nothing.
	table *local.Table
}

// configure resolves the reader's directive under the options. After an error the cache must not be used.
func (c *Cache) configure(space key.Space, options Settings) error {
	r := &c.reader
	resolved, err := r.Policy.Resolve(options.Defaults, options.Overrides[r.Policy.Name])
	if c.unfed.Load() != nil {
		resolved = resolved.Unfed()
	}
	s := &settings{Cache: backend.Cache{Policy: resolved, Space: space, Fingerprint: r.Fingerprint, Job: r.Job}}
	if !s.Shared || s.Local > 0 {
		s.table = c.engine.tier.Table(&s.Policy, s.Fingerprint)
	}
	c.settings.Store(s)
	return err
}

// reconfigure resolves the settings again, after a change in what they come from.
func (c *Cache) reconfigure() {
	c.engine.mu.Lock()
	defer c.engine.mu.Unlock()
	_ = c.configure(c.Space(), c.engine.config.Settings) // it worked in Declare
}

// copies returns the table of the cache's copies of entries in Redis, or nil if it keeps none.
func (s *settings) copies() *local.Table {
	if !s.Shared {
		return nil
	}
	return s.table
}

// Off reports whether reads must call straight through.
func (c *Cache) Off() bool { return c.settings.Load().Disabled || c.engine.closed.Load() }

// Shared reports whether the cache's entries live in Redis.
func (c *Cache) Shared() bool { return c.reader.Policy.Shared }

// Space returns where the cache's names live.
func (c *Cache) Space() key.Space { return c.settings.Load().Space }

// About returns a context under which the cache's log lines name the keys, if Options.LogKeys is set.
func (c *Cache) About(ctx context.Context, keys ...key.Entry) context.Context {
	return c.Report.About(ctx, len(keys), func(i int) string { return keys[i].Name })
}

// Entry returns the entry that k holds, with no tags yet.
func (c *Cache) Entry(k *key.Builder) key.Entry {
	return c.Space().NewEntry(c.reader.Policy.Name, c.all, k)
}
