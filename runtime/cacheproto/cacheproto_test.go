package cacheproto_test

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	_ "github.com/cachegen/cachegen/runtime/cacheproto"
	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/keypart"
)

const limit = 1 << 16

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func through[T any](c typed[T], v T) T {
	return must(c.Decode(string(must(c.Append(nil, v, limit)))))
}

func copyOf[T any](v T) T { return through(binaryOf[T](), v) }

func key[T any](v T) string { return string(must(keypart.Append(nil, v))) }

func document() *structpb.Value {
	return must(structpb.NewValue(map[string]any{"b": []any{"", 0, nil, true}, "a:": map[string]any{}}))
}

func withUnknown(raw string) *timestamppb.Timestamp {
	m := &timestamppb.Timestamp{Seconds: 1}
	m.ProtoReflect().SetUnknown([]byte(raw))
	return m
}

func TestMessagesComeBackEqual(t *testing.T) {
	type Page struct {
		*timestamppb.Timestamp
		Note   string
		Inline wrapperspb.StringValue
		List   []*structpb.Value
		ByName map[string]*structpb.Value
		Any    any
		Proto  proto.Message
	}
	want := &Page{
		Timestamp: withUnknown("\x78\x01"), Note: "beside an embedded message", Inline: wrapperspb.StringValue{Value: "v"},
		List: []*structpb.Value{nil, {}, document()}, ByName: map[string]*structpb.Value{"d": document()},
		Any: []*structpb.Value{document()}, Proto: (*structpb.Value)(nil),
	}
	got := copyOf(want)
	if got.Note != want.Note || got.List[0] != nil || got.List[1] == nil {
		t.Errorf("got %+v", got)
	}
	partial := &descriptorpb.UninterpretedOption_NamePart{NamePart: new("lacks a required field")}
	for i, pair := range [][2]proto.Message{
		{copyOf(document()), document()}, {copyOf(partial), partial},
		{got.Timestamp, want.Timestamp}, {&got.Inline, &want.Inline}, {got.List[2], document()}, {got.ByName["d"], document()},
		{got.Any.([]*structpb.Value)[0], document()}, {got.Proto, want.Proto},
	} {
		if !proto.Equal(pair[0], pair[1]) {
			t.Errorf("case %d: got %v, want %v", i, pair[0], pair[1])
		}
	}
}

type protoCodec struct{}

func (protoCodec) Marshal(v any) ([]byte, error) { return proto.Marshal(v.(proto.Message)) }
func (protoCodec) Unmarshal(data []byte, v any) error {
	return proto.Unmarshal(data, v.(proto.Message))
}

func TestProtobufAsTheUsersCodec(t *testing.T) {
	c := typed[*structpb.Value]{codec.NewCustom(reflect.TypeFor[*structpb.Value](), protoCodec{})}
	for _, want := range []*structpb.Value{nil, {}, document()} {
		if got := through(c, want); !proto.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func nest(levels, copies int) *structpb.Value {
	v := structpb.NewBoolValue(true)
	for range levels {
		fields := map[string]*structpb.Value{}
		for i := range copies {
			fields[fmt.Sprint(i)] = v
		}
		v = structpb.NewStructValue(&structpb.Struct{Fields: fields})
	}
	return v
}

func TestLimits(t *testing.T) {
	c := binaryOf[*structpb.Value]()
	if deepest := nest(499, 1); !proto.Equal(copyOf(deepest), deepest) {
		t.Error("the deepest message changed")
	}
	ring := structpb.NewListValue(&structpb.ListValue{})
	ring.GetListValue().Values = []*structpb.Value{ring}
	for _, v := range []*structpb.Value{ring, nest(500, 1)} {
		if _, err := c.Append(nil, v, limit); err == nil || !strings.Contains(err.Error(), "cycle") {
			t.Errorf("as a value: %v", err)
		}
		if _, err := keypart.Append(nil, v); err == nil || !strings.Contains(err.Error(), "cycle") {
			t.Errorf("as a key: %v", err)
		}
	}
	for _, v := range []*structpb.Value{nest(100, 2), structpb.NewStringValue(strings.Repeat("x", limit))} {
		if _, err := c.Append(nil, v, limit); !errors.Is(err, codec.ErrTooLarge) {
			t.Errorf("got %v, want ErrTooLarge", err)
		}
	}
	if _, err := c.Append(nil, structpb.NewStringValue("\xff"), limit); err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("invalid text: %v", err)
	}
	if _, err := codec.NewBinary(reflect.TypeFor[*dynamicpb.Message]()); err == nil || !strings.Contains(err.Error(), "only generated") {
		t.Errorf("a dynamic message: %v", err)
	}
}

func TestKeysAgreeWithProtoEqual(t *testing.T) {
	marshaled := document()
	must(proto.Marshal(marshaled)) // fills its size cache
	messages := []proto.Message{
		document(), marshaled, (*structpb.Value)(nil), &structpb.Value{},
		structpb.NewStringValue(""), structpb.NewNumberValue(0), structpb.NewNullValue(),
		wrapperspb.Int32(1), wrapperspb.Int64(1), wrapperspb.Bytes([]byte{1}), wrapperspb.Bytes([]byte{2}),
		withUnknown(""), withUnknown("\x78\x01\x70\x02"), withUnknown("\x70\x02\x78\x01"), withUnknown("\x78\x01\x78\x02"), withUnknown("\x78\x02\x78\x01"),
		&descriptorpb.FileDescriptorProto{}, &descriptorpb.FileDescriptorProto{Name: new("")},
		&descriptorpb.FileDescriptorProto{Dependency: []string{}}, &descriptorpb.FileDescriptorProto{Dependency: []string{""}},
	}
	for _, a := range messages {
		for _, b := range messages {
			if proto.Equal(a, b) != (key(a) == key(b)) {
				t.Errorf("%v is %s and %v is %s", a, key(a), b, key(b))
			}
		}
	}
}

func TestFrozenMessages(t *testing.T) {
	c, v := binaryOf[[]any](), []any{withUnknown("\x78\x01")}
	value := fmt.Sprintf("%016x %+q\n", binaryOf[*structpb.Value]().Fingerprint(), must(c.Append(nil, v, limit)))
	for name, got := range map[string]string{
		"values_protobuf.txt": value,
		"parts_protobuf.txt":  key(document()) + "\n" + key(withUnknown("\x78\x01")) + "\n",
	} {
		if want := string(must(os.ReadFile("../../testdata/frozen/" + name))); got != want {
			t.Errorf("%s: got:\n%s\nwant:\n%s", name, got, want)
		}
	}
}

func FuzzMessages(f *testing.F) {
	type Reply struct {
		List []*structpb.Value
		Any  any
	}
	c := binaryOf[Reply]()
	f.Add(string(must(c.Append(nil, Reply{[]*structpb.Value{nil, document()}, withUnknown("\x78\x01")}, limit))))
	f.Fuzz(func(t *testing.T, data string) {
		got, err := c.Decode(data)
		if err != nil {
			return
		}
		again, err := c.Append(nil, got, 2*len(data)+limit)
		if err != nil {
			return // deeper than a writer allows
		}
		for i, m := range must(c.Decode(string(again))).List {
			if !proto.Equal(m, got.List[i]) {
				t.Fatalf("%v came back as %v", got.List[i], m)
			}
		}
	})
}

// typed is a Converter that knows its type.
type typed[T any] struct{ *codec.Converter }

func binaryOf[T any]() typed[T] { return typed[T]{must(codec.NewBinary(reflect.TypeFor[T]()))} }

func (c typed[T]) Append(dst []byte, v T, limit int) ([]byte, error) {
	return c.Converter.Append(dst, &v, limit)
}
func (c typed[T]) Decode(data string) (T, error) { return codec.Decode[T](c.Converter, data) }
