package cacheproto

import (
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Only is what generated code calls for the option only. It reports whether the request has those
// fields and no other, not even one that is unknown to this program. Fields go by their names in
// Go, and a field of a field has dots in its name.
func Only(request proto.Message, fields ...string) bool {
	return countSet(request.ProtoReflect(), "", fields) == len(fields)
}

// countSet returns how many of the fields are set in m, whose own have that prefix. It returns -1
// if any other is.
func countSet(m protoreflect.Message, prefix string, fields []string) (count int) {
	if len(m.GetUnknown()) > 0 || hasExtension(m) {
		return -1
	}
	for _, field := range fieldsOf(m.Descriptor()) {
		if !m.Has(field.FieldDescriptor) {
			continue
		}
		within := -1
		for _, path := range fields {
			rest, ok := strings.CutPrefix(path, prefix)
			name, rest, nested := strings.Cut(rest, ".")
			// The name has an underscore at its end where it would be that of a method.
			switch {
			case !ok || strings.TrimRight(name, "_") != field.name:
			case !nested:
				within = 1
			case field.Message() != nil && !field.IsList() && !field.IsMap():
				within = countSet(m.Get(field.FieldDescriptor).Message(), path[:len(path)-len(rest)], fields)
			}
		}
		if within < 0 {
			return -1
		}
		count += within
	}
	return count
}

func hasExtension(m protoreflect.Message) bool {
	if m.Descriptor().ExtensionRanges().Len() == 0 {
		return false
	}
	found := false
	m.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		found = field.IsExtension()
		return !found
	})
	return found
}

type namedField struct {
	protoreflect.FieldDescriptor
	// name is empty if two fields would have it, so that neither is taken for the other.
	name string
}

var fieldsByMessage sync.Map

func fieldsOf(message protoreflect.MessageDescriptor) []namedField {
	if fields, ok := fieldsByMessage.Load(message); ok {
		return fields.([]namedField)
	}
	fields, first := make([]namedField, message.Fields().Len()), map[string]int{}
	for i := range fields {
		field := message.Fields().Get(i)
		name := strings.TrimRight(goName(string(field.Name())), "_")
		if other, taken := first[name]; taken {
			fields[other].name, name = "", ""
		} else {
			first[name] = i
		}
		fields[i] = namedField{field, name}
	}
	fieldsByMessage.Store(message, fields)
	return fields
}

// goName spells the name of a field as protoc-gen-go does: user_id is UserId, and sha1sum Sha1Sum.
func goName(name string) string {
	isLower := func(i int) bool { return i < len(name) && 'a' <= name[i] && name[i] <= 'z' }
	var out []byte
	for i, c := range []byte(name) {
		switch {
		case c == '_' && i == 0:
			out = append(out, 'X')
		case c == '_' && isLower(i+1):
		case isLower(i) && (i == 0 || name[i-1] == '_' || name[i-1] <= '9'):
			out = append(out, c-'a'+'A')
		default:
			out = append(out, c)
		}
	}
	return string(out)
}
