//go:build unix

// Command bench measures a feed on real servers, and prints a table. It needs an idle machine.
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/cachegen/cachegen/gen"
	"github.com/cachegen/cachegen/internal/databases"
	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

var (
	dialects = flag.String("dialects", strings.Join(databases.Dialects, ","), "the databases to measure")
	fleet    = flag.Int("fleet", 50, "the managers of the larger fleet, each of which follows the feed")
	commits  = flag.Int("commits", 500, "the commits that are timed for each fleet")
	rows     = flag.Int("rows", 100_000, "the rows of the large update")
	backlog  = flag.Int("backlog", 1_000_000, "the rows of the backlog, at most a million")
	period   = flag.Duration("period", 3*time.Second, "how long each rate is counted")
)

var ctx = context.Background()

func main() {
	flag.Parse()
	var names []string
	figures := map[string][]string{}
	for dialect := range strings.SplitSeq(*dialects, ",") {
		measure(dialect, func(name, figure string) {
			if figures[name] == nil {
				names = append(names, name)
			}
			figures[name] = append(figures[name], figure)
			slog.Info(name, dialect, figure)
		})
	}
	fmt.Printf("| | %s |\n|---|%s\n", strings.ReplaceAll(*dialects, ",", " | "), strings.Repeat("---|", strings.Count(*dialects, ",")+1))
	for _, name := range names {
		fmt.Printf("| %s | %s |\n", name, strings.Join(figures[name], " | "))
	}
}

func measure(dialect string, note func(name, figure string)) {
	quick, durable := must(databases.Launch(dialect, false)), must(databases.Launch(dialect, true))
	defer quick.Close()
	defer durable.Close()
	for _, n := range []int{2, *fleet} {
		note(fmt.Sprintf("Commit until all of %d managers see it: median, 99th percentile", n), latency(durable, n))
	}
	note("One-row updates a second with fsync: plain, with triggers", smallUpdates(durable))
	note("The same without fsync", smallUpdates(quick))
	note(fmt.Sprintf("An update of %d rows: plain, with triggers", *rows), largeUpdate(durable))
	note(fmt.Sprintf("A backlog of %d rows: time to clear, growth of the heap", *backlog), clearBacklog(durable))
	note("Queries a second when idle: the poller, each other process", idleQueries(quick))
	note("Longest of 5 takeovers from a poller that has died", takeover(quick))
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A site is one database with the tables of Users, and a Redis.
type site struct {
	*databases.Server
	name    string
	db      *sql.DB
	redis   *redistest.Server
	closers []func() error
}

func newSite(server *databases.Server, triggers bool) *site {
	s := &site{Server: server, name: must(server.Create()), redis: must(redistest.Launch())}
	s.db = s.open()
	s.exec(databases.Schema)
	if triggers {
		s.install()
	}
	return s
}

func (s *site) install() {
	install, _, err := gen.SQL(must(databases.Load("")), s.Dialect, "")
	check(err)
	s.exec(install)
}

func (s *site) open() *sql.DB {
	db := must(sql.Open(s.Address("root", s.name)))
	s.closers = append(s.closers, db.Close)
	return db
}

func (s *site) exec(statement string) { must(s.db.Exec(statement)) }

// follow returns a new manager that follows the feed through db.
func (s *site) follow(db *sql.DB) *cache.Manager {
	m := must(cache.New(cache.Options{
		Redis: s.redis.Client(), Prefix: "bench", TTL: time.Hour, LocalTTL: time.Hour, Logger: slog.New(slog.DiscardHandler),
	}))
	s.closers = append(s.closers, m.Close)
	check(cachesql.Follow(ctx, m, db, s.Options))
	return m
}

func (s *site) close() {
	for _, closer := range slices.Backward(s.closers) {
		check(closer())
	}
	s.redis.Close()
}

func ms(d time.Duration) string { return fmt.Sprintf("%.0f ms", d.Seconds()*1000) }
