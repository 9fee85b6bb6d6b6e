package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// ErrClosed says that there is nothing left to look at.
var ErrClosed = errors.New("the manager is closed")

// AllReaders returns the readers of every source, by cache, in the order of their sources.
func (e *Engine) AllReaders() map[string][]*Cache {
	e.mu.Lock()
	defer e.mu.Unlock()
	byName := map[string][]*Cache{}
	for _, head := range slices.Sorted(maps.Keys(e.readers)) {
		name := e.readers[head][0].reader.Policy.Name
		byName[name] = append(byName[name], e.readers[head]...)
	}
	return byName
}

// Policy returns the reader's resolved settings.
func (c *Cache) Policy() policy.Policy { return c.settings.Load().Policy }

// OffInOptions reports whether this process's options turn the named cache off.
func (e *Engine) OffInOptions(name string) bool { return e.config.Settings.of(name).Disabled }

// PublishedShapes asks Redis for the shapes of every process of the prefix.
func (e *Engine) PublishedShapes(ctx context.Context) ([]backend.Shape, error) {
	if e.redis == nil || e.closed.Load() {
		return nil, nil
	}
	shapes, _, err := e.redis.Published(ctx, "")
	return shapes, err
}

// Prefix is Config.Prefix.
func (e *Engine) Prefix() string { return e.config.Prefix }

// Closed reports whether Close has been called.
func (e *Engine) Closed() bool { return e.closed.Load() }

// Uptime is the time since New.
func (e *Engine) Uptime() time.Duration { return e.tier.Now() }

// Background starts task with a context that ends at Close, which waits for it. After Close it
// returns false instead.
func (e *Engine) Background(task func(life context.Context)) (started bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if started = e.life.Err() == nil; started {
		e.tasks.Go(func() { task(e.life) })
	}
	return started
}

// EvictEntry removes one entry as a write by hand does. An error says that Redis does not have that yet.
func (e *Engine) EvictEntry(ctx context.Context, entry key.Parsed) error {
	return e.evictOne(ctx, e.reporter.Cache(entry.Family), key.Target{Name: entry.Name, Parent: entry.Space.All(entry.Family, "").Name})
}

// EvictTag is EvictEntry for a tag.
func (e *Engine) EvictTag(ctx context.Context, tag key.Parsed) error {
	return e.evictOne(ctx, e.reporter.Manager, key.Target{Name: tag.Name, Parent: tag.Space.Kind(tag.Family).Name})
}

func (e *Engine) evictOne(ctx context.Context, reports *report.Cache, target key.Target) error {
	reports.Count(ctx, report.Evict, 1)
	_, err := e.evict(ctx, map[key.Target]bool{target: true}, tickets{})
	return err
}
