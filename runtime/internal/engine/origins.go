package engine

import (
	"cmp"
	"strconv"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// An Origin is where a setting comes from, in words for a person.
type Origin string

// The origins. Each lies over those before it.
const (
	FromDefault   Origin = "default" // of a directive's option that Options has no say in
	FromOptions   Origin = "Options" // or the default of that option
	FromDirective Origin = "directive"
	FromCaches    Origin = "Options.Caches"
	FromLiveAll   Origin = "live override of every cache"
	FromLive      Origin = "live override"
	FromNoFeed    Origin = "no feed"
)

// A Setting is one setting in force.
type Setting struct {
	// Name is that of a directive's option, or else of a field of Override.
	Name, Value string
	From        Origin
}

// InForce returns the reader's settings as they are now. Those that an override can set come first, and
// are always there: enabled, ttl, local, null, Verify and MaxLoads. Options that are off are left out.
func (c *Cache) InForce() []Setting {
	e, declared := c.engine, &c.reader.Policy
	e.mu.Lock()
	s := c.settings.Load()
	layers := []struct {
		policy.Override
		Origin
	}{
		{e.applied[declared.Name].override(), FromLive},
		{e.applied[""].override(), FromLiveAll},
		{e.config.Settings.Overrides[declared.Name], FromCaches},
	}
	fed := c.resolveFed()
	e.mu.Unlock()

	// origin finds the top layer that sets a field. directive is what that says: negative is off for good.
	origin := func(unfed bool, directive time.Duration, sets func(policy.Override) bool) Origin {
		if unfed {
			return FromNoFeed
		}
		for _, layer := range layers {
			if directive >= 0 && sets(layer.Override) {
				return layer.Origin
			}
		}
		if directive != 0 {
			return FromDirective
		}
		return FromOptions
	}

	ttl := Setting{"ttl", lifetime(s.TTL), origin(s.TTL != fed.TTL, declared.TTL, func(o policy.Override) bool { return o.TTL != 0 })}
	if s.ComputedTTL && s.TTL == policy.Forever {
		ttl.Value, ttl.From = "computed", FromDirective
	} else if s.ComputedTTL {
		ttl.Value = "computed, at most " + ttl.Value
	}
	local := Setting{"local", lifetime(s.Local), origin(false, declared.Local, func(o policy.Override) bool { return o.Local != 0 })}
	if s.Sync == policy.RWLock {
		local.From = FromDirective
	}
	null := Setting{"null", lifetime(s.Null), origin(s.Null != fed.Null, declared.Null, func(o policy.Override) bool { return o.Null != 0 })}
	asked := cmp.Or(layers[0].Null, layers[1].Null, layers[2].Null, declared.Null, e.config.Settings.Defaults.Null)
	if 0 < s.Null && s.Null == fed.Null && s.Null < asked {
		null.From = ttl.From // which caps it
	}
	loads := Setting{"MaxLoads", "no cap", origin(false, 0, func(o policy.Override) bool { return o.MaxLoads != 0 })}
	if s.MaxLoads > 0 {
		loads.Value = strconv.Itoa(s.MaxLoads)
	} else if e.config.MaxLoads > 0 {
		loads.Value = strconv.Itoa(e.config.MaxLoads) + " for all caches together"
	}
	all := []Setting{
		{"enabled", strconv.FormatBool(!s.Disabled), origin(s.Disabled != fed.Disabled, 0, func(o policy.Override) bool { return o.Disabled || o.Enabled })},
		ttl, local, null,
		{"Verify", strconv.FormatFloat(s.Verify, 'g', -1, 64), origin(false, 0, func(o policy.Override) bool { return o.Verify != 0 })},
		loads,
	}

	add := func(has bool, name, value string, from Origin) {
		if has {
			all = append(all, Setting{name, value, from})
		}
	}
	refreshFrom, staleFrom := FromDirective, FromDirective
	if s.Refresh != declared.Refresh {
		refreshFrom = ttl.From
	}
	if s.Stale != fed.Stale {
		staleFrom = FromNoFeed
	}
	add(s.Refresh > 0, "refresh", lifetime(s.Refresh), refreshFrom)
	add(fed.Stale > 0, "stale", lifetime(s.Stale), staleFrom)
	add(s.Idle > 0, "idle", lifetime(s.Idle), FromDirective)
	add(s.Timeout > 0, "timeout", lifetime(s.Timeout), FromDirective)
	add(true, "sync", [...]string{"singleflight", "none", "lock", "rwlock"}[s.Sync], directiveIf(declared.Sync != policy.Singleflight))
	add(s.Wait != policy.Forever, "wait", s.Wait.String(), directiveIf(declared.Wait != 0))
	add(s.BusyFail, "busy", "fail", FromDirective)
	add(s.Jitter > 0, "jitter", strconv.FormatFloat(s.Jitter, 'g', -1, 64)+"%", directiveIf(declared.Jitter != 0))
	add(!s.Shared && e.redis != nil, "remote", "off", FromDirective)
	add(e.redis == nil, "remote", "off", FromOptions)
	add(s.Background, "background", "true", FromDirective)
	add(s.Immutable, "immutable", "true", FromDirective)
	add(s.Compress, "compress", "true", FromDirective)
	return all
}

func directiveIf(declared bool) Origin {
	if declared {
		return FromDirective
	}
	return FromDefault
}

func lifetime(d time.Duration) string {
	if d == 0 {
		return "off"
	}
	return d.String()
}
