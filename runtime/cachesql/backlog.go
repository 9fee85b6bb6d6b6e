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
	// backlogRows is the number of rows from which it is quicker to evict their tables.
	backlogRows     = 20_000
	backlogPageRows = 20_000
)

// shortenBacklog takes pages by table, until few rows are left before end. It returns what take does.
//
// To delete a backlog takes seconds, and no eviction should wait for that. So all its tables are
// evicted first, and rows newer than end get their turn between its pages.
func (f *follower) shortenBacklog(ctx context.Context, after, end int64) (last int64, more bool, err error) {
	f.report(ctx, f.evictWaitingTables(ctx))
	for more = true; more && end-after > backlogRows; {
		if _, _, err = f.take(ctx, f.readRows, end); err != nil {
			return 0, false, err
		}
		after, more, err = f.take(ctx, f.readBacklog, after)
	}
	return after, more, err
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
		p      = page{limit: backlogPageRows, targets: map[key.Target]bool{}}
		id     int64
		table  sql.RawBytes
		tables = map[string]bool{}
	)
	query := fmt.Sprintf("SELECT o.id, o.tbl FROM %s o %s", f.db.outbox, pageAfter(after, p.limit))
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
