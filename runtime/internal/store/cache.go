package store

import (
	"context"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A home is where a cache's entries live: in Redis, or in the process.
type home interface {
	// fetch finds what it can for the slots.
	fetch(call *Call, slots []*Slot)
	// claim is a last fetch that also takes what commit needs to see a write that comes after it.
	claim(call *Call, slots []*Slot)
	// hold keeps a claim through a long load.
	hold(call *Call, slots []*Slot) (stop func())
	// commit stores each loaded value unless there was such a write.
	commit(call *Call, slots []*Slot)
}

// Cache is one reader's view of the store.
type Cache struct {
	policy.Policy
	Store       *Store
	Space       key.Space
	Head        string
	Report      *report.Cache
	Fingerprint uint64
	// Job names those who can reload its entries, and Schedule says when, under background.
	Job      uint64
	Schedule Schedule

	all   key.Target
	table local.Table // nil if the process keeps nothing
	home  home
}

// NewCache returns a cache with a resolved policy.
func (s *Store) NewCache(p policy.Policy, space key.Space, fingerprint, job uint64) *Cache {
	c := &Cache{
		Policy: p, Store: s, Space: space, Head: space.Head(p.Name), Report: s.Reporter.Cache(p.Name),
		Fingerprint: fingerprint, Job: job, all: space.All(p.Name, ""),
	}
	c.home, c.table = inProcess{c}, s.Bytes
	if p.Immutable {
		c.table = s.Objects
	}
	if p.Shared {
		c.home = inRedis{c}
		if p.Local == 0 {
			c.table = nil
		}
	}
	if p.Background {
		c.Schedule = newSchedule(c)
	}
	return c
}

// Off reports whether reads must call straight through.
func (c *Cache) Off() bool { return c.Disabled || c.Store.Closed() }

// Fences returns the fences that every entry has. scope is empty or comes from key.Builder.Scope.
func (c *Cache) Fences(entryKey, scope string) []string {
	if scope == "" {
		return []string{c.all.KeyFor(entryKey)}
	}
	return []string{c.all.KeyFor(entryKey), c.Space.All(c.Name, scope).KeyFor(entryKey)}
}

// TagFences appends the fences that the tags give to an entry.
func TagFences(fences []string, entryKey string, tags []key.Target) []string {
	for i, tag := range tags {
		if i == 0 || tag.Parent != tags[i-1].Parent {
			fences = append(fences, tag.Widen().KeyFor(entryKey))
		}
		fences = append(fences, tag.Name)
	}
	return fences
}

// Hit is the whole of a local hit, short of decoding. It does not keep entryKey.
func (c *Cache) Hit(entryKey string, value *local.Value) bool {
	if c.table == nil {
		return false
	}
	now := c.Store.Now() // first: reading the clock waits for every load from memory before it
	var rec *local.Record
	if c.Immutable {
		rec = c.Store.Objects.Find(entryKey)
	} else if read := new(local.Record); c.Store.Bytes.Read(entryKey, read) {
		rec = read // on the stack, since the table is not reached through its interface
	}
	if rec == nil || now >= rec.Until || !c.current(rec) {
		return false
	}
	*value = rec.Value
	return true
}

// current reports whether rec is this reader's, and no write has voided it.
func (c *Cache) current(rec *local.Record) bool {
	marks := c.Store.Marks
	return rec.Fingerprint == c.Fingerprint && (rec.Stamp == marks.Stamp() || marks.Untouched(rec.Targets, rec.Stamp))
}

// Fetch looks for the slots in every tier.
func (c *Cache) Fetch(call *Call, slots []*Slot) { c.home.fetch(call, slots) }

// Fill claims the slots, loads those that are still wanted, and commits them. It serves a miss, a
// batch, a forced read and a reload alike. The error is the source's.
func (c *Cache) Fill(ctx context.Context, call *Call, slots []*Slot, m mode.Mode) error {
	c.home.claim(call, slots)
	slots = Missing(slots)
	if call.Purpose == Reload {
		slots = slices.DeleteFunc(slots, func(s *Slot) bool { return s.Age != entry.Due && s.Age != entry.Stale })
	}
	if len(slots) == 0 {
		return nil
	}
	stop := c.home.hold(call, slots)
	defer stop()
	m.InSharedLoad = m.InSharedLoad || call.claimed
	err := c.Load(ctx, call, slots, m)
	if Failed(err) {
		return err
	}
	if ctx.Err() != nil {
		// The source may have cut its answer short, and still returned no error.
		c.Report.Count(ctx, report.Skipped, len(slots))
		return err
	}
	c.commit(call, slots) // after ErrUnsplit, that only deletes the values that may be outdated
	return err
}

// Load calls the source, and stores nothing.
func (c *Cache) Load(ctx context.Context, call *Call, slots []*Slot, m mode.Mode) (err error) {
	call.Began = c.Store.Tick()
	began := c.Store.Now()
	defer func() {
		c.Report.Report(ctx, report.Event{Kind: report.Load, Count: 1, Duration: c.Store.Now() - began})
		if Failed(err) {
			c.Report.Error(ctx, report.LoadError, err)
		}
	}()
	return call.Caller.Load(mode.With(ctx, m), slots)
}

func (c *Cache) commit(call *Call, slots []*Slot) {
	for _, slot := range slots {
		if slot.Life > 0 {
			slot.Life = c.Shorten(slot.Life)
		}
	}
	c.home.commit(call, slots)
	// A reload's own end sets its next time.
	if c.Schedule != nil && call.Purpose != Reload {
		stored := slices.DeleteFunc(slices.Clone(slots), func(s *Slot) bool { return !s.Stored })
		c.Schedule.Add(call.Ctx, stored, c.Refresh)
	}
}

// keep is how long a value stays after it is stored. A null is never served stale.
func (c *Cache) keep(kind entry.Kind, life time.Duration) time.Duration {
	if kind != entry.Value {
		return life
	}
	return life + c.Stale
}

// targets lists what a write can remove to void the slot's value.
func (c *Cache) targets(slot *Slot) local.Targets {
	marks := c.Store.Marks
	hashes := marks.Hash(make([]byte, 0, 64), slot.Key)
	for _, fences := range [...][]string{slot.Fences, slot.Late} {
		for _, fence := range fences {
			hashes = marks.Hash(hashes, key.NameOf(fence))
		}
	}
	return local.Targets(hashes)
}

// noteRivals marks the slots that were written since the call began. It runs within Marks.Write.
func (c *Cache) noteRivals(call *Call, slots []*Slot) {
	for _, slot := range slots {
		slot.raced = !c.Store.Marks.Untouched(c.targets(slot), call.stamp)
	}
}

// supersede counts a forced read as a write in this process, so that no load that began earlier
// leaves its copy in the place of ours.
func (c *Cache) supersede(call *Call, slots []*Slot) {
	call.stamp = c.Store.Marks.Write(Keys(slots), func() { c.noteRivals(call, slots) })
}
