package decor_test

import (
	"testing"

	"github.com/cachegen/cachegen/runtime/decor"
)

type paging struct{ Size, SizeHint int }

type filter struct {
	paging
	ID    *int
	IDs   []int
	Next  *paging
	Trace string `cache:"-"`
	Test  func()
	Any   any
}

func TestOnly(t *testing.T) {
	for name, c := range map[string]struct {
		filter *filter
		fields []string
		want   bool
	}{
		"a pointer to zero is set":   {&filter{ID: new(0)}, []string{"ID"}, true},
		"an empty slice is set":      {&filter{IDs: []int{}}, []string{"IDs"}, true},
		"nil":                        {nil, []string{"ID"}, false},
		"one is missing":             {&filter{ID: new(1)}, []string{"ID", "IDs"}, false},
		"a longer name":              {&filter{IDs: []int{1}}, []string{"ID"}, false},
		"a shorter name":             {&filter{ID: new(1)}, []string{"IDs"}, false},
		"a field that has gone":      {&filter{ID: new(1)}, []string{"ID", "Gone"}, false},
		"another, left out of keys":  {&filter{ID: new(1), Trace: "x"}, []string{"ID"}, false},
		"another, a func":            {&filter{ID: new(1), Test: func() {}}, []string{"ID"}, false},
		"another, zero in an any":    {&filter{ID: new(1), Any: 0}, []string{"ID"}, false},
		"another, embedded":          {&filter{ID: new(1), paging: paging{Size: 1}}, []string{"ID"}, false},
		"embedded":                   {&filter{paging: paging{Size: 1}}, []string{"paging.Size"}, true},
		"two within one":             {&filter{Next: &paging{1, 2}}, []string{"Next.Size", "Next.SizeHint"}, true},
		"another within":             {&filter{Next: &paging{1, 2}}, []string{"Next.Size"}, false},
		"the same name in two parts": {&filter{paging: paging{Size: 1}, Next: &paging{}}, []string{"Next.Size"}, false},
		"within nil":                 {&filter{}, []string{"Next.Size"}, false},
	} {
		if got := decor.Only(c.filter, c.fields...); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestOnlyAllocatesNothing(t *testing.T) {
	allocs := testing.AllocsPerRun(10, func() {
		if f := (filter{paging: paging{Size: 1}}); !decor.Only(&f, "paging.Size") {
			t.Error("it does not apply")
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func BenchmarkOnly(b *testing.B) {
	f := &filter{ID: new(1)}
	for b.Loop() {
		decor.Only(f, "ID")
	}
}
