package redis

import (
	"slices"
	"strings"
	"sync"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

// generationBytes bounds a generation, by the rough count in add. That is some 8,000 records of one key.
const generationBytes = 2 << 20

// recent indexes some records in a row, the last that have been read. Without it each put would read
// for itself all that was logged during its call, and a burst of n puts would read n² records.
//
// A place numbers a record, in the order of the log.
type recent struct {
	mu           sync.Mutex
	last         uint64   // the place of the last record
	end          position // the last record
	older, newer generation
	// unbounded says that it forgets nothing.
	unbounded bool
}

// A generation is some records in a row. The index forgets a whole one at a time.
type generation struct {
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
	r.restart(at)
}

// add takes the next record of the log.
func (r *recent) add(next *record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.append(next)
}

// extend takes the records that follow from. If it does not reach from, it starts again there, provided
// that they are more than least and no older than its own.
func (r *recent) extend(from position, records []record, least int) {
	if len(records) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.placeOf(from) == 0 {
		if len(records) <= least || compareIDs(records[len(records)-1].id, r.end.id) < 0 {
			return
		}
		r.restart(from)
	}
	if r.end != from {
		at := slices.IndexFunc(records, func(rec record) bool { return rec.position == r.end })
		if at < 0 {
			return // it is past them all
		}
		records = records[at+1:]
	}
	for i := range records {
		r.append(&records[i])
	}
}

// pass calls visit, if the index has the record since, and returns its last record. Otherwise it returns
// since. touched reports whether a write other than own, between those two, may have removed a Redis key.
func (r *recent) pass(since position, own string, visit func(touched func(redisKey string) bool)) (_ position, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	place := r.placeOf(since)
	if place == 0 {
		return since, false
	}
	if place < r.last {
		after := func(w lastWrites) bool { return w.other > place || w.last > place && w.write != own }
		visit(func(redisKey string) bool {
			target := key.NameOf(redisKey)
			return after(r.older.writes[target]) || after(r.newer.writes[target])
		})
	}
	return r.end, true
}

// The methods below need their caller to hold r.mu.

func (r *recent) restart(at position) {
	r.last++
	r.startGeneration()
	r.older = generation{}
	r.newer.places[at], r.end = r.last, at
}

func (r *recent) startGeneration() {
	r.older, r.newer = r.newer, generation{places: map[position]uint64{}, writes: map[string]lastWrites{}}
}

func (r *recent) append(next *record) {
	if next.unknown {
		r.restart(next.position)
		return
	}
	if r.last++; r.newer.bytes > generationBytes && !r.unbounded {
		r.startGeneration()
	}
	const overhead = 100 // of one element of a map
	r.newer.places[next.position], r.end = r.last, next.position
	r.newer.bytes += overhead
	for name := range strings.FieldsSeq(next.targets) {
		w := r.newer.writes[name]
		if w.write != next.write {
			w.other = w.last
		}
		r.newer.writes[name] = lastWrites{next.write, r.last, w.other}
		r.newer.bytes += overhead + len(name)
	}
}

// placeOf returns 0 for a record that is not in the index.
func (r *recent) placeOf(at position) uint64 { return max(r.newer.places[at], r.older.places[at]) }
