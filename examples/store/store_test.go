package store

import (
	"errors"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// This test knows nothing of the cache, and fails if any evict in store.go is removed.
func TestUsers(t *testing.T) {
	ctx := t.Context()
	s, err := New(NewDB(), cachetest.New(t))
	must(t, err)

	must(t, s.SaveUser(ctx, User{ID: 1, Name: "ann", Team: "red"}))
	must(t, s.SaveUser(ctx, User{ID: 2, Name: "bo", Team: "red"}))
	must(t, s.SaveUser(ctx, User{ID: 1, Name: "anna", Team: "blue"}))
	must(t, s.DeleteTeam(ctx, "red"))

	if u, err := s.GetUser(ctx, &FindUser{Name: "anna"}); err != nil || u.Team != "blue" {
		t.Errorf("anna is %v, %v", u, err)
	}
	if u, err := s.GetUser(ctx, &FindUser{ID: 2}); !errors.Is(err, ErrNotFound) {
		t.Errorf("user 2 is %v, %v", u, err)
	}
}

func TestWhichFiltersAreCached(t *testing.T) {
	m, err := cache.New(cache.Options{})
	must(t, err)
	defer m.Close()
	db := NewDB()
	s, err := New(db, m)
	must(t, err)
	must(t, s.SaveUser(t.Context(), User{ID: 1, Name: "ann", Team: "red"}))

	for find, want := range map[FindUser]int{{ID: 1}: 1, {Name: "ann"}: 1, {ID: 1, Team: "red"}: 3} {
		db.selects = 0
		for range 3 {
			_, err := s.GetUser(t.Context(), &find)
			must(t, err)
		}
		if db.selects != want {
			t.Errorf("three reads of %+v made %d selects, want %d", find, db.selects, want)
		}
	}
}
