package shape

import (
	"encoding"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"unsafe"
)

// Format names a pair of marshaling methods.
type Format string

// The formats. Their text goes into fingerprints.
const (
	Binary Format = "binary"
	Gob    Format = "gob"
	Text   Format = "text"
)

type (
	binaryPair interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
	gobPair interface {
		GobEncode() ([]byte, error)
		GobDecode([]byte) error
	}
	textPair interface {
		encoding.TextMarshaler
		encoding.TextUnmarshaler
	}
)

var pairs = map[Format]reflect.Type{
	Binary: reflect.TypeFor[binaryPair](),
	Gob:    reflect.TypeFor[gobPair](),
	Text:   reflect.TypeFor[textPair](),
}

// standard lists the types whose fields depend on the platform or on addresses,
// so that a type defined from one, which has no methods, must borrow them.
var standard = []reflect.Type{
	reflect.TypeFor[big.Int](), reflect.TypeFor[big.Rat](), reflect.TypeFor[big.Float](),
	reflect.TypeFor[netip.Addr](), reflect.TypeFor[netip.AddrPort](), reflect.TypeFor[netip.Prefix](),
}

// Marshaler calls one pair of a type's methods.
type Marshaler struct {
	Format   Format
	Type     reflect.Type // whose methods are called
	Standard bool         // Type is from math/big or net/netip
}

// MarshalerOf returns the first of the formats that the struct t has both methods of, or nil.
func MarshalerOf(t reflect.Type, formats ...Format) *Marshaler {
	m := Marshaler{Type: t}
	for _, std := range standard {
		if t.ConvertibleTo(std) {
			m = Marshaler{Type: std, Standard: true}
		}
	}
	for _, m.Format = range formats {
		if reflect.PointerTo(m.Type).Implements(pairs[m.Format]) {
			return &m
		}
	}
	return nil
}

// Marshal returns the bytes of the value at p.
func (m *Marshaler) Marshal(p unsafe.Pointer) ([]byte, error) {
	v := reflect.NewAt(m.Type, p).Interface()
	switch m.Format {
	case Binary:
		return v.(binaryPair).MarshalBinary()
	case Gob:
		return v.(gobPair).GobEncode()
	default:
		return v.(textPair).MarshalText()
	}
}

// Unmarshal fills in the zero value at p, which may keep data.
func (m *Marshaler) Unmarshal(data []byte, p unsafe.Pointer) error {
	v := reflect.NewAt(m.Type, p).Interface()
	switch m.Format {
	case Binary:
		return v.(binaryPair).UnmarshalBinary(data)
	case Gob:
		return v.(gobPair).GobDecode(data)
	default:
		return v.(textPair).UnmarshalText(data)
	}
}

// EqualByMethod reports whether t has an Equal or Cmp method that finds the values at a and b equal,
// and no String method that tells them apart.
func EqualByMethod(t reflect.Type, a, b unsafe.Pointer) bool {
	x, y := reflect.NewAt(t, a), reflect.NewAt(t, b)
	if !callEqual(x, y) {
		return false
	}
	printer, ok := x.Interface().(fmt.Stringer)
	return !ok || printer.String() == y.Interface().(fmt.Stringer).String()
}

func callEqual(receiver, other reflect.Value) bool {
	call := func(method reflect.Value, result reflect.Kind) (reflect.Value, bool) {
		if !method.IsValid() || method.Type().NumIn() != 1 || method.Type().NumOut() != 1 || method.Type().Out(0).Kind() != result {
			return reflect.Value{}, false
		}
		for _, arg := range []reflect.Value{other, other.Elem()} {
			if method.Type().In(0) == arg.Type() {
				return method.Call([]reflect.Value{arg})[0], true
			}
		}
		return reflect.Value{}, false
	}
	// Constant names let the linker go on dropping every other unused method.
	if equal, ok := call(receiver.MethodByName("Equal"), reflect.Bool); ok {
		return equal.Bool()
	}
	order, ok := call(receiver.MethodByName("Cmp"), reflect.Int)
	return ok && order.Int() == 0
}
