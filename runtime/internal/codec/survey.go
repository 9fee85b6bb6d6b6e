package codec

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A node takes far more memory than its link takes stored, so their number has a limit of its own.
const (
	bytesPerLink = 16
	leastLinks   = 1 << 16
)

// A survey lists the links of a value, each once. It goes breadth first, so a long chain needs no stack.
type survey struct {
	nodes  []node
	number map[link]int // index in nodes
	edges  []int        // the nodes that each node holds links to, one node's after another's

	limit, budget int
	depth         int
	from          origin // of what is being scanned
	asTree        bool   // links are followed at once and not listed
}

type node struct {
	link
	origin
	elem, key  *plan // key is set for a map
	start, end int   // its part of edges
}

// origin says where a link was first met.
type origin struct {
	field string // for errors
	label string // of the dynamic type whose family has the link's plans; empty for the value's own
}

// newSurvey gives up on a value that is far over limit. The slack is for memory that several links lead into.
func newSurvey(limit int) *survey {
	const factor, slack = 4, 1 << 16
	return &survey{limit: limit, budget: min(limit, (math.MaxInt-slack)/factor)*factor + slack}
}

// isTree reports whether a walk that follows every link comes to an end, which rules out a cycle with no table.
func isTree(pl *plan, base unsafe.Pointer, limit int) bool {
	s := newSurvey(limit)
	s.asTree = true
	return try(func() { s.scan(pl, base) }) == nil
}

func surveyOf(pl *plan, base unsafe.Pointer, limit int) *survey {
	s := newSurvey(limit)
	s.number = map[link]int{}
	s.scan(pl, base)
	s.edges = s.edges[:0] // nothing leads to the root, so it is in no cycle
	for i := 0; i < len(s.nodes); i++ {
		n, start := s.nodes[i], len(s.edges)
		s.from = n.origin
		s.visit(n.link, n.key, n.elem)
		s.nodes[i].start, s.nodes[i].end = start, len(s.edges)
	}
	return s
}

func (s *survey) visit(l link, key, elem *plan) {
	if l.n == ofMap {
		s.entries(shape.At(l.typ, unsafe.Pointer(new(l.addr))), key, elem)
	} else {
		s.each(elem, l.addr, l.count())
	}
}

// count returns how many values a pointer or slice leads to.
func (l link) count() int { return max(l.n, 1) }

func (s *survey) spend(bytes int) {
	if s.budget -= bytes; s.budget < 0 {
		shape.Fail(tooLarge(s.limit))
	}
}

func (s *survey) add(l link, st step, elem *plan) {
	if s.asTree {
		s.visit(l, st.key, elem)
		return
	}
	i, ok := s.number[l]
	if !ok {
		if i = len(s.nodes); i >= max(s.limit/bytesPerLink, leastLinks) {
			shape.Fail(fmt.Errorf("%w: it has over %d pointers, slices and maps", ErrTooLarge, i))
		}
		if i == cap(s.nodes) {
			s.nodes = slices.Grow(s.nodes, max(i, 8)) // append would grow a long list by quarters
		}
		s.number[l] = i
		s.nodes = append(s.nodes, node{link: l, origin: s.at(st), elem: elem, key: st.key})
	}
	s.edges = append(s.edges, i)
}

func (s *survey) at(st step) origin {
	if st.field == "" {
		return s.from
	}
	return origin{st.field, s.from.label}
}

// scan adds the links that the value at base holds itself.
func (s *survey) scan(pl *plan, base unsafe.Pointer) {
	if s.depth++; s.depth > maxDepth {
		shape.Fail(errTooDeep)
	}
	s.spend(max(pl.minSize, 1))
	for _, st := range pl.steps {
		p := unsafe.Add(base, st.offset)
		switch st.op {
		case opPointer:
			if target := *(*unsafe.Pointer)(p); target != nil && st.elem.size > 0 {
				s.add(pointerLink(st.elem, target), st, st.elem)
			}
		case opPointers, opSlice:
			if header := (*shape.Slice)(p); inBlock(st, header.Len) {
				s.add(sliceLink(st.item, header), st, st.item)
			}
		case opMap:
			if m := shape.At(st.typ, p); m.Len() > 0 {
				s.add(mapLink(m), st, st.elem)
			}
		case opArray:
			s.budget += st.length * st.elem.minSize // each element is counted again
			s.each(st.elem, p, st.length)
		case opAtomic:
			s.scan(st.elem, shape.LoadAtomic(st.elem.typ, p))
		case opInterface:
			s.dynamic(st, shape.At(st.typ, p).Elem())
		}
	}
	s.depth--
}

func (s *survey) each(elem *plan, first unsafe.Pointer, n int) {
	for i := range uintptr(n) {
		s.scan(elem, unsafe.Add(first, i*elem.size))
	}
}

func (s *survey) entries(m reflect.Value, keyPlan, elemPlan *plan) {
	key, elem := reflect.New(keyPlan.typ), reflect.New(elemPlan.typ)
	for entry := m.MapRange(); entry.Next(); {
		key.Elem().SetIterKey(entry)
		elem.Elem().SetIterValue(entry)
		s.scan(keyPlan, key.UnsafePointer())
		s.scan(elemPlan, elem.UnsafePointer())
	}
}

func (s *survey) dynamic(st step, v reflect.Value) {
	if !v.IsValid() {
		return
	}
	dyn, err := dynamicTypes.forType(v.Type())
	if err != nil {
		return // the encoder reports it, with its field
	}
	outer := s.from
	s.from = origin{s.at(st).field, dyn.label}
	s.scan(dyn.plan, shape.AddressOfCopy(v))
	s.from = outer
}

// firstInCycle returns a node in or below a cycle, or nil. It takes away nodes that nothing leads to, until none is left.
func (s *survey) firstInCycle(throughPointers bool) *node {
	targets := func(i int) []int {
		if n := &s.nodes[i]; throughPointers || n.n != ofPointer {
			return s.edges[n.start:n.end]
		}
		return nil
	}
	incoming := make([]int, len(s.nodes))
	for i := range s.nodes {
		for _, to := range targets(i) {
			incoming[to]++
		}
	}
	free := make([]int, 0, len(s.nodes))
	for i, count := range incoming {
		if count == 0 {
			free = append(free, i)
		}
	}
	for i := 0; i < len(free); i++ {
		for _, to := range targets(free[i]) {
			if incoming[to]--; incoming[to] == 0 {
				free = append(free, to)
			}
		}
	}
	for i, count := range incoming {
		if count > 0 && len(targets(i)) > 0 {
			return &s.nodes[i]
		}
	}
	return nil
}
