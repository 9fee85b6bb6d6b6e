package cachesql

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

const (
	// backlogRows is the most rows that are evicted by value.
	backlogRows     = 5_000
	backlogPageRows = 20_000
)

// clearBacklog takes the rows that the outbox holds by table. first is the page that showed the backlog.
//
// To delete a backlog takes seconds, and no eviction should wait for that. So all its tables are
// evicted first, and newer rows get their turn between its pages.
func (f *follower) clearBacklog(ctx context.Context, first page) error {
	// While Redis is down, the pass ends here and spares the database.
	var tables []key.Target
	for target := range first.targets {
		tables = append(tables, target.Widen())
	}
	if err := f.evict(ctx, tables); err != nil {
		return err
	}
	// With a fixed end, the pass ends however fast the writers are.
	var end int64
	if err := f.db.one(ctx, "SELECT COALESCE(MAX(id), 0) FROM "+f.db.outbox, &end); err != nil {
		return err
	}
	f.report(ctx, f.evictWaitingTables(ctx))
	for after := int64(0); after < end; {
		if _, err := f.takeTables(ctx, end); err != nil {
			return err
		}
		ids, err := f.takeTables(ctx, after)
		if err != nil || len(ids) < backlogPageRows {
			return err
		}
		after = ids[len(ids)-1]
	}
	return nil
}

// takeTables takes the page after an id by table, and returns its ids.
func (f *follower) takeTables(ctx context.Context, after int64) ([]int64, error) {
	p, err := f.readBacklog(ctx, after)
	if err != nil || len(p.ids) == 0 {
		return nil, err
	}
	return p.ids, f.take(ctx, p)
}

// evictWaitingTables only brings evictions forward. Each page is still evicted before it is deleted,
// since it may have rows that were committed after this.
func (f *follower) evictWaitingTables(ctx context.Context) error {
	var table string
	tables := map[string]bool{}
	if err := f.db.each(ctx, "SELECT DISTINCT tbl FROM "+f.db.outbox, []any{&table}, func() { tables[table] = true }); err != nil {
		return fmt.Errorf("cannot list the tables of a backlog: %w", err)
	}
	p := page{targets: map[key.Target]bool{}}
	if err := f.addTables(ctx, p, tables); err != nil {
		return err
	}
	return f.evict(ctx, slices.Collect(maps.Keys(p.targets)))
}

// readBacklog reads a page, to evict whole tables.
func (f *follower) readBacklog(ctx context.Context, after int64) (page, error) {
	var (
		p      = page{targets: map[key.Target]bool{}}
		id     int64
		table  sql.RawBytes
		tables = map[string]bool{}
	)
	query := fmt.Sprintf("SELECT id, tbl FROM %s WHERE id > %d ORDER BY id LIMIT %d", f.db.outbox, after, backlogPageRows)
	err := f.db.each(ctx, query, []any{&id, &table}, func() {
		if p.ids = append(p.ids, id); !tables[string(table)] {
			tables[string(table)] = true
		}
	})
	if err != nil {
		return p, err
	}
	return p, f.addTables(ctx, p, tables)
}

// addTables makes p evict the tables, and those to which their deletes cascade.
func (f *follower) addTables(ctx context.Context, p page, tables map[string]bool) error {
	for table := range tables {
		p.targets[f.space.Table(table)] = true
	}
	var name, cascades string
	return f.db.each(ctx, "SELECT tbl, cascades FROM "+f.db.reads+" WHERE cascades IS NOT NULL", []any{&name, &cascades}, func() {
		if tables[name] {
			f.addCascades(p, cascades)
		}
	})
}
