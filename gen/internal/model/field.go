package model

import (
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// Field is a field of a struct parameter, as only= or each= names it.
type Field struct {
	*Expr
	Param int
	// Message says that the parameter is a protobuf message.
	Message bool

	steps []step
	index fieldPath
}

// A step leads from a struct to one of its fields. An embedded struct takes a step of its own.
type step struct {
	name string
	// field is nil if a message shows it only through a getter.
	field *types.Var
	tag   reflect.StructTag
}

// Path returns the names that lead from the parameter to the field, with dots between them.
func (f *Field) Path() string {
	names := make([]string, len(f.steps))
	for i, s := range f.steps {
		names[i] = s.name
	}
	return strings.Join(names, ".")
}

// Selector returns what follows the parameter in an assignment to the field.
func (f *Field) Selector() string {
	if f.Message {
		return "." + f.Path()
	}
	return f.Pieces[1].Text
}

// overlaps reports whether the fields are the same, or one holds the other.
func (f *Field) overlaps(other *Field) bool {
	a, b := f.Path()+".", other.Path()+"."
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

func (p fieldPath) overlaps(other fieldPath) bool {
	n := min(len(p), len(other))
	return slices.Equal(p[:n], other[:n])
}

// field returns the field that e is, or nil if it is anything else.
func (b *builder) field(e *Expr) *Field {
	if len(e.Pieces) != 2 || e.Pieces[0].Var.Kind != ParamVar {
		return nil
	}
	t, text := e.Pieces[0].Type, e.Pieces[1].Text
	f := &Field{Expr: e, Param: e.Pieces[0].Var.Index, Message: isGeneratedMessage(t), index: b.follow(t, text)}
	for text != "" {
		m := selector.FindStringSubmatch(text)
		if m == nil {
			return nil
		}
		var steps []step
		if f.Message {
			steps, t = messageStep(t, m[1], m[2] != "")
		} else if m[2] == "" {
			steps, t = b.structSteps(t, m[1])
		}
		if steps == nil {
			return nil
		}
		f.steps, text = append(f.steps, steps...), text[len(m[0]):]
	}
	return f
}

func (b *builder) structSteps(t types.Type, name string) (steps []step, _ types.Type) {
	obj, index, _ := types.LookupFieldOrMethod(t, true, b.unit.Types, name)
	if _, isField := obj.(*types.Var); !isField {
		return nil, nil
	}
	for _, i := range index {
		fields, ok := pointee(t).Underlying().(*types.Struct)
		if !ok || isGeneratedMessage(t) {
			return nil, nil
		}
		steps, t = append(steps, step{fields.Field(i).Name(), fields.Field(i), reflect.StructTag(fields.Tag(i))}), fields.Field(i).Type()
	}
	return steps, t
}

// messageStep takes a field of a message or its getter, which is all that the member of a oneof has.
func messageStep(t types.Type, selected string, called bool) ([]step, types.Type) {
	name, isGetter := selected, false
	if called {
		name, isGetter = strings.CutPrefix(selected, "Get")
	}
	if !isGeneratedMessage(t) || called && !isGetter {
		return nil, nil
	}
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, selected)
	if obj == nil {
		return nil, nil
	}
	result := obj.Type()
	if getter, ok := result.(*types.Signature); ok {
		result = getter.Results().At(0).Type()
	}
	fields, hidden := pointee(t).Underlying().(*types.Struct), false
	for i := range fields.NumFields() {
		field, tag := fields.Field(i), reflect.StructTag(fields.Tag(i))
		if field.Name() == name && tag.Get("protobuf") != "" {
			return []step{{name, field, tag}}, result
		}
		hidden = hidden || tag.Get("protobuf_oneof") != "" || field.Name() == "xxx_hidden_"+name
	}
	if !hidden || !called || isInterface(result) {
		return nil, nil
	}
	return []step{{name: name}}, result
}

// isGeneratedMessage tells a message from a struct that embeds one.
func isGeneratedMessage(t types.Type) bool {
	_, index, _ := types.LookupFieldOrMethod(t, true, nil, "ProtoReflect")
	return len(index) == 1 && is[*types.Struct](pointee(t))
}

// pointee returns what t points to, or t if it is no pointer.
func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}
