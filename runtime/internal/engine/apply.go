package engine

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// applyOverrides puts the live overrides in force in this process.
//
// The process that turns a cache on has evicted it, and its notice says so. Where no notice does, each
// process evicts for itself: the other may not have known of this reader, or that it was off.
func (e *Engine) applyOverrides(ctx context.Context) {
	evicted := map[key.Target]string{}
	for {
		e.mu.Lock()
		wanted, first := e.live.wanted(), map[key.Target]string{}
		for c := range e.eachReader {
			if name := c.reader.Policy.Name; evicted[c.all] == "" && e.trusts(name, wanted) && !wanted.evicted(name) {
				first[c.all] = name
			}
		}
		if len(first) == 0 {
			before := e.applied
			retimed := e.switchTo(wanted)
			e.mu.Unlock()
			e.logOverrides(ctx, before, wanted)
			e.checkRefresh(retimed)
			return
		}
		// Evicting calls the hooks, so it is outside the lock. Anything may have changed after it.
		e.mu.Unlock()
		_ = e.evictCaches(ctx, first) // reported, and queued: until then we read none of them in Redis
		maps.Copy(evicted, first)
	}
}

// eachReader needs its caller to hold e.mu.
func (e *Engine) eachReader(yield func(*Cache) bool) {
	for _, readers := range e.readers {
		for _, c := range readers {
			if !yield(c) {
				return
			}
		}
	}
}

// trusts reports whether wanted turns the named cache on here, or takes it out of shadow.
func (e *Engine) trusts(name string, wanted overrides) bool {
	options := e.config.Settings.of(name)
	return wanted.of(name).Over(options).Trusts(e.applied.of(name).Over(options))
}

// evicted reports whether the cache was evicted for the last change to its switch or its Verify.
func (o overrides) evicted(cache string) bool {
	var last stamp
	for _, c := range []cell{o[""][SwitchField], o[""][VerifyField], o[cache][SwitchField], o[cache][VerifyField]} {
		if c.after(last) {
			last = c.stamp
		}
	}
	return slices.ContainsFunc([]cell{o[""][evictedField], o[cache][evictedField]}, func(c cell) bool {
		return !last.after(c.stamp) && slices.Contains(c.Caches, cache)
	})
}

// evictCaches removes the targets as one write. Each comes with the name of its cache.
func (e *Engine) evictCaches(ctx context.Context, caches map[key.Target]string) error {
	targets := map[key.Target]bool{}
	for target, name := range caches {
		targets[target] = true
		e.reporter.Cache(name).Count(ctx, report.Evict, 1)
	}
	_, err := e.evict(ctx, targets, tickets{})
	return err
}

// switchTo gives each reader its new settings, and returns those whose ttl changed. Its caller holds e.mu.
func (e *Engine) switchTo(wanted overrides) (retimed []*Cache) {
	// The process drops what it holds first, and does not wait to hear of the eviction in the log. It does so
	// too for a cache that was off for so short a time that it never knew.
	var changed []*Cache
	var dropped []string
	for c := range e.eachReader {
		name := c.reader.Policy.Name
		newlyEvicted := func(under string) bool {
			last := wanted[under][evictedField]
			return last.stamp != e.applied[under][evictedField].stamp && slices.Contains(last.Caches, name)
		}
		if e.trusts(name, wanted) || newlyEvicted("") || newlyEvicted(name) {
			dropped = append(dropped, c.all.Name)
		}
		if wanted.of(name) != e.applied.of(name) {
			changed = append(changed, c)
		}
	}
	if len(dropped) > 0 {
		e.tier.Evict(dropped, local.Stamp{})
	}

	e.applied = wanted
	for _, c := range changed {
		if was, now := c.settings.Load(), c.resolve(); now.TTL < was.TTL || now.Null < was.Null || now.Shared && now.Local < was.Local {
			e.shortened[was.Name]++
		}
	}
	for _, c := range changed {
		was := c.settings.Load().TTL
		if c.configure(); c.settings.Load().TTL != was {
			retimed = append(retimed, c)
		}
	}
	// A shape must last as long as the entries that it finds.
	e.publish(slices.DeleteFunc(slices.Clone(retimed), func(c *Cache) bool { return c.settings.Load().TTL <= c.publishedTTL }))
	return retimed
}

// EveryCache is what the log has for the name "". No cache can have it.
const EveryCache = "(all)"

// logOverrides leaves a line for each change, since nothing in the program's code shows it.
func (e *Engine) logOverrides(ctx context.Context, before, after overrides) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		o := after[name].override()
		if o == before[name].override() {
			continue
		}
		message, attrs := "a live override is in force", []slog.Attr{slog.String("cache", cmp.Or(name, EveryCache))}
		verify := slog.Float64("Verify", o.Verify)
		if o.Verify < 0 {
			verify = slog.String("Verify", "off")
		}
		for _, field := range []slog.Attr{
			slog.Bool("Disabled", o.Disabled), slog.Bool("Enabled", o.Enabled),
			slog.Duration("TTL", o.TTL), slog.Duration("LocalTTL", o.Local), slog.Duration("NullTTL", o.Null),
			verify, slog.Int("MaxLoads", o.MaxLoads),
		} {
			if !slices.Contains([]string{"false", "0s", "0"}, field.Value.String()) {
				attrs = append(attrs, field)
			}
		}
		if len(attrs) == 1 {
			message = "a live override was removed"
		}
		e.reporter.Log(ctx, slog.LevelInfo, message, attrs...)
	}
}
