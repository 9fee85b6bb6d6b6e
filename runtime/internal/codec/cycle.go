package codec

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

var (
	// errCycle reaches a caller only from the fields of an opaque type, which are always in the tree form.
	errCycle        = errors.New("the value has a cycle inside an opaque type")
	errInsideItself = errors.New("the value has a cycle with no pointer in it: a slice or map contains itself")
)

// A link is what one pointer, slice or map leads to.
type link struct {
	addr unsafe.Pointer
	n    int          // a slice's length, or one of the two below
	typ  reflect.Type // of the target, the element or the map
}

const (
	ofPointer = -1
	ofMap     = -2
)

func pointerLink(target *plan, p unsafe.Pointer) link { return link{p, ofPointer, target.typ} }
func sliceLink(item *plan, s *shape.Slice) link       { return link{s.Data, s.Len, item.typ} }
func mapLink(m reflect.Value) link                    { return link{m.UnsafePointer(), ofMap, m.Type()} }

// A trail notices that a walk is going round, with no table (Brent's method). It remembers the link
// at depth 1, 2, 4 and so on, and a walk that meets that link again below it has a cycle.
type trail struct {
	depth int
	mark  link
}

// follow notes that the encoder goes down l. Its caller restores the trail on the way up.
func (e *encoder) follow(l link) {
	if l.addr == e.trail.mark.addr && l == e.trail.mark {
		e.fail(errCycle)
	}
	if e.trail.depth++; e.trail.depth&(e.trail.depth-1) == 0 {
		e.trail.mark = l
	}
}

// treeOrGraph writes a value in the tree form or, if it has a cycle, in the graph form.
// Where noCycles is set, such a value fails with that instead.
func (e *encoder) treeOrGraph(pl *plan, base unsafe.Pointer, noCycles error) {
	start := *e
	err := try(func() { e.run(pl, base) })
	switch {
	case err == nil:
		return
	case errors.Is(err, errCycle) && noCycles != nil:
		e.fail(noCycles)
	case errors.Is(err, ErrTooLarge) && isTree(pl, base, e.limit),
		!errors.Is(err, errCycle) && !errors.Is(err, errTooDeep) && !errors.Is(err, ErrTooLarge):
		shape.Fail(err)
	}

	// A long or heavy cycle passes a limit before the trail has seen it.
	s := surveyOf(pl, base, e.limit)
	if s.firstInCycle(true) == nil {
		shape.Fail(err)
	}
	start.buf = e.buf[:e.start] // keeps what it has grown to
	*e = start
	if noCycles != nil {
		e.fail(noCycles)
	}
	if n := s.firstInCycle(false); n != nil {
		e.field = n.field
		e.fail(errInsideItself)
	}
	e.writeGraph(pl, base, s)
}

// try returns the error that a walk fails with.
func try(walk func()) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = shape.Recovered(r)
		}
	}()
	walk()
	return nil
}
