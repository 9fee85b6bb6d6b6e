// Package keypart writes Go values as the parts of cache keys. Two values of one type have the
// same text exactly when they are equal by value. The text is a stored format: see
// docs/contributing/formats.md.
//
// It is printable UTF-8 with no space, ':', '/', '{', '}' or '#'. Errors name types and fields but no values.
package keypart

import (
	"fmt"
	"reflect"
	"strconv"
	"time"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// Append adds v to dst by its static type: if T is an interface, the text names the dynamic type too.
// With an error it returns dst as it was.
func Append[T any](dst []byte, v T) ([]byte, error) {
	switch usual := any(&v).(type) { // faster than asking for the kind
	case *int64:
		return strconv.AppendInt(dst, *usual, 10), nil
	case *int:
		return strconv.AppendInt(dst, int64(*usual), 10), nil
	case *string:
		return AppendText(dst, *usual), nil
	}
	t, p := reflect.TypeFor[T](), unsafe.Pointer(&v)
	switch kind := t.Kind(); kind {
	case reflect.Int64:
		return strconv.AppendInt(dst, *(*int64)(p), 10), nil
	case reflect.String:
		return AppendText(dst, *(*string)(p)), nil
	case reflect.Array:
		if isBytes(t) && t.Len() == uuidSize {
			return appendUUID(dst, (*[uuidSize]byte)(p)), nil
		}
	case reflect.Struct:
		if t == reflect.TypeFor[time.Time]() {
			return appendTime(dst, *(*time.Time)(p)), nil
		}
	default:
		if isScalar(kind) {
			return appendScalar(dst, kind, p), nil
		}
	}
	// Only this copy goes to the heap.
	return appendAt(dst, t, unsafe.Pointer(new(v)))
}

// AppendAny is Append for the dynamic type of v. An untyped nil is written as a nil pointer.
func AppendAny(dst []byte, v any) ([]byte, error) {
	if v == nil {
		return append(dst, nilText...), nil
	}
	return appendAt(dst, reflect.TypeOf(v), shape.AddressOfCopy(reflect.ValueOf(v)))
}

func appendAt(dst []byte, t reflect.Type, p unsafe.Pointer) (out []byte, err error) {
	n, err := nodeOf(t)
	if err != nil {
		return dst, err
	}
	defer func() {
		if r := recover(); r != nil {
			out, err = dst, fmt.Errorf("key part %s: %w", t, shape.Recovered(r))
		}
	}()
	w := writer{buf: dst, start: len(dst)}
	w.value(n, p)
	return w.buf, nil
}

// IsZero reports whether v is the zero value, or a pointer or interface that leads to one.
func IsZero[T any](v T) bool {
	p := unsafe.Pointer(&v)
	switch kind := reflect.TypeFor[T]().Kind(); {
	case kind == reflect.String:
		return *(*string)(p) == ""
	case kind >= reflect.Bool && kind <= reflect.Uintptr:
		for _, b := range unsafe.Slice((*byte)(p), unsafe.Sizeof(v)) {
			if b != 0 {
				return false
			}
		}
		return true
	}
	return IsZeroAny(v)
}

// IsZeroAny is IsZero for the dynamic type of v. An untyped nil is zero.
func IsZeroAny(v any) bool {
	value := reflect.ValueOf(v)
	for range maxDepth {
		if kind := value.Kind(); kind != reflect.Pointer && kind != reflect.Interface {
			return !value.IsValid() || value.IsZero()
		}
		if value.Type() == reflect.TypeFor[*time.Location]() {
			return value.IsNil() // time.Local points to zeros until it is first used
		}
		value = value.Elem()
	}
	return false // a cycle, which Append reports
}
