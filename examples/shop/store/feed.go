package store

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

const (
	feedInterval = 100 * time.Millisecond
	feedBatch    = 500
)

// A Feed evicts what the changes table names.
//
// Every instance runs one, so each drops its own copies even while Redis is down. A new Feed starts
// from the oldest row, which covers changes made while no instance ran, and evictions that were
// still queued when one died.
type Feed struct {
	db *DB
	m  *cache.Manager
	// SQLite has one writer, so ids commit in order. Where they may not, as in PostgreSQL or MySQL,
	// a cursor skips rows: delete the rows that are done instead, or read the replication log.
	cursor int64
}

// NewFeed returns a Feed from db to m.
func NewFeed(db *DB, m *cache.Manager) *Feed { return &Feed{db: db, m: m} }

// Follow calls CatchUp ten times a second, until ctx ends.
func (f *Feed) Follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(feedInterval):
		}
		if err := f.CatchUp(ctx); err != nil && ctx.Err() == nil {
			slog.ErrorContext(ctx, "cannot follow the changes table", "error", err)
		}
	}
}

// CatchUp evicts for each change that it has not seen yet.
func (f *Feed) CatchUp(ctx context.Context) error {
	for {
		changes, err := all(ctx, f.db, (*change).columns,
			"SELECT id, sale_id, item_id FROM changes WHERE id > ? ORDER BY id LIMIT ?", f.cursor, feedBatch)
		if err != nil || len(changes) == 0 {
			return err
		}
		var targets []cache.Target
		for _, c := range changes {
			targets = append(targets, c.targets()...)
		}
		// ErrUnavailable means done in this process, and queued for Redis.
		if err := f.m.Evict(ctx, targets...); err != nil && !errors.Is(err, cache.ErrUnavailable) {
			return err
		}
		f.cursor = changes[len(changes)-1].id
	}
}

type change struct {
	id, saleID int64
	itemID     sql.NullInt64
}

func (c *change) columns() []any { return []any{&c.id, &c.saleID, &c.itemID} }

func (c *change) targets() []cache.Target {
	if !c.itemID.Valid {
		return []cache.Target{cache.Key("sales", c.saleID), cache.All("saleList")}
	}
	id := c.itemID.Int64
	return []cache.Target{cache.Key("items", id), cache.Key("stock", id), cache.Key("goods", c.saleID)}
}
