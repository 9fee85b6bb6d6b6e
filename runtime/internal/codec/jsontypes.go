package codec

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

var (
	jsonMarshaler   = reflect.TypeFor[json.Marshaler]()
	jsonUnmarshaler = reflect.TypeFor[json.Unmarshaler]()
	textMarshaler   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// jsonChecker refuses the types that JSON loses part of. It is the set of those seen.
type jsonChecker map[reflect.Type]bool

func notJSON(path, format string, args ...any) error {
	return fmt.Errorf("%s: %s, or use the default codec", path, fmt.Sprintf(format, args...))
}

func has(t, methods reflect.Type) bool {
	return t.Implements(methods) || reflect.PointerTo(t).Implements(methods)
}

func (c jsonChecker) check(t reflect.Type, path string) error {
	if c[t] {
		return nil
	}
	c[t] = true
	switch class, kind := shape.Of(t), t.Kind(); {
	case class == shape.Lock:
		return nil
	case class == shape.Refused:
		return refusal(t, place{path: path})
	case class == shape.Message, class == shape.Atomic, class == shape.Location,
		kind == reflect.Interface, kind == reflect.Complex64, kind == reflect.Complex128:
		return notJSON(path, "JSON does not bring back a %s; change the type", t)
	case kind == reflect.Pointer:
		return c.check(t.Elem(), path)
	case has(t, jsonMarshaler):
		return checkMarshaler(t, path, "JSON", jsonMarshaler, jsonUnmarshaler)
	case has(t, textMarshaler):
		return checkMarshaler(t, path, "Text", textMarshaler, textUnmarshaler)
	case kind == reflect.Struct:
		return c.checkFields(t, path, map[string]string{}, nil)
	case kind == reflect.Map && !isJSONKey(t.Key()):
		return notJSON(path, "JSON has no map keys of type %s; change the type", t.Key())
	case kind == reflect.Map, kind == reflect.Slice, kind == reflect.Array:
		return c.check(t.Elem(), path+"[]")
	}
	return nil
}

func isJSONKey(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return t.Kind() == reflect.String || zero.CanInt() || zero.CanUint() ||
		t.Implements(textMarshaler) && reflect.PointerTo(t).Implements(textUnmarshaler)
}

func checkMarshaler(t reflect.Type, path, format string, marshaler, unmarshaler reflect.Type) error {
	if !has(t, unmarshaler) {
		return notJSON(path, "%s has Marshal%s but no Unmarshal%[2]s; add it", t, format)
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	stored, lender := 0, ""
	for f := range t.Fields() {
		if !shape.Skipped(f) {
			stored++
		}
		if f.Anonymous && has(f.Type, marshaler) {
			lender = f.Name
		}
	}
	if lender != "" && stored > 1 {
		return notJSON(path+"."+lender, "its Marshal%s would stand in for the whole struct; give the field a name", format)
	}
	return nil
}

// checkFields checks a struct, or one whose fields are promoted through those in outer.
// names maps the JSON names taken to the paths of their fields.
func (c jsonChecker) checkFields(t reflect.Type, path string, names map[string]string, outer []reflect.Type) error {
	if slices.Contains(outer, t) {
		return notJSON(path, "JSON drops a struct embedded in itself; give the field a name")
	}
	for f := range t.Fields() {
		if err := c.checkField(f, path+"."+f.Name, names, append(outer, t)); err != nil {
			return err
		}
	}
	return nil
}

func (c jsonChecker) checkField(f reflect.StructField, path string, names map[string]string, outer []reflect.Type) error {
	tag := f.Tag.Get("json")
	name, options, _ := strings.Cut(tag, ",")
	written := tag != "-" && (f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct)
	embedded := f.Type
	if embedded.Kind() == reflect.Pointer {
		embedded = embedded.Elem()
	}
	promoted := f.Anonymous && name == "" && embedded.Kind() == reflect.Struct

	if written && !promoted {
		if name == "" {
			name = f.Name
		}
		if other, taken := names[name]; taken {
			return notJSON(path, "its JSON name is also that of %s; rename one", other)
		}
		names[name] = path
	}
	switch kind := f.Type.Kind(); {
	case shape.Skipped(f):
		if written && !zeroIsJSON(f.Type) {
			return notJSON(path, "JSON cannot write a %s; add the tag `json:\"-\"`", f.Type)
		}
		return nil
	case !written:
		return notJSON(path, "JSON leaves this field out; tag it `cache:\"-\"` to have it come back zero")
	case (kind == reflect.Slice || kind == reflect.Map) && slices.Contains(strings.Split(options, ","), "omitempty"):
		return notJSON(path, "omitempty brings an empty %s back as nil; write omitzero", kind)
	case promoted && (shape.Of(embedded) == shape.Plain || shape.Of(embedded) == shape.Opaque):
		return c.checkFields(embedded, path, names, outer)
	}
	return c.check(f.Type, path)
}

func zeroIsJSON(t reflect.Type) (ok bool) {
	defer func() { _ = recover() }() // a user's marshaler may not expect its zero value
	_, err := json.Marshal(reflect.New(t).Interface())
	return err == nil
}
