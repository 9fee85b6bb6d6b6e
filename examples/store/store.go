// Package store is a store as most Go programs have it: a struct with no interface, whose reads
// take a filter. Each lower-case method with a directive gets an exported one that caches or evicts.
package store

import (
	"context"
	"errors"

	"github.com/cachegen/cachegen/runtime/cache"
)

//go:generate go tool cachegen

// ErrNotFound says that no user matches a filter.
var ErrNotFound = errors.New("no such user")

// Store reads and writes users.
//
//cache:config name=usersByID ttl=10m notfound=ErrNotFound strict
type Store struct {
	db     *DB
	caches storeCaches // a generated type, set with newStoreCaches(s, m)
}

// New returns a store of db that caches in m.
func New(db *DB, m *cache.Manager) (s *Store, err error) {
	s = &Store{db: db}
	s.caches, err = newStoreCaches(s, m) // s.GetUser now caches, and calls s.getUser
	return s, err
}

// getUser returns the first user that matches. A filter with just an ID or just a name is cached.
//
//cache:cacheable only=find.ID tag=user(find.ID)
//cache:cacheable only=find.Name name=usersByName tag=user(result.ID)
func (s *Store) getUser(ctx context.Context, find *FindUser) (*User, error) {
	return s.db.First(ctx, find)
}

// listUsers returns all that match. A team's list is cached until one of its rows changes, or a row joins.
//
//cache:cacheable only=find.Team name=teams tag=user(it.ID)
func (s *Store) listUsers(ctx context.Context, find *FindUser) ([]*User, error) {
	return s.db.Select(ctx, find)
}

// saveUser adds or replaces a user. The tag reaches the entries that show the old row, and the keys
// those that will show the new one.
//
//cache:evict tag=user(u.ID)
//cache:evict name=usersByName key=u.Name
//cache:evict name=teams key=u.Team
func (s *Store) saveUser(ctx context.Context, u User) error {
	return s.db.Save(ctx, u)
}

// deleteUser removes a user.
//
//cache:evict tag=user(id)
func (s *Store) deleteUser(ctx context.Context, id int64) error {
	return s.db.Delete(ctx, id)
}

// DeleteTeam removes a team's users. It needs no eviction, since its calls of DeleteUser have theirs.
//
//cache:none
func (s *Store) DeleteTeam(ctx context.Context, team string) error {
	return s.InTx(ctx, func(tx *Store) error {
		users, err := tx.ListUsers(ctx, &FindUser{Team: team})
		for _, u := range users {
			err = errors.Join(err, tx.DeleteUser(ctx, u.ID))
		}
		return err
	})
}

// inTx runs f in a transaction, whose writes are evicted after the commit.
//
//cache:tx
func (s *Store) inTx(ctx context.Context, f func(*Store) error) error {
	return s.db.Transact(ctx, func(tx *DB) error {
		c := *s
		c.db = tx
		return f(&c)
	})
}
