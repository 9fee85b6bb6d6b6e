package decor

import (
	"reflect"
	"strings"
	"sync"
)

// Only reports whether filter points to a struct in which those fields are not zero, and every other
// one is. A field of a field has dots in its name, as in "Page.Size".
//
// It looks at the struct as it is now, so it also sees a field that is newer than the generated code.
func Only(filter any, fields ...string) bool {
	return countSet(reflect.ValueOf(filter), "", fields) == len(fields)
}

// countSet returns how many of the fields are set in v, whose own have that prefix. It returns -1
// if any other is.
func countSet(v reflect.Value, prefix string, fields []string) (count int) {
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		return -1
	}
	for i, name := range fieldNames(v.Type()) {
		field := v.Field(i)
		if field.IsZero() {
			continue
		}
		within := -1
		for _, path := range fields {
			if !strings.HasPrefix(path, prefix) {
				continue
			}
			if rest, ok := strings.CutPrefix(path[len(prefix):], name); ok && rest == "" {
				within = 1
			} else if ok && rest[0] == '.' {
				within = countSet(field, path[:len(path)-len(rest)+1], fields)
			}
		}
		if within < 0 {
			return -1
		}
		count += within
	}
	return count
}

// namesByType spares a hit the cost of reflect.Type.Field.
var namesByType sync.Map

func fieldNames(t reflect.Type) []string {
	if names, ok := namesByType.Load(t); ok {
		return names.([]string)
	}
	names := make([]string, t.NumField())
	for i := range names {
		names[i] = t.Field(i).Name
	}
	namesByType.Store(t, names)
	return names
}
