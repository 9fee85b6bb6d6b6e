package manual

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/cachegen/cachegen/runtime/cachetest"
)

// These are tests as a team has them, which know nothing of the cache. make mutation runs them
// with each put and evict removed or spoiled.

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func TestPlainUsers(t *testing.T) {
	repo, err := NewCachedUserRepo(newUserTable(), cachetest.New(t))
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	must(repo.Save(ctx, &User{ID: 41, OrgID: 5, Email: "ann@x.test"}))
	must(repo.Save(ctx, &User{ID: 41, Email: "ann@y.test"}))
	if u := must(repo.Get(ctx, 41)); u.Email != "ann@y.test" {
		t.Errorf("got %v", u)
	}
	check(repo.Delete(ctx, 41))
	if _, err := repo.Get(ctx, 41); !errors.Is(err, sql.ErrNoRows) {
		t.Errorf("got %v", err)
	}
}

func TestPlainAccounts(t *testing.T) {
	repo, ctx := must(NewCachedAccounts(newUserTable(), cachetest.New(t))), t.Context()
	must(repo.Save(ctx, &User{ID: 41, Email: "ann@x.test"}))
	check(repo.Join(ctx, 5, 41))
	must(repo.Save(ctx, &User{ID: 41, Email: "ann@y.test"}))
	if u := must(repo.GetByEmail(ctx, "ann@y.test")); u.OrgID != 5 {
		t.Errorf("got %v", u)
	}
	if ids := must(repo.MemberIDs(ctx, 5, 0)); len(must(repo.GetMany(ctx, ids))) != 1 {
		t.Errorf("got %v", ids)
	}
}

func TestPlainOrders(t *testing.T) {
	repo, ctx := must(NewCachedOrders(&orderTable{}, cachetest.New(t))), t.Context()
	order := must(repo.Create(ctx, Order{UserID: 41, Total: 900}))
	check(repo.Cancel(ctx, []Order{*order}))
	if got := must(repo.Get(ctx, order.ID, false)); got.Total != 0 {
		t.Errorf("got %v", got)
	}
	check(repo.Import(ctx, "orders.csv"))
	if list := must(repo.ListByUser(ctx, 41, 0)); len(list) != 2 {
		t.Errorf("got %v", list)
	}
}

func TestPlainSettings(t *testing.T) {
	repo, ctx := must(NewCachedSettings(settingsTable{"theme": "dark"}, cachetest.New(t))), context.WithValue(t.Context(), tenantKey{}, "acme")
	if theme := must(repo.Get(ctx, "theme")); theme != "dark" {
		t.Errorf("got %q", theme)
	}
	check(repo.Reset(ctx))
	if theme := must(repo.Get(ctx, "theme")); theme != "" {
		t.Errorf("got %q", theme)
	}
}

type userTable map[int64]User

func newUserTable() userTable { return userTable{} }

func (db userTable) where(keep func(User) bool) (found []*User) {
	for _, id := range slices.Sorted(maps.Keys(db)) {
		if u := db[id]; keep(u) {
			found = append(found, &u)
		}
	}
	return found
}

func one[T any](found []*T, none error) (*T, error) {
	if len(found) == 0 {
		return nil, none
	}
	return found[0], nil
}

func (db userTable) Get(_ context.Context, id int64) (*User, error) {
	return one(db.where(func(u User) bool { return u.ID == id }), sql.ErrNoRows)
}

func (db userTable) GetByEmail(_ context.Context, email string) (*User, error) {
	return one(db.where(func(u User) bool { return u.Email == email }), sql.ErrNoRows)
}

func (db userTable) GetMany(_ context.Context, ids []int64) ([]*User, error) {
	return db.where(func(u User) bool { return slices.Contains(ids, u.ID) }), nil
}

func (db userTable) MemberIDs(_ context.Context, orgID int64, _ int) (ids []int64, _ error) {
	for _, u := range db.where(func(u User) bool { return u.OrgID == orgID && orgID != 0 }) {
		ids = append(ids, u.ID)
	}
	return ids, nil
}

// Save leaves the organisation of an existing user alone.
func (db userTable) Save(_ context.Context, u *User) (*User, error) {
	row, exists := db[u.ID]
	if row.Email = u.Email; !exists {
		row = *u
	}
	db[u.ID] = row
	return &row, nil
}

func (db userTable) Join(_ context.Context, orgID, userID int64) error {
	u := db[userID]
	u.OrgID = orgID
	db[userID] = u
	return nil
}

func (db userTable) Delete(_ context.Context, id int64) error {
	delete(db, id)
	return nil
}

type orderTable struct{ rows []Order }

func (db *orderTable) where(keep func(Order) bool) (found []*Order) {
	for _, o := range db.rows {
		if keep(o) {
			found = append(found, &o)
		}
	}
	return found
}

func (db *orderTable) Get(_ context.Context, id int64, _ bool) (*Order, error) {
	return one(db.where(func(o Order) bool { return o.ID == id }), ErrNoOrder)
}

func (db *orderTable) GetMany(_ context.Context, ids []int64) ([]*Order, error) {
	return db.where(func(o Order) bool { return slices.Contains(ids, o.ID) }), nil
}

func (db *orderTable) ListByUser(_ context.Context, userID int64, page int) ([]*Order, error) {
	return db.where(func(o Order) bool { return o.UserID == userID && page == 0 }), nil
}

func (db *orderTable) Create(_ context.Context, o Order) (*Order, error) {
	o.ID = int64(len(db.rows) + 1)
	db.rows = append(db.rows, o)
	return &o, nil
}

func (db *orderTable) Cancel(_ context.Context, orders []Order) error {
	for _, o := range orders {
		db.rows[o.ID-1].Total = 0
	}
	return nil
}

func (db *orderTable) Import(ctx context.Context, _ string) error {
	_, err := db.Create(ctx, Order{UserID: 41, Total: 250})
	return err
}

type settingsTable map[string]string

func (db settingsTable) Get(_ context.Context, name string) (string, error) { return db[name], nil }

func (db settingsTable) Reset(context.Context) error {
	clear(db)
	return nil
}
