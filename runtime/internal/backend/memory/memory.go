// Package memory is the backend of caches whose entries live in the process. The local tier holds
// them, and its stamps are the tickets.
package memory

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
)

// Backend implements backend.Backend.
type Backend struct {
	tier *local.Tier
	// updates orders the changes to one entry.
	updates [64]sync.Mutex
	// schedules holds them by name, since a reader and a put ask for theirs apart.
	schedules sync.Map
}

// New returns a backend in tier.
func New(tier *local.Tier) *Backend { return &Backend{tier: tier} }

type ticket struct {
	since  local.Stamp
	intent backend.Intent
	born   time.Duration // of the entry that a reload replaces
}

// Lookup implements backend.Backend.
func (b *Backend) Lookup(_ context.Context, c *backend.Cache, keys []key.Entry) []backend.Found {
	table, found := b.tier.Table(&c.Policy, c.Fingerprint), make([]backend.Found, len(keys))
	for i := range keys {
		found[i] = b.read(c, table, keys[i].Name)
	}
	return found
}

// Claim implements backend.Backend.
func (b *Backend) Claim(_ context.Context, c *backend.Cache, keys []key.Entry, intent backend.Intent) []backend.Found {
	table, found := b.tier.Table(&c.Policy, c.Fingerprint), make([]backend.Found, len(keys))
	since := b.tier.Stamp()
	for i := range keys {
		t := &ticket{since: since, intent: intent}
		switch intent {
		case backend.Fill:
			found[i] = b.read(c, table, keys[i].Name)
		case backend.Reload:
			var rec local.Record
			found[i], rec = b.find(c, table, keys[i].Name)
			t.born = rec.Born
		case backend.Replace:
		}
		found[i].Ticket = t
	}
	return found
}

// ClaimAny implements backend.Backend.
func (b *Backend) ClaimAny(context.Context) (backend.Ticket, error) {
	return &ticket{since: b.tier.Stamp()}, nil
}

// Hold has nothing to do: a stamp lasts.
func (*Backend) Hold(*backend.Cache, []key.Entry, []backend.Found) func() { return func() {} }

func (b *Backend) find(c *backend.Cache, table *local.Table, name string) (found backend.Found, rec local.Record) {
	rec, ok := table.Get(name)
	if now := b.tier.Now(); ok && (c.Idle == 0 || now < rec.IdleEnd) {
		found.Age, found.Holds = entry.Judge(now-rec.Born, rec.Life, c.Keep(rec.Null(), rec.Life), c.Refresh)
		found.Content, found.Lived = rec.Content, now-rec.Born
	}
	return found, rec
}

// read is find, and puts off the end of the entry's idle time.
func (b *Backend) read(c *backend.Cache, table *local.Table, name string) backend.Found {
	found, rec := b.find(c, table, name)
	if now := b.tier.Now(); found.Age != entry.Gone && c.Idle > 0 && rec.IdleEnd-now <= c.Idle {
		defer b.lock(name).Unlock()
		since := b.tier.Stamp()
		if rec, ok := table.Get(name); ok {
			rec.IdleEnd = now + c.IdleLease()
			_ = table.Update(name, withDeadlines(c, rec), since) // only a write can stop it
		}
	}
	return found
}

func (b *Backend) lock(name string) *sync.Mutex {
	mu := &b.updates[xxhash.Sum64String(name)%uint64(len(b.updates))]
	mu.Lock()
	return mu
}

// withDeadlines ends the record's plain hits when it falls due, or needs a read recorded.
func withDeadlines(c *backend.Cache, rec local.Record) local.Record {
	_, fresh := entry.Judge(0, rec.Life, rec.Life, c.Refresh)
	rec.Until, rec.End = rec.Born+fresh, rec.Born+c.Keep(rec.Null(), rec.Life)
	if c.Idle > 0 {
		rec.Until, rec.End = min(rec.Until, rec.IdleEnd-c.Idle), min(rec.End, rec.IdleEnd)
	}
	return rec
}

// Commit implements backend.Backend.
func (b *Backend) Commit(_ context.Context, c *backend.Cache, values []backend.Loaded) []backend.Outcome {
	table, outcomes := b.tier.Table(&c.Policy, c.Fingerprint), make([]backend.Outcome, len(values))
	for i := range values {
		outcomes[i] = b.commit(c, table, &values[i])
	}
	return outcomes
}

func (b *Backend) commit(c *backend.Cache, table *local.Table, v *backend.Loaded) backend.Outcome {
	t, name := *v.Ticket.(*ticket), v.Key.Name
	defer b.lock(name).Unlock()
	if t.intent == backend.Replace {
		t.since = b.tier.Evict([]string{name}, t.since) // voids the tickets of earlier loads
	}
	now := b.tier.Now()
	rec := local.Record{Content: v.Content, Born: now, Life: v.Life, IdleEnd: now + c.IdleLease()}
	if t.intent == backend.Reload {
		found, old := b.find(c, table, name)
		if found.Content.Kind == 0 || old.Born != t.born {
			return backend.Outcome{}
		}
		rec.IdleEnd = old.IdleEnd
	}
	if v.Life == 0 {
		if b.tier.Untouched(&v.Key, v.Late, t.since) {
			table.Delete(name)
		}
		return backend.Outcome{}
	}
	err := table.Set(&v.Key, v.Late, withDeadlines(c, rec), t.since)
	if errors.Is(err, local.ErrWritten) {
		return backend.Outcome{}
	}
	return backend.Outcome{Stored: err == nil, Err: err}
}

// Invalidate implements backend.Backend. It voids the tier's copies of entries in Redis as well.
func (b *Backend) Invalidate(_ context.Context, targets []key.Target, own backend.Ticket) (backend.Ticket, error) {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	if own == nil {
		b.tier.Evict(names, local.Stamp{})
		return nil, nil
	}
	return &ticket{since: b.tier.Evict(names, own.(*ticket).since)}, nil
}

// Lease gives every right: no other process has these entries.
func (*Backend) Lease(_ context.Context, entries []string, _ string, _ time.Duration) ([]bool, error) {
	return slices.Repeat([]bool{true}, len(entries)), nil
}
