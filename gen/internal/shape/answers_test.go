package shape

import (
	"go/types"
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	_ "github.com/cachegen/cachegen/testdata/types" // so that go test sees a change to it
)

const tableDir = "../../../testdata/types"

// exceptions has the generator's answers where one side knows more than the type says.
var exceptions = map[string]string{
	// The runtime accepts any interface, and refuses each context or stream that it finds in one.
	"Closer.Bare":  "k--",
	"Context.Bare": "---", "Context.Pointer": "---", "Context.Slice": "---", "Context.Array": "---",
	"Context.EmptyArray": "---", "Context.MapValue": "---", "Context.Atomic": "---", "Context.Field": "---",
	"Context.Unexported": "---", "Context.SkippedByJSON": "---", "Context.OmitEmpty": "---",

	// The constructor runs the marshaler on a zero value, and this one panics.
	"EmbedsOpaqueP.Skipped": "kbj",
}

// The runtime's answers are in answers.txt, which a test in runtime/internal/codec keeps true.
func TestAnswersAreTheRuntimes(t *testing.T) {
	text, err := os.ReadFile(tableDir + "/answers.txt")
	if err != nil {
		t.Fatal(err)
	}
	answers := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		answers[words[0]] = words[1:]
	}
	for row := range loadTable(t).Fields() {
		forms := row.Type().Underlying().(*types.Struct)
		if len(answers[row.Name()]) != forms.NumFields() {
			t.Fatalf("answers.txt lacks %s; run go test ./runtime/internal/codec -run Answers -update", row.Name())
		}
		for i, want := range answers[row.Name()] {
			form := forms.Field(i)
			name := row.Name() + "." + form.Name()
			if own, ok := exceptions[name]; ok {
				want = own
			}
			if got := answer(form.Type()); got != want {
				t.Errorf("%s: the generator accepts %s, want %s", name, got, want)
			}
		}
	}
}

// loadTable sees the types of other packages as the generator does, through export data.
func loadTable(t *testing.T) *types.Struct {
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: tableDir, Mode: packages.NeedName | packages.NeedTypes}, ".")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("cannot load the table: ", err)
	}
	return loaded[0].Types.Scope().Lookup("Table").Type().Underlying().(*types.Struct)
}

func answer(t types.Type) string {
	letters := []byte("kbj")
	for i, encoding := range []Encoding{Key, Binary, JSON} {
		if Check(encoding, "v", t, types.Type.String).Problem != nil {
			letters[i] = '-'
		}
	}
	return string(letters)
}
