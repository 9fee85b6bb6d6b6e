package shape

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// jsonWalker refuses the types that JSON loses part of. They have passed the default codec's rules.
type jsonWalker struct {
	typeString func(types.Type) string
	seen       typeutil.Map
}

func notJSON(path, reason, advice string) *Problem {
	return &Problem{path, reason, advice + ", or use the default codec"}
}

func basicInfo(t types.Type) types.BasicInfo {
	if basic, ok := t.Underlying().(*types.Basic); ok {
		return basic.Info()
	}
	return 0
}

func isTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

func (w *jsonWalker) check(t types.Type, path string) *Problem {
	class := classOf(t)
	if w.seen.Set(t, true) != nil || isTypeParam(t) || class == lock {
		return nil
	}
	if class == message || class == atomic || class == location || class == refused || types.IsInterface(t) || basicInfo(t)&types.IsComplex != 0 {
		return notJSON(path, "is of type "+w.typeString(t)+", which JSON does not bring back", "change the type")
	}
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return w.check(pointer.Elem(), path)
	}
	for _, format := range []string{"JSON", "Text"} {
		if hasMarshaler(t, "Marshal"+format) {
			return checkMarshaler(t, path, format)
		}
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		return w.checkFields(u, path, map[string]string{}, nil)
	case *types.Map:
		if !isJSONKey(u.Key()) {
			return notJSON(path, "has keys of type "+w.typeString(u.Key())+", which JSON cannot write", "change the type")
		}
		return w.check(u.Elem(), path+"[]")
	case interface{ Elem() types.Type }:
		return w.check(u.Elem(), path+"[]")
	}
	return nil
}

func isJSONKey(t types.Type) bool {
	return basicInfo(t)&(types.IsString|types.IsInteger) != 0 || isTypeParam(t) ||
		marshalsAsMapKey(t) && hasUnmarshaler(types.NewPointer(t), "UnmarshalText")
}

func checkMarshaler(t types.Type, path, format string) *Problem {
	if !hasUnmarshaler(t, "Unmarshal"+format) {
		return notJSON(path, "has Marshal"+format+" but no Unmarshal"+format, "add it")
	}
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	stored, lender := 0, ""
	for i := range s.NumFields() {
		if !skipped(s, i) {
			stored++
		}
		if field := s.Field(i); field.Embedded() && hasMarshaler(field.Type(), "Marshal"+format) {
			lender = field.Name()
		}
	}
	if lender != "" && stored > 1 {
		return notJSON(path+"."+lender, "has a Marshal"+format+" that would stand in for the whole struct", "give the field a name")
	}
	return nil
}

// checkFields checks a struct, or one whose fields are promoted through those in outer. names has
// the path of the field that took each JSON name.
func (w *jsonWalker) checkFields(s *types.Struct, path string, names map[string]string, outer []*types.Struct) *Problem {
	if slices.Contains(outer, s) {
		return notJSON(path, "is embedded in itself, so JSON drops it", "give the field a name")
	}
	for i := range s.NumFields() {
		if p := w.checkField(s, i, path+"."+s.Field(i).Name(), names, append(outer, s)); p != nil {
			return p
		}
	}
	return nil
}

func (w *jsonWalker) checkField(s *types.Struct, i int, path string, names map[string]string, outer []*types.Struct) *Problem {
	field := s.Field(i)
	name, options, _ := strings.Cut(tag(s, i, "json"), ",")
	target := field.Type()
	pointer, isPointer := target.Underlying().(*types.Pointer)
	if isPointer {
		target = pointer.Elem()
	}
	inner, isStruct := target.Underlying().(*types.Struct)
	written := tag(s, i, "json") != "-" && (field.Exported() || field.Embedded() && isStruct && !isPointer)
	promoted := field.Embedded() && name == "" && isStruct
	if written && !promoted {
		if name == "" {
			name = field.Name()
		}
		if other, taken := names[name]; taken {
			return notJSON(path, "has the same JSON name as "+other, "rename one")
		}
		names[name] = path
	}
	_, isSlice := field.Type().Underlying().(*types.Slice)
	_, isMap := field.Type().Underlying().(*types.Map)
	switch {
	case skipped(s, i):
		if written && !zeroIsJSON(field.Type()) {
			return notJSON(path, "is of type "+w.typeString(field.Type())+", which JSON cannot write", "add the tag `json:\"-\"`")
		}
		return nil
	case !written:
		return notJSON(path, "is left out by JSON", "export it, tag it `cache:\"-\"` to have it come back zero")
	case (isSlice || isMap) && slices.Contains(strings.Split(options, ","), "omitempty"):
		return notJSON(path, "has omitempty, which brings an empty one back as nil", "write omitzero")
	case promoted && (classOf(target) == plain || classOf(target) == opaque):
		return w.checkFields(inner, path, names, outer)
	}
	return w.check(field.Type(), path)
}

// zeroIsJSON is false for the types whose zero value JSON surely cannot write. The constructor tries the rest.
func zeroIsJSON(t types.Type) bool {
	if hasMarshaler(t, "MarshalJSON") || hasMarshaler(t, "MarshalText") {
		return true
	}
	switch u := t.Underlying().(type) {
	case *types.Signature, *types.Chan:
		return false
	case *types.Basic:
		return u.Info()&types.IsComplex == 0 && u.Kind() != types.UnsafePointer
	case *types.Array:
		return u.Len() == 0 || zeroIsJSON(u.Elem())
	case *types.Struct:
		for i := range u.NumFields() {
			if alwaysWritten(u, i) && !zeroIsJSON(u.Field(i).Type()) {
				return false
			}
		}
	}
	return true
}

// alwaysWritten is true of an exported field with no JSON tag, unless another's tag takes its name.
func alwaysWritten(s *types.Struct, i int) bool {
	field := s.Field(i)
	for other := range s.NumFields() {
		if name, _, _ := strings.Cut(tag(s, other, "json"), ","); name == field.Name() {
			return false
		}
	}
	return field.Exported() && !field.Embedded() && tag(s, i, "json") == ""
}
