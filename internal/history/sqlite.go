package history

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	_ "modernc.org/sqlite" // the driver

	"github.com/cachegen/cachegen/internal/history/tables"
)

// A sqliteFile holds the rows of the tables that a feed serves, and their outbox.
type sqliteFile struct {
	dir  string
	pool *sql.DB
	// writing spares the writers SQLite's long sleeps for its lock.
	writing sync.Mutex

	mu sync.Mutex
	// pending has the writes whose evictions only the outbox is known to hold.
	pending []*call
	// failed is the first error of the checker's own SQL, which voids the round.
	failed error
}

func newSQLiteFile() (*sqliteFile, error) {
	dir, err := os.MkdirTemp("", "history-")
	if err != nil {
		return nil, err
	}
	f := &sqliteFile{dir: dir}
	if f.pool, err = sql.Open("sqlite", f.address()); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	f.pool.SetMaxOpenConns(callersPerNode)
	f.pool.SetMaxIdleConns(callersPerNode)
	return f, nil
}

func (f *sqliteFile) address() string {
	return "file:" + url.PathEscape(filepath.Join(f.dir, "rows.db")) +
		"?_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)&_pragma=recursive_triggers(ON)&_txlock=immediate"
}

func (f *sqliteFile) close() {
	_ = f.pool.Close()
	_ = os.RemoveAll(f.dir)
}

// ok reports whether err is nil, and keeps it if not.
func (f *sqliteFile) ok(err error) bool {
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.failed == nil {
			f.failed = fmt.Errorf("SQLite: %w", err)
		}
	}
	return err == nil
}

// install moves the databases into the file, and adds the generated triggers.
func (f *sqliteFile) install(databases map[*table]*database) error {
	var script string
	for t, db := range databases {
		db.file, db.name = f, t.name
		script += fmt.Sprintf("CREATE TABLE %s (id INTEGER PRIMARY KEY, version INTEGER, owner INTEGER, shelf INTEGER);", t.name)
		for id := range db.rows {
			script += db.statementFor(id)
		}
	}
	_, err := f.pool.Exec(script + tables.Triggers)
	return err
}

// statementFor returns the SQL that brings a row to its last version: a delete, an upsert or a replace.
func (db *database) statementFor(id int) string {
	number := len(db.rows[id]) - 1
	v := db.rows[id][number]
	values := fmt.Sprintf("INTO %s VALUES (%d, %d, %d, nullif(%d, 0))", db.name, id, number, v.owner, id%tables.Shelves)
	switch {
	case v.absent:
		return fmt.Sprintf("DELETE FROM %s WHERE id = %d;", db.name, id)
	case number%4 == 0:
		return "REPLACE " + values + ";"
	default:
		return "INSERT " + values + " ON CONFLICT DO UPDATE SET version = excluded.version, owner = excluded.owner;"
	}
}

// commit runs script as one transaction, and returns the highest id that the outbox has given out.
func (f *sqliteFile) commit(script string) (outboxID int64) {
	f.writing.Lock()
	defer f.writing.Unlock()
	tx, err := f.pool.Begin()
	if !f.ok(err) {
		return 0
	}
	_, err = tx.Exec(script)
	f.ok(errors.Join(err, tx.QueryRow("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").Scan(&outboxID), tx.Commit()))
	return outboxID
}

// read returns the rows of a table that exist, by ID.
func (f *sqliteFile) read(table string) map[int]*tables.Row {
	rows, err := f.pool.Query("SELECT id, version, owner FROM " + table)
	if !f.ok(err) {
		return nil
	}
	defer rows.Close()
	found := map[int]*tables.Row{}
	for rows.Next() {
		row := new(tables.Row)
		f.ok(rows.Scan(&row.ID, &row.Version, &row.Owner))
		found[row.ID] = row
	}
	f.ok(rows.Err())
	return found
}

func (f *sqliteFile) drained() bool {
	var rows int
	return f.ok(f.pool.QueryRow("SELECT count(*) FROM cachegen_outbox").Scan(&rows)) && rows == 0
}

// leave notes a write that has returned, and whose evictions are up to the feed.
func (f *sqliteFile) leave(c *call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pending = append(f.pending, c)
}

// noteDeliveries ends the excuse of each write whose rows have left the outbox, since a row may
// leave only once Redis has its evictions. It reports whether none is left.
func (f *sqliteFile) noteDeliveries() bool {
	f.mu.Lock()
	pending := f.pending
	f.pending = nil
	f.mu.Unlock()
	if len(pending) == 0 {
		return true
	}
	var oldest sql.NullInt64
	asked := f.ok(f.pool.QueryRow("SELECT min(id) FROM cachegen_outbox").Scan(&oldest))
	all := true
	for _, c := range pending {
		if asked && (!oldest.Valid || c.outboxID < oldest.Int64) {
			c.delivered = now()
		} else {
			all = false
			f.leave(c)
		}
	}
	return all
}
