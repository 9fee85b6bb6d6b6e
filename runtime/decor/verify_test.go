package decor_test

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/decor"
)

// The first release set neither Read.Params nor Read.Writes.
func TestAnEarlierReaderIsVerifiedUnlessItWrites(t *testing.T) {
	for writes, want := range map[bool]uint64{false: 1, true: 0} {
		m := manager(t, cache.Options{Verify: 1 - 1e-12})
		var d decorated[int, int]
		d = decorate(t, m, decor.Read[int, int]{Cache: decor.Cache{Name: "rows"}}, func(ctx context.Context, id int) (int, error) {
			if !writes {
				return id, nil
			}
			return id, d.src.Write(ctx, decor.Write{Call: func(context.Context) error { return nil }, After: func(*decor.Writes, error) {}})
		})
		d.value(t, 1)
		d.value(t, 1)
		if s := m.Stats()["rows"]; s.Verified != want || s.Loads != 1+want {
			t.Errorf("writes is %t, and the stats are %+v", writes, s)
		}
	}
}
