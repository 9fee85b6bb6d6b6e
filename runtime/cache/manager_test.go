package cache_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
)

// A package that can reach one of these libraries' types compiles their generics again, which takes
// seconds. Generated code reaches whatever a Manager does.
func TestAManagerHidesTheTypesThatAreSlowToCompile(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(typ reflect.Type, path string)
	walk = func(typ reflect.Type, path string) {
		if seen[typ] {
			return
		}
		seen[typ] = true
		if pkg := typ.PkgPath(); strings.Contains(pkg, "go-redis") || strings.Contains(pkg, "otter") {
			t.Errorf("%s is a %v; put it behind an interface", path, typ)
			return
		}
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map, reflect.Chan:
			walk(typ.Elem(), path)
		case reflect.Struct:
			for field := range typ.Fields() {
				walk(field.Type, path+"."+field.Name)
			}
		}
	}
	walk(reflect.TypeFor[cache.Manager](), "Manager")
}
