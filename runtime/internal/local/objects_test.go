package local

import (
	"hash/maphash"
	"reflect"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

func TestTheFrontHoldsOnlyWhatTheTableDoes(t *testing.T) {
	const limit = 50
	o, err := newObjects(limit, maphash.MakeSeed())
	if err != nil {
		t.Fatal(err)
	}
	for i := range 2000 {
		key := strconv.Itoa(i % 500)
		o.set(key, Record{count: uint64(i)})
		if obj := o.find(key); obj != nil && obj.record.count != uint64(i) {
			t.Fatalf("%s has the record %d after %d replaced it", key, obj.record.count, i)
		}
		if i%7 == 0 {
			if o.delete(key); o.find(key) != nil {
				t.Fatalf("%s was found after it was deleted", key)
			}
		}
	}
	o.cache.CleanUp()
	held := 0
	for i := range o.front {
		if o.front[i].Load() != nil {
			held++
		}
	}
	if held == 0 || held > limit {
		t.Errorf("the front holds %d objects, with a limit of %d", held, limit)
	}
}

func TestAnObjectFitsACacheLine(t *testing.T) {
	if size := reflect.TypeFor[object]().Size(); size > 64 {
		t.Errorf("an object takes %d bytes", size)
	}
}

func TestAHitOnAnObjectGivesItsKind(t *testing.T) {
	tier := newTier(t, Config{Bytes: MinBytes})
	table := tier.Table(&policy.Policy{Name: "c", Immutable: true}, 1)
	for _, want := range []entry.Content{
		{Kind: entry.Value, Object: 7}, {Kind: entry.NilFirst, Object: (*int)(nil)}, {Kind: entry.Nil}, {Kind: entry.NotFound},
	} {
		rec := forAnHour("")
		rec.Content = want
		if err := table.Set(tagged("a"), nil, rec, tier.Stamp()); err != nil {
			t.Fatal(err)
		}
		var got entry.Content
		if !table.Hit("a", &got) || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

// The entry has so many fences that its write is likely to come while the reader searches the marks.
func TestAnObjectThatWasFoundCurrentIsStillVoided(t *testing.T) {
	tier := newTier(t, Config{Bytes: MinBytes})
	table := tier.Table(&policy.Policy{Name: "c", Immutable: true}, 1)
	k := &key.Entry{Name: "a"}
	for i := range 20_000 {
		k.Fences = append(k.Fences, strconv.Itoa(i))
	}
	for round := range 100 {
		if err := table.Set(k, nil, forAnHour("v"), tier.Stamp()); err != nil {
			t.Fatal(err)
		}
		if tier.Evict([]string{"other"}, Stamp{}); !has(table, "a") {
			t.Fatal("a write to another target voided the object")
		}
		tier.Evict([]string{"other"}, Stamp{})
		var reading atomic.Bool
		var reader sync.WaitGroup
		reader.Go(func() {
			reading.Store(true)
			has(table, "a")
		})
		for !reading.Load() {
			runtime.Gosched()
		}
		tier.Evict([]string{"0"}, Stamp{})
		if reader.Wait(); has(table, "a") {
			t.Fatalf("in round %d, the object outlived a write", round)
		}
	}
}
