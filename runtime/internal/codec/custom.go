package codec

import (
	"reflect"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// Marshaler is a user's codec.
type Marshaler interface {
	Marshal(v any) ([]byte, error)
	Unmarshal(data []byte, v any) error
}

// A pointer starts with one of these, since protobuf writes nil and empty alike.
const (
	customNil     = "-"
	customPresent = "+"
)

// NewCustom returns a Converter that stores values through m. If t is a pointer, m.Unmarshal is given
// a new one to fill in; otherwise a pointer to a t.
func NewCustom(t reflect.Type, m Marshaler) *Converter {
	return newConverter(t, &customForm{m, t}, fingerprint(customFormat(m), t))
}

type customForm struct {
	marshaler Marshaler
	typ       reflect.Type
}

func (c *customForm) write(dst []byte, v unsafe.Pointer, limit int) []byte {
	var prefix string
	var data []byte
	var err error
	value := reflect.NewAt(c.typ, v).Elem()
	if c.typ.Kind() == reflect.Pointer {
		prefix = customPresent
	}
	if prefix != "" && value.IsNil() {
		prefix = customNil
	} else if data, err = c.marshaler.Marshal(value.Interface()); err != nil {
		shape.Fail(shape.Conceal(err, "%T.Marshal failed", c.marshaler))
	}
	if len(prefix)+len(data) > limit {
		shape.Fail(tooLarge(limit))
	}
	return append(append(dst, prefix...), data...)
}

func (c *customForm) read(data string, into unsafe.Pointer) {
	value := reflect.NewAt(c.typ, into).Elem()
	switch {
	case c.typ.Kind() != reflect.Pointer:
		fresh := reflect.New(c.typ) // the user's codec may keep it
		c.unmarshal(data, fresh.Interface())
		value.Set(fresh.Elem())
	case data == customNil:
	case data != "" && data[:1] == customPresent:
		value.Set(reflect.New(c.typ.Elem()).Convert(c.typ))
		c.unmarshal(data[1:], value.Interface())
	default:
		shape.Fail(errMalformed)
	}
}

// unmarshal copies data, which the user's codec may keep or change.
func (c *customForm) unmarshal(data string, into any) {
	if err := c.marshaler.Unmarshal([]byte(data), into); err != nil {
		shape.Fail(shape.Conceal(err, "%T.Unmarshal failed", c.marshaler))
	}
}
