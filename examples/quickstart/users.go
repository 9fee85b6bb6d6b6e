package main

import (
	"context"
	"errors"
	"time"
)

//go:generate go tool cachegen

// ErrNotFound says that there is no such user.
var ErrNotFound = errors.New("no such user")

// User is a row.
type User struct {
	ID   int64
	Name string
}

// UserRepo is the interface that cachegen decorates.
//
//cache:config name=user ttl=10m notfound=ErrNotFound
type UserRepo interface {
	//cache:cacheable
	Get(ctx context.Context, id int64) (*User, error)

	//cache:put key=u.ID
	Save(ctx context.Context, u *User) (*User, error)

	//cache:evict key=id
	Delete(ctx context.Context, id int64) error
}

// slowDB stands in for a database, and knows nothing of the cache.
type slowDB struct {
	rows  map[int64]User
	calls int
}

func (db *slowDB) query() {
	db.calls++
	time.Sleep(20 * time.Millisecond)
}

func (db *slowDB) Get(_ context.Context, id int64) (*User, error) {
	db.query()
	u, ok := db.rows[id]
	if !ok {
		return nil, ErrNotFound
	}
	return &u, nil
}

func (db *slowDB) Save(_ context.Context, u *User) (*User, error) {
	db.query()
	db.rows[u.ID] = *u
	return u, nil
}

func (db *slowDB) Delete(_ context.Context, id int64) error {
	db.query()
	delete(db.rows, id)
	return nil
}
