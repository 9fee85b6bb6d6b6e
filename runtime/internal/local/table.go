package local

import (
	"errors"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// Errors of Set.
var (
	ErrWritten  = errors.New("a write came first")
	ErrTooLarge = errors.New("it does not fit a shard of the local tier; raise Options.LocalBytes, or the cache's share of it")
)

// A Table is one reader's view of the tier.
type Table struct {
	tier        *Tier
	fingerprint uint64
	bytes       *bytes // nil under immutable
	account     *account
}

type tableKey struct {
	cache       string
	fingerprint uint64
	immutable   bool
}

// Table returns the view of a reader. It finds only the records that have its fingerprint.
func (t *Tier) Table(p *policy.Policy, fingerprint uint64) *Table {
	id := tableKey{p.Name, fingerprint, p.Immutable}
	table, ok := t.tables.Load(id)
	if !ok {
		made := &Table{tier: t, fingerprint: fingerprint}
		if !p.Immutable {
			made.bytes = t.bytesOf(p.Name)
			made.account = made.bytes.usage.open(p.Name)
		}
		table, _ = t.tables.LoadOrStore(id, made)
	}
	return table.(*Table)
}

// Hit is the whole of a local hit, short of decoding. It does not keep name.
func (t *Table) Hit(name string, content *entry.Content) bool {
	tier := t.tier
	now := tier.Now() // first: reading the clock waits for every load from memory before it
	unswept := tier.marks.unswept.Load()
	if t.bytes == nil {
		obj := tier.objects.find(name)
		if obj == nil || obj.endedBy(now) || obj.fingerprint != t.fingerprint || !tier.currentObject(obj, unswept) {
			return false
		}
		*content = obj.content()
		return true
	}
	var rec Record
	if !t.bytes.read(name, &rec) || now >= rec.Until || rec.Fingerprint != t.fingerprint || !tier.current(&rec, unswept) {
		return false
	}
	*content = rec.Content
	return true
}

// Get returns the record of name, however old, unless a write has voided it.
func (t *Table) Get(name string) (rec Record, ok bool) {
	unswept := t.tier.marks.unswept.Load()
	if t.bytes != nil {
		ok = t.bytes.read(name, &rec) && t.tier.current(&rec, unswept)
	} else if obj := t.tier.objects.find(name); obj != nil {
		rec, ok = *obj.record, t.tier.currentObject(obj, unswept)
	}
	return rec, ok && rec.Fingerprint == t.fingerprint
}

// Set stores a value that was read after since. late is the fences that the value gave. After
// ErrTooLarge, the key has no record.
func (t *Table) Set(k *key.Entry, late []string, rec Record, since Stamp) error {
	rec.targets = t.tier.targetsOf(k, late)
	return t.Update(k.Name, rec, since)
}

// Update is Set for a record that Get returned after since.
func (t *Table) Update(name string, rec Record, since Stamp) error {
	tier := t.tier
	stripe := tier.stripeOf(name)
	stripe.Lock()
	defer stripe.Unlock()
	// Every write up to this count has its marks, so the check below covers it.
	rec.Fingerprint, rec.count = t.fingerprint, tier.marks.count.Load()
	if rec.count != since.count && !tier.marks.untouched(rec.targets, since) {
		return ErrWritten
	}
	if t.bytes == nil {
		tier.objects.set(name, rec)
		tier.sweepBy(rec.End)
		if tier.marks.count.Load() != rec.count {
			tier.sweepObjectsSoon() // that write may have found no objects
		}
	} else if !t.bytes.set(name, rec, t.account) {
		return ErrTooLarge
	}
	return nil
}

// Delete removes the record of name. That is no write: a read in flight may still store one.
func (t *Table) Delete(name string) {
	if t.bytes == nil {
		t.tier.objects.delete(name)
	} else {
		t.bytes.delete(name)
	}
}

// A Copy is a value that Redis held, or was sent, at some time.
type Copy struct {
	Key     *key.Entry
	Late    []string
	Content entry.Content
	At      time.Duration
	Age     entry.Age
	Holds   time.Duration // from At, until Age changes
}

// Keep stores a copy that was read after since, if it is still current and fits.
//
// A local hit does nothing but return. So the copy ends when its entry falls due, or needs a read
// recorded.
func (t *Table) Keep(p *policy.Policy, c Copy, since Stamp) {
	if !c.Age.Hit() {
		return
	}
	life := min(p.Local, c.Holds)
	if c.Age == entry.Due {
		life = min(life, p.Refresh/8) // look again soon for the reloaded value
	}
	if p.Idle > 0 {
		life = min(life, p.IdleSlack())
	}
	_ = t.Set(c.Key, c.Late, Record{Content: c.Content, Until: c.At + life, End: c.At + life}, since)
}
