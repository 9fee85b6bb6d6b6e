package keypart

import (
	"bytes"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// opaque writes a value through its marshaler if that loses nothing, and otherwise by its fields.
// The two forms never meet: text has no raw parenthesis.
func (w *writer) opaque(n *node, p unsafe.Pointer) {
	data, ok := marshalWhole(n.marshaler, p)
	switch {
	case ok && n.marshaler.Format == shape.Text:
		w.text(string(data))
	case ok:
		w.hex(data)
	case !n.noFields:
		w.fields(n, p)
	case shape.At(n.typ, p).IsZero():
		w.write("()")
	default:
		shape.Fail(fmt.Errorf("the %s marshaler of %s fails or does not bring the value back", n.marshaler.Format, n.typ))
	}
}

func marshalWhole(m *shape.Marshaler, p unsafe.Pointer) ([]byte, bool) {
	if m == nil {
		return nil, false
	}
	if m.Type == reflect.TypeFor[big.Float]() {
		return exactFloat((*big.Float)(p)), true
	}
	data, err := m.Marshal(p)
	if err != nil || m.Standard {
		return data, err == nil && !invalidWithContent(m.Type, p)
	}
	back := reflect.New(m.Type)
	if m.Unmarshal(bytes.Clone(data), back.UnsafePointer()) != nil {
		return nil, false
	}
	return data, reflect.DeepEqual(reflect.NewAt(m.Type, p).Interface(), back.Interface()) ||
		shape.EqualByMethod(m.Type, p, back.UnsafePointer())
}

// invalidWithContent finds the values of net/netip that are written alike though they differ,
// such as ports with no address.
func invalidWithContent(t reflect.Type, p unsafe.Pointer) bool {
	switch t {
	case reflect.TypeFor[netip.AddrPort]():
		v := *(*netip.AddrPort)(p)
		return !v.IsValid() && v != netip.AddrPort{}
	case reflect.TypeFor[netip.Prefix]():
		v := *(*netip.Prefix)(p)
		return !v.IsValid() && v != netip.Prefix{}
	}
	return false
}

// exactFloat avoids MarshalText, which writes "0.1" for a different number at each precision.
func exactFloat(f *big.Float) []byte {
	if f.Sign() == 0 {
		return []byte("0")
	}
	return f.Append(nil, 'x', -1)
}
