package lifetimes

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// printedEntry checks that the cache's one entry is printable, and decodes its body.
func printedEntry(w *world, name string, body any) (key string) {
	w.Helper()
	keys := w.keys(name + ":*")
	if len(keys) != 1 {
		w.Fatalf("the cache's keys are %q", keys)
	}
	raw, err := w.Redis.Get(ctx, keys[0]).Result()
	w.Check(err)
	header, rest, _ := strings.Cut(raw, "\n")
	if !utf8.ValidString(raw) || strings.ContainsFunc(header+rest, unicode.IsControl) {
		w.Errorf("not printable: %q", raw)
	}
	w.Check(json.Unmarshal([]byte(rest), body))
	return keys[0]
}

var texts = []string{"", "null", "two\nlines \x00\x1b[2J\t\"quoted\" {é}", "\x7f\u009b2J", strings.Repeat("long", 100)}

func TestJSONHitEqualsMiss(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := open(w, NewCachedAssorted, w.peer())
		// JSON cannot hold the last, so that is loaded twice.
		for _, text := range append(texts[:len(texts):len(texts)], "\xff") {
			miss, err := repo.Echo(ctx, text)
			w.Check(err)
			hit, err := open(w, NewCachedAssorted, w.first).Echo(ctx, text)
			if err != nil || !reflect.DeepEqual(hit, miss) {
				w.Errorf("%q came back as %v, %v", text, hit, err)
			}
		}
		w.expectLoads(0, len(texts)+2)
	})
}

func TestJSONEntryIsPrintable(t *testing.T) {
	onRedis(t, func(w *world) {
		repo := open(w, NewCachedAssorted, w.peer())
		for _, text := range texts {
			want, err := repo.Echo(ctx, text)
			w.Check(err)
			var body struct {
				Key   string
				Value *string
			}
			key := printedEntry(w, "text", &body)
			wantKey := key
			if len(text) > 200 {
				wantKey = w.Prefix + ":text:" + text // which Redis's key abridges
			}
			if body.Key != wantKey || !reflect.DeepEqual(body.Value, want) {
				w.Errorf("%q is stored as %+v", text, body)
			}
			w.Check(w.Redis.Del(ctx, key).Err())
		}
	})
}

func TestJSONEntryShowsItsArguments(t *testing.T) {
	onRedis(t, func(w *world) {
		want, err := open(w, NewCachedScheduled, w.peer()).Search(ctx, newFilter())
		w.Check(err)
		w.awaitLoads(w.src, 0, 3) // a reload writes them again
		var body struct {
			Args  *Filter
			Value string
		}
		if printedEntry(w, "search", &body); body.Value != want || !reflect.DeepEqual(body.Args, newFilter()) {
			w.Errorf("the entry is %+v", body)
		}
	})
}
