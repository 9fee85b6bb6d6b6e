package local

import "github.com/maypok86/otter/v2"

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
	if rec, ok := o.cache.GetIfPresent(key); ok {
		return *rec, true
	}
	return Record{}, false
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
