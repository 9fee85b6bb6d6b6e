package engine

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// claimedByLookup returns the tickets that came with the misses, if another look would find nothing new.
// It might after a wait at the gate, or after this:
//
//	we:     look, and miss
//	leader: stores the value, and ends its flight
//	we:     lead a flight of our own, and would load the key a second time
func (r *read) claimedByLookup(keys []key.Entry, seen []answer) (_ claims, ok bool) {
	if r.waited {
		return claims{}, false
	}
	for i := range keys {
		if seen[i].ticket == nil || r.engine.stores.after(r.lookedAfter, keys[i].Name) {
			return claims{}, false
		}
	}
	found := make([]backend.Found, len(keys))
	for i, a := range seen {
		found[i] = backend.Found{Age: a.age, Ticket: a.ticket}
	}
	return claims{r.now(), keys, found}, true
}

// stores counts the values that this process has stored, and knows about when each key last was.
type stores struct {
	count atomic.Uint64
	last  [4096]atomic.Uint64 // by the hash of a key
}

var storesSeed = maphash.MakeSeed()

func (s *stores) slot(name string) *atomic.Uint64 {
	return &s.last[maphash.String(storesSeed, name)%uint64(len(s.last))]
}

func (s *stores) soFar() uint64 { return s.count.Load() }

func (s *stores) note(name string) {
	slot, count := s.slot(name), s.count.Add(1)
	for old := slot.Load(); old < count && !slot.CompareAndSwap(old, count); {
		old = slot.Load()
	}
}

// after reports whether the key may have been stored after soFar returned count.
func (s *stores) after(count uint64, name string) bool { return s.slot(name).Load() > count }
