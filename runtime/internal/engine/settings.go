package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Settings are the options that lie over the directives.
type Settings struct {
	Defaults  policy.Override
	Overrides map[string]policy.Override // by cache
}

// of returns all that the options say of the named cache.
func (s *Settings) of(name string) policy.Override { return s.Overrides[name].Over(s.Defaults) }

// Cache is one reader's use of the engine.
type Cache struct {
	// Head starts each of its keys.
	Head   string
	Report *report.Cache
	// Method is the reader in package decor, whose Get a Watcher calls. It is nil if there is only a put.
	Method any

	engine  *Engine
	reader  Reader
	all     key.Target
	allKeys []string        // of all
	home    backend.Backend // where its entries live
	// configured is its policy under the options alone, which is the same for the life of the process.
	configured policy.Policy
	// publishedTTL is the longest ttl that its shapes were published for. engine.mu guards it.
	publishedTTL time.Duration
	// settings is replaced whole, and a call loads it once, so no call sees half of a change.
	settings atomic.Pointer[settings]
	// writes says that the reader has a put or an evict, and loaded that it has called its source.
	writes, loaded atomic.Bool
	// unfed says why no feed evicts what the reader reads. It is nil while one does.
	unfed atomic.Pointer[error]
}

// settings are a reader's directive, the manager's options and the live overrides, resolved.
type settings struct {
	backend.Cache
	// table is where a local hit looks. It is nil if the process keeps nothing.
	table *local.Table
	// loads caps the loads of the cache. It is nil if there is no cap.
	loads *gate.Limit
}

// resolveFed returns the reader's policy under the live overrides. Its caller holds engine.mu.
func (c *Cache) resolveFed() policy.Policy {
	e, name := c.engine, c.reader.Policy.Name
	override := e.applied.of(name).Over(e.config.Settings.Overrides[name])
	resolved, _ := c.reader.Policy.Resolve(e.config.Settings.Defaults, override) // no override adds to what Declare refuses
	return resolved
}

// resolve is resolveFed for a reader that may have no feed.
func (c *Cache) resolve() policy.Policy {
	if c.unfed.Load() != nil {
		return c.resolveFed().Unfed()
	}
	return c.resolveFed()
}

// configure gives the reader the settings that it should have now. Its caller holds engine.mu.
func (c *Cache) configure() {
	e, r := c.engine, &c.reader
	s := &settings{Cache: backend.Cache{Policy: c.resolve(), Space: c.Space(), Fingerprint: r.Fingerprint, Job: r.Job}}

	// A record keeps the life that it was given. So once a lifetime is lowered, the reader looks for
	// records under another fingerprint. To evict them would not do:
	//
	//	reader: begins, with the old settings
	//	we:     change the settings, and evict
	//	reader: loads, and keeps a copy for the old time
	inProcess := r.Fingerprint + e.shortened[s.Name]
	if !s.Shared {
		s.Fingerprint = inProcess
	}
	if !s.Shared || s.Local > 0 {
		s.table = e.tier.Table(&s.Policy, inProcess)
	}

	if limit := e.limits[s.Name]; limit != nil {
		limit.Resize(s.MaxLoads)
	} else if s.MaxLoads > 0 {
		e.limits[s.Name] = gate.NewLimit(s.MaxLoads)
	}
	if s.MaxLoads > 0 {
		s.loads = e.limits[s.Name]
	}
	c.settings.Store(s)
}

// reconfigure resolves the settings again, after a change in what they come from.
func (c *Cache) reconfigure() {
	c.engine.mu.Lock()
	defer c.engine.mu.Unlock()
	// An override may have raised the ttl while the want of a feed kept it low.
	if c.configure(); c.settings.Load().TTL > c.publishedTTL {
		c.engine.publish([]*Cache{c})
	}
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
	return c.Space().NewEntry(c.reader.Policy.Name, c.allKeys, k)
}
