package keypart

import (
	"flag"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line can override.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func isSafe(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsAny(s, " :/{}#") && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

// Values are drawn from few choices that look like the format's own marks, so that near misses are common.
var awkward = rapid.SampledFrom([]string{"", "a", ",", "a,a", "=", `""`, "!nil", "[]", "[a]", ")", "%2C", ":", "\xff", "int(0)"})

func orNil[T any](g *rapid.Generator[T]) *rapid.Generator[T] {
	var zero T
	return rapid.OneOf(rapid.Just(zero), g)
}

func listOf[T any](g *rapid.Generator[T]) *rapid.Generator[[]T] {
	return orNil(rapid.SliceOfN(g, 0, 2))
}

func mapOf[T any](g *rapid.Generator[T]) *rapid.Generator[map[string]T] {
	return orNil(rapid.MapOfN(awkward, g, 0, 2))
}

func dynamic(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.SampledFrom([]any{nil, 0, uint(0), UserID(0), 0.0, "0", false, (*int)(nil), []byte{}, []byte{0}, [1]byte{}, Tree{}}), awkward.AsAny(),
	}
	if depth > 0 {
		inner := dynamic(depth - 1)
		choices = append(choices, listOf(inner).AsAny(), mapOf(inner).AsAny(), rapid.Ptr(inner, true).AsAny())
	}
	return rapid.OneOf(choices...)
}

func oneTextExactlyWhenEqual[T any](t *testing.T, g *rapid.Generator[T]) {
	t.Run(reflect.TypeFor[T]().String(), rapid.MakeCheck(func(t *rapid.T) {
		values := rapid.SliceOfN(g, 30, 30).Draw(t, "values")
		texts := make([]string, len(values))
		for i, v := range values {
			if texts[i] = text(v); !isSafe(texts[i]) || text(v) != texts[i] {
				t.Fatalf("%q is unsafe or unstable", texts[i])
			}
			for j, other := range values[:i] {
				if reflect.DeepEqual(v, other) != (texts[i] == texts[j]) {
					t.Fatalf("%#v is %q and %#v is %q", v, texts[i], other, texts[j])
				}
			}
		}
	}))
}

func TestOneTextExactlyWhenEqual(t *testing.T) {
	type Pair struct {
		A *string
		b []string
	}
	oneTextExactlyWhenEqual(t, listOf(listOf(awkward)))
	oneTextExactlyWhenEqual(t, listOf(rapid.Ptr(rapid.Ptr(awkward, true), true)))
	oneTextExactlyWhenEqual(t, mapOf(mapOf(awkward)))
	oneTextExactlyWhenEqual(t, rapid.Ptr(listOf(listOf(rapid.ByteMax(1))), true))
	oneTextExactlyWhenEqual(t, rapid.Float32())
	oneTextExactlyWhenEqual(t, dynamic(2))
	oneTextExactlyWhenEqual(t, listOf(rapid.Custom(func(t *rapid.T) Pair {
		return Pair{rapid.Ptr(awkward, true).Draw(t, "A"), listOf(awkward).Draw(t, "b")}
	})))
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "a b:c/{d}#", "%41", "é\xc3\u2028\ufffd\x00\x7f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		escaped := string(AppendText(nil, s))
		if back, err := url.PathUnescape(escaped); !isSafe(escaped) || back != s || err != nil {
			t.Fatalf("%q became %q, which reads as %q, %v", s, escaped, back, err)
		}
	})
}
