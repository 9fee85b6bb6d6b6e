package cachesql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	// version is that of the tables, which the generator's package sqltext describes.
	version = 1
	// statementLimit ends a statement whose connection has gone silent.
	statementLimit = 5 * time.Second
	busyPause      = 2 * time.Millisecond
	// busyWriteLimit is how long a write is tried again while SQLite is locked. No eviction waits for a write.
	busyWriteLimit = 50 * time.Millisecond
)

// A vendor is what differs between databases.
type vendor interface {
	quote(name string) string
	// text returns a literal.
	text(s string) string
	// now is the database's clock in milliseconds, and replica is true where it takes no writes.
	now() string
	replica() string
	// deleteFrom starts a DELETE that finds its rows by id.
	deleteFrom(table string) string
	// grants returns the statements that give the connection's user what a follower needs.
	grants(ctx context.Context, db database) (string, error)
	// checkSession says why the settings of a connection do not suit.
	checkSession(ctx context.Context, db database) error
	// inspect fills in what the catalogue says of the tables, and returns remarks on the whole database.
	inspect(ctx context.Context, db database, tables []*table) ([]string, error)
}

var vendors = map[dialect]vendor{Postgres: postgres{}, MySQL: mysql{}, SQLite: sqlite{}}

// A database runs statements on the tables of one feed. Each stands alone, has no parameters and gives
// its connection back before the next. So a pool of one will do, and so will a pooler in transaction mode.
type database struct {
	vendor
	pool *sql.DB
	// outbox, reads and state are quoted names.
	outbox, reads, state string
	outboxName           string
	// triggers is what the names of the feed's triggers start with.
	triggers string
	// install tells the user how to get the feed's SQL.
	install string
}

func newDatabase(pool *sql.DB, v vendor, opts Options) database {
	suffix, flag := "", ""
	if opts.Name != "" {
		suffix, flag = "_"+opts.Name, " -feed "+opts.Name
	}
	return database{
		vendor: v, pool: pool, outboxName: "cachegen_outbox" + suffix, triggers: "cachegen" + suffix + "__",
		outbox: v.quote("cachegen_outbox" + suffix), reads: v.quote("cachegen_reads" + suffix), state: v.quote("cachegen_feed" + suffix),
		install: fmt.Sprintf("run the SQL that `go tool cachegen -sql %s%s ./...` prints", opts.Dialect, flag),
	}
}

// each scans every row of a query into fields, and then calls row.
func (db database) each(ctx context.Context, query string, fields []any, row func()) error {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	for {
		started, err := db.scan(ctx, query, fields, row)
		if started || !isBusy(err) || !pause(ctx, busyPause) {
			return err
		}
	}
}

func (db database) scan(ctx context.Context, query string, fields []any, row func()) (started bool, _ error) {
	rows, err := db.pool.QueryContext(ctx, query)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return started, err
		}
		started = true
		row()
	}
	return started, rows.Err()
}

// one scans a query's only row.
func (db database) one(ctx context.Context, query string, fields ...any) error {
	found := false
	err := db.each(ctx, query, fields, func() { found = true })
	if err == nil && !found {
		return sql.ErrNoRows
	}
	return err
}

// write runs a statement, and reports whether it changed a row.
func (db database) write(ctx context.Context, format string, args ...any) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	for began := time.Now(); ; {
		result, err := db.pool.ExecContext(ctx, fmt.Sprintf(format, args...))
		if err == nil {
			n, err := result.RowsAffected()
			return n > 0, err
		}
		if !isBusy(err) || time.Since(began) > busyWriteLimit || !pause(ctx, busyPause) {
			return false, err
		}
	}
}

// isBusy knows SQLite's errors by their text, which its drivers pass on.
func isBusy(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "database is locked") || strings.Contains(err.Error(), "table is locked"))
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

var (
	errReplica    = errors.New("the database is a replica, or is read-only; give Follow the primary")
	errDirtyReads = errors.New("the connection reads uncommitted rows, so evictions would come before their commits; give Follow a *sql.DB that does not")
)

// checkAccess finds at the start what would make every later statement fail.
func (db database) checkAccess(ctx context.Context) error {
	var replica bool
	if err := db.one(ctx, "SELECT "+db.replica(), &replica); err != nil {
		return fmt.Errorf("cannot query the database; see that it is up, and that Options.Dialect is right: %w", err)
	}
	if replica {
		return errReplica
	}
	if err := db.checkSession(ctx, db); err != nil {
		return err
	}
	if _, err := db.readState(ctx); err != nil {
		return err
	}
	for _, statement := range []string{
		"DELETE FROM " + db.outbox + " WHERE id < 0",
		"UPDATE " + db.reads + " SET exact = exact WHERE 1 = 0",
		"UPDATE " + db.state + " SET seen = seen WHERE 1 = 0",
	} {
		if _, err := db.write(ctx, "%s", statement); err != nil && !isBusy(err) {
			return db.cannotUse("the feed's tables", err)
		}
	}
	return nil
}

// cannotUse explains the error of a statement on the feed's own tables.
func (db database) cannotUse(what string, err error) error {
	if isDenied(err) {
		return fmt.Errorf("cannot use %s: %w", what, err)
	}
	return fmt.Errorf("cannot use %s; if the feed is not installed, %s: %w", what, db.install, err)
}

// denied matches the codes that the usual drivers print, for servers in any language, and else the English text.
var denied = regexp.MustCompile(`\b42501\b|Error 114[23]\b|permission denied for|command denied to`)

func isDenied(err error) bool { return err != nil && denied.MatchString(err.Error()) }

// withGrants adds what to run, if err is for want of a privilege.
func (db database) withGrants(ctx context.Context, err error) error {
	if !isDenied(err) {
		return err
	}
	if grants, failed := db.grants(ctx, db); failed == nil {
		return fmt.Errorf("%w; this user lacks a privilege; run: %s", err, grants)
	}
	return err
}

func doubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
func singleQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
