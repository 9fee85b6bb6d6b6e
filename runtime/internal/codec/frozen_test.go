package codec

import (
	"fmt"
	"os"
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
