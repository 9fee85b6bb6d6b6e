package compare_test

import (
	"math"
	"math/big"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/apipb"

	_ "github.com/cachegen/cachegen/runtime/cacheproto"
	"github.com/cachegen/cachegen/runtime/internal/compare"
)

type node struct {
	Name    string
	Seen    int `cache:"volatile"`
	Skipped int `cache:"-"`
	Parent  *node
	Kids    []*node
	hidden  map[string]any
}

func family(kid string) *node {
	n := &node{Name: "root"}
	n.Kids = []*node{{Name: "a", Parent: n}, {Name: kid, Parent: n}}
	return n
}

func loop() []any {
	list := make([]any, 1)
	list[0] = list
	return list
}

func counter(n int64) *atomic.Int64 {
	c := new(atomic.Int64)
	c.Store(n)
	return c
}

func api(method string) *apipb.Api { return &apipb.Api{Methods: []*apipb.Method{{Name: method}}} }

func TestValues(t *testing.T) {
	const same = "no difference"
	now, used := time.Now(), api("a")
	proto.Size(used) // which it remembers
	for name, c := range map[string]struct {
		a, b any
		path string
	}{
		"equal cycles":          {family("b"), family("b"), same},
		"cycles that differ":    {family("b"), family("c"), "Kids[1].Name"},
		"a slice in itself":     {loop(), loop(), same},
		"fields left out":       {node{Seen: 1, Skipped: 1}, node{}, same},
		"a map's key is secret": {node{hidden: map[string]any{"secret": 1}}, node{hidden: map[string]any{"secret": 2}}, "hidden[key]"},
		"other keys":            {map[int]int{1: 1}, map[int]int{2: 1}, ""},
		"pointers as keys":      {map[*int]int{new(1): 1}, map[*int]int{new(1): 1}, same},
		"a monotonic clock":     {now, now.Round(0), same},
		"another instant":       {now, now.Add(1), ""},
		"NaN":                   {math.NaN(), math.NaN(), same},
		"nil and empty":         {node{Kids: []*node{}}, node{}, "Kids"},
		"order":                 {[]int{1, 2}, []int{2, 1}, "[0]"},
		"two forms of zero":     {new(big.Int), new(big.Int).Sub(big.NewInt(1), big.NewInt(1)), same},
		"opaque values":         {big.NewInt(1), big.NewInt(2), ""},
		"atomics":               {counter(1), counter(2), ""},
		"types in an interface": {[]any{1}, []any{"1"}, "[0]"},
		"a message's state":     {used, api("a"), same},
		"a message's content":   {used, api("b"), "Methods[0].Name"},
	} {
		got := same
		if d := compare.Values(c.a, c.b); d != nil {
			got = d.Path
		}
		if got != c.path {
			t.Errorf("%s: got %q, want %q", name, got, c.path)
		}
	}
}

func TestInAnyOrder(t *testing.T) {
	turned := family("b")
	turned.Kids[0], turned.Kids[1] = turned.Kids[1], turned.Kids[0]
	if d := compare.InAnyOrder(family("b"), turned); d != nil {
		t.Errorf("they differ at %q", d.Path)
	}
	if compare.InAnyOrder([]int{1, 1, 2}, []int{2, 2, 1}) == nil {
		t.Error("one element was paired twice")
	}
}
