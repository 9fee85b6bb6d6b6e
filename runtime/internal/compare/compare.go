// Package compare finds the first difference between a cached value and the source's.
//
// It leaves out what a cache is not meant to keep current: fields tagged `cache:"volatile"` or
// `cache:"-"`, locks, funcs, the order of maps and monotonic clocks. Values may have cycles.
package compare

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A Difference is the first place at which two values differ.
type Difference struct {
	// Path is as in "Lines[2].Price", or empty for the whole value. It holds no data: an element
	// of a map is "[key]".
	Path string
	// A and B are what each value has there. One is invalid if it has nothing.
	A, B reflect.Value
}

// Values returns the first difference between a and b, or nil.
func Values(a, b any) *Difference { return (&walk{}).roots(a, b) }

// InAnyOrder is Values, except that the order of a slice is no difference.
func InAnyOrder(a, b any) *Difference { return (&walk{anyOrder: true}).roots(a, b) }

// A walk is one comparison. Every value that it visits is addressable, which opens unexported fields.
type walk struct {
	anyOrder bool
	// entered holds the pairs that are being compared, or were found equal.
	entered map[pair]bool
}

type pair struct {
	a, b   uintptr
	length int
	typ    reflect.Type
}

func (w *walk) roots(a, b any) *Difference {
	d := w.values(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem())
	if d != nil {
		d.Path = strings.TrimPrefix(d.Path, ".")
	}
	return d
}

func unless(equal bool, a, b reflect.Value) *Difference {
	if equal {
		return nil
	}
	return &Difference{A: a, B: b}
}

func (d *Difference) under(step string) *Difference {
	d.Path = step + d.Path
	return d
}

func (w *walk) values(a, b reflect.Value) *Difference {
	switch t := a.Type(); shape.Of(t) {
	case shape.Lock, shape.Refused:
		return nil
	case shape.Time:
		x, y := *(*time.Time)(a.Addr().UnsafePointer()), *(*time.Time)(b.Addr().UnsafePointer())
		_, xOffset := x.Zone()
		_, yOffset := y.Zone()
		return unless(x.Equal(y) && xOffset == yOffset, a, b)
	case shape.Location:
		return unless((*time.Location)(a.UnsafePointer()).String() == (*time.Location)(b.UnsafePointer()).String(), a, b)
	case shape.Atomic:
		content := shape.AtomicContent(t)
		return w.values(shape.At(content, shape.LoadAtomic(content, a.Addr().UnsafePointer())), shape.At(content, shape.LoadAtomic(content, b.Addr().UnsafePointer())))
	case shape.Message:
		return w.messages(a, b)
	case shape.Opaque:
		// Such a type may have several forms of one value.
		return unless(w.fields(a, b) == nil || equalByItself(a, b), a, b)
	default:
		return w.byKind(a, b)
	}
}

func equalByItself(a, b reflect.Value) bool {
	x, y := a.Addr().UnsafePointer(), b.Addr().UnsafePointer()
	if shape.EqualByMethod(a.Type(), x, y) {
		return true
	}
	marshaler := shape.MarshalerOf(a.Type(), shape.Binary, shape.Gob, shape.Text)
	xBytes, xErr := marshaler.Marshal(x)
	yBytes, yErr := marshaler.Marshal(y)
	return xErr == nil && yErr == nil && bytes.Equal(xBytes, yBytes)
}

func (w *walk) byKind(a, b reflect.Value) *Difference {
	switch a.Kind() {
	case reflect.Struct:
		return w.fields(a, b)
	case reflect.Array:
		return w.elements(a, b)
	case reflect.Interface:
		if a.IsNil() || b.IsNil() || a.Elem().Type() != b.Elem().Type() {
			return unless(a.IsNil() && b.IsNil(), a, b)
		}
		return w.values(addressable(a.Elem()), addressable(b.Elem()))
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return w.references(a, b)
	case reflect.Float32, reflect.Float64:
		return unless(sameFloat(a.Float(), b.Float()), a, b)
	case reflect.Complex64, reflect.Complex128:
		x, y := a.Complex(), b.Complex()
		return unless(sameFloat(real(x), real(y)) && sameFloat(imag(x), imag(y)), a, b)
	default:
		return unless(a.Equal(b), a, b)
	}
}

func sameFloat(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }

func addressable(v reflect.Value) reflect.Value { return shape.At(v.Type(), shape.AddressOfCopy(v)) }

func (w *walk) fields(a, b reflect.Value) *Difference {
	for i := range a.NumField() {
		f := a.Type().Field(i)
		if shape.Skipped(f) || f.Tag.Get("cache") == "volatile" {
			continue
		}
		if d := w.values(shape.At(f.Type, a.Field(i).Addr().UnsafePointer()), shape.At(f.Type, b.Field(i).Addr().UnsafePointer())); d != nil {
			return d.under("." + f.Name)
		}
	}
	return nil
}

// references compares the kinds through which a value can reach itself.
func (w *walk) references(a, b reflect.Value) (d *Difference) {
	if a.IsNil() || b.IsNil() {
		return unless(a.IsNil() && b.IsNil(), a, b)
	}
	p := pair{a: a.Pointer(), b: b.Pointer(), typ: a.Type()}
	if a.Kind() != reflect.Pointer {
		if p.length = a.Len(); p.length != b.Len() {
			return &Difference{A: a, B: b}
		}
	}
	if p.a == p.b || w.entered[p] {
		return nil
	}
	if w.entered == nil {
		w.entered = map[pair]bool{}
	}
	w.entered[p] = true
	switch {
	case a.Kind() == reflect.Pointer:
		d = w.values(a.Elem(), b.Elem())
	case a.Kind() == reflect.Map:
		d = w.maps(a, b)
	case a.Type().Elem().Kind() == reflect.Uint8:
		d = unless(bytes.Equal(a.Bytes(), b.Bytes()), a, b)
	default:
		if d = w.elements(a, b); d != nil && w.anyOrder && pairOff(a.Len(), func(i, j int) bool { return w.values(a.Index(i), b.Index(j)) == nil }) {
			d = nil
		}
	}
	if d != nil {
		delete(w.entered, p) // a search for a partner may meet the pair again
	}
	return d
}

func (w *walk) elements(a, b reflect.Value) *Difference {
	for i := range a.Len() {
		if d := w.values(a.Index(i), b.Index(i)); d != nil {
			return d.under("[" + strconv.Itoa(i) + "]")
		}
	}
	return nil
}

// pairOff reports whether each of n things on one side has a partner of its own on the other.
func pairOff(n int, equal func(i, j int) bool) bool {
	free := make([]int, n)
	for j := range free {
		free[j] = j
	}
	for i := range n {
		at := slices.IndexFunc(free, func(j int) bool { return equal(i, j) })
		if at < 0 {
			return false
		}
		free = slices.Delete(free, at, at+1)
	}
	return true
}

func (w *walk) maps(a, b reflect.Value) *Difference {
	for key, x := range a.Seq2() {
		y := b.MapIndex(key)
		if !y.IsValid() {
			return w.mapsByValue(a, b)
		}
		if d := w.values(addressable(x), addressable(y)); d != nil {
			return d.under("[key]")
		}
	}
	return nil
}

// mapsByValue is for keys that == may not find in a copy: pointers, times and NaN.
func (w *walk) mapsByValue(a, b reflect.Value) *Difference {
	if key := a.Type().Key(); key.Kind() == reflect.String || reflect.Zero(key).CanInt() || reflect.Zero(key).CanUint() {
		return &Difference{A: a, B: b}
	}
	entries := func(m reflect.Value) (all [][2]reflect.Value) {
		for key, v := range m.Seq2() {
			all = append(all, [2]reflect.Value{addressable(key), addressable(v)})
		}
		return all
	}
	x, y := entries(a), entries(b)
	return unless(pairOff(len(x), func(i, j int) bool {
		return w.values(x[i][0], y[j][0]) == nil && w.values(x[i][1], y[j][1]) == nil
	}), a, b)
}
