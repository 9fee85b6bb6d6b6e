package keypart

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A node holds what writing one type needs, worked out once.
type node struct {
	typ       reflect.Type
	class     shape.Class
	kind      reflect.Kind
	label     string // names the type inside an interface; set on the nodes that nodeOf returns
	elem, key *node
	fields    []field
	marshaler *shape.Marshaler // of an opaque type, if it is to be tried
	noFields  bool             // the fields of this opaque type cannot be a key
}

type field struct {
	prefix string // the name and '='
	offset uintptr
	node   *node
}

var nodes sync.Map // reflect.Type to *node

func nodeOf(t reflect.Type) (*node, error) {
	if n, ok := nodes.Load(t); ok {
		return n.(*node), nil
	}
	n, err := compiler{}.compile(t, t.String())
	if err != nil {
		return nil, err
	}
	n.label = label(t)
	nodes.Store(t, n)
	return n, nil
}

// compiler holds the nodes begun so far, so that a recursive type can refer to its own.
type compiler map[reflect.Type]*node

func (c compiler) compile(t reflect.Type, path string) (*node, error) {
	if n, ok := c[t]; ok {
		return n, nil
	}
	n := &node{typ: t, class: shape.Of(t), kind: t.Kind()}
	c[t] = n
	var err error
	switch n.class {
	case shape.Refused:
		err = fmt.Errorf("%s: a %s cannot be part of a key; leave it out with key=", path, t)
	case shape.Atomic:
		n.elem, err = c.compile(shape.AtomicContent(t), path)
	case shape.Message:
		if _, _, err = shape.DescribeMessage(t); err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	case shape.Opaque:
		c.opaque(n, path)
	case shape.Plain:
		err = c.plain(n, path)
	}
	return n, err
}

func (c compiler) plain(n *node, path string) (err error) {
	switch n.kind {
	case reflect.Pointer:
		n.elem, err = c.compile(n.typ.Elem(), path)
	case reflect.Slice, reflect.Array:
		n.elem, err = c.compile(n.typ.Elem(), path+"[]")
	case reflect.Map:
		if n.key, err = c.compile(n.typ.Key(), path+"[key]"); err == nil {
			n.elem, err = c.compile(n.typ.Elem(), path+"[]")
		}
	case reflect.Struct:
		for f := range n.typ.Fields() {
			if shape.Skipped(f) {
				continue
			}
			child, err := c.compile(f.Type, path+"."+f.Name)
			if err != nil {
				return err
			}
			n.fields = append(n.fields, field{f.Name + "=", f.Offset, child})
		}
	}
	return err
}

// opaque prefers fields to a binary or gob marshaler, whose bytes may depend on map order.
func (c compiler) opaque(n *node, path string) {
	n.marshaler = shape.MarshalerOf(n.typ, shape.Text)
	// On a copy, since a failure leaves nodes half made.
	if n.noFields = maps.Clone(c).plain(n, path) != nil; n.noFields {
		n.marshaler = shape.MarshalerOf(n.typ, shape.Text, shape.Binary, shape.Gob)
	}
}

// label names t readably, with a hash of what its short name leaves out.
func label(t reflect.Type) string {
	short, full := typeText(t, false), typeText(t, true)
	text := AppendText(nil, short)
	if short != full {
		sum := sha256.Sum256([]byte(full))
		text = fmt.Appendf(text, "~%x", sum[:6])
	}
	// Brackets are safe here: a label ends at the first parenthesis, and those stay escaped.
	return strings.NewReplacer("%5B", "[", "%5D", "]").Replace(string(text))
}

// typeText writes t as Go would. Only the full form has import paths, type arguments and fields.
func typeText(t reflect.Type, full bool) string {
	switch {
	case t.PkgPath() != "" && full:
		return t.PkgPath() + "." + t.Name()
	case t.Name() != "":
		name, _, _ := strings.Cut(t.String(), "[")
		return name
	case t == reflect.TypeFor[any]():
		return "any"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + typeText(t.Elem(), full)
	case reflect.Slice:
		return "[]" + typeText(t.Elem(), full)
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), typeText(t.Elem(), full))
	case reflect.Map:
		return fmt.Sprintf("map[%s]%s", typeText(t.Key(), full), typeText(t.Elem(), full))
	}
	if !full {
		return t.Kind().String()
	}
	if t.Kind() != reflect.Struct {
		return t.String()
	}
	var fields []string
	for f := range t.Fields() {
		fields = append(fields, fmt.Sprintf("%s.%s %t %s %q", f.PkgPath, f.Name, f.Anonymous, typeText(f.Type, true), f.Tag))
	}
	return "struct{" + strings.Join(fields, ";") + "}"
}
