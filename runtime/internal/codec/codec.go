// Package codec turns cached values into bytes and back. docs/values.md has the rules and the format.
package codec

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// Codec stores values of one type. It is safe for concurrent use and never panics.
// Its errors name types and fields but no values, so they can be logged.
type Codec[T any] interface {
	// Append adds v to dst. It fails, and returns dst as it was, if v takes more than limit bytes or would not come back whole.
	Append(dst []byte, v T, limit int) ([]byte, error)
	// Decode reads all of data. Strings in the result may be substrings of data; nothing mutable aliases it.
	Decode(data string) (T, error)
	// Fingerprint changes with the codec, its format and the structure of T, and with nothing else.
	Fingerprint() uint64
}

// ErrTooLarge is wrapped by the error of an Append that passes its limit.
var ErrTooLarge = shape.ErrTooLarge

// maxDepth bounds recursion.
const maxDepth = 10_000

// Freeze returns b as a string without copying it. The caller must never touch b again.
func Freeze(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}

var binaryCodecs sync.Map // reflect.Type to Codec of that type

// Binary returns the default codec, or an error with the path to a field that cannot come back whole.
func Binary[T any]() (Codec[T], error) {
	t := reflect.TypeFor[T]()
	if c, ok := binaryCodecs.Load(t); ok {
		return c.(Codec[T]), nil
	}
	p, err := compile(t)
	if err != nil {
		return nil, err
	}
	shared, _ := binaryCodecs.LoadOrStore(t, newBinary[T](p))
	return shared.(Codec[T]), nil
}

func newBinary[T any](p *plan) *binaryCodec[T] {
	c := &binaryCodec[T]{plan: p, fingerprint: fingerprint(binaryFormat, p.typ)}
	c.slots.New = func() any { return new(T) }
	if len(p.steps) == 1 && p.steps[0].op == opPointer && p.typ.Kind() == reflect.Pointer {
		c.target = p.steps[0].elem
	}
	return c
}

type binaryCodec[T any] struct {
	plan        *plan
	target      *plan // what T points to, if it is a pointer
	noCycles    error // if set, what a value with a cycle is refused with
	fingerprint uint64
	slots       sync.Pool // of zero *T: a plan works on an address, which would cost each call an allocation
}

func (c *binaryCodec[T]) Fingerprint() uint64 { return c.fingerprint }

func (c *binaryCodec[T]) Append(dst []byte, v T, limit int) (out []byte, err error) {
	defer finishAppend[T](dst, &out, &err)
	slot := c.slots.Get().(*T)
	*slot = v
	e := encoder{buf: dst, start: len(dst), limit: limit}
	if c.plan.endless {
		e.treeOrGraph(c.plan, unsafe.Pointer(slot), c.noCycles)
	} else {
		e.run(c.plan, unsafe.Pointer(slot))
	}
	c.release(slot)
	return e.buf, nil
}

func (c *binaryCodec[T]) Decode(data string) (v T, err error) {
	defer finishDecode(&v, &err)
	d := decoder{data: data, unclaimed: len(data)}
	if c.target != nil {
		*(*unsafe.Pointer)(unsafe.Pointer(&v)) = d.pointer(c.target)
	} else {
		slot := c.slots.Get().(*T)
		d.run(c.plan, unsafe.Pointer(slot))
		v = *slot
		c.release(slot)
	}
	if d.pos != len(data) {
		v = *(*T)(d.graphAfterZero(c.plan))
	}
	return v, nil
}

func (c *binaryCodec[T]) release(slot *T) {
	var zero T
	*slot = zero
	c.slots.Put(slot)
}

// finishAppend is deferred by every Append, to turn a panic into its error.
func finishAppend[T any](dst []byte, out *[]byte, err *error) {
	if r := recover(); r != nil {
		*out, *err = dst, fmt.Errorf("encode %s: %w", reflect.TypeFor[T](), shape.Recovered(r))
	}
}

// finishDecode is deferred by every Decode, to turn a panic into its error.
func finishDecode[T any](v *T, err *error) {
	if r := recover(); r != nil {
		var zero T
		*v, *err = zero, fmt.Errorf("decode %s: %w", reflect.TypeFor[T](), shape.Recovered(r))
	}
}

func tooLarge(limit int) error {
	return fmt.Errorf("%w: over %d bytes", ErrTooLarge, limit)
}
