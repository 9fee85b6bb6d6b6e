package codec

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

var errTooDeep = fmt.Errorf("the value is nested over %d deep", maxDepth)

// encoder writes one value. It reports errors through shape.Fail.
type encoder struct {
	buf          []byte
	start, limit int
	depth        int
	field        string // being written, for errors
	trail        trail
	graph        *graphWriter // nil in the tree form
}

func (e *encoder) fail(err error) {
	if e.field != "" {
		err = fmt.Errorf("%s: %w", e.field, err)
	}
	shape.Fail(err)
}

func (e *encoder) room() int { return e.limit - (len(e.buf) - e.start) }

// need fails unless n more bytes fit.
func (e *encoder) need(n int) {
	if n > e.room() {
		e.fail(tooLarge(e.limit))
	}
}

func (e *encoder) uvarint(n uint64) { e.buf = binary.AppendUvarint(e.buf, n) }
func (e *encoder) varint(n int64)   { e.buf = binary.AppendVarint(e.buf, n) }

func (e *encoder) flag(set bool) bool {
	var b byte
	if set {
		b = 1
	}
	e.buf = append(e.buf, b)
	return set
}

func (e *encoder) raw(b []byte) {
	e.need(len(b))
	e.buf = append(e.buf, b...)
}

func (e *encoder) string(s string) {
	e.need(len(s))
	e.uvarint(uint64(len(s)))
	e.buf = append(e.buf, s...)
}

// length starts a slice or map, and reports whether it has one.
func (e *encoder) length(n int, isNil bool) bool {
	if isNil {
		return e.flag(false)
	}
	e.need(n)
	e.uvarint(uint64(n) + 1)
	return true
}

// run writes the value at base. Every indirection writes a byte, so the limit also bounds the work on shared pointers.
func (e *encoder) run(pl *plan, base unsafe.Pointer) {
	if e.depth++; e.depth > maxDepth {
		e.fail(errTooDeep)
	}
	for _, s := range pl.steps {
		p := unsafe.Add(base, s.offset)
		switch s.op {
		case opBool, opByte:
			e.buf = append(e.buf, *(*byte)(p))
		case opInt16:
			e.varint(int64(*(*int16)(p)))
		case opInt32:
			e.varint(int64(*(*int32)(p)))
		case opInt64:
			e.varint(*(*int64)(p))
		case opUint16:
			e.uvarint(uint64(*(*uint16)(p)))
		case opUint32:
			e.uvarint(uint64(*(*uint32)(p)))
		case opUint64:
			e.uvarint(*(*uint64)(p))
		case opFloat32:
			e.buf = binary.LittleEndian.AppendUint32(e.buf, *(*uint32)(p))
		case opFloat64:
			e.buf = binary.LittleEndian.AppendUint64(e.buf, *(*uint64)(p))
		case opString:
			e.string(*(*string)(p))
		default:
			outer := e.field
			if s.field != "" {
				e.field = s.field
			}
			e.composite(s, p)
			e.field = outer
		}
	}
	e.need(0)
	e.depth--
}

func (e *encoder) composite(s step, p unsafe.Pointer) {
	switch s.op {
	case opTime:
		e.time(*(*time.Time)(p))
	case opLocation:
		if loc := *(**time.Location)(p); e.flag(loc != nil) {
			e.zone(shape.ZoneProbe.In(loc))
		}
	case opPointer:
		e.pointer(s.elem, *(*unsafe.Pointer)(p))
	case opBytes, opStrings, opPointers, opSlice:
		if header := (*shape.Slice)(p); e.length(header.Len, header.Data == nil) {
			e.elements(s, p)
		}
	case opByteArray:
		e.raw(unsafe.Slice((*byte)(p), s.length))
	case opArray:
		e.each(s.elem, p, s.length)
	case opMap:
		if e.graph != nil {
			e.sharedMap(s, shape.At(s.typ, p))
		} else {
			e.entries(s, shape.At(s.typ, p))
		}
	case opInterface:
		e.dynamic(shape.At(s.typ, p).Elem())
	case opAtomic:
		e.run(s.elem, shape.LoadAtomic(s.elem.typ, p))
	case opOpaque:
		e.opaque(s, p)
	case opMessage:
		data, err := shape.Protobuf.Marshal(reflect.NewAt(s.typ, p).Interface(), e.room())
		if err != nil {
			e.fail(err)
		}
		e.string(Freeze(data))
	}
}

func (e *encoder) pointer(target *plan, p unsafe.Pointer) {
	switch {
	case p == nil:
		e.flag(false)
	case e.graph != nil && target.size > 0:
		e.address(pointerLink(target, p))
	case target.endless:
		e.flag(true)
		outer := e.trail
		e.follow(pointerLink(target, p))
		e.run(target, p)
		e.trail = outer
	default:
		e.flag(true)
		e.run(target, p)
	}
}

// elements writes the content of the slice at p.
func (e *encoder) elements(s step, p unsafe.Pointer) {
	header := (*shape.Slice)(p)
	if e.graph != nil && inBlock(s, header.Len) {
		e.address(sliceLink(s.item, header))
		return
	}
	switch s.op {
	case opBytes:
		e.raw(*(*[]byte)(p))
	case opStrings:
		for _, text := range *(*[]string)(p) {
			e.string(text)
		}
	case opPointers:
		pointers := *(*[]unsafe.Pointer)(p)
		var targets uint64
		for _, target := range pointers {
			if target != nil {
				targets++
			}
		}
		e.uvarint(targets)
		for _, target := range pointers {
			e.pointer(s.elem, target)
		}
	default:
		outer := e.trail
		if s.elem.endless {
			e.follow(sliceLink(s.elem, header))
		}
		e.each(s.elem, header.Data, header.Len)
		e.trail = outer
	}
}

func (e *encoder) each(elem *plan, first unsafe.Pointer, n int) {
	for i := range uintptr(n) {
		e.pad(elem.minSize)
		e.run(elem, unsafe.Add(first, i*elem.size))
	}
}

// pad gives an element of no bytes one, so that a decoder can check any length against its input.
func (e *encoder) pad(minSize int) {
	if minSize == 0 {
		e.flag(false)
	}
}

func (e *encoder) entries(s step, m reflect.Value) {
	if !e.length(m.Len(), m.IsNil()) || m.Len() == 0 {
		return
	}
	outer := e.trail
	if s.key.endless || s.elem.endless {
		e.follow(mapLink(m))
	}
	key, elem := reflect.New(s.key.typ), reflect.New(s.elem.typ)
	for entry := m.MapRange(); entry.Next(); {
		key.Elem().SetIterKey(entry)
		elem.Elem().SetIterValue(entry)
		e.pad(s.key.minSize + s.elem.minSize)
		e.run(s.key, key.UnsafePointer())
		e.run(s.elem, elem.UnsafePointer())
	}
	e.trail = outer
}

func (e *encoder) dynamic(v reflect.Value) {
	if !v.IsValid() {
		e.string("")
		return
	}
	dyn, err := dynamicTypes.forType(v.Type())
	if err != nil {
		e.fail(err)
	}
	e.string(dyn.label)
	e.run(dyn.plan, shape.AddressOfCopy(v))
}
