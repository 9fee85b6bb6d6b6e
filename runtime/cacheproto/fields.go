package cacheproto

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

func (adapter) Fields(message any) (fields []shape.MessageField, unknown []byte) {
	m := message.(proto.Message).ProtoReflect()
	for field, v := range m.Range {
		fields = append(fields, shape.MessageField{Number: int32(field.Number()), Value: plainValue(v)})
	}
	slices.SortFunc(fields, func(a, b shape.MessageField) int { return cmp.Compare(a.Number, b.Number) })
	return fields, sortUnknown(m.GetUnknown())
}

func plainValue(v protoreflect.Value) any {
	switch v := v.Interface().(type) {
	case protoreflect.Message:
		return shape.Nested{Message: v.Interface()}
	case protoreflect.List:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = plainValue(v.Get(i))
		}
		return list
	case protoreflect.Map:
		entries := make(map[any]any, v.Len())
		for key, elem := range v.Range {
			entries[key.Interface()] = plainValue(elem)
		}
		return entries
	case protoreflect.EnumNumber:
		return int32(v)
	default:
		return v
	}
}

// sortUnknown orders fields by number, since proto.Equal ignores the order of different ones.
func sortUnknown(raw []byte) []byte {
	if len(raw) == 0 {
		return nil
	}
	byNumber := map[protowire.Number][]byte{}
	for rest := raw; len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return raw
		}
		byNumber[number] = append(byNumber[number], rest[:size]...)
		rest = rest[size:]
	}
	var sorted []byte
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		sorted = append(sorted, byNumber[number]...)
	}
	return sorted
}
