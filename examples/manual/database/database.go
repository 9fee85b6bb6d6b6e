// Package database holds the code that docs/database.md quotes.
package database

import (
	"context"
	"database/sql"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

//go:generate go tool cachegen

// User is a row.
type User struct {
	ID, OrgID int64
	Name      string
}

// Users has no key for any write.
type Users interface {
	//cache:cacheable name=userRows reads=users.id(id)
	Get(ctx context.Context, id int64) (*User, error)

	//cache:cacheable name=members reads=users.org_id(org) reads=orgs.id(org)
	Members(ctx context.Context, org int64) ([]*User, error)

	//cache:cacheable name=count reads=users
	Count(ctx context.Context) (int, error)

	//cache:cacheable name=usersByEmail reads=users.id(result.ID)
	ByEmail(ctx context.Context, email string) (*User, error)

	//cache:evict rows
	Rename(ctx context.Context, id int64, name string) error
}

// Orgs gives evict rows to each of its writers.
//
//cache:config name=orgs ttl=1h rows
type Orgs interface {
	//cache:cacheable reads=orgs.id(id)
	Name(ctx context.Context, id int64) (string, error)

	Rename(ctx context.Context, id int64, name string) error
}

// StartSecond follows a feed that has a name.
func StartSecond(ctx context.Context, m *cache.Manager, db *sql.DB) error {
	err := cachesql.Follow(ctx, m, db, cachesql.Options{Dialect: cachesql.Postgres, Name: "billing"})
	return err
}

// NewManager returns a manager whose sources read a replica.
func NewManager(rdb *redis.Client) (*cache.Manager, error) {
	m, err := cache.New(cache.Options{Redis: rdb, Prefix: "shop", ReplicaLag: 2 * time.Second})
	return m, err
}

// Pools are the two servers of one database.
type Pools struct{ primary, replica *sql.DB }

// ForRead chooses the server for a load.
func (p Pools) ForRead(ctx context.Context) *sql.DB {
	if cache.RecentlyWritten(ctx) {
		return p.primary
	}
	return p.replica
}
