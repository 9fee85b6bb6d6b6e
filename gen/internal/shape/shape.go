// Package shape decides from a type alone whether the runtime could key or store its values. It
// restates over go/types the rules of docs/values.md, which the runtime applies by reflection.
package shape

import (
	"fmt"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"
)

// Encoding is what is to be made of a value.
type Encoding uint8

// The encodings.
const (
	Key Encoding = iota
	Binary
	JSON
)

// Problem is the first part of a type that an encoding refuses.
type Problem struct {
	// Path leads to the field, and Reason follows it in a sentence.
	Path, Reason string
	// Advice says what to do if the type is a result.
	Advice string
}

func (p *Problem) String() string { return p.Path + " " + p.Reason }

// Report is what Check found.
type Report struct {
	Problem *Problem
	// Protobuf says that the type holds a protobuf message.
	Protobuf bool
}

// Check inspects the type of the value called name. It accepts type parameters, which the
// constructor checks once they have arguments.
func Check(encoding Encoding, name string, t types.Type, typeString func(types.Type) string) Report {
	w := &walker{key: encoding == Key, typeString: typeString}
	problem := w.check(t, name, false)
	if encoding != Key && isStream(t) {
		problem = &Problem{name, "is an open stream or handle (" + typeString(t) + ")", "cache a method that reads it into plain data"}
	}
	if problem == nil && encoding == JSON {
		problem = (&jsonWalker{typeString: typeString}).check(t, name)
	}
	return Report{Problem: problem, Protobuf: w.protobuf}
}

type walker struct {
	key        bool
	typeString func(types.Type) string
	seen       typeutil.Map
	protobuf   bool
}

func (w *walker) check(t types.Type, path string, inField bool) *Problem {
	if w.seen.Set(t, true) != nil {
		return nil
	}
	if t.Underlying() == types.Typ[types.Invalid] {
		return &Problem{path, "has a type that is not declared, or comes from C", "declare it, or first run the generator that writes it"}
	}
	switch class := classOf(t); {
	case class == refused, class == handle && !w.key:
		advice := "return plain data, or write immutable remote=off to share the value itself"
		if inField {
			advice = "return plain data, tag the field `cache:\"-\"` to have it come back zero, or give the cache a codec="
		}
		return &Problem{path, "is " + describe(t, w.typeString), advice}
	case class == message:
		w.protobuf = true
		return nil
	case class == atomic:
		return w.check(atomicContent(t), path, inField)
	case class != plain && class != handle:
		return nil
	}
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		return w.check(u.Elem(), path, inField)
	case *types.Map:
		if p := w.check(u.Key(), path+"[key]", inField); p != nil {
			return p
		}
		return w.check(u.Elem(), path+"[]", inField)
	case interface{ Elem() types.Type }:
		return w.check(u.Elem(), path+"[]", inField)
	case *types.Interface:
		w.protobuf = w.protobuf || hasProtoReflect(t)
	case *types.Struct:
		for i := range u.NumFields() {
			if skipped(u, i) {
				continue
			}
			if p := w.check(u.Field(i).Type(), path+"."+u.Field(i).Name(), true); p != nil {
				return p
			}
		}
	}
	return nil
}

// isStream reports whether t is an interface such as a file, a cursor or a gRPC stream.
func isStream(t types.Type) bool {
	if _, param := types.Unalias(t).(*types.TypeParam); param || !types.IsInterface(t) {
		return false
	}
	methods := types.NewMethodSet(t)
	return methods.Lookup(nil, "Close") != nil || methods.Lookup(nil, "RecvMsg") != nil
}

func describe(t types.Type, typeString func(types.Type) string) string {
	switch t.Underlying().(type) {
	case *types.Signature:
		return fmt.Sprintf("a func (%s)", typeString(t))
	case *types.Chan:
		return fmt.Sprintf("a channel (%s)", typeString(t))
	}
	return fmt.Sprintf("of type %s, which cannot be copied", typeString(t))
}

// OwnKeyText reports whether a key spells t through its methods, and so unlike a type defined from it.
func OwnKeyText(t types.Type) bool {
	class := classOf(t)
	return class == opaque || class == message
}
