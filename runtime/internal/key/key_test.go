package key

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func spell(space Space, name, scope string, parts ...string) string {
	b := Start(space.Head(name))
	defer b.Free()
	if scope != "" {
		Scope(b, scope)
	}
	for _, part := range parts {
		Part(b, part)
	}
	if b.Borrow() != b.Key() {
		panic("Borrow and Key differ")
	}
	return b.Key()
}

// A difference here means that two releases would not evict each other's entries.
func TestFrozenKeys(t *testing.T) {
	shop := NewSpace("shop")
	eu := shop.From("eu:1@x")
	entry := spell(shop, "users", "", "42")
	tags := StartTags(eu, "/acme")
	defer tags.Free()
	tags.Tag("user")
	Part(tags, 42)
	tags.Tag("everyone")

	var got strings.Builder
	for _, name := range []any{
		entry, spell(shop, "users", ""), spell(eu, "users", "a/b", "x y", ""), spell(shop.From("users").From("eu"), "rows", "", "1"),
		spell(shop, "users", "", strings.Repeat("é", 200)),
		shop.All("users", "").Keys(), shop.All("users", "").KeyFor(entry), eu.All("users", "/acme"), eu.Kind("user"), tags.Tags(),
		shop.Lock(entry), shop.Reload(entry), eu.Schedule("users", 0xabc), shop.Log(), shop.Line(entry), shop.End(), shop.Followers(),
	} {
		fmt.Fprintln(&got, name)
	}
	want, err := os.ReadFile("../../../testdata/frozen/keys.txt")
	if err != nil || got.String() != string(want) {
		t.Errorf("%v got:\n%swant:\n%s", err, &got, want)
	}
}

func TestOneKeyExactlyForEqualArguments(t *testing.T) {
	long := strings.Repeat("é", 120)
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", ":", "/", "@", "%40", "#", "{", " ", "\n", long}), 0, 2).Draw(t, "text"), "")
	})
	type call struct {
		Source, Scope string
		Parts         []string
	}
	draw := func(t *rapid.T) (call, string) {
		c := call{text.Draw(t, "source"), text.Draw(t, "scope"), rapid.SliceOfN(text, 0, 2).Draw(t, "parts")}
		return c, spell(NewSpace("p").From(c.Source), "n", c.Scope, c.Parts...)
	}
	seen := map[string]string{}
	gen := rapid.Custom(func(t *rapid.T) [2]string {
		c, key := draw(t)
		return [2]string{fmt.Sprintf("%q", c), key}
	})
	for seed := range 3000 {
		pair := gen.Example(seed)
		args, key := pair[0], pair[1]
		if other, ok := seen[key]; ok && other != args {
			t.Fatalf("%s and %s are both %s", args, other, key)
		}
		seen[key] = args
		if len(key) > maxLen || !utf8.ValidString(key) || strings.ContainsAny(key, " \n{}") {
			t.Fatalf("%s gives the unfit key %q", args, key)
		}
	}
}

func TestChecksNameTheRule(t *testing.T) {
	for _, prefix := range []string{"a b", "{a}", "a#", "a\n", "\xff", strings.Repeat("a", maxPrefix+1)} {
		if CheckPrefix(prefix) == nil {
			t.Errorf("prefix %q passed", prefix)
		}
	}
	for _, name := range []string{"", "a:b", "a/b", "a@b", "#log"} {
		if CheckName(name) == nil {
			t.Errorf("name %q passed", name)
		}
	}
	if CheckPrefix("prod:shop-1") != nil || CheckName("users.v2_é-1") != nil {
		t.Error("a good prefix or name was refused")
	}
}
