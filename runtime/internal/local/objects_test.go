package local

import (
	"hash/maphash"
	"strconv"
	"testing"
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
		if rec := o.find(key); rec != nil && rec.count != uint64(i) {
			t.Fatalf("%s has the record %d after %d replaced it", key, rec.count, i)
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
