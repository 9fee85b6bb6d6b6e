package compare

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// messages compares the structs of two protobuf messages by their content. Their other fields hold
// sizes and state that change as a message is used.
func (w *walk) messages(a, b reflect.Value) *Difference {
	if shape.Protobuf == nil {
		return w.exportedFields(a, b)
	}
	x, xUnknown := setFields(a)
	y, yUnknown := setFields(b)
	either := maps.Clone(x)
	maps.Copy(either, y)
	for _, number := range slices.Sorted(maps.Keys(either)) {
		if d := w.values(reflect.ValueOf(new(x[number])).Elem(), reflect.ValueOf(new(y[number])).Elem()); d != nil {
			return d.under("." + fieldName(a.Type(), number))
		}
	}
	return unless(bytes.Equal(xUnknown, yUnknown), a, b)
}

func (w *walk) exportedFields(a, b reflect.Value) *Difference {
	for i := range a.NumField() {
		if f := a.Type().Field(i); f.IsExported() {
			if d := w.values(a.Field(i), b.Field(i)); d != nil {
				return d.under("." + f.Name)
			}
		}
	}
	return nil
}

func setFields(message reflect.Value) (byNumber map[int32]any, unknown []byte) {
	fields, unknown := shape.Protobuf.Fields(message.Addr().Interface())
	byNumber = map[int32]any{}
	for _, f := range fields {
		byNumber[f.Number] = unwrap(f.Value)
	}
	return byNumber, unknown
}

// unwrap takes the marks off nested messages, which would show in a path.
func unwrap(v any) any {
	switch v := v.(type) {
	case shape.Nested:
		return v.Message
	case []byte:
		return string(v) // nil and empty are one
	case []any:
		for i := range v {
			v[i] = unwrap(v[i])
		}
	case map[any]any:
		for key := range v {
			v[key] = unwrap(v[key])
		}
	}
	return v
}

// fieldName returns the Go name of a message's field or, for a oneof or an extension, its number.
func fieldName(message reflect.Type, number int32) string {
	text := strconv.Itoa(int(number))
	for f := range message.Fields() {
		if tag := strings.Split(f.Tag.Get("protobuf"), ","); len(tag) > 1 && tag[1] == text {
			return f.Name
		}
	}
	return text
}
