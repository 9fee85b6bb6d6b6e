package cachehttp

import (
	"cmp"
	"encoding"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/keypart"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// typedName builds the name that a reader would, from the source, scope and parts in a query. The
// forms are those of one cache's keys, or of one kind of tag. guessed says that the type of some part
// is not known.
func typedName(head func(key.Space) string, space key.Space, known *knownCache, forms []*form, query url.Values) (name string, guessed bool, _ error) {
	source, typed := query.Get("source"), query["part"]
	if !strings.HasPrefix(source, "@") {
		source = space.From(source).Source()
	}
	if sources := known.sources(); len(sources) > 0 && !slices.Contains(sources, source) {
		return "", false, badInput("The cache %s has no such source. It has %s.", known.name, listSources(sources))
	}
	i := slices.IndexFunc(forms, func(f *form) bool {
		return (f.Scope != nil) == query.Has("scope") && slices.EqualFunc(f.Parts, typed, func(p engine.Part, text string) bool {
			return p.Constant == "" || unescape(p.Constant) == text
		})
	})
	if i < 0 {
		return "", false, misfit(known, forms)
	}

	f, scope := forms[i], ""
	if f.Scope != nil {
		text, err := partText(f.Scope.Type, query.Get("scope"))
		if err != nil {
			return "", false, badInput("The scope %v.", err)
		}
		if text == "" {
			return "", false, badInput("Give the scope. A read with an empty one is never cached.")
		}
		scope, guessed = "/"+text, f.Scope.Type == nil
	}
	parts := make([]string, len(typed))
	for i, p := range f.Parts {
		if parts[i] = p.Constant; p.Constant != "" {
			continue
		}
		var err error
		if parts[i], err = partText(p.Type, typed[i]); err != nil {
			return "", false, badInput("%s %v.", cmp.Or(p.Label, fmt.Sprint("Part ", i+1)), err)
		}
		guessed = guessed || p.Type == nil
	}
	return key.Join(head(space.At(source)), scope, parts), guessed, nil
}

func listSources(sources []string) string {
	names := make([]string, len(sources))
	for i, source := range sources {
		names[i] = sourceName(source)
	}
	return strings.Join(names, ", ")
}

func sourceName(source string) string {
	if source == "" {
		return "the default source"
	}
	return unescape(source[1:])
}

func misfit(known *knownCache, forms []*form) error {
	if len(forms) == 0 {
		return badInput("No reader of %s is known to have that, so its parts cannot be typed in.", known.name)
	}
	var shapes []string
	for _, f := range forms {
		shapes = append(shapes, f.pattern(cmp.Or(f.kind, known.name)))
	}
	return badInput("Those parts fit no reader, so they would find nothing. Give a scope if there is one after the slash, "+
		"and each part after a colon: %s.", strings.Join(shapes, " or "))
}

// pattern shows the form as in "orders/‹scope›:‹id›".
func (f *form) pattern(head string) string {
	scope, parts := "", make([]string, len(f.Parts))
	if f.Scope != nil {
		scope = "/‹scope›"
	}
	for i, p := range f.Parts {
		parts[i] = cmp.Or(p.Constant, "‹"+cmp.Or(p.Label, fmt.Sprint("part ", i+1))+"›")
	}
	return key.Join(head, scope, parts)
}

// tagPattern shows the form as in "buyer(id)".
func (f *form) tagPattern() string {
	parts := make([]string, len(f.Parts))
	for i, p := range f.Parts {
		parts[i] = cmp.Or(p.Label, "…")
	}
	return f.kind + "(" + strings.Join(parts, ", ") + ")"
}

// A typing is how a person writes values of some type.
type typing struct {
	// what completes "must be".
	what string
	// read sets a value. It is nil for a type that cannot be typed in.
	read func(v reflect.Value, text string) error
}

func typingOf(t reflect.Type) typing {
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return typing{"text", func(v reflect.Value, text string) error { v.SetString(text); return nil }}
	case kind == reflect.Bool:
		return parsing("true or false", strconv.ParseBool)
	case t == reflect.TypeFor[time.Duration]():
		return parsing("a duration, such as 90s", time.ParseDuration)
	case kind >= reflect.Int && kind <= reflect.Int64:
		return parsing("a whole number", func(text string) (int64, error) { return strconv.ParseInt(text, 10, t.Bits()) })
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		return parsing("a whole number, 0 or more", func(text string) (uint64, error) { return strconv.ParseUint(text, 10, t.Bits()) })
	case kind == reflect.Float32 || kind == reflect.Float64:
		return parsing("a number", func(text string) (float64, error) { return strconv.ParseFloat(text, t.Bits()) })
	case shape.Of(t) == shape.Time:
		return parsing("a time in the zone that the key has, such as 2026-03-01T09:30:00Z", func(text string) (time.Time, error) {
			return time.Parse(time.RFC3339Nano, text)
		})
	case (kind == reflect.Array || kind == reflect.Slice) && t.Elem() == reflect.TypeFor[byte]():
		what := "hexadecimal digits"
		if kind == reflect.Array && t.Len() == 16 {
			what = "a UUID"
		}
		return parsing(what, func(text string) ([]byte, error) {
			data, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
			if kind == reflect.Array && len(data) != t.Len() {
				return nil, errors.New("it has another length")
			}
			return append([]byte{}, data...), err
		})
	case shape.Of(t) == shape.Opaque && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return typing{"in its usual text form", func(v reflect.Value, text string) error {
			return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(strings.TrimSpace(text)))
		}}
	}
	return typing{}
}

func parsing[T any](what string, parse func(string) (T, error)) typing {
	return typing{what, func(v reflect.Value, text string) error {
		parsed, err := parse(strings.TrimSpace(text))
		if err == nil {
			v.Set(reflect.ValueOf(parsed).Convert(v.Type()))
		}
		return err
	}}
}

// partText returns what a key has for a part that was typed in. With no type it is taken as a string,
// whose text is also that of a number with the same digits.
func partText(t reflect.Type, typed string) (string, error) {
	if t == nil {
		return string(keypart.AppendText(nil, typed)), nil
	}
	typing := typingOf(t)
	if typing.read == nil {
		if typed = strings.TrimSpace(typed); !asInKey(typed) {
			return "", fmt.Errorf("is a %v, which cannot be typed in. %s", t, storedHint(t))
		}
		return typed, nil
	}
	var (
		text []byte
		err  error
	)
	v := reflect.New(t).Elem()
	panicked := report.Guard("a marshaler", func() {
		if err = typing.read(v, typed); err == nil {
			text, err = keypart.AppendAny(nil, v.Interface())
		}
	})
	if err != nil || panicked != nil {
		return "", fmt.Errorf("is of type %v, so it must be %s", t, typing.what)
	}
	return string(text), nil
}

// asInKey reports whether text could be how a key writes a struct, a list, a map, an interface or nil.
func asInKey(text string) bool {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(" :/{}#\uFFFD", r) }
	return !strings.ContainsFunc(text, unfit) && strings.ContainsAny(text, "([!")
}

// couldBe reports whether a key could have the text for a part of type t. Where that is hard to tell, it could.
func couldBe(t reflect.Type, text string) bool {
	if t == nil || strings.HasPrefix(text, "!") { // a nil pointer
		return true
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		t = reflect.TypeFor[int64]()
	case kind == reflect.String, kind >= reflect.Bool && kind <= reflect.Uintptr:
	case kind == reflect.Array && t.Elem() == reflect.TypeFor[byte]() && t.Len() > 0:
	default:
		return true
	}
	again, err := partText(t, unescape(text))
	return err == nil && again == text
}

// storedHint says how a key writes a type that cannot be typed in.
func storedHint(t reflect.Type) string {
	example := "[1,2]"
	switch t.Kind() {
	case reflect.Struct:
		var text []byte
		_ = report.Guard("a marshaler", func() { text, _ = keypart.AppendAny(nil, reflect.Zero(t).Interface()) }) // there is a fallback
		example = cmp.Or(string(text), "(ID=1)")
	case reflect.Map:
		example = "[a=1,b=2]"
	case reflect.Interface:
		example = "int(1)"
	}
	return "Give it as it stands in a key, as in " + example
}

// A field is one input of a form.
type field struct {
	Name  string `json:"field"`
	Label string `json:"label"`
	Type  string `json:"type,omitempty"`
	Hint  string `json:"hint,omitempty"`
	// Constant is set if it needs no typing.
	Constant string `json:"constant,omitempty"`
}

func (f *form) fields() (fields []field) {
	add := func(name, label string, p engine.Part) {
		in := field{Name: name, Label: label, Constant: unescape(p.Constant)}
		switch {
		case p.Constant != "":
		case p.Computed:
			in.Hint = "its value, as text or a number"
		case p.Type == nil:
			in.Hint = "text or a number"
		case typingOf(p.Type).read == nil:
			in.Type, in.Hint = p.Type.String(), "cannot be typed in. "+storedHint(p.Type)
		default:
			in.Type, in.Hint = p.Type.String(), typingOf(p.Type).what
		}
		fields = append(fields, in)
	}
	if f.Scope != nil {
		add("scope", strings.TrimSuffix("Scope: "+f.Scope.Label, ": "), *f.Scope)
	}
	for i, p := range f.Parts {
		add("part", cmp.Or(p.Label, fmt.Sprint("Part ", i+1)), p)
	}
	return fields
}
