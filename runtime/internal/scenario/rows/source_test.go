package rows

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

// A database has the table users. Each change puts the old row and the new one in its outbox.
type database struct {
	harness.Source

	mu     sync.Mutex
	users  map[int64]User
	outbox []User
}

func newDatabase() *database {
	return &database{users: map[int64]User{
		1: {1, new(int64(10)), "a@x.test", "ann"},
		2: {2, new(int64(20)), "b@x.test", "bo"},
	}}
}

func (db *database) where(ctx context.Context, keep func(User) bool) (found []*User, err error) {
	err = db.Load(ctx, func() {
		db.mu.Lock()
		defer db.mu.Unlock()
		for _, u := range db.users {
			if keep(u) {
				found = append(found, &u)
			}
		}
	})
	slices.SortFunc(found, func(a, b *User) int { return cmp.Compare(a.ID, b.ID) })
	return found, err
}

func first(found []*User, err error) (*User, error) { return append(found, nil)[0], err }

func (db *database) GetMany(ctx context.Context, ids []int64) ([]*User, error) {
	return db.where(ctx, func(u User) bool { return slices.Contains(ids, u.ID) })
}

func (db *database) Get(ctx context.Context, id int64) (*User, error) {
	return first(db.GetMany(ctx, []int64{id}))
}

func (db *database) Scoped(ctx context.Context, id int64) (*User, error) { return db.Get(ctx, id) }
func (db *database) Kept(ctx context.Context, id int64) (*User, error)   { return db.Get(ctx, id) }

// Some takes no ids as no filter.
func (db *database) Some(ctx context.Context, ids []int64) ([]*User, error) {
	return db.where(ctx, func(u User) bool { return len(ids) == 0 || slices.Contains(ids, u.ID) })
}

func (db *database) Members(ctx context.Context, org *OrgID) ([]*User, error) {
	if org == nil {
		return db.Nullable(ctx, sql.NullInt64{})
	}
	return db.Nullable(ctx, sql.NullInt64{Int64: int64(*org), Valid: true})
}

func (db *database) Nullable(ctx context.Context, org sql.NullInt64) ([]*User, error) {
	return db.where(ctx, func(u User) bool { return org.Valid == (u.Org != nil) && (u.Org == nil || *u.Org == org.Int64) })
}

func (db *database) Count(ctx context.Context) (int, error) {
	all, err := db.Some(ctx, nil)
	return len(all), err
}

func (db *database) ByEmails(ctx context.Context, emails []string) ([]*User, error) {
	return db.where(ctx, func(u User) bool { return slices.Contains(emails, u.Email) })
}

func (db *database) ByEmail(ctx context.Context, email string) (*User, error) {
	return first(db.ByEmails(ctx, []string{email}))
}

func (db *database) Find(ctx context.Context, email string) (User, error) {
	u, err := db.ByEmail(ctx, email)
	if u == nil {
		return User{}, cmp.Or(err, errNoUser)
	}
	return *u, err
}

func (db *database) LookUp(ctx context.Context, email string) (User, bool) {
	u, err := db.Find(ctx, email)
	return u, err == nil
}

func (db *database) Named(ctx context.Context, name string) ([]*User, error) {
	return db.where(ctx, func(u User) bool { return u.Name == name })
}

func (db *database) change(ctx context.Context, id int64, to *User) error {
	return db.Write(ctx, func() {
		db.mu.Lock()
		defer db.mu.Unlock()
		if old, ok := db.users[id]; ok {
			db.outbox = append(db.outbox, old)
		}
		if delete(db.users, id); to != nil {
			db.users[id], db.outbox = *to, append(db.outbox, *to)
		}
	})
}

func (db *database) Save(ctx context.Context, u User) error           { return db.change(ctx, u.ID, &u) }
func (db *database) SaveUnseen(ctx context.Context, u User) error     { return db.Save(ctx, u) }
func (db *database) Import(ctx context.Context, u User, _ bool) error { return db.Save(ctx, u) }
func (db *database) Delete(id int64)                                  { _ = db.change(bg, id, nil) }

// A transaction holds what it saves until its commit.
type transaction struct {
	*database
	saved []User
}

func (tx *transaction) Save(_ context.Context, u User) error {
	tx.saved = append(tx.saved, u)
	return nil
}

func (db *database) InTx(ctx context.Context, f func(Users) error) error {
	tx := &transaction{database: db}
	err := f(tx)
	for _, u := range tx.saved {
		if err == nil {
			err = db.Save(ctx, u)
		}
	}
	return err
}

type table[K ~int64 | ~string] struct{ db *database }

func (t table[K]) NameOf(ctx context.Context, id K) (string, error) {
	u, err := first(t.db.where(ctx, func(u User) bool { return fmt.Sprint(u.ID) == fmt.Sprint(id) }))
	return cmp.Or(u, &User{}).Name, err
}
