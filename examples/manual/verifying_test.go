package manual

import (
	"testing"

	"github.com/cachegen/cachegen/runtime/cachetest"
)

func TestNoPriming(t *testing.T) {
	m := cachetest.New(t, cachetest.NoPriming("users"))
	must(must(NewCachedUserRepo(newUserTable(), m)).Save(t.Context(), &User{ID: 1}))
	if loads := m.Stats()["users"].Loads; loads > 0 {
		t.Errorf("%d loads", loads)
	}
}
