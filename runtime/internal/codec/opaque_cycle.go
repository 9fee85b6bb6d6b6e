package codec

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// leadsToOpenCycle reports whether the opaque value at p leads to a cycle that has an exported field in it,
// as an option does that holds a line's pointer to its order. Its marshaler must not be called: one built on
// gob or JSON would overflow the stack, which ends the process. A cycle of unexported fields is the type's own affair.
func leadsToOpenCycle(t reflect.Type, p unsafe.Pointer) bool {
	var f cycleFinder
	return f.search(t, p)
}

// isRecursive reports whether t leads to an interface or to a type that holds itself.
// A type is true in seen while its parts are being looked at.
func isRecursive(t reflect.Type, seen map[reflect.Type]bool) (is bool) {
	if is, ok := seen[t]; ok {
		return is
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		is = true
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		is = isRecursive(t.Elem(), seen)
	case reflect.Struct:
		is = slices.ContainsFunc(layoutOf(t).fields, func(f reflect.StructField) bool { return isRecursive(f.Type, seen) })
	}
	seen[t] = is
	return is
}

// cycleFinder goes where such a marshaler would: through exported fields, and those of opaque types.
type cycleFinder struct {
	exported int          // fields on the way to here
	entered  map[link]int // what exported was at a link on the way, or finished
	depth    int
}

const finished = -1

func (f *cycleFinder) search(t reflect.Type, p unsafe.Pointer) bool {
	switch t.Kind() {
	case reflect.Struct:
		return f.fields(layoutOf(t), p)
	case reflect.Array:
		return f.each(t.Elem(), p, t.Len())
	case reflect.Interface:
		v := shape.At(t, p).Elem()
		return v.IsValid() && f.search(v.Type(), shape.AddressOfCopy(v))
	case reflect.Pointer:
		target := *(*unsafe.Pointer)(p)
		return f.follow(link{target, ofPointer, t}, func() bool { return f.search(t.Elem(), target) })
	case reflect.Slice:
		s := (*shape.Slice)(p)
		return f.follow(link{s.Data, s.Len, t}, func() bool { return f.each(t.Elem(), s.Data, s.Len) })
	case reflect.Map:
		m := shape.At(t, p)
		return f.follow(mapLink(m), func() bool { return f.entries(m) })
	}
	return false
}

func (f *cycleFinder) follow(l link, below func() bool) bool {
	if l.addr == nil || f.depth >= maxDepth {
		return false
	}
	if before, ok := f.entered[l]; ok {
		return before != finished && before < f.exported
	}
	if f.entered == nil {
		f.entered = map[link]int{}
	}
	f.entered[l] = f.exported
	f.depth++
	found := below()
	f.depth--
	f.entered[l] = finished
	return found
}

func (f *cycleFinder) fields(l *layout, p unsafe.Pointer) bool {
	for i := range l.fields {
		field, outer := &l.fields[i], f.exported
		if field.IsExported() || field.Anonymous {
			f.exported++
		} else if l.class != shape.Opaque {
			continue
		}
		if f.search(field.Type, unsafe.Add(p, field.Offset)) {
			return true
		}
		f.exported = outer
	}
	return false
}

func (f *cycleFinder) each(elem reflect.Type, first unsafe.Pointer, n int) bool {
	if elem.Kind() <= reflect.Complex128 || elem.Size() == 0 {
		return false
	}
	for i := range uintptr(n) {
		if f.search(elem, unsafe.Add(first, i*elem.Size())) {
			return true
		}
	}
	return false
}

func (f *cycleFinder) entries(m reflect.Value) bool {
	for entry := m.MapRange(); entry.Next(); {
		if f.search(m.Type().Elem(), shape.AddressOfCopy(entry.Value())) {
			return true
		}
	}
	return false
}
