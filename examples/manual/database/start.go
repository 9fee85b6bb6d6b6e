package database

import (
	"context"
	"database/sql"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

// Start follows the default feed, and decorates source.
func Start(ctx context.Context, m *cache.Manager, db *sql.DB, source Users) (Users, error) {
	err := cachesql.Follow(ctx, m, db, cachesql.Options{Dialect: cachesql.Postgres}) // or MySQL, SQLite
	if err != nil {
		return nil, err
	}
	return NewCachedUsers(source, m)
}
