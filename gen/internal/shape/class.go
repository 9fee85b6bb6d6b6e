package shape

import (
	"go/types"
	"reflect"
	"slices"
)

// class says which rule applies to a type.
type class uint8

const (
	plain    class = iota // goes by its structure
	instant               // time.Time
	location              // *time.Location
	lock                  // holds no data
	atomic                // a sync/atomic type
	message               // the struct of a protobuf message
	opaque                // shows its content only through a marshaler
	handle                // unique.Handle
	refused               // has no value that could be copied
)

func classOf(t types.Type) class {
	switch u := t.Underlying().(type) {
	case *types.Signature, *types.Chan:
		return refused
	case *types.Basic:
		if u.Kind() == types.UnsafePointer {
			return refused
		}
	case *types.Pointer:
		if definedFrom(u.Elem(), "time", "Location") {
			return location
		}
	case *types.Interface:
		// Whatever it holds at run time is a struct of package context.
		if hasMethods(t, "Deadline", "Done", "Err", "Value") {
			return refused
		}
	case *types.Struct:
		return classOfStruct(t, u)
	}
	return plain
}

func classOfStruct(t types.Type, s *types.Struct) class {
	switch home := homeOf(t); {
	case definedFrom(t, "time", "Time"):
		return instant
	case definedFrom(t, "sync", "Mutex", "RWMutex", "Once", "WaitGroup"):
		return lock
	case home == "sync/atomic":
		return atomic
	case home == "unique":
		return handle
	case definedFrom(t, "time", "Location"), home == "context", home == "internal/poll",
		definedFrom(t, "google.golang.org/protobuf/types/dynamicpb", "Message"):
		return refused
	case hasProtoReflect(t) && !embeds(s, hasProtoReflect):
		if !isProtoMessage(t) {
			return refused
		}
		return message
	case isClosed(s) && (home == "math/big" || home == "net/netip" || hasPair(t, "MarshalBinary", "UnmarshalBinary") ||
		hasPair(t, "GobEncode", "GobDecode") || hasPair(t, "MarshalText", "UnmarshalText")):
		return opaque
	}
	return plain
}

// lastField returns nil unless t is a struct with fields.
func lastField(t types.Type) *types.Var {
	if s, ok := t.Underlying().(*types.Struct); ok && s.NumFields() > 0 {
		return s.Field(s.NumFields() - 1)
	}
	return nil
}

// homeOf returns the package that declares a struct's fields, which a type defined from it keeps.
func homeOf(t types.Type) string {
	if field := lastField(t); field != nil {
		return field.Pkg().Path()
	}
	return ""
}

func definedFrom(t types.Type, pkg string, names ...string) bool {
	return homeOf(t) == pkg && slices.ContainsFunc(names, func(name string) bool {
		original := lastField(t).Pkg().Scope().Lookup(name)
		return original != nil && types.Identical(t.Underlying(), original.Type().Underlying())
	})
}

func atomicContent(t types.Type) types.Type {
	// atomic.Pointer[T] starts with _ [0]*T.
	if marker, ok := t.Underlying().(*types.Struct).Field(0).Type().(*types.Array); ok {
		return marker.Elem()
	}
	return lastField(t).Type()
}

func embeds(s *types.Struct, such func(types.Type) bool) bool {
	for field := range s.Fields() {
		if field.Embedded() && such(field.Type()) {
			return true
		}
	}
	return false
}

// isClosed rules out embedded fields, because a promoted marshaler writes only the field that it came from.
func isClosed(s *types.Struct) bool {
	for i := range s.NumFields() {
		if s.Field(i).Exported() || s.Field(i).Embedded() || tag(s, i, "cache") == "-" {
			return false
		}
	}
	return true
}

func tag(s *types.Struct, i int, key string) string { return reflect.StructTag(s.Tag(i)).Get(key) }

// skipped reports whether a field is left out of values and keys.
func skipped(s *types.Struct, i int) bool {
	return s.Field(i).Name() == "_" || tag(s, i, "cache") == "-" || classOf(s.Field(i).Type()) == lock
}
