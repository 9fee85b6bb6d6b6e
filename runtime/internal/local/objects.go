package local

import (
	"math/rand/v2"

	"github.com/maypok86/otter/v2"
)

// The eviction policy hears of one read in so many. That ranks keys just as well, and its upkeep
// would otherwise cost as much as the rest of a hit.
const readSample = 16

// Objects keeps the Go values of immutable caches.
type Objects struct {
	cache *otter.Cache[string, *Record]
}

// NewObjects returns a table of at most limit records.
func NewObjects(limit int) (*Objects, error) {
	cache, err := otter.New(&otter.Options[string, *Record]{
		MaximumSize: limit,
		// Upkeep runs on the caller, so that no goroutine outlives the manager.
		Executor: func(upkeep func()) { upkeep() },
	})
	return &Objects{cache: cache}, err
}

// Get implements Table.
func (o *Objects) Get(key string) (Record, bool) {
	if rec := o.Find(key); rec != nil {
		return *rec, true
	}
	return Record{}, false
}

// Find is Get with no copy. It returns nil, or a record that must not be changed.
func (o *Objects) Find(key string) *Record {
	if rand.Uint32()%readSample == 0 {
		rec, _ := o.cache.GetIfPresent(key)
		return rec
	}
	found, _ := o.cache.GetEntryQuietly(key)
	return found.Value
}

// Set implements Table.
func (o *Objects) Set(key string, rec Record) bool {
	rec.Payload = ""
	o.cache.Set(key, &rec)
	return true
}

// Delete implements Table.
func (o *Objects) Delete(key string) { o.cache.Invalidate(key) }

// Len returns about how many records the table holds.
func (o *Objects) Len() int { return o.cache.EstimatedSize() }
