package cachetest

import (
	"reflect"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/engine"
)

// splitOnly returns a reader's layout without the fields of only=, and those fields.
func splitOnly(reader *engine.Reader) (layout string, only []string) {
	layout, fields, ok := strings.Cut(reader.Layout, " only=")
	if ok {
		only = strings.Split(fields, ",")
	}
	return layout, only
}

// filters returns structs that set the fields of only= and no other, since any other goes to the source.
func (m matcher) filters(t reflect.Type) (made []reflect.Value) {
	var choices [][]reflect.Value
	for _, path := range m.only {
		field := fieldAt(reflect.New(t).Elem(), path)
		if !field.IsValid() {
			return nil
		}
		name := path[strings.LastIndex(path, ".")+1:]
		choices = append(choices, slices.DeleteFunc(m.choices(fold(name), field.Type(), 1), reflect.Value.IsZero))
	}
	if choices == nil {
		return nil
	}
	for _, picked := range combine(choices, mostOfAReader/2) {
		v := reflect.New(t).Elem()
		for i, path := range m.only {
			fieldAt(v, path).Set(picked[i])
		}
		made = append(made, v)
	}
	return made
}

// fieldAt returns the field that a path names, or the zero Value if that cannot be set. It fills in
// the nil pointers on the way.
func fieldAt(v reflect.Value, path string) reflect.Value {
	for name := range strings.SplitSeq(path, ".") {
		if v.Kind() == reflect.Pointer && v.IsNil() && v.CanSet() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		field, ok := v.Type().FieldByName(name)
		if !ok || len(field.Index) > 1 {
			return reflect.Value{}
		}
		v = v.Field(field.Index[0])
	}
	if !v.CanSet() {
		return reflect.Value{}
	}
	return v
}
