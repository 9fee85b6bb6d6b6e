package engine

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

func TestKeyFormNamesOnlyWhatItIsSureOf(t *testing.T) {
	type find struct {
		ID  *int64
		IDs []int64
	}
	var (
		two = reflect.TypeFor[struct {
			org  string
			open bool
		}]()
		batch = reflect.TypeFor[struct {
			ids  []int64
			lang string
			it   int64
		}]()
	)
	for _, c := range []struct {
		reader              Reader
		layout, key         string
		wantParts, wantTags string
	}{
		{Reader{Args: two}, "$2, $1 tag=t($1, 5) tag=u($1+$1)", "true:a", "open bool; org string", "#kind:t #tag:t:a:5 #kind:u"},
		{Reader{Args: two}, `$1 tag=t("a, b) tag=c(")`, "a", " <nil>", "#kind:t #tag:t:a%2C%20b%29%20tag%3Dc%28"},
		{Reader{Args: two}, "$1, $2 tag=t(it) over=$1 tag=u(result.ID) tag=v($1) reads=a:b(it) over=$1", "a:true", "org string; open bool", "#kind:v #tag:v:a #table:a"},
		{Reader{Args: two}, "$1, $2 reads=a:b($1) reads=a:c($2) resultreads=d", "X%20Y:true", "org string; open bool", "#table:a #row:a:b:x%20y #table:a #row:a:c:1"},
		{Reader{Args: reflect.TypeFor[*find](), Params: []string{"f"}}, "*$1.ID only=ID", "1", "*f.ID int64", ""},
		{Reader{Args: reflect.TypeFor[*find](), Params: []string{"f"}}, "len($1.IDs) reads=a:b(len($1.IDs))", "true", "len(f.IDs) <nil>", "#table:a"},
		{Reader{Args: batch, Batch: true, Params: []string{"ids", "lang"}}, "$1", "1", "ids[i] int64", ""},
		{Reader{Args: batch, Batch: true}, "$2, $1", "en:1", "lang string; ids[i] int64", ""},
	} {
		c.reader.SetLayout(c.layout, nil)
		form, space := c.reader.KeyForm(), key.NewSpace("p")
		k, err := space.ParseEntry("p:c:" + c.key)
		if err != nil {
			t.Fatal(err)
		}
		var parts, fences []string
		for _, p := range form.Parts {
			parts = append(parts, fmt.Sprintf("%s %v", p.Label, p.Type))
		}
		for _, target := range form.fences(space, k) {
			fences = append(fences, strings.TrimPrefix(target.Name, "p:"))
		}
		if parts, fences := strings.Join(parts, "; "), strings.Join(fences, " "); parts != c.wantParts || fences != c.wantTags {
			t.Errorf("%s has the parts %q and the fences %q, want %q and %q", c.layout, parts, fences, c.wantParts, c.wantTags)
		}
	}
}

func TestMethodOfAFunc(t *testing.T) {
	for function, want := range map[string]string{
		"example.com/a.b/shop.(*cachedRepo).Save.func1":   "Repo.Save",
		"shop.(*cachedRepo[...]).Save.func2.1":            "Repo.Save",
		"main.(*Store).UpdateUser.func1":                  "Store.UpdateUser",
		"main.run.(*cachedUserRepo).Delete.func3":         "UserRepo.Delete",
		"example.com/shop%2ev2.cachedness.Refresh2.func1": "cachedness.Refresh2",
	} {
		if got := methodOf(function); got != want {
			t.Errorf("%s is %s, want %s", function, got, want)
		}
	}
}
