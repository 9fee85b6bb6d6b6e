package cachetest

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A value is one that the watcher has seen in an argument or a result.
type value struct {
	v reflect.Value
	// name is that of its parameter or field, and owner that of the field's struct. Both are folded.
	name, owner string
	// expr is how a directive would spell it, if it can. It starts with "it" under each.
	expr, each string
	result     bool
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func singular(name string) string {
	if stem, ok := strings.CutSuffix(name, "ies"); ok {
		return stem + "y"
	}
	return strings.TrimSuffix(name, "s")
}

// How alike two names are.
const (
	unlike = iota
	alike  // id and userID
	same   // also User.ID and userID
)

func (v value) likeness(name string) int {
	switch {
	case v.name == "" || name == "":
		return unlike
	case v.name == name || v.owner+v.name == name:
		return same
	case strings.HasSuffix(v.name, name) || strings.HasSuffix(name, v.name):
		return alike
	}
	return unlike
}

// remember adds to the values that readers are primed with. The first of them become the most recent.
func (w *watcher) remember(values []value) {
	const kept = 512
	for _, v := range slices.Backward(values) {
		if isScalar(v.v.Type()) {
			w.seen = slices.DeleteFunc(w.seen, func(old value) bool {
				return old.name == v.name && old.owner == v.owner && old.v.Type() == v.v.Type() && old.v.Equal(v.v)
			})
		}
		w.seen = append(w.seen, v)
	}
	w.seen = slices.Delete(w.seen, 0, max(len(w.seen)-kept, 0))
}

func valuesOfArgs(names []string, args []any) []value {
	h := newHarvest()
	for i, arg := range args {
		h.add(value{v: reflect.ValueOf(arg), name: fold(names[i]), expr: names[i]}, 0)
	}
	return h.values
}

func valuesOfResults(results []any) []value {
	h := newHarvest()
	for i, result := range results {
		v := value{v: reflect.ValueOf(result), result: true}
		if i == 0 {
			v.expr = "result"
		}
		if v.v.CanInt() || v.v.CanUint() {
			v.name = "id" // as a Create may return
		}
		h.add(v, 0)
	}
	return h.values
}

// A harvest takes copies of a value and of its parts, so that the test may go on changing it.
type harvest struct {
	width, most int // elements of one list, and values in all
	scalarsOnly bool
	values      []value
}

func newHarvest() *harvest { return &harvest{width: 4, most: 128} }

const deepest = 5

func (h *harvest) add(at value, depth int) {
	v := at.v
	for v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || depth > deepest || len(h.values) >= h.most || shape.Of(v.Type()) == shape.Refused || shape.Of(v.Type()) == shape.Lock {
		return
	}
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return
	}
	if isScalar(v.Type()) || !h.scalarsOnly && depth <= 2 && (isData(v.Type()) || v.Kind() == reflect.Pointer) {
		whole := at
		whole.v = clone(v)
		h.values = append(h.values, whole)
	}
	switch v.Kind() {
	case reflect.Pointer:
		at.v = v.Elem()
		h.add(at, depth+1)
	case reflect.Struct:
		h.addFields(at, v, fold(shape.BareName(v.Type())), depth)
	case reflect.Slice:
		element := value{name: singular(at.name), owner: at.owner, result: at.result}
		if at.each == "" && at.expr != "" {
			element.expr, element.each = "it", at.expr
		}
		for i := 0; i < min(v.Len(), h.width) && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			element.v = v.Index(i)
			h.add(element, depth+1)
		}
	case reflect.Map:
		for n, it := 0, v.MapRange(); n < h.width && it.Next(); n++ {
			h.add(value{v: it.Key(), result: at.result}, depth+1)
			h.add(value{v: it.Value(), name: singular(at.name), result: at.result}, depth+1)
		}
	}
}

// addFields takes the scalars first, since the others may use up the harvest. Of a struct that may
// be in use, such as a connection, it takes nothing else.
func (h *harvest) addFields(at value, v reflect.Value, owner string, depth int) {
	for _, scalars := range []bool{true, false} {
		for _, f := range reflect.VisibleFields(v.Type()) {
			if !f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct || isScalar(f.Type) != scalars || !scalars && !isData(v.Type()) {
				continue
			}
			field, err := v.FieldByIndexErr(f.Index)
			if err != nil || !field.CanInterface() {
				continue
			}
			part := value{v: field, name: fold(f.Name), owner: owner, each: at.each, result: at.result}
			if at.expr != "" {
				part.expr = at.expr + "." + f.Name
			}
			if _, nullable := v.Type().FieldByName("Valid"); nullable && v.NumField() == 2 && f.Name != "Valid" {
				part.name, part.owner = at.name, at.owner // sql.NullString and its kin
			}
			h.add(part, depth+1)
		}
	}
}

// isScalar holds for the types that == compares by value, and that have no parts worth a look.
func isScalar(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isScalar(t.Elem()) // a UUID
	case reflect.Struct, reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return false
	}
	return true
}

var dataTypes sync.Map // reflect.Type → bool

// isData holds for the types of which a copy is as good as the original.
func isData(t reflect.Type) bool {
	known, ok := dataTypes.Load(t)
	if !ok {
		known = holdsOnlyData(t, map[reflect.Type]bool{})
		dataTypes.Store(t, known)
	}
	return known.(bool)
}

func holdsOnlyData(t reflect.Type, entered map[reflect.Type]bool) bool {
	if class := shape.Of(t); entered[t] || class != shape.Plain {
		return class != shape.Refused && class != shape.Lock && class != shape.Atomic
	}
	entered[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsOnlyData(t.Elem(), entered)
	case reflect.Struct:
		for f := range t.Fields() {
			if !holdsOnlyData(f.Type, entered) {
				return false
			}
		}
	}
	return true
}

// clone copies what a test or a source could change through exported fields.
func clone(v reflect.Value) reflect.Value {
	budget := 10_000
	return cloneWithin(v, deepest, &budget)
}

func cloneWithin(v reflect.Value, depth int, budget *int) reflect.Value {
	t := v.Type()
	c := reflect.New(t).Elem()
	c.Set(v)
	if *budget--; depth == 0 || *budget < 0 || !isData(t) || shape.Of(t) == shape.Location || v.IsZero() {
		return c
	}
	switch t.Kind() {
	case reflect.Pointer:
		c.Set(cloneWithin(v.Elem(), depth-1, budget).Addr().Convert(t))
	case reflect.Struct:
		for i := range t.NumField() {
			if t.Field(i).IsExported() {
				c.Field(i).Set(cloneWithin(v.Field(i), depth-1, budget))
			}
		}
	case reflect.Slice:
		c.Set(reflect.MakeSlice(t, v.Len(), v.Len()))
		reflect.Copy(c, v)
		for i := 0; i < v.Len() && !isScalar(t.Elem()); i++ {
			c.Index(i).Set(cloneWithin(v.Index(i), depth-1, budget))
		}
	case reflect.Map:
		c.Set(reflect.MakeMap(t))
		for key, elem := range v.Seq2() {
			c.SetMapIndex(key, cloneWithin(elem, depth-1, budget))
		}
	}
	return c
}
