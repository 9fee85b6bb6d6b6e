// Package local is the tier inside the process, and the only code that keeps, finds or drops what
// is there: encoded records in bigcache, Go values in an object table, and the marks that say which
// of them a write has voided.
package local

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// A Record is a copy of an entry in Redis, or an entry that lives in the process. Its times are on
// the tier's clock.
type Record struct {
	entry.Content
	Fingerprint uint64
	count       uint64 // of the marks, when it was known to be current
	// Until ends the time in which the record is a hit with nothing more to do.
	Until   time.Duration
	targets targets

	// These are set when the record is the entry itself.
	Born, Life, IdleEnd time.Duration
	// End is when the record is of no more use. Only objects keep it.
	End time.Duration
}

// Config sizes a Tier.
type Config struct {
	Bytes, Objects int
	// Shares holds the bytes that are set aside for single caches, by name. They are part of Bytes.
	Shares map[string]int
}

// Tier is what the caches of one manager keep in the process.
type Tier struct {
	epoch   time.Time
	marks   marks
	objects *objects
	common  *bytes
	shares  map[string]*bytes
	tables  sync.Map // tableKey → *Table

	// A key's stripe is held from the check of a record to its storing, or to its removal.
	stripes [64]sync.Mutex
	sweeper sweeper
}

// New returns an empty Tier. It starts no goroutine until there is something to sweep.
func New(config Config) (t *Tier, err error) {
	t = &Tier{epoch: time.Now(), shares: map[string]*bytes{}}
	t.sweeper.setDue(never)
	// A page grows with the tier, so that a sweep costs each write the same.
	t.marks.init(1 << bits.Len(uint(max(config.Bytes>>11, 1<<12))))
	rest := config.Bytes
	for name, share := range config.Shares {
		if t.shares[name], err = newBytes(share); err != nil {
			return nil, err
		}
		rest -= share
	}
	if t.common, err = newBytes(rest); err != nil {
		return nil, err
	}
	t.objects, err = newObjects(config.Objects, t.marks.seed)
	return t, err
}

// Now reads the monotonic clock that records use.
func (t *Tier) Now() time.Duration { return time.Since(t.epoch) }

// Stamp notes the present moment. A value that is read after it may be kept under it.
func (t *Tier) Stamp() Stamp { return t.marks.stamp() }

// Evict voids the records of the named targets, and the reads of them that are in flight. It
// returns since, which may be zero, changed so that this write alone does not void it.
func (t *Tier) Evict(names []string, since Stamp) Stamp {
	if t.sweeper.closed.Load() {
		t.marks.writeAll() // marks would pile up, with no sweep
		return since
	}
	since, filled := t.marks.write(names, since)
	if filled {
		t.sweepBy(atOnce)
	} else {
		t.sweepObjectsSoon()
	}
	return since
}

// EvictAll voids every record, and every read in flight.
func (t *Tier) EvictAll() {
	t.marks.writeAll()
	t.sweepObjectsSoon()
}

// Untouched reports whether no write has come to an entry after since. late is the fences that its
// value gave.
func (t *Tier) Untouched(k *key.Entry, late []string, since Stamp) bool {
	return t.marks.count.Load() == since.count || t.marks.untouched(t.targetsOf(k, late), since)
}

func (t *Tier) targetsOf(k *key.Entry, late []string) targets {
	hashes := make([]byte, 0, 64)
	k.Targets(late, func(name string) { hashes = binary.LittleEndian.AppendUint64(hashes, t.marks.hash(name)) })
	return targets(hashes)
}

// current reports whether no write has voided a record. unswept must have been loaded before the
// record was read. In the other order:
//
//	reader:  reads a record that a mark in a full page voids
//	sweeper: removes the record, and moves unswept past that page
//	reader:  loads unswept, and finds no mark
func (t *Tier) current(rec *Record, unswept *page) bool {
	return rec.count == t.marks.count.Load() || t.marks.untouched(rec.targets, Stamp{count: rec.count, page: unswept})
}

// currentObject is current for an object, which remembers the answer: its hits search the marks once
// after a write, and not for the rest of its life. The count is loaded before the search. In the other order:
//
//	reader: finds no mark
//	writer: marks the object's target, and counts the write
//	reader: loads the count, and stores it in the object
//
// and the object looks as new as the write.
func (t *Tier) currentObject(obj *object, unswept *page) bool {
	known, count := obj.count.Load(), t.marks.count.Load()
	if known == count {
		return true
	}
	if !t.marks.untouched(obj.record.targets, Stamp{count: known, page: unswept}) {
		return false
	}
	obj.count.Store(count)
	return true
}

func (t *Tier) stripe(hash uint64) *sync.Mutex { return &t.stripes[hash%uint64(len(t.stripes))] }

func (t *Tier) stripeOf(name string) *sync.Mutex { return t.stripe(maphash.String(t.marks.seed, name)) }

// Size returns the bytes that the tier has allocated for encoded records, and how many objects it holds.
func (t *Tier) Size() (allocated, objects int) {
	allocated = t.common.cache.Capacity()
	for _, share := range t.shares {
		allocated += share.cache.Capacity()
	}
	return allocated, t.objects.cache.EstimatedSize()
}

// SizeOf returns about how many bytes of the tier the named cache takes up.
func (t *Tier) SizeOf(cache string) int { return t.bytesOf(cache).usage.of(cache) }

func (t *Tier) bytesOf(cache string) *bytes {
	if share := t.shares[cache]; share != nil {
		return share
	}
	return t.common
}
