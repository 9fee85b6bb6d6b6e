// Package cacheproto lets protobuf messages be cached and be parts of keys.
//
// Generated code imports it wherever it sees a message. Import it yourself
// only if messages reach the cache solely inside interface values:
//
//	import _ "github.com/cachegen/cachegen/runtime/cacheproto"
package cacheproto

import (
	"errors"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

func init() { shape.Protobuf = adapter{} }

const maxDepth = 1000

var (
	errNotGenerated = errors.New("only generated protobuf messages can be cached")
	errTooDeep      = fmt.Errorf("a protobuf message has a cycle or is nested over %d deep", maxDepth)
)

type adapter struct{}

func (adapter) Find(name string) reflect.Type {
	found, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name))
	if err != nil {
		return nil
	}
	return reflect.TypeOf(found.Zero().Interface())
}

func (adapter) Marshal(message any, limit int) ([]byte, error) {
	m := message.(proto.Message)
	// proto.Size overflows the stack on a cycle, and may never finish on shared messages.
	g := gauge{room: limit}
	if g.message(m.ProtoReflect(), 1); g.err != nil {
		return nil, g.err
	}
	options := proto.MarshalOptions{AllowPartial: true}
	if options.Size(m) > limit {
		return nil, shape.ErrTooLarge
	}
	data, err := options.Marshal(m)
	if err != nil {
		return nil, shape.Conceal(err, "protobuf cannot write a %T; its strings must be UTF-8", message)
	}
	return data, nil
}

func (adapter) Unmarshal(data []byte, message any) error {
	// Protobuf counts a map entry as a level of its own.
	return proto.UnmarshalOptions{AllowPartial: true, RecursionLimit: 2*maxDepth + 1}.Unmarshal(data, message.(proto.Message))
}

// gauge walks a message until it is too deep, or has more values than there is room for at a byte each.
type gauge struct {
	room int
	err  error
}

func (g *gauge) spend(n int) bool {
	if g.room -= n; g.room < 0 && g.err == nil {
		g.err = shape.ErrTooLarge
	}
	return g.err == nil
}

func (g *gauge) message(m protoreflect.Message, depth int) bool {
	if depth > maxDepth {
		g.err = errTooDeep
		return false
	}
	m.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		return g.spend(1) && g.field(field, v, depth)
	})
	return g.err == nil
}

func (g *gauge) field(field protoreflect.FieldDescriptor, v protoreflect.Value, depth int) bool {
	switch {
	case field.IsMap():
		if g.spend(v.Map().Len()) && field.MapValue().Message() != nil {
			v.Map().Range(func(_ protoreflect.MapKey, v protoreflect.Value) bool { return g.message(v.Message(), depth+1) })
		}
	case field.IsList():
		if list := v.List(); g.spend(list.Len()) && field.Message() != nil {
			for i := 0; i < list.Len() && g.err == nil; i++ {
				g.message(list.Get(i).Message(), depth+1)
			}
		}
	case field.Message() != nil:
		g.message(v.Message(), depth+1)
	}
	return g.err == nil
}
