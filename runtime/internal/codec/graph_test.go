package codec

import (
	"container/list"
	"container/ring"
	"errors"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func wantTrue(t failer, conditions ...bool) {
	t.Helper()
	for i, ok := range conditions {
		if !ok {
			t.Fatalf("condition %d does not hold", i)
		}
	}
}

func TestCyclesComeBack(t *testing.T) {
	w := newWeb()
	w.Skipped = 1
	w.Keys = map[Cell]bool{{3, w}: true}
	w.Atom.Store(w)
	w = copyOf(t, w)
	knot := w.Any[0].(*Knot)
	w.Table["new"] = nil
	wantTrue(t, w.Self == w, w.Skipped == 0, w.Cells[1] == Cell{1, w}, w.Cell == &w.Cells[1], &w.Some[0] == w.Cell, cap(w.Some) == 2,
		w.Table["w"] == w, len(w.Too) == 2, w.Keys[Cell{3, w}], w.Atom.Load() == w,
		knot.Next == knot, knot.Web == w, w.Any[1] == Cell{2, w}, w.Any[2].(map[string]any)["k"].([]*Knot)[0] == knot)

	inside := copyOf[any](t, newWeb().Any[0]).(*Knot)
	wantTrue(t, inside.Next == inside, inside.Web.Any[0] == inside)

	type Loop *Loop
	var loop Loop
	loop = &loop
	loop = copyOf(t, loop)
	wantTrue(t, *loop == loop)
}

func TestPointersIntoSlicesAndStructsComeBack(t *testing.T) {
	orders := copyOf(t, newOrders(3))
	for i := range orders {
		wantTrue(t, orders[i].ID == i, orders[i].Lines[0].Order == &orders[i], orders[i].Lines[1] == nil, orders[i].Lines[2].Order == &orders[i])
	}

	all := newOrders(4)
	overlapping := copyOf(t, [][]Order{all[1:], all[:3]})
	wantTrue(t, &overlapping[0][0] == &overlapping[1][1], overlapping[0][2].Lines[0].Order == &overlapping[0][2], cap(overlapping[1]) == 3)

	// A list ends where an element points to a field of the list itself.
	l := list.New()
	l.PushBack("a")
	l.PushBack("b")
	front := copyOf(t, l.Front())
	wantTrue(t, front.Prev() == nil, front.Next().Value == "b", front.Next().Next() == nil)
	l = copyOf(t, l)
	wantTrue(t, l.Front().Next() == l.Back(), l.Back().Next() == nil, copyOf(t, ring.New(5)).Len() == 5)
}

func TestAPointerToASkippedFieldGetsACopy(t *testing.T) {
	type Node struct {
		Hidden Tree `cache:"-"`
		Shown  *Tree
	}
	n := &Node{Hidden: Tree{Label: "x"}}
	n.Shown, n.Hidden.Left = &n.Hidden, &n.Hidden
	n = copyOf(t, n)
	wantTrue(t, n.Hidden == Tree{}, n.Shown.Label == "x", n.Shown.Left == n.Shown)
}

func TestSharingAloneIsNoCycle(t *testing.T) {
	got := copyOf(t, newDiamond())
	wantTrue(t, got.Left != got.Right)

	type Nested []Nested
	prefix := make(Nested, 2)
	prefix[1] = prefix[:1] // the same address, but shorter
	wantEqual(t, encode(t, must(Binary[Nested]()), prefix), "\x03\x00\x02\x00")
}

type Member struct {
	ID      int
	Friends []*Member
}

// newClub has an edge each way between any two members.
func newClub(n int) *Member {
	members := make([]*Member, n)
	for i := range members {
		members[i] = &Member{ID: i}
	}
	for _, m := range members {
		m.Friends = append(m.Friends, members...)
	}
	return members[0]
}

func TestADenseGraphTakesSpaceByItsEdges(t *testing.T) {
	const n = 200
	c := must(Binary[*Member]())
	data := encode(t, c, newClub(n))
	if len(data) > 2*n*n {
		t.Errorf("%d edges take %d bytes", n*n, len(data))
	}
	first := must(c.Decode(data))
	for i, m := range first.Friends {
		wantTrue(t, m.ID == i, m.Friends[0] == first, m.Friends[n-1] == first.Friends[n-1])
	}
}

func TestACycleIsFoundPastEitherLimit(t *testing.T) {
	const n = 3 * maxDepth
	first := copyOf(t, newRing(n))
	at := first
	for range n {
		wantTrue(t, at.Left.Right == at)
		at = at.Left
	}
	wantTrue(t, at == first)

	var shared *Tree
	for range 200 {
		shared = &Tree{Left: shared, Right: shared}
	}
	late := &Tree{Label: strings.Repeat("x", 600<<10), Left: shared}
	late.Right = late
	wantEqual(t, appendError(late), nil)

	exactLimit(t, must(Binary[*Web]()), newWeb())
	exactLimit(t, must(Binary[[]Order]()), newOrders(3))
	wantTrue(t, errors.Is(appendError(newRing(leastLinks+1)), ErrTooLarge), appendError(newRing(leastLinks)) == nil)
}

func TestCyclesAreRefusedCheaply(t *testing.T) {
	type Holder struct{ Items []any }
	slice, table := []any{nil}, map[string]any{}
	slice[0], table[secret] = slice, table
	beside := newWeb()
	beside.Any = slice
	for want, refuse := range map[string]func() error{
		"a slice or map contains itself": func() error { return appendError(slice) },
		"map contains itself":            func() error { return appendError(table) },
		"codec.Holder.Items: the value":  func() error { return appendError(Holder{slice}) },
		"codec.Web.Any: the value has a": func() error { return appendError(beside) },
		"JSON cannot hold":               func() error { return jsonError(newOrders(2)) },
	} {
		wantError(t, refuse(), want)
		if n := allocatedBy(func() { _ = refuse() }); n > 64<<10 {
			t.Errorf("%s: allocated %d bytes", want, n)
		}
	}
}

func TestALargeTreeIsRefusedWithoutATable(t *testing.T) {
	c, tree, buf := must(Binary[*Tree]()), newTree(15), make([]byte, 0, 1<<18)
	var err error
	if n := allocatedBy(func() { _, err = c.Append(buf, tree, 1<<17) }); n > 64<<10 || !errors.Is(err, ErrTooLarge) {
		t.Errorf("allocated %d bytes, with error %v", n, err)
	}
}

func TestAnAtomicThatChangesIsNeverStoredWrong(t *testing.T) {
	c, w := must(Binary[*Web]()), newWeb()
	w.Atom.Store(&Web{Self: w})
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for range 5000 {
			w.Atom.Store(&Web{Self: w})
		}
	})
	for range 200 {
		if data, err := c.Append(nil, w, noLimit); !errors.Is(err, errChanged) {
			got := must(c.Decode(Freeze(must(data, err))))
			wantTrue(t, got.Atom.Load().Self == got)
		}
	}
}

type Vertex struct {
	ID    int
	Next  *Vertex
	Edges []*Vertex
	Named map[int]*Vertex
	Any   any
	Span  []Vertex
	Part  *int
}

func init() { Register[*Vertex]("*vertex") }

// sameGraph checks that each pointer of the original stands for exactly one of the copy.
type sameGraph struct {
	t        failer
	to, from map[any]any
}

func (g sameGraph) pair(a, b any) (isNew bool) {
	known, ok := g.to[a]
	wantTrue(g.t, !ok || known == b, ok || g.from[b] == nil)
	g.to[a], g.from[b] = b, a
	return !ok
}

func (g sameGraph) check(a, b *Vertex) {
	wantTrue(g.t, (a == nil) == (b == nil))
	if a == nil || !g.pair(a, b) {
		return
	}
	wantTrue(g.t, a.ID == b.ID, len(a.Edges) == len(b.Edges), len(a.Named) == len(b.Named), len(a.Span) == len(b.Span), *a.Part == *b.Part)
	g.pair(&a.ID, &b.ID)
	g.pair(a.Part, b.Part)
	g.check(a.Next, b.Next)
	g.check(a.Any.(*Vertex), b.Any.(*Vertex))
	for i := range a.Edges {
		g.check(a.Edges[i], b.Edges[i])
	}
	for key := range a.Named {
		g.check(a.Named[key], b.Named[key])
	}
	for i := range a.Span {
		g.check(&a.Span[i], &b.Span[i])
	}
}

func TestAnyGraphComesBackWithItsShape(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row := make([]Vertex, rapid.IntRange(1, 6).Draw(t, "row"))
		var all, alone []*Vertex
		for i := range row {
			all = append(all, &row[i])
		}
		for range rapid.IntRange(1, 6).Draw(t, "alone") {
			alone = append(alone, new(Vertex))
		}
		all = append(all, alone...)
		index := rapid.IntRange(0, len(all)-1)
		vertex := rapid.Map(rapid.IntRange(0, len(all)), func(i int) *Vertex { return append(all, nil)[i] })
		for i, v := range all {
			*v = Vertex{
				ID: i, Next: vertex.Draw(t, "next"), Any: vertex.Draw(t, "any"), Part: &all[index.Draw(t, "part")].ID,
				Edges: rapid.SliceOfN(vertex, 0, 3).Draw(t, "edges"), Named: rapid.MapOfN(rapid.Int(), vertex, 0, 2).Draw(t, "named"),
			}
		}
		for _, v := range alone {
			from := rapid.IntRange(0, len(row)).Draw(t, "from")
			v.Span = row[from:rapid.IntRange(from, len(row)).Draw(t, "to")]
		}
		root := all[index.Draw(t, "root")]
		root.Edges = append(root.Edges, root)
		sameGraph{t, map[any]any{}, map[any]any{}}.check(root, copyOf(t, root))
	})
}
