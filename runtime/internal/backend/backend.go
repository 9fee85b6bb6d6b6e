// Package backend says what a place where entries live must do. Packages memory and redis are the
// two such places, and one contract test holds both to it.
//
// The rule behind every step: a value is stored only under a ticket that was taken before its
// source was read, and a write to the entry, or to one of its fences, voids every earlier ticket.
package backend

import (
	"context"
	"errors"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// ErrUnavailable is in the chain of every error that comes from Redis.
var ErrUnavailable = errors.New("cachegen: Redis is unavailable")

// Backend holds entries. A step answers for each key in turn, since one master of a Cluster can
// fail while the others work. The deadline of a context ends the wait for a step, and then the
// error is the context's.
type Backend interface {
	// Lookup returns what is there. Under idle, that is a read of it. It may give tickets as for a Fill.
	Lookup(ctx context.Context, c *Cache, keys []key.Entry) []Found
	// Claim is a Lookup that also gives a ticket for each key.
	Claim(ctx context.Context, c *Cache, keys []key.Entry, intent Intent) []Found
	// ClaimAny returns a ticket for whatever keys a put turns out to have.
	ClaimAny(ctx context.Context) (Ticket, error)
	// Hold keeps the tickets that were found for the keys good through a long load, until stop is called.
	Hold(c *Cache, keys []key.Entry, found []Found) (stop func())
	// Commit stores each value whose ticket is still good.
	Commit(ctx context.Context, c *Cache, values []Loaded) []Outcome
	// Invalidate removes the targets as one write. own is nil or comes from ClaimAny; the ticket that
	// is returned is as good, and this write does not void it. After an error the write is queued.
	Invalidate(ctx context.Context, targets []key.Target, own Ticket) (Ticket, error)

	// Schedule returns the schedule of a background cache.
	Schedule(c *Cache) Schedule
	// Lease takes or renews owner's right to reload each entry, and reports which it has. With a life
	// of 0 it gives them up.
	Lease(ctx context.Context, entries []string, owner string, life time.Duration) ([]bool, error)
}

// Shared is a Backend that other processes use too. It hides go-redis from the engine: every
// package that could reach one of its types, a user's generated code too, would compile its
// generics again.
type Shared interface {
	Backend
	gate.Locker
	Catalog
	Board

	// Write is Invalidate, and then a Commit of each put under the ticket that that returns. It sets
	// their Outcomes, and takes fewer round trips.
	Write(ctx context.Context, w Write) error
	// LookupOrLock is a Lookup of one key, which may also take its lock if the entry is missing.
	LookupOrLock(ctx context.Context, c *Cache, k []key.Entry, lease time.Duration) ([]Found, gate.Lock)
	// LockAndInvalidate is TryLock. If it takes the lock it may also invalidate the targets, and then
	// returns a ticket as ClaimAny would after that.
	LockAndInvalidate(ctx context.Context, entry string, lease, waited time.Duration, targets []key.Target) (gate.Lock, Ticket, error)

	// Start finds the end of the log of writes. It waits up to one timeout for that.
	Start(Listener)
	// Follow has the Listener hear of every write that Redis takes after it returns. Until the first call,
	// which may come before Start, writes are skipped in silence: the process must keep nothing.
	Follow(ctx context.Context)
	// CatchUp returns once the Listener has heard of every write that Redis had at the call, but for those skipped.
	CatchUp(ctx context.Context) error
	// WrittenWithin calls note for each write that is at most d old. whole is false if the log has lost some.
	WrittenWithin(ctx context.Context, d time.Duration, note func(names []string, age time.Duration)) (whole bool, _ error)
	// Health reports whether any breaker is open, and how many evictions are queued.
	Health() (breakerOpen bool, queued int)
	// Close delivers the queued evictions, until ctx ends. Later writes each make a connection.
	Close(ctx context.Context) error
}

// A Listener hears what happens in a Shared backend.
type Listener interface {
	// Written says that another process has evicted the named targets.
	Written(names []string)
	// MissedWrites says that anything may have been evicted.
	MissedWrites()
	// Caches returns a target for each cache that has a reader here, or was evicted from here. They
	// are evicted when Redis comes back with older data.
	Caches() []key.Target
}

// Cache is one reader's settings. It never changes: new settings are a new Cache.
type Cache struct {
	policy.Policy
	Space key.Space
	// Fingerprint is stored with each value. An entry with another is a miss.
	Fingerprint uint64
	// Job names the readers that can reload its entries, under background.
	Job uint64
}

// Intent says what a claim is for.
type Intent uint8

// The intents.
const (
	// Fill is for a miss. Of the loads that claim a key together, the first to commit wins.
	Fill Intent = iota
	// Replace is for a forced read, which wins over every load that began before it.
	Replace
	// Reload is for an entry that is there. It is no read of it, and never brings it back.
	Reload
)

// A Ticket is the right to commit. Only the backend that gave it knows what it holds.
type Ticket any

// Found is what a backend has for one key.
type Found struct {
	Age     entry.Age     // Gone if there is nothing for this reader
	Holds   time.Duration // until Age changes
	Lived   time.Duration // since it was stored; a Lookup need not set it
	Content entry.Content
	Late    []string // the fences that the value gave

	// Ticket comes from Claim, unless Err is set, and perhaps from a Lookup that missed.
	Ticket Ticket
	// Corrupt says that what was there could not be read.
	Corrupt bool
	// Err says that the backend could not be asked.
	Err error
}

// Loaded is what the source gave for one key.
type Loaded struct {
	Key     key.Entry
	Ticket  Ticket
	Content entry.Content
	// Life is 0 if the value must not be stored. It then only removes the value that it outdates.
	Life time.Duration
	Late []string // the fences that the value gives
	Args string   // under background
	// Unlock, which may be nil, is as in Write.
	Unlock gate.Lock
}

// Outcome is what became of a Loaded. The zero value says that a write or another load came first,
// or that there was nothing to store.
type Outcome struct {
	Stored bool
	Err    error
}

// A Write is all that a call with puts or evicts does at its end.
type Write struct {
	Targets []key.Target
	// Ticket comes from ClaimAny, if there are any Puts.
	Ticket Ticket
	Puts   []Put
	// Unlock holds locks that may be freed once the rest is done. Their Release then has nothing to do.
	Unlock []gate.Lock
}

// A Put is the values that a write stores in one cache. The write's targets name their entries.
type Put struct {
	Cache    *Cache
	Values   []Loaded
	Outcomes []Outcome
}

// A Schedule holds the time at which each entry of a background cache is reloaded. Whoever takes an
// entry adds it again, or drops it.
type Schedule interface {
	// Serve says that this process will take from the schedule.
	Serve()
	// Add makes the entries due after wait.
	Add(ctx context.Context, entries []Scheduled, wait time.Duration) error
	// Take returns up to most due entries, and the time until the next is due, or a negative one.
	// They are due again after lease, in case this process dies.
	Take(ctx context.Context, most int, lease time.Duration) (due []Scheduled, next time.Duration, err error)
	// Drop removes entries that Take returned, except those that were added again since.
	Drop(ctx context.Context, entries []Scheduled) error
}

// Scheduled is one entry of a Schedule.
type Scheduled struct {
	Name, Args string
	// Ticket is set by Take.
	Ticket Ticket
}
