package sqltext

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// What the SQL does is tested on real databases, in internal/databases.

var update = flag.Bool("update", false, "rewrite the expected files in testdata")

var reads = []Read{{"", "users", "org_id"}, {"", "orgs", "id"}, {"", "users", ""}, {"", "users", "id"}, {"", "users", "id"}}

func TestGolden(t *testing.T) {
	for dialect := range dialects {
		install, err := Install(dialect, "", reads)
		if err != nil {
			t.Fatal(err)
		}
		backwards := slices.Clone(reads)
		slices.Reverse(backwards)
		if again, _ := Install(dialect, "", backwards); again != install {
			t.Errorf("%s: the order of the reads matters", dialect)
		}
		drop, _ := Drop(dialect, "", reads)
		got, path := install+"\n"+drop, "testdata/"+dialect+".sql"
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, _ := os.ReadFile(path); got != string(want) {
			t.Errorf("if this is meant, run with -update:\n%s", udiff.Unified(path, "got", string(want), got))
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		dialect, feed string
		read          Read
		want          string
	}{
		{"oracle", "", reads[0], "use postgres, mysql or sqlite"},
		{"mysql", "Blue", reads[0], "cannot name a feed"},
		{"mysql", "a__b", reads[0], "cannot name a feed"},
		{"mysql", strings.Repeat("a", 21), reads[0], "cannot name a feed"},
		{"mysql", "", Read{Column: "id"}, "no name"},
		{"mysql", "", Read{Table: "a.b"}, "no dot"},
		{"mysql", "", Read{Table: "a", Column: "b;\nc"}, "printable"},
		{"mysql", "", Read{Table: strings.Repeat("é", 65)}, "64 characters"},
		{"postgres", "", Read{Table: "a", Column: strings.Repeat("é", 32)}, "63 bytes"},
		{"sqlite", "", Read{Schema: "other", Table: "a"}, "leave the schema out"},
	} {
		for _, write := range []func(string, string, []Read) (string, error){Install, Drop} {
			if _, err := write(c.dialect, c.feed, []Read{c.read}); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: got %v", c, err)
			}
		}
	}
}

func TestNamesFitAndDiffer(t *testing.T) {
	long := strings.Repeat("t", 62)
	for dialect := range dialects {
		text, err := Install(dialect, strings.Repeat("f", longestFeedName), []Read{{Table: long + "a"}, {Table: long + "b"}})
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range regexp.MustCompile(`cachegen_\w+`).FindAllString(text, -1) {
			if len(name) > 63 {
				t.Errorf("%s: %s is too long", dialect, name)
			}
		}
	}
	if feed("").triggerOf(table{name: long + "a"}) == feed("").triggerOf(table{name: long + "b"}) {
		t.Error("two tables share their triggers' names")
	}
}
