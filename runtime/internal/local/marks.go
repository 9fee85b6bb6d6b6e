package local

import (
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"weak"
)

// longestRead is how many pages of marks a read in flight may hold on to. One that outlasts so many
// writes stores nothing.
const longestRead = 32

// marks remembers exactly which targets were written, and at what count.
//
// Marks go into a page until that is full. A sweep then removes the records that the page voids,
// after which only the reads in flight need it. Each holds the page at which it began, and pages
// point forward, so the collector frees a page with the last such read.
type marks struct {
	seed     maphash.Seed
	pageSize int // a power of two

	count   atomic.Uint64
	floor   atomic.Uint64 // the last write to every target
	newest  atomic.Pointer[page]
	unswept atomic.Pointer[page] // the oldest page that may void a record

	mu   sync.Mutex // among writers
	full []weak.Pointer[page]
}

// A page is a hash table of targets. It is never more than half full, and never loses a mark.
type page struct {
	slots []mark
	used  int
	next  atomic.Pointer[page]
}

type mark struct{ hash, count atomic.Uint64 }

// forgotten follows a page whose successors are no longer known.
var forgotten = new(page)

// A Stamp is the moment at which a read began.
type Stamp struct {
	count uint64
	page  *page
	own   *ownWrite
}

// An ownWrite is a write that a stamp is to ignore, since its holder made it.
type ownWrite struct {
	count uint64
	// raced holds its targets that another had written since the stamp. Our marks now hide theirs.
	raced map[uint64]bool
}

// targets is a list of hashed target names, eight bytes each.
type targets string

func (t targets) first() uint64 { return binary.LittleEndian.Uint64([]byte(t[:8])) }

func (m *marks) init(pageSize int) {
	m.seed, m.pageSize = maphash.MakeSeed(), pageSize
	first := &page{slots: make([]mark, pageSize)}
	m.newest.Store(first)
	m.unswept.Store(first)
}

// hash is never 0, which is a free slot.
func (m *marks) hash(name string) uint64 { return maphash.String(m.seed, name) | 1<<63 }

func (m *marks) stamp() Stamp {
	page := m.newest.Load() // first, so that it holds or precedes every mark after the count
	return Stamp{count: m.count.Load(), page: page}
}

// slot returns the mark of a target, or the free slot where that would go.
func (p *page) slot(hash uint64) (slot *mark, found bool) {
	for i := hash; ; i++ {
		slot = &p.slots[i&uint64(len(p.slots)-1)]
		if held := slot.hash.Load(); held == hash || held == 0 {
			return slot, held == hash
		}
	}
}

// written reports whether p or a later page shows a write to the target after since, other than except.
func (p *page) written(hash, since, except uint64) bool {
	for ; p != nil; p = p.next.Load() {
		if p == forgotten {
			return true
		}
		if slot, found := p.slot(hash); found {
			if count := slot.count.Load(); count > since && count != except {
				return true
			}
		}
	}
	return false
}

// untouched reports whether no write of another's has come to any of the targets after since.
func (m *marks) untouched(list targets, since Stamp) bool {
	if m.floor.Load() > since.count {
		return false
	}
	var own ownWrite
	if since.own != nil {
		own = *since.own
	}
	for ; list != ""; list = list[8:] {
		if hash := list.first(); since.page.written(hash, since.count, own.count) || own.raced != nil && own.raced[hash] {
			return false
		}
	}
	return true
}

// write counts one write to all the names, and reports whether that filled a page. It returns since,
// which may be zero, changed to ignore this write.
func (m *marks) write(names []string, since Stamp) (_ Stamp, filled bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	count := m.count.Load() + 1
	if since.page != nil {
		since.own = &ownWrite{count: count}
	}
	for _, name := range names {
		hash := m.hash(name)
		if since.page != nil && since.page.written(hash, since.count, count) {
			if since.own.raced == nil {
				since.own.raced = map[uint64]bool{}
			}
			since.own.raced[hash] = true
		}
		filled = m.add(hash, count) || filled
	}
	// The count comes last. In the other order:
	//
	//	writer: counts the write, and marks the target "outer"
	//	reader: begins a load of outer, which reads the old copy of "inner"
	//	writer: marks inner
	//
	// and the old value of inner lives on in outer, under a stamp that is as new as the write.
	m.count.Store(count)
	return since, filled
}

func (m *marks) add(hash, count uint64) (filled bool) {
	p := m.newest.Load()
	slot, found := p.slot(hash)
	slot.count.Store(count) // before the hash, which shows the slot to readers
	if found {
		return false
	}
	slot.hash.Store(hash)
	if p.used++; p.used < m.pageSize/2 {
		return false
	}

	next := &page{slots: make([]mark, m.pageSize)}
	p.next.Store(next)
	m.newest.Store(next)
	m.full = append(m.full, weak.Make(p))
	return true
}

// fullPages returns the ends of the pages that wait for a sweep. Every write in them has been counted.
func (m *marks) fullPages() (from, upTo *page) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.unswept.Load(), m.newest.Load()
}

// swept says that no record is left which a page before p voids.
func (m *marks) swept(p *page) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unswept.Store(p)
	// A load that never returns must not keep every page for ever.
	for len(m.full) > longestRead && m.full[0].Value() != p {
		if old := m.full[0].Value(); old != nil {
			old.next.Store(forgotten)
		}
		m.full = m.full[1:]
	}
}

// writeAll counts a write to every target. That voids every record, and every read in flight.
func (m *marks) writeAll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	count := m.count.Load() + 1
	m.floor.Store(count)
	m.count.Store(count)
}
