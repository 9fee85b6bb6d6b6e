//go:build unix

package databases

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	_ "github.com/go-sql-driver/mysql" // registers "mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	_ "modernc.org/sqlite"             // registers "sqlite"

	"github.com/cachegen/cachegen/gen"
	"github.com/cachegen/cachegen/internal/dbtest"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

// Dialects are the words that cachegen -sql takes.
var Dialects = []string{"postgres", "mysql", "sqlite"}

// A Server holds databases of one dialect. For SQLite it is a directory.
type Server struct {
	Dialect string
	// Options has the dialect set.
	Options cachesql.Options
	// Postgres or MySQL is set, if it is that.
	Postgres dbtest.Postgres
	MySQL    dbtest.MySQL

	driver string
	dsn    func(user, database string) string
	close  func()
	made   atomic.Int64
}

// Launch starts an empty server. If durable is set, it syncs each commit to the disk.
func Launch(dialect string, durable bool) (_ *Server, err error) {
	s := &Server{Dialect: dialect}
	switch dialect {
	case "postgres":
		s.Postgres, err = dbtest.LaunchPostgres(fmt.Sprint("fsync=", durable))
		s.Options.Dialect, s.driver, s.dsn = cachesql.Postgres, "pgx", s.Postgres.DSN
		s.close = func() { s.Postgres.Close() }
	case "mysql":
		var options []string
		if durable {
			options = []string{"--innodb-flush-log-at-trx-commit=1", "--loose-skip-debug-no-sync", "--innodb-flush-method=fsync"}
		}
		s.MySQL, err = dbtest.LaunchMySQL(options...)
		s.Options.Dialect, s.driver = cachesql.MySQL, "mysql"
		s.dsn = func(user, database string) string { return s.MySQL.DSN(user, database) + "?multiStatements=true" }
		s.close = func() { s.MySQL.Close() }
	default:
		var dir string
		dir, err = os.MkdirTemp("", "sqlite")
		sync := map[bool]string{false: "off", true: "full"}[durable]
		s.Options.Dialect, s.driver = cachesql.SQLite, "sqlite"
		s.dsn = func(_, database string) string {
			return filepath.Join(dir, database) + "?_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(" + sync + ")" +
				"&_pragma=foreign_keys(on)&_pragma=recursive_triggers(on)&_txlock=immediate"
		}
		s.close = func() { _ = os.RemoveAll(dir) } // only a temporary directory
	}
	return s, err
}

// Close ends the server, and removes its files.
func (s *Server) Close() { s.close() }

// Create makes an empty database, and returns its name.
func (s *Server) Create() (string, error) {
	name := fmt.Sprint("db", s.made.Add(1))
	if s.Dialect == "sqlite" {
		return name, nil
	}
	db, err := sql.Open(s.Address("root", s.Dialect)) // each server has a database of that name
	if err != nil {
		return "", err
	}
	defer db.Close()
	_, err = db.Exec("CREATE DATABASE " + name)
	return name, err
}

// Address returns the arguments of sql.Open. The user "root" may do everything.
func (s *Server) Address(user, database string) (driver, dsn string) {
	return s.driver, s.dsn(user, database)
}

// Load reads packages of this module, such as "values", for gen.SQL. The package "" is this one.
func Load(name string) ([]gen.Package, error) {
	return gen.Generate(context.Background(), gen.Config{}, filepath.Join("github.com/cachegen/cachegen/internal/databases", name))
}

// Series returns a subquery whose column i runs from 1 to n, which is at most a million.
func Series(n int) string {
	const digits = "(SELECT 0 AS d UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 " +
		"UNION ALL SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9)"
	sum, from := "1 + t1.d", digits+" t1"
	for scale := 10; scale < n; scale *= 10 {
		sum, from = fmt.Sprintf("%s + %d * t%[2]d.d", sum, scale), fmt.Sprintf("%s, %s t%d", from, digits, scale)
	}
	return fmt.Sprintf("(SELECT %s AS i FROM %s WHERE %[1]s <= %[3]d) series", sum, from, n)
}
