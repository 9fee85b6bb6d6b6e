package local

import (
	"hash/maphash"
	"iter"
	"math"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/cachegen/cachegen/runtime/internal/entry"
)

const (
	// One read in so many goes to otter, so that its policy hears of it. That ranks keys just as
	// well, and the upkeep would otherwise cost as much as the rest of a hit.
	readSample = 32
	// The front has at least four places for each object, up to 2 to this power.
	mostFrontBits = 17
)

// objects keeps the Go values of immutable caches. Otter decides what stays. In front of it, each
// object has one of two places, unless later ones took both: a hit there waits for memory half as often.
type objects struct {
	cache objectCache
	front []atomic.Pointer[object]
	seeds [2]maphash.Seed
}

// objectCache hides otter's generic type. Every package that could reach it, a user's generated
// code too, would compile all of otter again.
type objectCache interface {
	GetIfPresent(digest) (*object, bool)
	Set(digest, *object) (*object, bool)
	Invalidate(digest) (*object, bool)
	InvalidateAll()
	All() iter.Seq2[digest, *object]
	CleanUp()
	EstimatedSize() int
}

// A digest stands for a key, so that a hit need not fetch the key's bytes to compare them. Its
// 128 bits come from secret seeds, and collide no more than two random tokens do.
type digest struct{ high, low uint64 }

// An object repeats what a hit needs of its record. Most of a hit's time is spent waiting for memory,
// and these 64 bytes are one cache line.
type object struct {
	digest      digest
	value       any // nil for a null
	fingerprint uint64
	count       atomic.Uint64 // moves on whenever the object is found to be current
	until       atomic.Int64  // the record's Until, or gone once otter has removed the object
	record      *Record
}

const gone = math.MinInt64

func (obj *object) removed() bool { return obj.until.Load() == gone }

func (obj *object) endedBy(now time.Duration) bool { return int64(now) >= obj.until.Load() }

func (obj *object) is(d digest) bool { return obj != nil && obj.digest == d && !obj.removed() }

func (obj *object) content() entry.Content {
	if obj.value == nil {
		return obj.record.Content
	}
	return entry.Content{Kind: entry.Value, Object: obj.value}
}

// newObjects returns a table of at most limit records. seed makes the high half of each digest.
func newObjects(limit int, seed maphash.Seed) (o *objects, err error) {
	o = &objects{
		front: make([]atomic.Pointer[object], 1<<min(bits.Len(uint(limit))+2, mostFrontBits)),
		seeds: [2]maphash.Seed{seed, maphash.MakeSeed()},
	}
	o.cache, err = otter.New(&otter.Options[digest, *object]{
		MaximumSize: limit,
		// Upkeep runs on the caller, so that no goroutine outlives the manager.
		Executor: func(upkeep func()) { upkeep() },
		OnAtomicDeletion: func(e otter.DeletionEvent[digest, *object]) {
			e.Value.until.Store(gone) // its Set may not have reached the front yet
			o.leaveFront(e.Value)
		},
	})
	return o, err
}

func (o *objects) digest(key string) digest {
	return digest{maphash.String(o.seeds[0], key), maphash.String(o.seeds[1], key)}
}

// places returns two neighbours, which share a cache line.
func (o *objects) places(d digest) (first, second *atomic.Pointer[object]) {
	i := d.low & uint64(len(o.front)-1)
	return &o.front[i], &o.front[i^1]
}

// find returns nil, or an object whose record must not be changed.
func (o *objects) find(key string) *object {
	d := o.digest(key)
	if rand.Uint32()%readSample != 0 {
		first, second := o.places(d)
		if obj := first.Load(); obj.is(d) {
			return obj
		}
		if obj := second.Load(); obj.is(d) {
			return obj
		}
	}
	obj, _ := o.cache.GetIfPresent(d)
	return obj
}

func (o *objects) set(key string, rec Record) {
	rec.Payload = ""
	obj := &object{digest: o.digest(key), fingerprint: rec.Fingerprint, record: &rec}
	if !rec.Null() {
		obj.value = rec.Object
	}
	obj.count.Store(rec.count)
	obj.until.Store(int64(rec.Until))
	o.cache.Set(obj.digest, obj)
	if first, second := o.places(obj.digest); !first.CompareAndSwap(nil, obj) && !second.CompareAndSwap(nil, obj) {
		first.Store(obj)
	}
	if obj.removed() {
		o.leaveFront(obj)
	}
}

func (o *objects) leaveFront(obj *object) {
	first, second := o.places(obj.digest)
	first.CompareAndSwap(obj, nil)
	second.CompareAndSwap(obj, nil)
}

func (o *objects) delete(key string) { o.cache.Invalidate(o.digest(key)) }
