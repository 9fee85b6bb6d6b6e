package local

import (
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"
)

const markSlots = 1 << 18

// Marks remembers, in fixed space, the count at which each target was last written. A target has
// two slots, and counts as written only if both say so: a write seldom costs another key its copy.
type Marks struct {
	seed  maphash.Seed
	slots *[markSlots]atomic.Uint64
	count atomic.Uint64
	floor atomic.Uint64 // the last write to every target
	mu    sync.Mutex    // among writers
}

// A Stamp is the count at which a read began.
type Stamp uint64

// Targets is a list of hashed target names, eight bytes each.
type Targets string

// NewMarks returns a table in which nothing has been written.
func NewMarks() *Marks {
	return &Marks{seed: maphash.MakeSeed(), slots: new([markSlots]atomic.Uint64)}
}

// Hash appends the hash of a target's name to dst, which converts to Targets.
func (m *Marks) Hash(dst []byte, name string) []byte {
	return binary.LittleEndian.AppendUint64(dst, maphash.String(m.seed, name))
}

// Stamp returns the present count.
func (m *Marks) Stamp() Stamp { return Stamp(m.count.Load()) }

// Untouched reports whether none of targets was written after since.
func (m *Marks) Untouched(targets Targets, since Stamp) bool {
	count := uint64(since)
	if m.floor.Load() > count {
		return false
	}
	for ; targets != ""; targets = targets[8:] {
		first, second := m.slotsOf(binary.LittleEndian.Uint64([]byte(targets[:8])))
		if first.Load() > count && second.Load() > count {
			return false
		}
	}
	return true
}

func (m *Marks) slotsOf(hash uint64) (first, second *atomic.Uint64) {
	return &m.slots[hash%markSlots], &m.slots[hash>>32%markSlots]
}

// Write counts one write to all the names, and returns its count. If before is not nil, it runs
// first, with no other write in between.
func (m *Marks) Write(names []string, before func()) Stamp {
	m.mu.Lock()
	defer m.mu.Unlock()
	if before != nil {
		before()
	}
	count := m.count.Load() + 1
	for _, name := range names {
		first, second := m.slotsOf(maphash.String(m.seed, name))
		first.Store(count)
		second.Store(count)
	}
	// Last, or a load stamped with this count could read another target's old copy and keep it.
	m.count.Store(count)
	return Stamp(count)
}

// WriteAll counts a write to every target. That voids every copy, and every read in flight.
func (m *Marks) WriteAll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	count := m.count.Load() + 1
	m.floor.Store(count)
	m.count.Store(count)
}
