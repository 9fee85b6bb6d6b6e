package redis

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

// A difference here means that two releases would not see the same history.
func TestFrozenHistory(t *testing.T) {
	text, err := os.ReadFile("../../../../testdata/frozen/history.txt")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	shop := key.NewSpace("shop")
	if want := []string{shop.Marker("0"), shop.Marker(key.SpreadTags()[0]), shop.Probes("3w5e11264sgsf")[0]}; !slices.Equal(strings.Fields(lines[0]), want) {
		t.Errorf("the keys are %q, and were %q", want, lines[0])
	}

	for i, want := range []struct {
		unmarked bool
		ids      [2]string
	}{{true, [2]string{}}, {false, [2]string{}}, {false, [2]string{"1798367811000-0", "1798367811002-1"}}} {
		fields, values := strings.Split(lines[1+i], "\t"), map[string]any{}
		for pair := range slices.Chunk(fields, 2) {
			values[pair[0]], _ = strconv.Unquote(pair[1])
		}
		r, h := parseRecord(goredis.XMessage{Values: values}), newHistory()
		h.noteRecord(&r)
		ids := [2]string{h.last(shop.Marker("0")), h.last(shop.Marker("1"))}
		if r.unknown || r.write != "2fupai44fqkt.1" || !slices.Equal(r.names(), []string{"shop:users:42", "shop:#all:rows"}) ||
			h.unmarked.Load() != want.unmarked || ids != want.ids {
			t.Errorf("%s was read as %+v, with the ids %q", lines[1+i], r, ids)
		}
	}
}
