package codec

import (
	"bytes"
	"math/big"
	"reflect"
	"time"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A comparison holds an opaque value beside what its marshaler brought back. It goes by fields, and
// never asks an Equal method: that of a decimal finds 1.50 equal to 1.5, and a caller can tell them apart.
type comparison struct {
	differs bool
	path    string // to the first field that differs
	// interned says that both have a pointer to one object, such as a row of a table of currencies.
	// A copy by fields would not point there.
	interned bool

	depth, links int
	nested       int // opaque types around the place at hand, which look after their own pointers
	seen         map[[2]link]bool
}

// compare takes two values of the opaque type t.
func compare(t reflect.Type, a, b unsafe.Pointer) comparison {
	var c comparison
	c.fields(layoutOf(t), a, b)
	return c
}

func (c *comparison) require(same bool) { c.differs = c.differs || !same }

// enter reports whether a pair of links is new, which ends a cycle. Small values are spared the table.
func (c *comparison) enter(a, b link) bool {
	if c.links++; c.links <= 32 {
		return true
	}
	if c.seen == nil {
		c.seen = map[[2]link]bool{}
	}
	known := c.seen[[2]link{a, b}]
	c.seen[[2]link{a, b}] = true
	return !known
}

func (c *comparison) values(t reflect.Type, a, b unsafe.Pointer) {
	if c.depth >= 4*maxDepth { // structs count here too
		c.differs = true
		return
	}
	c.depth++
	switch t.Kind() {
	case reflect.Struct:
		c.structs(t, a, b)
	case reflect.String:
		c.require(*(*string)(a) == *(*string)(b))
	case reflect.Pointer:
		c.pointers(t, *(*unsafe.Pointer)(a), *(*unsafe.Pointer)(b))
	case reflect.Array:
		c.each(t.Elem(), a, b, t.Len())
	case reflect.Slice:
		x, y := (*shape.Slice)(a), (*shape.Slice)(b)
		c.require(x.Len == y.Len && (x.Data == nil) == (y.Data == nil))
		if x.Len == y.Len && c.enter(link{x.Data, x.Len, t}, link{y.Data, y.Len, t}) {
			c.each(t.Elem(), x.Data, y.Data, x.Len)
		}
	case reflect.Map:
		c.maps(shape.At(t, a), shape.At(t, b))
	case reflect.Interface:
		c.copies(shape.At(t, a).Elem(), shape.At(t, b).Elem())
	default: // numbers by their bits; funcs and channels by identity
		c.sameBytes(a, b, t.Size())
	}
	c.depth--
}

func (c *comparison) sameBytes(a, b unsafe.Pointer, n uintptr) {
	c.require(bytes.Equal(unsafe.Slice((*byte)(a), n), unsafe.Slice((*byte)(b), n)))
}

func (c *comparison) each(elem reflect.Type, a, b unsafe.Pointer, n int) {
	size := elem.Size()
	if elem.Kind() <= reflect.Complex128 || size == 0 {
		c.sameBytes(a, b, uintptr(n)*size)
		return
	}
	for i := range uintptr(n) {
		c.values(elem, unsafe.Add(a, i*size), unsafe.Add(b, i*size))
	}
}

func (c *comparison) pointers(t reflect.Type, a, b unsafe.Pointer) {
	switch {
	case a == nil || b == nil:
		c.require(a == b)
	case layoutOf(t).class == shape.Location:
		c.require(sameTime(shape.ZoneProbe.In((*time.Location)(a)), shape.ZoneProbe.In((*time.Location)(b))))
	case a == b:
		c.interned = c.interned || c.nested == 0 && t.Elem().Size() > 0
	case c.enter(link{a, ofPointer, t}, link{b, ofPointer, t}):
		c.values(t.Elem(), a, b)
	}
}

func (c *comparison) maps(a, b reflect.Value) {
	c.require(a.Len() == b.Len() && a.IsNil() == b.IsNil())
	if c.enter(mapLink(a), mapLink(b)) {
		for entry := a.MapRange(); entry.Next(); {
			c.copies(entry.Value(), b.MapIndex(entry.Key()))
		}
	}
}

// copies compares values that have no address, and may be missing.
func (c *comparison) copies(a, b reflect.Value) {
	if a.IsValid() && b.IsValid() && a.Type() == b.Type() {
		c.values(a.Type(), shape.AddressOfCopy(a), shape.AddressOfCopy(b))
	} else {
		c.require(!a.IsValid() && !b.IsValid())
	}
}

func (c *comparison) structs(t reflect.Type, a, b unsafe.Pointer) {
	switch l := layoutOf(t); l.class {
	case shape.Lock:
	case shape.Time:
		c.require(sameTime(*(*time.Time)(a), *(*time.Time)(b)))
	case shape.Atomic:
		content := shape.AtomicContent(t)
		c.values(content, shape.LoadAtomic(content, a), shape.LoadAtomic(content, b))
	case shape.Opaque:
		c.opaque(t, l, a, b)
	default:
		c.fields(l, a, b)
	}
}

// opaque knows the numbers of math/big, which have several forms that no caller can tell apart.
func (c *comparison) opaque(t reflect.Type, l *layout, a, b unsafe.Pointer) {
	switch t {
	case reflect.TypeFor[big.Int]():
		c.require((*big.Int)(a).Cmp((*big.Int)(b)) == 0)
	case reflect.TypeFor[big.Rat]():
		c.require((*big.Rat)(a).Cmp((*big.Rat)(b)) == 0)
	case reflect.TypeFor[big.Float]():
		x, y := (*big.Float)(a), (*big.Float)(b)
		c.require(x.Cmp(y) == 0 && x.Signbit() == y.Signbit() && x.Prec() == y.Prec() && x.Mode() == y.Mode() && x.Acc() == y.Acc())
	default:
		c.nested++
		c.fields(l, a, b)
		c.nested--
	}
}

func (c *comparison) fields(l *layout, a, b unsafe.Pointer) {
	for i := range l.fields {
		f := &l.fields[i]
		if l.class == shape.Message && (f.Name == "state" || f.Name == "sizeCache") {
			continue // the protobuf runtime's own notes
		}
		before := c.differs
		c.values(f.Type, unsafe.Add(a, f.Offset), unsafe.Add(b, f.Offset))
		if c.differs && !before && c.depth < 8 { // a short path is enough for an error
			c.path = "." + f.Name + c.path
		}
	}
}

// sameTime leaves out the monotonic reading, as the codec does.
func sameTime(a, b time.Time) bool {
	if !a.Equal(b) || a.Location() == b.Location() {
		return a.Equal(b)
	}
	aName, aOffset := a.Zone()
	bName, bOffset := b.Zone()
	_, aEnd := a.ZoneBounds()
	_, bEnd := b.ZoneBounds()
	return a.Location().String() == b.Location().String() && aName == bName && aOffset == bOffset && aEnd.Equal(bEnd)
}
