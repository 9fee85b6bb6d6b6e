package codec

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"sync"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// byFields stands where the length would, before a value that is stored by its fields.
// It fits no int, so a release that knows only marshalers takes the value as a miss.
const byFields = 1 << 63

// opaqueType holds the two ways to store an opaque type.
type opaqueType struct {
	*shape.Marshaler
	zero      unsafe.Pointer
	recursive bool                  // a value may lead to a cycle
	fields    func() (*plan, error) // compiled when first needed, since most types never do
}

func newOpaqueType(t reflect.Type) *opaqueType {
	return &opaqueType{
		Marshaler: shape.MarshalerOf(t, shape.Binary, shape.Gob, shape.Text),
		zero:      reflect.New(t).UnsafePointer(),
		recursive: isRecursive(t, map[reflect.Type]bool{}),
		fields:    sync.OnceValues(func() (*plan, error) { return compileFields(t) }),
	}
}

// opaque writes a value through its marshaler if that brings it back, and otherwise by its fields.
func (e *encoder) opaque(s step, p unsafe.Pointer) {
	o := s.opaque
	// The marshaler may refuse the zero value, or bring it back initialised. IsZero alone takes -0 for 0.
	if shape.At(s.typ, p).IsZero() && (o.Standard || !compare(s.typ, p, o.zero).differs) {
		e.flag(false)
		return
	}
	if o.recursive && leadsToOpenCycle(s.typ, p) {
		e.fail(fmt.Errorf("the value has a cycle inside the opaque type %s; hold it by a plain pointer", s.typ))
	}
	data, err := o.Marshal(p)
	if err != nil {
		e.fail(shape.Conceal(err, "the %s marshaler of %s failed", o.Format, s.typ))
	}
	e.need(len(data))
	if !o.Standard { // those lose nothing
		back := reflect.New(s.typ).UnsafePointer()
		if err := o.Unmarshal(bytes.Clone(data), back); err != nil {
			e.fail(shape.Conceal(err, "the %s unmarshaler of %s cannot read what its marshaler wrote", o.Format, s.typ))
		}
		if c := compare(s.typ, p, back); c.differs {
			e.opaqueFields(s, p, c)
			return
		}
	}
	e.length(len(data), false)
	e.raw(data)
}

func (e *encoder) opaqueFields(s step, p unsafe.Pointer, c comparison) {
	fields, err := s.opaque.fields()
	if err != nil || c.interned {
		e.fail(fmt.Errorf("the %s marshaler of %s does not bring back %s%s, and the type's fields cannot be stored in its place; "+
			"mend the marshaler, or tag the field that holds the value `cache:\"-\"`", s.opaque.Format, s.typ, shape.BareName(s.typ), c.path))
	}
	e.uvarint(byFields)
	graph := e.graph
	e.graph = nil // the survey does not look inside
	e.run(fields, p)
	e.graph = graph
}

func (d *decoder) opaque(s step, p unsafe.Pointer) {
	switch n := d.uvarint(byFields); {
	case n == 0:
	case n == byFields:
		d.opaqueFields(s.opaque, p)
	case n > math.MaxInt:
		shape.Fail(errRange)
	default:
		if err := s.opaque.Unmarshal([]byte(d.take(int(n-1))), p); err != nil {
			shape.Fail(shape.Conceal(err, "the %s unmarshaler of %s failed", s.opaque.Format, s.typ))
		}
	}
}

func (d *decoder) opaqueFields(o *opaqueType, p unsafe.Pointer) {
	if o.Standard {
		shape.Fail(errMalformed)
	}
	fields, err := o.fields()
	if err != nil {
		shape.Fail(errMalformed)
	}
	graph := d.graph
	d.graph = nil
	d.run(fields, p)
	d.graph = graph
}
