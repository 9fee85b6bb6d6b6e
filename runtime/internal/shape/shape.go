// Package shape holds the rules about Go types that the value codec and the key-part encoder share.
package shape

import (
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// Class says which rule applies to a type.
type Class uint8

// The classes. A type defined from a standard type has that type's class.
const (
	Plain    Class = iota // goes by its structure
	Time                  // time.Time
	Location              // *time.Location
	Lock                  // holds no data
	Atomic                // a sync/atomic type
	Message               // the struct of a protobuf message
	Opaque                // a struct that shows its content only through a marshaler
	Refused               // has no value that could be copied
)

// Of returns the class of t.
func Of(t reflect.Type) Class {
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return Refused
	case reflect.Pointer:
		if DefinedFrom[time.Location](t.Elem()) {
			return Location
		}
	case reflect.Struct:
		return ofStruct(t)
	}
	return Plain
}

func ofStruct(t reflect.Type) Class {
	switch {
	case DefinedFrom[time.Time](t):
		return Time
	case DefinedFrom[sync.Mutex](t), DefinedFrom[sync.RWMutex](t), DefinedFrom[sync.Once](t), DefinedFrom[sync.WaitGroup](t):
		return Lock
	case HomeOf(t) == "sync/atomic":
		return Atomic
	case DefinedFrom[time.Location](t), t.PkgPath() == "context", t.PkgPath() == "internal/poll":
		return Refused
	case isMessage(t):
		return Message
	case isClosed(t) && MarshalerOf(t, Binary, Gob, Text) != nil:
		return Opaque
	}
	return Plain
}

// HomeOf returns the package that declares the last field of the struct t, if that is unexported.
// A type defined from t has the same.
func HomeOf(t reflect.Type) string {
	if t.NumField() == 0 {
		return ""
	}
	return t.Field(t.NumField() - 1).PkgPath
}

// DefinedFrom reports whether t is the struct S or a type defined from it.
func DefinedFrom[S any](t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[S]())
}

// isClosed rules out embedded fields because a promoted marshaler writes only the field that it came from.
func isClosed(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.IsExported() || f.Anonymous || f.Tag.Get("cache") == "-" {
			return false
		}
	}
	return true
}

// Skipped reports whether f is left out of values and keys.
func Skipped(f reflect.StructField) bool {
	return f.Name == "_" || f.Tag.Get("cache") == "-" || Of(f.Type) == Lock
}

// BareName returns t's name without its package or type arguments, which spell out import paths.
func BareName(t reflect.Type) string {
	name, _, _ := strings.Cut(t.Name(), "[")
	return name
}

// AtomicContent returns the type that the Atomic type t holds, at offset zero.
func AtomicContent(t reflect.Type) reflect.Type {
	content := t.Field(t.NumField() - 1).Type
	if content.Kind() == reflect.UnsafePointer {
		return t.Field(0).Type.Elem() // atomic.Pointer[T] starts with _ [0]*T
	}
	return content
}

// LoadAtomic reads the Atomic at p, whose content has the type given, and returns the address of a copy.
func LoadAtomic(content reflect.Type, p unsafe.Pointer) unsafe.Pointer {
	switch {
	case content.Kind() == reflect.Interface:
		return unsafe.Pointer(new((*atomic.Value)(p).Load()))
	case content.Kind() == reflect.Pointer:
		return unsafe.Pointer(new(atomic.LoadPointer((*unsafe.Pointer)(p))))
	case content.Size() == 4:
		return unsafe.Pointer(new(atomic.LoadUint32((*uint32)(p))))
	default:
		return unsafe.Pointer(new(atomic.LoadUint64((*uint64)(p))))
	}
}

// At returns the value of type t at p. It can be set and read even if it is an unexported field.
func At(t reflect.Type, p unsafe.Pointer) reflect.Value {
	return reflect.NewAt(t, p).Elem()
}

// AddressOfCopy returns the address of a shallow copy of v.
func AddressOfCopy(v reflect.Value) unsafe.Pointer {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p.UnsafePointer()
}

// Slice is the layout of every slice.
type Slice struct {
	Data     unsafe.Pointer
	Len, Cap int
}

// ZoneProbe is the instant at which a *time.Location is asked for its offset. It is part of the stored formats.
var ZoneProbe = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
