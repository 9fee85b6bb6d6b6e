package codec

import (
	"fmt"
	"reflect"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A plan lists what to read or write for one type. Nested structs are flattened into it.
type plan struct {
	typ     reflect.Type
	size    uintptr
	steps   []step
	minSize int  // the fewest bytes that a value is written in
	endless bool // the type leads to a recursive type or an interface, so a value may have a cycle

	// family has the plans that were compiled together, and this one at index. The graph form
	// names types by it, so the order in which compile meets them is part of the stored format.
	family []*plan
	index  int
}

// A step handles the value at one offset.
type step struct {
	op     op
	offset uintptr
	*detail
}

// detail is kept apart so that the steps of scalars lie close together.
type detail struct {
	typ       reflect.Type
	field     string // for errors; empty outside a struct
	elem, key *plan
	length    int          // of an array
	slab      reflect.Type // []T, for a []*T
	item      *plan        // of a slice's element, which for a []*T is not elem
	opaque    *opaqueType
}

type op uint8

const (
	opBool op = iota
	opByte
	opInt16
	opInt32
	opInt64
	opUint16
	opUint32
	opUint64
	opFloat32
	opFloat64
	opString
	opTime
	opLocation
	opPointer
	opBytes
	opStrings
	opPointers
	opSlice
	opByteArray
	opArray
	opMap
	opInterface
	opAtomic
	opOpaque
	opMessage
)

// Integers go by size, so an int written on one platform is read on another if it fits.
var (
	signedOps   = map[uintptr]op{1: opByte, 2: opInt16, 4: opInt32, 8: opInt64}
	unsignedOps = map[uintptr]op{1: opByte, 2: opUint16, 4: opUint32, 8: opUint64}
	floatOps    = map[uintptr]op{4: opFloat32, 8: opFloat64}
)

// compiler fills in plans from a queue, so that a recursive type can refer to its own.
type compiler struct {
	plans map[reflect.Type]*plan
	queue []pending
}

type pending struct {
	plan *plan
	at   place
}

// place says where a type was met.
type place struct {
	path  string // from the root
	field string // from the nearest struct that has a plan of its own
}

func (p place) inside(suffix string) place { return place{path: p.path + suffix} }

func compile(t reflect.Type) (*plan, error) {
	c := compiler{plans: map[reflect.Type]*plan{}}
	root := c.planOf(t, place{path: rootName(t)})
	return root, c.drain()
}

// compileFields returns a plan for the fields of the opaque struct t.
func compileFields(t reflect.Type) (*plan, error) {
	c := compiler{plans: map[reflect.Type]*plan{}}
	root := &plan{typ: t, size: t.Size()}
	if err := c.addFields(root, t, 0, place{path: rootName(t)}); err != nil {
		return nil, err
	}
	return root, c.drain()
}

// drain fills in the plans of the queue, which become one family.
func (c *compiler) drain() error {
	for i := 0; i < len(c.queue); i++ {
		next := c.queue[i]
		if err := c.add(next.plan, next.plan.typ, 0, next.at); err != nil {
			return err
		}
	}
	family, seen := make([]*plan, len(c.queue)), map[*plan]bool{}
	for i, next := range c.queue {
		family[i], next.plan.family, next.plan.index = next.plan, family, i
		markEndless(next.plan, seen)
	}
	return nil
}

// markEndless sets endless in p and the plans that it leads to.
func markEndless(p *plan, seen map[*plan]bool) bool {
	if p == nil || seen[p] {
		return p != nil && p.endless
	}
	seen[p], p.endless = true, true // for a step that leads back here
	endless := false
	for _, s := range p.steps {
		key, elem := markEndless(s.key, seen), markEndless(s.elem, seen)
		endless = endless || key || elem || s.op == opInterface
	}
	p.endless = endless
	return endless
}

// rootName starts a path, in which pointers are implicit as they are in a selector.
func rootName(t reflect.Type) string {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		return rootName(t.Elem())
	}
	if t.Name() == "" {
		return "value"
	}
	return t.String()
}

func (c *compiler) planOf(t reflect.Type, at place) *plan {
	p, ok := c.plans[t]
	if !ok {
		p = &plan{typ: t, size: t.Size()}
		c.plans[t] = p
		c.queue = append(c.queue, pending{p, at})
	}
	return p
}

func (p *plan) emit(o op, offset uintptr, minSize int, d *detail) {
	p.steps = append(p.steps, step{o, offset, d})
	p.minSize += minSize
}

// add gives p the steps for a t at offset.
func (c *compiler) add(p *plan, t reflect.Type, offset uintptr, at place) error {
	d := &detail{typ: t, field: at.field}
	switch shape.Of(t) {
	case shape.Lock:
	case shape.Time:
		p.emit(opTime, offset, minTimeSize, d)
	case shape.Location:
		p.emit(opLocation, offset, 1, d)
	case shape.Atomic:
		content, err := c.inline(shape.AtomicContent(t), at)
		if err != nil {
			return err
		}
		d.elem = content
		p.emit(opAtomic, offset, content.minSize, d)
	case shape.Opaque:
		d.opaque = newOpaqueType(t)
		p.emit(opOpaque, offset, 1, d)
	case shape.Message:
		if _, _, err := shape.DescribeMessage(t); err != nil {
			return fmt.Errorf("%s: %w", at.path, err)
		}
		p.emit(opMessage, offset, 1, d)
	case shape.Refused:
		return refusal(t, at)
	case shape.Plain:
		return c.addPlain(p, d, offset, at)
	}
	return nil
}

func refusal(t reflect.Type, at place) error {
	return fmt.Errorf("%s: a %s cannot be cached; tag the field `cache:\"-\"` to have it come back zero", at.path, t)
}

// inline compiles at once a type that is held by value, since its holder needs its minSize.
func (c *compiler) inline(t reflect.Type, at place) (*plan, error) {
	p := &plan{typ: t, size: t.Size()}
	return p, c.add(p, t, 0, at)
}

func (c *compiler) addPlain(p *plan, d *detail, offset uintptr, at place) error {
	switch t := d.typ; t.Kind() {
	case reflect.Bool:
		p.emit(opBool, offset, 1, d)
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		p.emit(signedOps[t.Size()], offset, 1, d)
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		p.emit(unsignedOps[t.Size()], offset, 1, d)
	case reflect.Float32, reflect.Float64:
		p.emit(floatOps[t.Size()], offset, int(t.Size()), d)
	case reflect.Complex64, reflect.Complex128:
		half := t.Size() / 2
		p.emit(floatOps[half], offset, int(half), d)
		p.emit(floatOps[half], offset+half, int(half), d)
	case reflect.String:
		p.emit(opString, offset, 1, d)
	case reflect.Interface:
		p.emit(opInterface, offset, 1, d)
	case reflect.Pointer:
		d.elem = c.planOf(t.Elem(), at.inside(""))
		p.emit(opPointer, offset, 1, d)
	case reflect.Map:
		d.key, d.elem = c.planOf(t.Key(), at.inside("[key]")), c.planOf(t.Elem(), at.inside("[]"))
		p.emit(opMap, offset, 1, d)
	case reflect.Slice:
		p.emit(c.sliceOp(d, at.inside("[]")), offset, 1, d)
	case reflect.Array:
		return c.addArray(p, d, offset, at.inside("[]"))
	case reflect.Struct:
		return c.addFields(p, t, offset, at)
	}
	return nil
}

func (c *compiler) sliceOp(d *detail, at place) op {
	switch elem := d.typ.Elem(); {
	case elem.Kind() == reflect.Uint8:
		return opBytes
	case elem.Kind() == reflect.String:
		return opStrings
	case elem.Kind() == reflect.Pointer && shape.Of(elem) == shape.Plain:
		d.elem, d.slab = c.planOf(elem.Elem(), at), reflect.SliceOf(elem.Elem())
		d.item = c.planOf(elem, at)
		return opPointers
	default:
		d.elem = c.planOf(elem, at)
		d.item = d.elem
		return opSlice
	}
}

func (c *compiler) addArray(p *plan, d *detail, offset uintptr, at place) (err error) {
	d.length = d.typ.Len()
	if d.elem, err = c.inline(d.typ.Elem(), at); err != nil {
		return err
	}
	switch size := d.length * d.elem.minSize; {
	case size == 0:
	case d.typ.Elem().Kind() == reflect.Uint8:
		p.emit(opByteArray, offset, size, d)
	default:
		p.emit(opArray, offset, size, d)
	}
	return nil
}

func (c *compiler) addFields(p *plan, t reflect.Type, offset uintptr, at place) error {
	if shape.HomeOf(t) == "unique" {
		return refusal(t, at) // a copy of a handle is not equal to it
	}
	if at.field == "" {
		at.field = rootName(t)
	}
	for f := range t.Fields() {
		if shape.Skipped(f) {
			continue
		}
		if err := c.add(p, f.Type, offset+f.Offset, place{at.path + "." + f.Name, at.field + "." + f.Name}); err != nil {
			return err
		}
	}
	return nil
}
