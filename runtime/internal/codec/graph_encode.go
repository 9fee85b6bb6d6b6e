package codec

import (
	"errors"
	"reflect"
	"unsafe"
)

// A value with a cycle is stored in the graph form:
//
//	as many zeros as the shortest value of its type has, then graphTag
//	the number of blocks, and the type and length of each
//	the value, then the elements of each block, with addresses in place of what pointers and slices lead to
//
// The zeros are a whole value in the tree form. So no tree is mistaken for a graph, and a release
// that knows only trees finds data after the value, which is a miss.
const (
	graphTag         = 'G'
	leastBlockHeader = 2
)

var errChanged = errors.New("the value changed while it was being stored")

type graphWriter struct {
	number map[link]int // index in homes
	homes  []*foundBlock
	maps   map[link]int // those written so far, from 1
}

func (e *encoder) writeGraph(pl *plan, base unsafe.Pointer, s *survey) {
	e.graph = &graphWriter{number: s.number, homes: blocksOf(s.nodes), maps: map[link]int{}}
	// In the order of the survey, since addresses differ from run to run.
	blocks := make([]*foundBlock, 0, len(s.nodes))
	for _, b := range e.graph.homes {
		if b != nil && b.number == 0 {
			blocks = append(blocks, b)
			b.number = len(blocks)
		}
	}

	e.need(pl.minSize)
	e.buf = append(append(e.buf, make([]byte, pl.minSize)...), graphTag)
	e.header(blocks)
	e.run(pl, base)
	for _, b := range blocks {
		e.field = b.field
		e.each(b.elem, b.first, b.n)
	}
}

// header writes a type as its number if it has come before, and otherwise as 0 and where to find its plan.
func (e *encoder) header(blocks []*foundBlock) {
	e.uvarint(uint64(len(blocks)))
	types := map[reflect.Type]int{}
	for _, b := range blocks {
		number := types[b.elem.typ]
		e.uvarint(uint64(number))
		if number == 0 {
			types[b.elem.typ] = len(types) + 1
			e.string(b.label)
			e.uvarint(uint64(b.elem.index))
		}
		e.uvarint(uint64(b.n))
	}
}

// address writes where l leads: a block, an element if that has several, and the way down to a part of it.
func (e *encoder) address(l link) {
	i, ok := e.graph.number[l]
	if !ok {
		e.fail(errChanged) // an atomic.Pointer was stored to since the survey
	}
	b := e.graph.homes[i]
	offset := b.offsetOf(l.addr)
	e.uvarint(uint64(b.number))
	if b.n > 1 {
		e.uvarint(uint64(offset / b.elem.size))
	}
	descend(b.elem.typ, offset%b.elem.size, l, func(index int) { e.uvarint(uint64(index)) })
}

// sharedMap writes the number of a map that has come before, or 0 and the map. Empty ones get no number.
func (e *encoder) sharedMap(s step, m reflect.Value) {
	number := e.graph.maps[mapLink(m)]
	e.uvarint(uint64(number))
	if number != 0 {
		return
	}
	if e.entries(s, m); m.Len() > 0 {
		e.graph.maps[mapLink(m)] = len(e.graph.maps) + 1
	}
}
