package codec

import (
	"archive/zip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func frozenLine[T any](t *testing.T, name string, c Codec[T], v T) string {
	t.Helper()
	wantEqual(t, through(t, c, v), v)
	return fmt.Sprintf("%s %016x %+q\n", name, c.Fingerprint(), encode(t, c, v))
}

// A difference here means that deployed processes would misread each other: give the format a new version.
func TestFrozenValues(t *testing.T) {
	defer func(saved *time.Location) { time.Local = saved }(time.Local)
	time.Local = time.FixedZone("here", 7200)
	got := frozenLine(t, "binary/user", must(Binary[*User]()), newUser(42)) +
		frozenLine(t, "binary/everything", must(Binary[Everything]()), everything()) +
		frozenLine(t, "binary/zero", must(Binary[Everything]()), Everything{}) +
		frozenLine(t, "binary/local", must(Binary[time.Time]()), time.Unix(1_700_000_000, 0)) +
		frozenLine(t, "json/user", must(JSON[*User]()), newUser(42)) +
		frozenLine(t, "custom/pointer", Custom[*Circle](jsonMarshal{}), &Circle{1}) +
		frozenLine(t, "custom/nil", Custom[*Circle](jsonMarshal{}), nil) +
		frozenLine(t, "custom/value", Custom[Circle](jsonMarshal{}), Circle{1})
	if want := string(must(os.ReadFile("../../../testdata/frozen/values.txt"))); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestFrozenGraphsAndFields(t *testing.T) {
	got := frozenLine(t, "graph/ring", must(Binary[*Tree]()), newRing(2)) +
		frozenLine(t, "graph/orders", must(Binary[[]Order]()), newOrders(2)) +
		frozenLine(t, "graph/order", must(Binary[Order]()), newOrders(1)[0]) +
		frozenLine(t, "graph/web", must(Binary[*Web]()), newWeb()) +
		frozenLine(t, "fields/option", must(Binary[Option[int]]()), some(0)) +
		frozenLine(t, "tree/shared", must(Binary[*Tree]()), newDiamond()) +
		frozenLine(t, "tree/option", must(Binary[Option[int]]()), some(7))
	if want, err := os.ReadFile(frozenGraphs); got != string(want) {
		t.Errorf("got:\n%s\nwant:\n%s%v", got, want, err)
	}
}

const frozenGraphs = "../../../testdata/frozen/values_graph.txt"

// The first release's own codec reads the same file: see testdata/v1_test.go.
func TestV1MissesGraphsAndFields(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program")
	}
	release := must(zip.OpenReader("../../../testdata/frozen/v1/release.zip"))
	defer release.Close()
	root := t.TempDir()
	if err := os.CopyFS(root, release); err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(root, "runtime/internal/codec")
	for _, name := range []string{"types_test.go", "samples_test.go", "testdata/v1_test.go", frozenGraphs} {
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(name)), must(os.ReadFile(name)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-v")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestV1") {
		t.Errorf("%v\n%s", err, out)
	}
}

func binaryPrint[T any]() uint64 { return must(Binary[T]()).Fingerprint() }

func TestFingerprintsDiffer(t *testing.T) {
	type (
		ID     int
		Tagged = struct {
			A int `json:"a"`
		}
	)
	seen := map[uint64]int{}
	for i, sum := range []uint64{
		binaryPrint[int](), binaryPrint[int64](), binaryPrint[uint](), binaryPrint[ID](), binaryPrint[*int](), binaryPrint[[]int](),
		binaryPrint[[1]int](), binaryPrint[[2]int](), binaryPrint[map[int]string](), binaryPrint[map[string]int](),
		binaryPrint[struct{ A int }](), binaryPrint[struct{ B int }](), binaryPrint[struct{ A, B int }](), binaryPrint[struct{ B, A int }](),
		binaryPrint[[]*struct{ A []int }](), binaryPrint[[]*struct{ A []uint }](), binaryPrint[any](), binaryPrint[error](),
		must(JSON[struct{ A int }]()).Fingerprint(), must(JSON[Tagged]()).Fingerprint(),
		Custom[struct{ A int }](jsonMarshal{}).Fingerprint(), Custom[Tagged](jsonMarshal{}).Fingerprint(), Custom[Tagged](strictMarshal{}).Fingerprint(),
	} {
		if other, ok := seen[sum]; ok {
			t.Errorf("cases %d and %d share a fingerprint", other, i)
		}
		seen[sum] = i
	}
}

func TestFingerprintIgnoresWhatIsNotStored(t *testing.T) {
	type Circle struct {
		R    float64         `json:"r"`
		Text strings.Builder `cache:"-"`
	}
	wantEqual(t, binaryPrint[Circle](), fingerprintOfCircle())
}

func fingerprintOfCircle() uint64 { return binaryPrint[Circle]() }
