package codec

import (
	"reflect"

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

// Custom returns a codec that stores values through c. If T is a pointer,
// c.Unmarshal is given a new T to fill in; otherwise a *T.
func Custom[T any](c Marshaler) Codec[T] {
	t := reflect.TypeFor[T]()
	custom := &customCodec[T]{marshaler: c, fingerprint: fingerprint(customFormat(c), t)}
	if t.Kind() == reflect.Pointer {
		custom.target = t.Elem()
	}
	return custom
}

type customCodec[T any] struct {
	marshaler   Marshaler
	target      reflect.Type // what T points to, if it is a pointer
	fingerprint uint64
}

func (c *customCodec[T]) Fingerprint() uint64 { return c.fingerprint }

func (c *customCodec[T]) Append(dst []byte, v T, limit int) (out []byte, err error) {
	defer finishAppend[T](dst, &out, &err)
	var prefix string
	var data []byte
	if c.target != nil {
		prefix = customPresent
	}
	if c.target != nil && reflect.ValueOf(v).IsNil() {
		prefix = customNil
	} else if data, err = c.marshaler.Marshal(v); err != nil {
		shape.Fail(shape.Conceal(err, "%T.Marshal failed", c.marshaler))
	}
	if len(prefix)+len(data) > limit {
		shape.Fail(tooLarge(limit))
	}
	return append(append(dst, prefix...), data...), nil
}

func (c *customCodec[T]) Decode(data string) (v T, err error) {
	defer finishDecode(&v, &err)
	switch {
	case c.target == nil:
		p := new(T)
		c.unmarshal(data, p)
		v = *p
	case data == customNil:
	case data != "" && data[:1] == customPresent:
		v = reflect.New(c.target).Convert(reflect.TypeFor[T]()).Interface().(T)
		c.unmarshal(data[1:], v)
	default:
		shape.Fail(errMalformed)
	}
	return v, nil
}

// unmarshal copies data, which the user's codec may keep or change.
func (c *customCodec[T]) unmarshal(data string, into any) {
	if err := c.marshaler.Unmarshal([]byte(data), into); err != nil {
		shape.Fail(shape.Conceal(err, "%T.Unmarshal failed", c.marshaler))
	}
}
