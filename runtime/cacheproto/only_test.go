package cacheproto

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	gofeaturespb "google.golang.org/protobuf/types/gofeaturespb"
)

func TestOnly(t *testing.T) {
	type field = descriptorpb.FieldDescriptorProto
	extended := &descriptorpb.FeatureSet{EnumType: descriptorpb.FeatureSet_OPEN.Enum()}
	proto.SetExtension(extended, gofeaturespb.E_Go, &gofeaturespb.GoFeatures{})
	sized := &field{TypeName: new("x")}
	proto.Size(sized)
	for name, c := range map[string]struct {
		request proto.Message
		fields  []string
		want    bool
	}{
		"present at zero":      {&field{Proto3Optional: new(false)}, []string{"Proto3Optional"}, true},
		"with its size cached": {sized, []string{"TypeName"}, true},
		"nil":                  {(*field)(nil), []string{"Name"}, false},
		"another":              {&field{Name: new("x"), Number: new(int32(0))}, []string{"Name"}, false},
		"one is missing":       {&field{Name: new("x")}, []string{"Name", "Number"}, false},
		"within":               {&field{Options: &descriptorpb.FieldOptions{Lazy: new(true)}}, []string{"Options.Lazy"}, true},
		"another within":       {&field{Options: &descriptorpb.FieldOptions{Lazy: new(true), Packed: new(true)}}, []string{"Options.Lazy"}, false},
		"an extension":         {extended, []string{"EnumType"}, false},
	} {
		if got := Only(c.request, c.fields...); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestGoName(t *testing.T) {
	for name, want := range map[string]string{
		"user_id": "UserId", "sha1sum": "Sha1Sum", "userID": "UserID", "_a": "XA", "a_1": "A_1", "a_B": "A_B", "a__b": "A_B",
	} {
		if got := goName(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
