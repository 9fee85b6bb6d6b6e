package keypart

import (
	"reflect"
	"strconv"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// message writes a protobuf message field by field, since its wire form is not canonical.
func (w *writer) message(m any) {
	fields, unknown := shape.Protobuf.Fields(m)
	w.write("(")
	for i, f := range fields {
		w.separate(i)
		w.buf = strconv.AppendInt(w.buf, int64(f.Number), 10)
		w.write("=")
		w.messageValue(f.Value)
	}
	if len(unknown) > 0 {
		w.separate(len(fields))
		w.write("unknown=")
		w.hex(unknown)
	}
	w.write(")")
}

// messageValue needs no type labels: the field's number fixes its type.
func (w *writer) messageValue(v any) {
	w.enter()
	switch v := v.(type) {
	case shape.Nested:
		w.message(v.Message)
	case []any:
		w.list(len(v), func(i int) { w.messageValue(v[i]) })
	case map[any]any:
		w.sorted(reflect.ValueOf(v), func(entry *reflect.MapIter) {
			w.messageValue(entry.Key().Interface())
			w.write("=")
			w.messageValue(entry.Value().Interface())
		})
	case string:
		w.text(v)
	case []byte:
		w.hex(v)
	default:
		scalar := reflect.ValueOf(v)
		w.buf = appendScalar(w.buf, scalar.Kind(), shape.AddressOfCopy(scalar))
	}
	w.leave()
}
