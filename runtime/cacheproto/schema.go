package cacheproto

import (
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func (adapter) Describe(t reflect.Type) (name, schema string, err error) {
	m, ok := reflect.New(t).Interface().(proto.Message)
	if !ok {
		return "", "", errNotGenerated
	}
	// The schema of a dynamic message is in its value, so a new one has none.
	desc := m.ProtoReflect().Descriptor()
	if desc == nil {
		return "", "", errNotGenerated
	}
	return string(desc.FullName()), string(appendSchema(nil, desc, map[protoreflect.FullName]bool{})), nil
}

// appendSchema covers added fields too: protobuf would read an old value, but with the new field unset.
func appendSchema(text []byte, desc protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool) []byte {
	text = append(text, desc.FullName()...)
	if seen[desc.FullName()] {
		return text
	}
	seen[desc.FullName()] = true
	text = append(text, '{')
	for i := range desc.Fields().Len() {
		f := desc.Fields().Get(i)
		text = fmt.Appendf(text, "%d %s %d %d %t ", f.Number(), f.Name(), f.Kind(), f.Cardinality(), f.HasPresence())
		if oneof := f.ContainingOneof(); oneof != nil {
			text = fmt.Appendf(text, "%s ", oneof.Name())
		}
		if f.Enum() != nil {
			text = append(text, f.Enum().FullName()...)
		}
		if f.Message() != nil {
			text = appendSchema(text, f.Message(), seen)
		}
		text = append(text, ';')
	}
	return append(text, '}')
}
