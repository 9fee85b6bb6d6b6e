package local

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"

	"github.com/maypok86/otter/v2"
)

const (
	// One read in so many goes to otter, so that its policy hears of it. That ranks keys just as
	// well, and the upkeep would otherwise cost as much as the rest of a hit.
	readSample = 32
	// The front has at least four places for each object, up to 2 to this power.
	mostFrontBits = 17
)

// objects keeps the Go values of immutable caches. Otter decides what stays. In front of it, each
// object has one place, unless a later one took that: a hit there waits for memory half as often.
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

type object struct {
	digest  digest
	removed atomic.Bool
	Record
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
			e.Value.removed.Store(true) // its Set may not have reached the front yet
			o.place(e.Key).CompareAndSwap(e.Value, nil)
		},
	})
	return o, err
}

func (o *objects) digest(key string) digest {
	return digest{maphash.String(o.seeds[0], key), maphash.String(o.seeds[1], key)}
}

func (o *objects) place(d digest) *atomic.Pointer[object] {
	return &o.front[d.low&uint64(len(o.front)-1)]
}

// find returns nil, or a record that must not be changed.
func (o *objects) find(key string) *Record {
	d := o.digest(key)
	obj := o.place(d).Load()
	if obj == nil || obj.digest != d || obj.removed.Load() || rand.Uint32()%readSample == 0 {
		if obj, _ = o.cache.GetIfPresent(d); obj == nil {
			return nil
		}
	}
	return &obj.Record
}

func (o *objects) set(key string, rec Record) {
	obj := &object{digest: o.digest(key), Record: rec}
	obj.Payload = ""
	o.cache.Set(obj.digest, obj)
	place := o.place(obj.digest)
	if place.Store(obj); obj.removed.Load() {
		place.CompareAndSwap(obj, nil)
	}
}

func (o *objects) delete(key string) { o.cache.Invalidate(o.digest(key)) }
