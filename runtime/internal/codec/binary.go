package codec

import (
	"reflect"
	"sync"
	"unsafe"
)

var binaryConverters sync.Map // reflect.Type to *Converter

// NewBinary returns the default form of t, or an error with the path to a field that cannot come back whole.
func NewBinary(t reflect.Type) (*Converter, error) {
	if c, ok := binaryConverters.Load(t); ok {
		return c.(*Converter), nil
	}
	p, err := compile(t)
	if err != nil {
		return nil, err
	}
	form := &binaryForm{plan: p}
	c := newConverter(t, form, fingerprint(binaryFormat, t))
	if len(p.steps) == 1 && p.steps[0].op == opPointer && t.Kind() == reflect.Pointer {
		c.direct = form
	}
	shared, _ := binaryConverters.LoadOrStore(t, c)
	return shared.(*Converter), nil
}

type binaryForm struct {
	plan     *plan
	noCycles error // if set, what a value with a cycle is refused with
}

func (f *binaryForm) write(dst []byte, v unsafe.Pointer, limit int) []byte {
	e := encoder{buf: dst, start: len(dst), limit: limit}
	if f.plan.endless {
		e.treeOrGraph(f.plan, v, f.noCycles)
	} else {
		e.run(f.plan, v)
	}
	return e.buf
}

func (f *binaryForm) read(data string, into unsafe.Pointer) {
	d := decoder{data: data, unclaimed: len(data)}
	if d.run(f.plan, into); d.pos != len(data) {
		assign(f.plan.typ, into, d.graphAfterZero(f.plan))
	}
}

// readPointer is read for a type that is a pointer.
func (f *binaryForm) readPointer(data string) unsafe.Pointer {
	d := decoder{data: data, unclaimed: len(data)}
	pointer := d.pointer(f.plan.steps[0].elem)
	if d.pos != len(data) {
		return *(*unsafe.Pointer)(d.graphAfterZero(f.plan))
	}
	return pointer
}
