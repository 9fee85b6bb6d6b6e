package codec

import "reflect"

// Codec is a Converter that knows its type, which keeps the tests short.
type Codec[T any] struct{ *Converter }

func (c Codec[T]) Append(dst []byte, v T, limit int) ([]byte, error) {
	return c.Converter.Append(dst, &v, limit)
}

func (c Codec[T]) Decode(data string) (T, error) { return Decode[T](c.Converter, data) }

func Binary[T any]() (Codec[T], error) {
	c, err := NewBinary(reflect.TypeFor[T]())
	return Codec[T]{c}, err
}

func JSON[T any]() (Codec[T], error) {
	c, err := NewJSON(reflect.TypeFor[T]())
	return Codec[T]{c}, err
}

func Custom[T any](m Marshaler) Codec[T] { return Codec[T]{NewCustom(reflect.TypeFor[T](), m)} }

func Compressed[T any](inner Codec[T], compressor Compressor, limit int) Codec[T] {
	return Codec[T]{inner.Compressed(compressor, limit)}
}
