package cache

import (
	"context"
	"errors"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// Override changes one cache without regenerating: in Options.Caches, or through Manager.Override.
// A zero field changes nothing, and no field turns on what a directive turned off.
type Override struct {
	// Disabled makes the cache's reads call straight through. Writes still evict.
	Disabled bool
	// TTL replaces a constant ttl, and caps one that is computed from the result.
	TTL time.Duration
	// LocalTTL and NullTTL replace the local and null options.
	LocalTTL, NullTTL time.Duration
	// Verify replaces Options.Verify. A negative value turns it off.
	Verify float64
	// MaxLoads caps the cache's own loads, as Options.MaxLoads does all of them.
	MaxLoads int
	// LocalBytes sets aside a share of Options.LocalBytes, at least 1 MiB. The cache uses no more, and
	// other caches use none of it. A value over about a sixtieth of it stays in Redis only.
	// Manager.Override refuses it.
	LocalBytes int
	// Enabled turns on a cache that Options disabled. In Options.Caches it exempts one cache from
	// Options.Disabled. It is an error together with Disabled.
	Enabled bool
}

func (o Override) settings() policy.Override {
	return policy.Override{
		Disabled: o.Disabled, Enabled: o.Enabled, TTL: o.TTL, Local: o.LocalTTL, Null: o.NullTTL, Verify: o.Verify, MaxLoads: o.MaxLoads,
	}
}

// Override sets the live override of the named cache, in place of its last one. This process has it at
// once, and every other of the prefix within a second. Those that start later have it too. It outlasts a
// flush or a restart of Redis while any process lives, and the last process by 29 days.
//
// The name "" is every cache. Fields that are not zero lie over Options, and a named override lies
// over that of "". A zero Override removes it. A name that no process is known to have is reported as a
// fault, and is not an error.
//
// A change that turns a cache on, or lowers its Verify from 1, evicts it first, in every source and
// scope. A lower TTL, LocalTTL or NullTTL holds for what is cached already.
//
// It returns ErrUnavailable if only this process has the override so far. The manager then sends it
// when it can, and any override that was set elsewhere after this call still wins. The end of ctx stops
// the wait, and not the change. After any other error nothing has changed.
func (m *Manager) Override(ctx context.Context, name string, o Override) error {
	if o.LocalBytes != 0 {
		return errors.New("cachegen: Override.LocalBytes cannot change while a program runs; set it in Options.Caches")
	}
	return m.engine().Override(ctx, name, o.settings())
}
