package local

import (
	"strconv"
	"testing"
)

func TestTheFrontHoldsOnlyWhatTheTableDoes(t *testing.T) {
	const limit = 50
	o, err := NewObjects(limit)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 2000 {
		key := strconv.Itoa(i % 500)
		o.Set(key, Record{Stamp: Stamp(i)})
		if rec := o.Find(key); rec != nil && rec.Stamp != Stamp(i) {
			t.Fatalf("%s has the record %d after %d replaced it", key, rec.Stamp, i)
		}
		if i%7 == 0 {
			if o.Delete(key); o.Find(key) != nil {
				t.Fatalf("%s was found after it was deleted", key)
			}
		}
	}
	o.cache.(interface{ CleanUp() }).CleanUp()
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
