package codec

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A block is memory that links lead into: n values of one type, side by side. A link may lead to
// a part of one, as a line's pointer to its order does when the order is an element of a slice.
type block struct {
	elem  *plan
	first unsafe.Pointer
	n     int
}

// inBlock reports whether the graph form keeps a slice of n elements in a block. Other slices hold no links.
func inBlock(s step, n int) bool { return n > 0 && s.item != nil && s.item.size > 0 }

// foundBlock is a block of the value that is being written.
type foundBlock struct {
	block
	origin
	number int // from 1, once it is in the header
}

func (b *block) offsetOf(p unsafe.Pointer) uintptr { return uintptr(p) - uintptr(b.first) }

// blocksOf returns the block that each node leads into, or nil for a map.
func blocksOf(nodes []node) []*foundBlock {
	order := make([]int, 0, len(nodes))
	for i := range nodes {
		if nodes[i].n != ofMap {
			order = append(order, i)
		}
	}
	// By address, and a whole before its parts.
	slices.SortFunc(order, func(i, j int) int {
		a, b := &nodes[i], &nodes[j]
		if a.addr != b.addr {
			return cmp.Compare(uintptr(a.addr), uintptr(b.addr))
		}
		if a.elem.size != b.elem.size {
			return cmp.Compare(b.elem.size, a.elem.size)
		}
		return cmp.Or(cmp.Compare(layoutOf(b.typ).height, layoutOf(a.typ).height), cmp.Compare(i, j))
	})

	homes := make([]*foundBlock, len(nodes))
	all := make([]foundBlock, 0, len(order))
	var open []*foundBlock // those that reach the address at hand
	for _, i := range order {
		n := &nodes[i]
		open = slices.DeleteFunc(open, func(b *foundBlock) bool { return b.offsetOf(n.addr) >= uintptr(b.n)*b.elem.size })
		for _, b := range open {
			if b.take(n.link) {
				homes[i] = b
				break
			}
		}
		if homes[i] == nil {
			all = append(all, foundBlock{block: block{n.elem, n.addr, n.count()}, origin: n.origin})
			homes[i] = &all[len(all)-1]
			open = append(open, homes[i])
		}
	}
	return homes
}

// take reports whether l, which starts in b, is a part of it. A slice that runs past its end makes it longer.
func (b *block) take(l link) bool {
	offset := b.offsetOf(l.addr)
	if l.typ == b.elem.typ && offset%b.elem.size == 0 {
		b.n = max(b.n, int(offset/b.elem.size)+l.count())
		return true
	}
	return descend(b.elem.typ, offset%b.elem.size, l, func(int) {})
}

// descend goes from a t down to its part at offset that l leads to, and gives visit the index of
// each field or element on the way. It reports whether there is such a part.
func descend(t reflect.Type, offset uintptr, l link, visit func(index int)) bool {
	room := 1
	for t != l.typ {
		var index int
		if t.Kind() == reflect.Array {
			size := t.Elem().Size()
			index = int(offset / size)
			t, offset, room = t.Elem(), offset%size, t.Len()-index
		} else {
			fields := layoutOf(t).parts()
			index = slices.IndexFunc(fields, func(f reflect.StructField) bool { return offset-f.Offset < f.Type.Size() })
			if index < 0 {
				return false
			}
			t, offset, room = fields[index].Type, offset-fields[index].Offset, 1
		}
		visit(index)
	}
	return offset == 0 && l.count() <= room
}

// A layout holds what is slow to ask package reflect about a type.
type layout struct {
	class  shape.Class
	fields []reflect.StructField // of a struct, without those that are skipped
	height int                   // more than that of any type that it holds by value
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	if l, ok := layouts.Load(t); ok {
		return l.(*layout)
	}
	l := &layout{class: shape.Of(t)}
	switch t.Kind() {
	case reflect.Array:
		l.height = layoutOf(t.Elem()).height + 1
	case reflect.Struct:
		for f := range t.Fields() {
			if !shape.Skipped(f) {
				l.fields = append(l.fields, f)
				l.height = max(l.height, layoutOf(f.Type).height+1)
			}
		}
	}
	layouts.Store(t, l)
	return l
}

// parts returns the fields that a link may lead to. A type with a rule of its own has none.
func (l *layout) parts() []reflect.StructField {
	if l.class != shape.Plain {
		return nil
	}
	return l.fields
}
