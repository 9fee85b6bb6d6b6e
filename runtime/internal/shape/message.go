package shape

import (
	"errors"
	"reflect"
)

// Protobuf is set by the init function of package cacheproto, so that only its importers link protobuf.
var Protobuf MessageAdapter

// MessageAdapter does all that needs the protobuf module. A message is a pointer to a struct of class Message.
type MessageAdapter interface {
	// Describe returns the full name of the message struct t, and a text that changes with its schema.
	Describe(t reflect.Type) (name, schema string, err error)
	// Find returns the pointer type of the generated message with that full name, or nil.
	Find(name string) reflect.Type
	// Marshal fails with ErrTooLarge if the result would pass limit bytes. Its errors can be logged.
	Marshal(message any, limit int) ([]byte, error)
	// Unmarshal fills in an empty message, and does not keep data.
	Unmarshal(data []byte, message any) error
	// Fields returns the fields that are set, by number, and the unknown ones in a canonical order.
	Fields(message any) (fields []MessageField, unknown []byte)
}

// MessageField is a field that is set.
type MessageField struct {
	Number int32
	// Value is a predeclared scalar, a []byte, a Nested, or a []any or map[any]any of those.
	Value any
}

// Nested marks a message in a MessageField.
type Nested struct{ Message any }

var errNoAdapter = errors.New(`a protobuf message needs import _ "github.com/cachegen/cachegen/runtime/cacheproto"`)

// DescribeMessage is Protobuf.Describe, or an error that says how to get the adapter.
func DescribeMessage(t reflect.Type) (name, schema string, err error) {
	if Protobuf == nil {
		return "", "", errNoAdapter
	}
	return Protobuf.Describe(t)
}

// isMessage tells a message from a struct that embeds one, and may have other fields.
func isMessage(t reflect.Type) bool {
	if !hasProtoReflect(reflect.PointerTo(t)) {
		return false
	}
	for f := range t.Fields() {
		if f.Anonymous && (hasProtoReflect(f.Type) || hasProtoReflect(reflect.PointerTo(f.Type))) {
			return false
		}
	}
	return true
}

func hasProtoReflect(t reflect.Type) bool {
	_, ok := t.MethodByName("ProtoReflect")
	return ok
}
