package codec

import (
	"reflect"
	"strings"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

type graphReader struct {
	blocks []block
	maps   []link
}

// graphAfterZero is called when data is left after a value. It reads that as the graph form, and returns the value's address.
func (d *decoder) graphAfterZero(pl *plan) unsafe.Pointer {
	if !pl.endless || d.pos != pl.minSize || strings.Trim(d.data[:d.pos], "\x00") != "" || d.byte() != graphTag {
		shape.Fail(errTrailing)
	}
	d.graph = &graphReader{blocks: d.header(pl)}
	root := d.fresh(pl)
	for _, b := range d.graph.blocks {
		d.each(b.elem, b.first, b.n)
	}
	if d.pos != len(d.data) {
		shape.Fail(errTrailing)
	}
	return root.UnsafePointer()
}

// header allocates every block, so that an address can be read before what it leads to.
func (d *decoder) header(root *plan) []block {
	n := d.count()
	d.claim(n, leastBlockHeader)
	blocks := make([]block, n)
	var types []*plan
	for i := range blocks {
		number := int(d.uvarint(uint64(len(types))))
		if number == 0 {
			types = append(types, d.blockType(root))
			number = len(types)
		}
		b := block{elem: types[number-1], n: d.count()}
		d.claim(b.n, max(b.elem.minSize, 1))
		switch b.n {
		case 0:
			shape.Fail(errMalformed)
		case 1:
			b.first = reflect.New(b.elem.typ).UnsafePointer()
		default:
			b.first = reflect.MakeSlice(reflect.SliceOf(b.elem.typ), b.n, b.n).UnsafePointer()
		}
		blocks[i] = b
	}
	return blocks
}

func (d *decoder) blockType(root *plan) *plan {
	if label := d.string(); label != "" {
		dyn, err := dynamicTypes.forLabel(label)
		if err != nil {
			shape.Fail(err)
		}
		root = dyn.plan
	}
	return root.family[d.index(len(root.family))]
}

// index reads a number below n.
func (d *decoder) index(n int) int {
	i := d.count()
	if i >= n {
		shape.Fail(errMalformed)
	}
	return i
}

// address reads where a link to n values of type want leads. Since it goes down by fields and
// elements until it meets that type, no input can make it return memory of another.
func (d *decoder) address(want reflect.Type, n int) unsafe.Pointer {
	number := d.index(len(d.graph.blocks) + 1)
	if number == 0 {
		return nil
	}
	b := d.graph.blocks[number-1]
	t, offset, room := b.elem.typ, uintptr(0), b.n
	if b.n > 1 {
		i := d.index(b.n)
		offset, room = uintptr(i)*b.elem.size, b.n-i
	}
	for t != want {
		if t.Kind() == reflect.Array {
			i := d.index(t.Len())
			t, offset, room = t.Elem(), offset+uintptr(i)*t.Elem().Size(), t.Len()-i
		} else {
			fields := layoutOf(t).parts()
			f := &fields[d.index(len(fields))]
			t, offset, room = f.Type, offset+f.Offset, 1
		}
	}
	if n > room {
		shape.Fail(errMalformed)
	}
	return unsafe.Add(b.first, offset)
}

// sliceOfBlock reads a slice of n elements into p if it is kept in a block, and reports whether it is.
func (d *decoder) sliceOfBlock(s step, p unsafe.Pointer, n int) bool {
	if d.graph == nil || !inBlock(s, n) {
		return false
	}
	first := d.address(s.item.typ, n)
	if first == nil {
		shape.Fail(errMalformed)
	}
	*(*shape.Slice)(p) = shape.Slice{Data: first, Len: n, Cap: n}
	return true
}

func (d *decoder) sharedMap(s step, p unsafe.Pointer) {
	number := d.index(len(d.graph.maps) + 1)
	if number == 0 {
		d.entries(s, p)
		if m := shape.At(s.typ, p); m.Len() > 0 {
			d.graph.maps = append(d.graph.maps, mapLink(m))
		}
		return
	}
	known := d.graph.maps[number-1]
	if known.typ != s.typ {
		shape.Fail(errMalformed)
	}
	*(*unsafe.Pointer)(p) = known.addr
}
