package codec

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// maxSpareStrings bounds what is allocated on the guess that an element's siblings are like it.
const maxSpareStrings = 512

var errSameKeys = errors.New("two keys of a map came back equal")

// run reads into the zero value at base.
func (d *decoder) run(pl *plan, base unsafe.Pointer) {
	if d.depth++; d.depth > maxDepth {
		shape.Fail(errTooDeep)
	}
	for i := range pl.steps {
		s := &pl.steps[i]
		p := unsafe.Add(base, s.offset)
		switch s.op {
		case opBool:
			*(*bool)(p) = d.flag()
		case opByte:
			*(*byte)(p) = d.byte()
		case opInt16:
			*(*int16)(p) = int16(unzigzag(d.uvarint(math.MaxUint16)))
		case opInt32:
			*(*int32)(p) = int32(unzigzag(d.uvarint(math.MaxUint32)))
		case opInt64:
			*(*int64)(p) = unzigzag(d.uvarint(math.MaxUint64))
		case opUint16:
			*(*uint16)(p) = uint16(d.uvarint(math.MaxUint16))
		case opUint32:
			*(*uint32)(p) = uint32(d.uvarint(math.MaxUint32))
		case opUint64:
			*(*uint64)(p) = d.uvarint(math.MaxUint64)
		case opFloat32:
			*(*uint32)(p) = littleEndian32(d.take(4))
		case opFloat64:
			*(*uint64)(p) = littleEndian64(d.take(8))
		case opString:
			if !d.shortString((*string)(p)) {
				*(*string)(p) = d.string()
			}
		case opTime:
			*(*time.Time)(p) = d.time()
		case opPointer:
			*(*unsafe.Pointer)(p) = d.pointer(s.elem)
		case opStrings:
			*(*[]string)(p) = d.strings()
		default:
			d.composite(*s, p)
		}
	}
	d.depth--
}

func (d *decoder) composite(s step, p unsafe.Pointer) {
	switch s.op {
	case opLocation:
		if d.flag() {
			*(**time.Location)(p) = d.zone(shape.ZoneProbe).Location()
		}
	case opBytes:
		if n := d.length(); n >= 0 {
			*(*[]byte)(p) = []byte(d.take(n))[:n:n]
		}
	case opPointers:
		if n := d.length(); n >= 0 && !d.sliceOfBlock(s, p, n) {
			d.pointers(s, p, n)
		}
	case opSlice:
		if n := d.length(); n >= 0 && !d.sliceOfBlock(s, p, n) {
			d.claim(n, max(s.elem.minSize, 1))
			d.each(s.elem, makeSlice(s.typ, p, n), n)
		}
	case opByteArray:
		copy(unsafe.Slice((*byte)(p), s.length), d.take(s.length))
	case opArray:
		d.each(s.elem, p, s.length)
	case opMap:
		if d.graph != nil {
			d.sharedMap(s, p)
		} else {
			d.entries(s, p)
		}
	case opInterface:
		d.dynamic(s.typ, p)
	case opAtomic:
		d.run(s.elem, p)
	case opOpaque:
		d.opaque(s, p)
	case opMessage:
		if err := shape.Protobuf.Unmarshal([]byte(d.string()), reflect.NewAt(s.typ, p).Interface()); err != nil {
			shape.Fail(shape.Conceal(err, "protobuf cannot read a %s", s.typ))
		}
	}
}

func (d *decoder) pointer(target *plan) unsafe.Pointer {
	if d.graph != nil && target.size > 0 {
		return d.address(target.typ, 1)
	}
	if !d.flag() {
		return nil
	}
	return d.fresh(target).UnsafePointer()
}

// fresh reads a value into new memory and returns the pointer to it.
func (d *decoder) fresh(pl *plan) reflect.Value {
	d.claim(1, pl.minSize)
	p := reflect.New(pl.typ)
	d.run(pl, p.UnsafePointer())
	return p
}

// noElements is what empty slices point to.
var noElements uint64

// makeSlice stores a new slice of type t and n elements at p, and returns the address of the first.
func makeSlice(t reflect.Type, p unsafe.Pointer, n int) unsafe.Pointer {
	header := (*shape.Slice)(p)
	*header = shape.Slice{Data: unsafe.Pointer(&noElements)}
	if n > 0 {
		shape.At(t, p).Grow(n) // reflect.MakeSlice would allocate a header too
		header.Len, header.Cap = n, n
	}
	return header.Data
}

func (d *decoder) each(elem *plan, first unsafe.Pointer, n int) {
	outer := d.siblings
	for i := range n {
		d.siblings = n - 1 - i
		d.pad(elem.minSize)
		d.run(elem, unsafe.Add(first, uintptr(i)*elem.size))
	}
	d.siblings = outer
}

func (d *decoder) pad(minSize int) {
	if minSize == 0 && d.flag() {
		shape.Fail(errMalformed)
	}
}

func (d *decoder) strings() []string {
	n := d.length()
	if n < 0 {
		return nil
	}
	if n == 0 {
		return []string{}
	}
	d.claim(n, 1)
	if n > len(d.spare) {
		guess := min(n, maxSpareStrings) * min(d.siblings, maxSpareStrings)
		d.spare = make([]string, n+min(guess, maxSpareStrings, d.unclaimed))
	}
	list := d.spare[:n:n]
	d.spare = d.spare[n:]
	for i := range list {
		if !d.shortString(&list[i]) {
			list[i] = d.string()
		}
	}
	return list
}

// pointers reads a []*T of n elements into p, with all its targets in one allocation.
func (d *decoder) pointers(s step, p unsafe.Pointer, n int) {
	targets := int(d.uvarint(uint64(n)))
	d.claim(n, 1)
	d.claim(targets, s.elem.minSize)
	slab := makeSlice(s.slab, p, targets) // p is only borrowed as a header
	list := make([]unsafe.Pointer, n)
	*(*[]unsafe.Pointer)(p) = list

	outer, used := d.siblings, 0
	for i := range list {
		if !d.flag() {
			continue
		}
		if used == targets {
			shape.Fail(errMalformed)
		}
		list[i] = unsafe.Add(slab, uintptr(used)*s.elem.size)
		used++
		d.siblings = targets - used
		d.run(s.elem, list[i])
	}
	if used != targets {
		shape.Fail(errMalformed)
	}
	d.siblings = outer
}

func (d *decoder) entries(s step, p unsafe.Pointer) {
	n := d.length()
	if n < 0 {
		return
	}
	minSize := s.key.minSize + s.elem.minSize
	d.claim(n, max(minSize, 1))
	m := reflect.MakeMapWithSize(s.typ, n)
	shape.At(s.typ, p).Set(m)
	if n == 0 {
		return
	}
	key, elem := reflect.New(s.key.typ), reflect.New(s.elem.typ)
	for range n {
		d.pad(minSize)
		d.run(s.key, key.UnsafePointer())
		d.run(s.elem, elem.UnsafePointer())
		m.SetMapIndex(key.Elem(), elem.Elem())
		key.Elem().SetZero()
		elem.Elem().SetZero()
	}
	if m.Len() != n {
		shape.Fail(errSameKeys)
	}
}

func (d *decoder) dynamic(iface reflect.Type, p unsafe.Pointer) {
	label := d.string()
	if label == "" {
		return
	}
	dyn, err := dynamicTypes.forLabel(label)
	if err != nil {
		shape.Fail(err)
	}
	if !dyn.plan.typ.Implements(iface) {
		shape.Fail(fmt.Errorf("%s does not implement %s", dyn.plan.typ, iface))
	}
	shape.At(iface, p).Set(d.fresh(dyn.plan).Elem())
}
