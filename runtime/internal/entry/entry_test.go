package entry

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	testKey = "shop:users:42"
	start   = "cg10123456789abcdef"
)

var samples = []struct {
	wholeKey string
	Entry
}{
	{"", Entry{Kind: Value, Fingerprint: 1 << 63, Life: time.Minute, Keep: time.Hour, Tokens: "aaaaaaaaaaaaaaaa", Payload: "\x00 \n}"}},
	{"", Entry{Kind: NilFirst, Life: time.Millisecond, Job: 7, Args: "\n", Late: []string{"shop:#tag:a:1", "shop:#tag:b"}, Payload: "x"}},
	{"", Entry{Kind: NotFound}},
	{`shop:a\b<é>`, Entry{Kind: Value, Job: 7, Args: `{"ID":1}`, Payload: `{"value":{}}`}},
	{testKey, Entry{Kind: Absent}},
	{"", Entry{Kind: Gap}},
}

func TestEntriesComeBack(t *testing.T) {
	for _, sample := range samples {
		for _, times := range []string{"", "@17982304930721798230492615"} {
			raw := start + times + sample.Format(testKey, sample.wholeKey)
			if got, err := Parse(testKey, raw); err != nil || !reflect.DeepEqual(got, sample.Entry) {
				t.Errorf("%q: got %+v, %v", raw, got, err)
			}
			var body struct{ Key string }
			if _, text, _ := strings.Cut(raw, "\n"); sample.wholeKey != "" && (json.Unmarshal([]byte(text), &body) != nil || body.Key != sample.wholeKey) {
				t.Errorf("the body of %q is not JSON that holds its key", raw)
			}
		}
	}
}

func TestDamageIsCorruption(t *testing.T) {
	raw := start + samples[0].Format(testKey, "")
	for i := len(start); i < len(raw); i++ {
		for _, damaged := range []string{raw[:i], raw[:i] + "~" + raw[i+1:]} {
			if _, err := Parse(testKey, damaged); !errors.Is(err, ErrCorrupt) {
				t.Errorf("%q: %v", damaged, err)
			}
		}
	}
	if _, err := Parse("shop:users:43", raw); !errors.Is(err, ErrCorrupt) {
		t.Errorf("under another key: %v", err)
	}
	if _, err := Parse(testKey, "cg2"+raw[3:]); !errors.Is(err, ErrCorrupt) {
		t.Errorf("of another version: %v", err)
	}
	if _, err := Parse(testKey, start+"?"); !errors.Is(err, ErrPlaceholder) {
		t.Errorf("a placeholder: %v", err)
	}
}

// The fuzzer's text is given a right checksum, or it would seldom get past that.
func FuzzParse(f *testing.F) {
	for _, sample := range samples {
		f.Add(strings.SplitN(sample.Format(testKey, sample.wholeKey), " ", 3)[2])
	}
	f.Add("v 0 0 0 0 1 ffffffffffffffff \nx")
	f.Fuzz(func(t *testing.T, rest string) {
		_, _ = Parse(testKey, rest)
		e, err := Parse(testKey, start+" "+strconv.FormatUint(checksum(testKey, rest), 16)+" "+rest)
		if err == nil && len(e.Args)+len(e.Payload)+len(e.Tokens)+len(e.Late) > len(rest) {
			t.Errorf("%q gave more than it holds: %+v", rest, e)
		}
	})
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		age, refresh time.Duration
		want         string
	}{
		{0, 0, fmt.Sprint(Fresh, 10)}, {9, 0, fmt.Sprint(Fresh, 1)}, {10, 0, fmt.Sprint(Stale, 5)}, {15, 0, fmt.Sprint(Gone, 0)},
		{3, 4, fmt.Sprint(Fresh, 1)}, {4, 4, fmt.Sprint(Due, 6)}, {10, 4, fmt.Sprint(Stale, 5)}, {3, 20, fmt.Sprint(Fresh, 7)},
	} {
		if verdict, holds := Judge(c.age, 10, 15, c.refresh); fmt.Sprint(verdict, int(holds)) != c.want {
			t.Errorf("age %d, refresh %d: got %d %d, want %s", c.age, c.refresh, verdict, holds, c.want)
		}
	}
}
