package shape

import "go/types"

var (
	bytesType = types.NewSlice(types.Typ[types.Byte])
	errorType = types.Universe.Lookup("error").Type()

	marshalSignature   = types.NewSignatureType(nil, nil, nil, nil, tuple(bytesType, errorType), false)
	unmarshalSignature = types.NewSignatureType(nil, nil, nil, tuple(bytesType), tuple(errorType), false)
)

func tuple(elems ...types.Type) *types.Tuple {
	var vars []*types.Var
	for _, t := range elems {
		vars = append(vars, types.NewParam(0, nil, "", t))
	}
	return types.NewTuple(vars...)
}

// method returns the signature of a method of t or of a pointer to it, or nil.
func method(t types.Type, name string) *types.Signature {
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	if f, ok := obj.(*types.Func); ok {
		return f.Signature()
	}
	return nil
}

// hasMethods goes by names alone.
func hasMethods(t types.Type, names ...string) bool {
	for _, name := range names {
		if method(t, name) == nil {
			return false
		}
	}
	return true
}

func hasMarshaler(t types.Type, name string) bool {
	m := method(t, name)
	return m != nil && types.Identical(m, marshalSignature)
}

func hasUnmarshaler(t types.Type, name string) bool {
	m := method(t, name)
	return m != nil && types.Identical(m, unmarshalSignature)
}

func hasPair(t types.Type, marshal, unmarshal string) bool {
	return hasMarshaler(t, marshal) && hasUnmarshaler(t, unmarshal)
}

// marshalsAsMapKey is for a map's key, which has no address, so a method of its pointer does not count.
func marshalsAsMapKey(t types.Type) bool {
	return hasMarshaler(t, "MarshalText") && types.NewMethodSet(t).Lookup(nil, "MarshalText") != nil
}

func hasProtoReflect(t types.Type) bool { return hasMethods(t, "ProtoReflect") }

// isProtoMessage reports whether t's ProtoReflect is the one that package proto calls.
func isProtoMessage(t types.Type) bool {
	m := method(t, "ProtoReflect")
	return m.Params().Len() == 0 && m.Results().Len() == 1 &&
		types.Unalias(m.Results().At(0).Type()).String() == "google.golang.org/protobuf/reflect/protoreflect.Message"
}
