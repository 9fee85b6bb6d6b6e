// Package policy resolves a directive's settings against a manager's options.
package policy

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"
)

// Sync says who may load a missing entry.
type Sync uint8

// These have the values of their namesakes in package decor.
const (
	Singleflight Sync = iota
	None
	Lock
	RWLock
)

const (
	defaultJitter = 10
	defaultWait   = 5 * time.Second
	// Forever is a wait with no limit, and the cap on a ttl expression that has none. Sums of a
	// few of it do not overflow.
	Forever = 50 * 365 * 24 * time.Hour
)

// Policy holds the settings of one reader. Before Resolve, zero means the default and a negative
// value means off. After it, zero means off.
type Policy struct {
	Name string

	TTL, Local, Null     time.Duration
	Refresh, Idle, Stale time.Duration
	Jitter               float64 // percent
	ComputedTTL          bool    // TTL is then only a cap

	Sync     Sync
	Wait     time.Duration
	BusyFail bool
	Timeout  time.Duration // of a load, which then runs apart from its caller

	Shared     bool // entries live in Redis
	Scoped     bool
	LateTags   bool
	Background bool
	Immutable  bool
	Compress   bool
	Disabled   bool

	Verify   float64 // the share of hits that are compared with the source
	MaxLoads int     // of this cache alone
}

// Resolve fills in defaults and applies an override.
func (p Policy) Resolve(defaults, override Override) (Policy, error) {
	if p.ComputedTTL {
		p.TTL = Forever
	}
	p.Disabled, p.MaxLoads = override.Over(defaults).Disabled, override.MaxLoads
	p.Verify = max(cmp.Or(override.Verify, defaults.Verify), 0)
	p.TTL = min(cmp.Or(override.TTL, p.TTL, defaults.TTL), Forever)
	p.Local = choose(p.Local, override.Local, defaults.Local)
	p.Null = min(choose(p.Null, override.Null, defaults.Null), p.TTL)
	p.Jitter = max(cmp.Or(p.Jitter, defaultJitter), 0)
	p.Wait = p.Sync.Wait(p.Wait)
	p.Stale, p.Idle, p.Timeout = min(p.Stale, Forever), min(p.Idle, Forever), min(max(p.Timeout, 0), Forever)
	if p.Sync == RWLock {
		p.Local = 0
	}
	if override.TTL > 0 && p.Refresh >= p.TTL {
		p.Refresh = p.TTL / 2 // whoever lowers a ttl in a hurry must get a program that starts
	}
	if p.Refresh >= p.TTL {
		return p, fmt.Errorf("its ttl of %v is not greater than its refresh of %v; raise the ttl in the directive", p.TTL, p.Refresh)
	}
	return p, nil
}

// Unfed is p for a cache whose evictions may not come. It serves nothing older than Local.
func (p Policy) Unfed() Policy {
	if p.Local == 0 {
		p.Disabled = true
		return p
	}
	p.TTL, p.Null, p.Stale = min(p.TTL, p.Local), min(p.Null, p.Local), 0
	if p.Refresh >= p.TTL {
		p.Refresh = p.TTL / 2
	}
	return p
}

// choose lets no override turn on what the directive turned off: promises depend on that.
func choose(declared, override, fallback time.Duration) time.Duration {
	if declared < 0 {
		return 0
	}
	return cmp.Or(override, declared, fallback)
}

// Wait resolves the wait option.
func (s Sync) Wait(declared time.Duration) time.Duration {
	if s == Lock || s == RWLock {
		return min(max(cmp.Or(declared, defaultWait), 0), Forever)
	}
	return min(max(cmp.Or(declared, Forever), 0), Forever)
}

// WaitForRoom is how long a caller waits for its load to fit under MaxLoads.
func (p *Policy) WaitForRoom() time.Duration {
	if p.Wait == Forever {
		return defaultWait
	}
	return p.Wait
}

// Keep is how long a value stays after it is stored. A null is never served stale.
func (p *Policy) Keep(null bool, life time.Duration) time.Duration {
	if null {
		return life
	}
	return life + p.Stale
}

// LongestLife is the longest life that an entry can be given now.
func (p *Policy) LongestLife(null bool) time.Duration {
	if null && p.Null > 0 {
		return max(p.Null, time.Millisecond)
	}
	return max(p.TTL, time.Millisecond)
}

// Shorten applies jitter to a lifetime, in the whole milliseconds that Redis counts.
func (p *Policy) Shorten(life time.Duration) time.Duration {
	most := float64(life) * p.Jitter / 100
	if p.Refresh > 0 && life > p.Refresh {
		most = min(most, float64(life-p.Refresh)/2) // a reload needs time before the end
	}
	life -= time.Duration(most * rand.Float64())
	return max(life.Truncate(time.Millisecond), time.Millisecond)
}

// IdleSlack is how long after a recorded read further reads go unrecorded. A recorded read keeps
// the entry for Idle and this much more, so the unrecorded ones count too.
func (p *Policy) IdleSlack() time.Duration {
	slack := min(p.Idle/8, 10*time.Second)
	if p.Refresh > 0 {
		slack = min(slack, p.Refresh/4)
	}
	return slack
}

// IdleLease is how long a recorded read keeps the entry, or 0 if the cache has no idle.
func (p *Policy) IdleLease() time.Duration { return p.Idle + p.IdleSlack() }

// LongestBackoff bounds the pause between loads of a key whose source is failing.
func (p *Policy) LongestBackoff() time.Duration {
	return min(max(cmp.Or(p.Refresh, p.TTL), time.Second), 30*time.Second)
}

// Differs names an option in which two resolved policies differ, or returns "".
func (p *Policy) Differs(q *Policy) string {
	for _, option := range []struct {
		name  string
		equal bool
	}{
		{"ttl", p.TTL == q.TTL && p.ComputedTTL == q.ComputedTTL},
		{"sync", p.Sync == q.Sync},
		{"local", p.Local == q.Local},
		{"null", p.Null == q.Null},
		{"jitter", p.Jitter == q.Jitter},
		{"refresh", p.Refresh == q.Refresh},
		{"idle", p.Idle == q.Idle},
		{"stale", p.Stale == q.Stale},
		{"wait", p.Wait == q.Wait},
		{"busy", p.BusyFail == q.BusyFail},
		{"timeout", p.Timeout == q.Timeout},
		{"compress", p.Compress == q.Compress},
		{"remote", p.Shared == q.Shared},
		{"background", p.Background == q.Background},
		{"immutable", p.Immutable == q.Immutable},
	} {
		if !option.equal {
			return option.name
		}
	}
	return ""
}
