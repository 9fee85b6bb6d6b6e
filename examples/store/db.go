package store

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// User is a row.
type User struct {
	ID         int64
	Name, Team string
}

// FindUser is a filter. A field that is zero matches every user.
type FindUser struct {
	ID         int64
	Name, Team string
}

func (f *FindUser) matches(u User) bool {
	return (f.ID == 0 || f.ID == u.ID) && (f.Name == "" || f.Name == u.Name) && (f.Team == "" || f.Team == u.Team)
}

// DB stands in for a database, so that the example needs no server.
type DB struct {
	mu      sync.Mutex
	rows    map[int64]User
	selects int
}

// NewDB returns an empty database.
func NewDB() *DB { return &DB{rows: map[int64]User{}} }

// Select returns the users that match, by ID.
func (db *DB) Select(ctx context.Context, find *FindUser) ([]*User, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.selects++
	var users []*User
	for _, id := range slices.Sorted(maps.Keys(db.rows)) {
		if u := db.rows[id]; find.matches(u) {
			users = append(users, &u)
		}
	}
	return users, ctx.Err()
}

// First returns the first user that matches, or ErrNotFound.
func (db *DB) First(ctx context.Context, find *FindUser) (*User, error) {
	users, err := db.Select(ctx, find)
	if err != nil {
		return nil, err
	}
	if len(users) == 0 {
		return nil, ErrNotFound
	}
	return users[0], nil
}

// Save adds or replaces a row.
func (db *DB) Save(ctx context.Context, u User) error {
	return db.Transact(ctx, func(tx *DB) error {
		tx.rows[u.ID] = u
		return nil
	})
}

// Delete removes a row.
func (db *DB) Delete(ctx context.Context, id int64) error {
	return db.Transact(ctx, func(tx *DB) error {
		delete(tx.rows, id)
		return nil
	})
}

// Transact gives f a copy of the rows, which it keeps unless f fails.
func (db *DB) Transact(ctx context.Context, f func(tx *DB) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	tx := &DB{rows: maps.Clone(db.rows)}
	if err := f(tx); err != nil {
		return err
	}
	db.rows = tx.rows
	return nil
}
