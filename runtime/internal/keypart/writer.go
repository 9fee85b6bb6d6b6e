package keypart

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// The limits end a walk over a cycle, or over pointers shared so often that it would never finish.
const (
	maxDepth = 1000
	maxBytes = 16 << 20
)

var (
	errTooDeep  = fmt.Errorf("the value has a cycle or is nested over %d deep", maxDepth)
	errTooLarge = fmt.Errorf("%w: its text is over %d bytes", shape.ErrTooLarge, maxBytes)
)

// writer writes one part. It reports errors through shape.Fail.
type writer struct {
	buf          []byte
	start, depth int
}

func (w *writer) write(s string) { w.buf = append(w.buf, s...) }

// need fails unless n more bytes fit.
func (w *writer) need(n int) {
	if n > maxBytes-(len(w.buf)-w.start) {
		shape.Fail(errTooLarge)
	}
}

func (w *writer) enter() {
	if w.depth++; w.depth > maxDepth {
		shape.Fail(errTooDeep)
	}
}

func (w *writer) leave() {
	w.depth--
	w.need(0)
}

func (w *writer) value(n *node, p unsafe.Pointer) {
	w.enter()
	switch n.class {
	case shape.Time:
		w.buf = appendTime(w.buf, *(*time.Time)(p))
	case shape.Location:
		w.location(*(**time.Location)(p))
	case shape.Atomic:
		w.value(n.elem, shape.LoadAtomic(n.elem.typ, p))
	case shape.Message:
		w.message(reflect.NewAt(n.typ, p).Interface())
	case shape.Opaque:
		w.opaque(n, p)
	default:
		w.plain(n, p)
	}
	w.leave()
}

func (w *writer) plain(n *node, p unsafe.Pointer) {
	switch n.kind {
	case reflect.String:
		w.text(*(*string)(p))
	case reflect.Pointer:
		w.pointer(n.elem, *(*unsafe.Pointer)(p))
	case reflect.Struct:
		w.fields(n, p)
	case reflect.Array:
		if isBytes(n.typ) && n.typ.Len() == uuidSize {
			w.buf = appendUUID(w.buf, (*[uuidSize]byte)(p))
		} else {
			w.elements(n.elem, p, n.typ.Len())
		}
	case reflect.Slice:
		if header := (*shape.Slice)(p); header.Data == nil {
			w.write(nilText)
		} else {
			w.elements(n.elem, header.Data, header.Len)
		}
	case reflect.Map:
		w.entries(n, shape.At(n.typ, p))
	case reflect.Interface:
		w.dynamic(shape.At(n.typ, p).Elem())
	default:
		w.buf = appendScalar(w.buf, n.kind, p)
	}
}

func (w *writer) text(s string) {
	w.need(len(s))
	w.buf = AppendText(w.buf, s)
}

func (w *writer) hex(b []byte) {
	w.need(len(b))
	w.buf = hex.AppendEncode(w.buf, b)
}

func (w *writer) location(loc *time.Location) {
	if loc == nil {
		w.write(nilText)
		return
	}
	w.write("(")
	w.text(loc.String())
	w.write(",")
	w.buf = appendOffset(w.buf, shape.ZoneProbe.In(loc))
	w.write(")")
}

func (w *writer) pointer(target *node, p unsafe.Pointer) {
	if p == nil {
		w.write(nilText)
		return
	}
	start := len(w.buf)
	w.value(target, p)
	if len(w.buf) > start && w.buf[start] == nilText[0] {
		w.buf = slices.Insert(w.buf, start, nilText[0]) // a pointer to nil is not nil
	}
}

func (w *writer) fields(n *node, p unsafe.Pointer) {
	w.write("(")
	for i, f := range n.fields {
		w.separate(i)
		w.write(f.prefix)
		w.value(f.node, unsafe.Add(p, f.offset))
	}
	w.write(")")
}

func (w *writer) separate(index int) {
	if index > 0 {
		w.write(",")
	}
}

func (w *writer) elements(elem *node, first unsafe.Pointer, n int) {
	if elem.kind == reflect.Uint8 {
		w.hex(unsafe.Slice((*byte)(first), n))
		return
	}
	size := elem.typ.Size()
	w.list(n, func(i int) { w.value(elem, unsafe.Add(first, uintptr(i)*size)) })
}

func (w *writer) list(n int, item func(i int)) {
	w.need(n)
	w.write("[")
	for i := range n {
		w.separate(i)
		start := len(w.buf)
		if item(i); len(w.buf) == start {
			w.write(emptyText) // or a list of one empty string would be the empty list
		}
	}
	w.write("]")
}

func (w *writer) entries(n *node, m reflect.Value) {
	if m.IsNil() {
		w.write(nilText)
		return
	}
	key, elem := reflect.New(n.key.typ), reflect.New(n.elem.typ)
	w.sorted(m, func(entry *reflect.MapIter) {
		key.Elem().SetIterKey(entry)
		elem.Elem().SetIterValue(entry)
		w.value(n.key, key.UnsafePointer())
		w.write("=")
		w.value(n.elem, elem.UnsafePointer())
	})
}

// sorted lists the entries of m in the order of their whole text, since NaN or pointer keys can be written alike.
func (w *writer) sorted(m reflect.Value, write func(*reflect.MapIter)) {
	w.need(m.Len())
	start := len(w.buf)
	texts := make([][]byte, 0, m.Len())
	for entry := m.MapRange(); entry.Next(); {
		from := len(w.buf)
		write(entry)
		texts = append(texts, w.buf[from:])
	}
	slices.SortFunc(texts, bytes.Compare)
	joined := bytes.Join(texts, []byte(","))
	w.buf = append(append(append(w.buf[:start], '['), joined...), ']')
}

func (w *writer) dynamic(v reflect.Value) {
	if !v.IsValid() {
		w.write(nilText)
		return
	}
	n, err := nodeOf(v.Type())
	if err != nil {
		shape.Fail(err)
	}
	w.write(n.label)
	w.write("(")
	w.value(n, shape.AddressOfCopy(v))
	w.write(")")
}
