package manual

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
)

type fakeUsers struct {
	UserRepo
	gets int
}

func (f *fakeUsers) Get(_ context.Context, id int64) (*User, error) {
	f.gets++
	return &User{ID: id}, nil
}

func (*fakeUsers) Delete(context.Context, int64) error { return nil }

func TestDeleteEvicts(t *testing.T) {
	m, _ := cache.New(cache.Options{})
	defer m.Close()
	db := &fakeUsers{}
	repo, _ := NewCachedUserRepo(db, m)

	_, _ = repo.Get(t.Context(), 1)
	_, _ = repo.Get(t.Context(), 1)
	_ = repo.Delete(t.Context(), 1)
	_, _ = repo.Get(t.Context(), 1)

	if hits := m.Stats()["users"].LocalHits; hits != 1 || db.gets != 2 {
		t.Errorf("%d hits and %d queries, want 1 and 2", hits, db.gets)
	}
}
