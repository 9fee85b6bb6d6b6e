package store

import (
	"context"
	"database/sql"
	_ "embed" // the SQL
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"

	_ "modernc.org/sqlite" // the driver
)

//go:embed schema.sql
var schema string

//go:embed triggers.sql
var triggers string

const (
	settings    = "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(ON)&_pragma=recursive_triggers(ON)&_txlock=immediate"
	connections = 8
	// schemaVersion is what schema.sql sets.
	schemaVersion = 2
)

// DB is a Catalog and an Inventory on SQLite. Its queries know nothing of the cache.
type DB struct {
	pool    *sql.DB
	queries atomic.Uint64
}

// Open opens a database file, which several processes may share. A new one gets sample data.
func Open(ctx context.Context, path string) (*DB, error) {
	pool, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+settings)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	db := &DB{pool: pool}
	err = db.inTx(ctx, func(tx *sql.Tx) error {
		var version int
		if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil || version == schemaVersion {
			return err
		}
		if version != 0 {
			return errors.New("it has the tables of another version of the shop; delete it, or give another -db")
		}
		_, err := tx.ExecContext(ctx, schema)
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), pool.Close())
	}
	return db, nil
}

// InstallTriggers makes the database note each change to the rows that the readers name. A larger
// service would give triggers.sql to its migration tool. It is one transaction, since instances may start together.
func (db *DB) InstallTriggers(ctx context.Context) error {
	return db.inTx(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, triggers)
		return err
	})
}

// Close closes the database.
func (db *DB) Close() error { return db.pool.Close() }

// SQL returns the connections, for plain SQL.
func (db *DB) SQL() *sql.DB { return db.pool }

// Queries counts the queries and transactions so far.
func (db *DB) Queries() uint64 { return db.queries.Load() }

func (db *DB) inTx(ctx context.Context, f func(*sql.Tx) error) error {
	db.queries.Add(1)
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := f(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// all returns the rows of a query. columns gives the fields that they are scanned into.
func all[T any](ctx context.Context, db *DB, columns func(*T) []any, query string, args ...any) ([]T, error) {
	db.queries.Add(1)
	rows, err := db.pool.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	list := []T{}
	for rows.Next() {
		var row T
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, err
		}
		list = append(list, row)
	}
	return list, rows.Err()
}

func first[T any](list []T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	if len(list) == 0 {
		return nil, ErrNotFound
	}
	return &list[0], nil
}
