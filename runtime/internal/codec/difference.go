package codec

import (
	"bytes"
	"math/big"
	"reflect"
	"time"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// difference compares the value at a, which has no cycle, with what came back from JSON at b.
// It returns the path to the first field that differs.
func difference(t reflect.Type, a, b unsafe.Pointer) (path string, differs bool) {
	if shape.DefinedFrom[time.Time](t) {
		x, y := *(*time.Time)(a), *(*time.Time)(b)
		_, xOffset := x.Zone()
		_, yOffset := y.Zone()
		return "", !x.Equal(y) || xOffset != yOffset
	}
	if shape.DefinedFrom[big.Float](t) {
		// Cmp overlooks the precision, which JSON drops and later arithmetic depends on.
		x, y := (*big.Float)(a), (*big.Float)(b)
		return "", x.Cmp(y) != 0 || x.Prec() != y.Prec() || x.Mode() != y.Mode()
	}
	path, differs = differenceByKind(shape.At(t, a), shape.At(t, b))
	if differs && definesEquality(t) {
		return "", !shape.EqualByMethod(t, a, b)
	}
	return path, differs
}

// definesEquality holds for types such as decimals and net.IP, which have several forms of one value.
// The Equal method of an open struct is not trusted: it may compare only an ID.
func definesEquality(t reflect.Type) bool {
	return (t.Kind() != reflect.Struct || shape.Of(t) == shape.Opaque) && (has(t, jsonMarshaler) || has(t, textMarshaler))
}

func differenceByKind(a, b reflect.Value) (path string, differs bool) {
	switch t := a.Type(); t.Kind() {
	case reflect.Struct:
		for i := range t.NumField() {
			if path, differs := differenceAt(a.Field(i), b.Field(i)); differs {
				return "." + t.Field(i).Name + path, true
			}
		}
		return "", false
	case reflect.Pointer:
		if a.IsNil() || b.IsNil() {
			return "", a.IsNil() != b.IsNil()
		}
		return differenceAt(a.Elem(), b.Elem())
	case reflect.Slice, reflect.Array:
		if a.Len() != b.Len() || t.Kind() == reflect.Slice && a.IsNil() != b.IsNil() {
			return "", true
		}
		if t.Elem().Kind() == reflect.Uint8 {
			return "", !bytes.Equal(a.Bytes(), b.Bytes())
		}
		for i := range a.Len() {
			if path, differs := differenceAt(a.Index(i), b.Index(i)); differs {
				return "[]" + path, true
			}
		}
		return "", false
	case reflect.Map:
		return differenceOfMaps(a, b)
	case reflect.Interface, reflect.Func:
		return "", !reflect.DeepEqual(a.Interface(), b.Interface())
	default:
		return "", !a.Equal(b)
	}
}

func differenceAt(a, b reflect.Value) (path string, differs bool) {
	return difference(a.Type(), a.Addr().UnsafePointer(), b.Addr().UnsafePointer())
}

func differenceOfMaps(a, b reflect.Value) (path string, differs bool) {
	if a.Len() != b.Len() || a.IsNil() != b.IsNil() {
		return "", true
	}
	for key, x := range a.Seq2() {
		y := b.MapIndex(key)
		if !y.IsValid() {
			return "[key]", true
		}
		if path, differs := difference(x.Type(), shape.AddressOfCopy(x), shape.AddressOfCopy(y)); differs {
			return "[]" + path, true
		}
	}
	return "", false
}
