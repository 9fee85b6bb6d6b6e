package databases

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/cachegen/cachegen/runtime/cache"
)

// Schema has the tables that Users reads, in SQL that every dialect takes.
const Schema = `
CREATE TABLE orgs (id bigint PRIMARY KEY, name varchar(50));
CREATE TABLE users (
	id bigint PRIMARY KEY, org_id bigint, name varchar(50),
	FOREIGN KEY (org_id) REFERENCES orgs (id) ON DELETE CASCADE);
INSERT INTO orgs VALUES (1, 'one'), (2, 'two');
INSERT INTO users VALUES (1, 1, 'ann'), (2, 1, 'bob'), (3, 2, 'cy');
`

// Users names no key for any write.
type Users interface {
	// Name returns "" if there is no such user.
	//
	//cache:cacheable name=names reads=users.id(id)
	Name(ctx context.Context, id int64) (string, error)

	//cache:cacheable name=members reads=users.org_id(org) reads=orgs.id(org)
	Members(ctx context.Context, org int64) (int, error)

	//cache:cacheable name=count reads=users
	Count(ctx context.Context) (int, error)

	//cache:evict rows
	Exec(ctx context.Context, statement string) error
}

// Store is Users in a database.
type Store struct {
	Primary *sql.DB
	// Replica, if set, answers the reads of what was not recently written.
	Replica *sql.DB
}

func (s Store) scan(ctx context.Context, into any, format string, args ...any) error {
	db := s.Primary
	if s.Replica != nil && !cache.RecentlyWritten(ctx) {
		db = s.Replica
	}
	if err := db.QueryRowContext(ctx, fmt.Sprintf(format, args...)).Scan(into); !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	return nil
}

// Name implements Users.
func (s Store) Name(ctx context.Context, id int64) (name string, err error) {
	err = s.scan(ctx, &name, "SELECT name FROM users WHERE id = %d", id)
	return name, err
}

// Members implements Users.
func (s Store) Members(ctx context.Context, org int64) (n int, err error) {
	err = s.scan(ctx, &n, "SELECT COUNT(*) FROM users JOIN orgs ON orgs.id = org_id WHERE org_id = %d", org)
	return n, err
}

// Count implements Users.
func (s Store) Count(ctx context.Context) (n int, err error) {
	err = s.scan(ctx, &n, "SELECT COUNT(*) FROM users")
	return n, err
}

// Exec implements Users.
func (s Store) Exec(ctx context.Context, statement string) error {
	_, err := s.Primary.ExecContext(ctx, statement)
	return err
}
