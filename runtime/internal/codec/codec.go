// Package codec turns cached values into bytes and back. docs/values.md has the rules,
// and docs/contributing/formats.md the format.
package codec

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A Converter stores values of one type, T. It is safe for concurrent use and never panics.
// Its errors name types and fields but no values, so they can be logged.
//
// It is not generic, because generic code is compiled again for each type of each user.
type Converter struct {
	typ         reflect.Type
	form        form
	fingerprint uint64
	// direct is set if T is a pointer in the binary form, which Decode reads with no slot.
	direct *binaryForm
	slots  sync.Pool // of zero *T: a form works on an address, which would cost each call an allocation
}

// A form writes and reads the T at an address. It fails by shape.Fail.
type form interface {
	write(dst []byte, v unsafe.Pointer, limit int) []byte
	// read is given a zero T.
	read(data string, into unsafe.Pointer)
}

func newConverter(t reflect.Type, f form, fingerprint uint64) *Converter {
	c := &Converter{typ: t, form: f, fingerprint: fingerprint}
	c.slots.New = func() any { return reflect.New(t).Interface() }
	return c
}

// Fingerprint changes with the form, its format and the structure of T, and with nothing else.
func (c *Converter) Fingerprint() uint64 { return c.fingerprint }

// Append adds *v to dst; v is a *T. It fails, and returns dst as it was, if the value takes more than
// limit bytes or would not come back whole.
func (c *Converter) Append(dst []byte, v any, limit int) (out []byte, err error) {
	defer func() {
		if r := recover(); r != nil {
			out, err = dst, fmt.Errorf("encode %s: %w", c.typ, shape.Recovered(r))
		}
	}()
	return c.form.write(dst, c.address(v), limit), nil
}

// DecodeInto reads all of data into a *T, which is left zero after an error. Strings in the result may
// be substrings of data; nothing mutable aliases it.
func (c *Converter) DecodeInto(data string, into any) error {
	value := reflect.ValueOf(into).Elem()
	value.SetZero()
	err := c.decode(data, c.address(into))
	if err != nil {
		value.SetZero()
	}
	return err
}

// Decode is DecodeInto for a hit: it allocates nothing but what the value holds. T must be c's type.
func Decode[T any](c *Converter, data string) (v T, err error) {
	if c.direct != nil {
		*(*unsafe.Pointer)(unsafe.Pointer(&v)), err = c.decodePointer(data)
		return v, err
	}
	slot := c.slots.Get().(*T)
	if err = c.decode(data, unsafe.Pointer(slot)); err == nil {
		v, *slot = *slot, v
		c.slots.Put(slot)
	}
	return v, err
}

func (c *Converter) address(v any) unsafe.Pointer {
	pointer := reflect.ValueOf(v)
	if pointer.Type().Elem() != c.typ {
		panic(fmt.Sprintf("codec: got a %T for %s", v, c.typ))
	}
	return pointer.UnsafePointer()
}

func (c *Converter) decode(data string, into unsafe.Pointer) (err error) {
	defer c.finishDecode(&err)
	c.form.read(data, into)
	return nil
}

func (c *Converter) decodePointer(data string) (_ unsafe.Pointer, err error) {
	defer c.finishDecode(&err)
	return c.direct.readPointer(data), nil
}

func (c *Converter) finishDecode(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("decode %s: %w", c.typ, shape.Recovered(r))
	}
}

// assign copies the value of type t at from.
func assign(t reflect.Type, into, from unsafe.Pointer) {
	reflect.NewAt(t, into).Elem().Set(reflect.NewAt(t, from).Elem())
}

// ErrTooLarge is wrapped by the error of an Append that passes its limit.
var ErrTooLarge = shape.ErrTooLarge

// maxDepth bounds recursion.
const maxDepth = 10_000

// Freeze returns b as a string without copying it. The caller must never touch b again.
func Freeze(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}

func tooLarge(limit int) error {
	return fmt.Errorf("%w: over %d bytes", ErrTooLarge, limit)
}
