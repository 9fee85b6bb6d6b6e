package codec

import (
	"encoding/json"
	"reflect"
	"strconv"
	"sync/atomic"
)

// The values of testdata/frozen/values_graph.txt. This file is also compiled with the first release.

func newRing(n int) *Tree {
	nodes := make([]*Tree, n)
	for i := range nodes {
		nodes[i] = &Tree{Label: strconv.Itoa(i)}
	}
	for i, node := range nodes {
		node.Left, node.Right = nodes[(i+1)%n], nodes[(i+n-1)%n]
	}
	return nodes[0]
}

// newDiamond has a shared pointer and no cycle.
func newDiamond() *Tree {
	leaf := &Tree{Label: "leaf"}
	return &Tree{Left: leaf, Right: leaf}
}

type Order struct {
	ID    int
	Lines []*Line
}

type Line struct {
	SKU   string
	Order *Order
}

// newOrders has lines that point into the slice.
func newOrders(n int) []Order {
	orders := make([]Order, n)
	for i := range orders {
		orders[i] = Order{i, []*Line{{"a", &orders[i]}, nil, {"b", &orders[i]}}}
	}
	return orders
}

// Web has a field for each way that a cycle can go.
type Web struct {
	Skipped    int `cache:"-"`
	Self       *Web
	Cells      [3]Cell
	Cell       *Cell
	Some       []Cell
	Table, Too map[string]*Web
	Keys       map[Cell]bool
	Any        []any
	Atom       *atomic.Pointer[Web]
	Nothing    *struct{}
	None       []*Web
	Names      []string
	Option     Option[[]int]
}

type Cell struct {
	N   int
	Web *Web
}

// Knot is met only in an interface.
type Knot struct {
	Web  *Web
	Next *Knot
}

func init() {
	Register[*Knot]("*knot")
	Register[Cell]("cell")
}

func newWeb() *Web {
	w := &Web{Atom: new(atomic.Pointer[Web]), Nothing: &struct{}{}, None: []*Web{}, Names: []string{"n"}, Option: some([]int(nil))}
	knot := &Knot{Web: w}
	w.Self, knot.Next = w, knot
	w.Cells[1] = Cell{1, w}
	w.Cell, w.Some = &w.Cells[1], w.Cells[1:]
	w.Table = map[string]*Web{"w": w}
	w.Too = w.Table
	w.Any = []any{knot, Cell{2, w}, map[string]any{"k": []*Knot{knot}}}
	return w
}

// Option has a marshaler that writes "some zero value" as it writes "none", and loses what JSON loses.
type Option[T any] struct {
	value   T
	present bool
}

func some[T any](v T) Option[T] { return Option[T]{v, true} }

func (o Option[T]) MarshalText() ([]byte, error) { return json.Marshal(o.value) }

func (o *Option[T]) UnmarshalText(text []byte) error {
	err := json.Unmarshal(text, &o.value)
	o.present = !reflect.ValueOf(&o.value).Elem().IsZero()
	return err
}
