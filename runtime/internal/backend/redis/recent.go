package redis

import "sync"

// generationBytes bounds a generation, by the rough count in add. That is some 8,000 records of one key.
const generationBytes = 2 << 20

// recent indexes the last records that the follower has read. Without it each put would read for
// itself all that was logged during its call, and a burst of n puts would read n² records.
//
// A place numbers a record, in the order of the log.
type recent struct {
	mu           sync.Mutex
	last         uint64 // the place of the last record
	older, newer generation
}

// A generation is some records in a row. The index forgets a whole one at a time.
type generation struct {
	first  uint64
	bytes  int
	places map[position]uint64
	writes map[string]lastWrites // by target
}

// lastWrites holds the place of a target's last record, and of its last from any other write.
type lastWrites struct {
	write       string
	last, other uint64
}

// reset forgets everything, and goes on from the record at.
func (r *recent) reset(at position) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last++
	r.startGeneration()
	r.older = generation{first: r.last}
	r.newer.places[at] = r.last
}

// startGeneration needs its caller to hold r.mu.
func (r *recent) startGeneration() {
	r.older, r.newer = r.newer, generation{first: r.last, places: map[position]uint64{}, writes: map[string]lastWrites{}}
}

// add takes the next record of the log.
func (r *recent) add(next *record) {
	if next.unknown {
		r.reset(next.position)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last++; r.newer.bytes > generationBytes {
		r.startGeneration()
	}
	const overhead = 100 // of one element of a map
	r.newer.places[next.position] = r.last
	r.newer.bytes += overhead
	for _, name := range next.names() {
		w := r.newer.writes[name]
		if w.write != next.write {
			w.other = w.last
		}
		r.newer.writes[name] = lastWrites{next.write, r.last, w.other}
		r.newer.bytes += overhead + len(name)
	}
}

// placeOf returns 0 for a record that is not in the index.
func (r *recent) placeOf(at position) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return max(r.newer.places[at], r.older.places[at])
}

// writtenAfter reports whether a write other than own may have named the target after a place.
func (r *recent) writtenAfter(place uint64, target, own string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	after := func(w lastWrites) bool { return w.other > place || w.last > place && w.write != own }
	return place < r.older.first || after(r.older.writes[target]) || after(r.newer.writes[target])
}
