package codec

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	_ "github.com/cachegen/cachegen/runtime/cacheproto"
	"github.com/cachegen/cachegen/runtime/internal/keypart"
	"github.com/cachegen/cachegen/testdata/types"
)

var update = flag.Bool("update", false, "rewrite testdata/types/answers.txt")

const answersHeader = `# What is accepted of each row of Table: a column for each field of Forms, in order.
# k: as a key part. b: by the default codec. j: by codec=json.
`

// The generator is held to the same file, in gen/internal/shape.
func TestAnswersForTheTableOfTypes(t *testing.T) {
	const path = "../../../testdata/types/answers.txt"
	got := answersHeader
	for row := range reflect.TypeFor[types.Table]().Fields() {
		got += fmt.Sprintf("%-15s", row.Name)
		for form := range row.Type.Fields() {
			got += " " + answer(form.Type)
		}
		got += "\n"
	}
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := udiff.Unified("want", "got", string(want), got); diff != "" {
		t.Errorf("the rules have changed; if that is right, run this test with -update, and change the generator to match\n%s", diff)
	}
}

func answer(t reflect.Type) string {
	// A nil pointer has every type that it leads to checked, and no value to fail on.
	_, keyErr := keypart.AppendAny(nil, reflect.Zero(reflect.PointerTo(reflect.ArrayOf(1, t))).Interface())
	_, binaryErr := compile(t)
	var letters strings.Builder
	for i, err := range []error{keyErr, binaryErr, cmp.Or(jsonChecker{}.check(t, ""), binaryErr)} {
		if err == nil {
			letters.WriteByte("kbj"[i])
		} else {
			letters.WriteByte('-')
		}
	}
	return letters.String()
}
