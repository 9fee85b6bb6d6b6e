//go:build unix

package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/internal/databases"
	"github.com/cachegen/cachegen/runtime/cache"
)

// lastName is a source that costs nothing, so that the time is the eviction's and not a query's.
type lastName struct {
	databases.Store
	name *atomic.Pointer[string]
}

func newSource() lastName {
	source := lastName{name: new(atomic.Pointer[string])}
	source.name.Store(new("ann"))
	return source
}

func (l lastName) Name(context.Context, int64) (string, error) { return *l.name.Load(), nil }

// reader returns a decorator that has the name cached.
func reader(source lastName, m *cache.Manager) databases.Users {
	users := must(databases.NewCachedUsers(source, m))
	must(users.Name(ctx, 1))
	return users
}

// rename commits a new name, and returns how long it then took until every reader had it.
func (s *site) rename(source lastName, readers []databases.Users, name string) time.Duration {
	source.name.Store(&name) // only an eviction makes a reader ask
	s.exec("UPDATE users SET name = '" + name + "' WHERE id = 1")
	committed := time.Now()
	for _, users := range readers {
		for must(users.Name(ctx, 1)) != name {
			time.Sleep(500 * time.Microsecond)
		}
	}
	return time.Since(committed)
}

func latency(server *databases.Server, managers int) string {
	s, source := newSite(server, true), newSource()
	defer s.close()
	var readers []databases.Users
	for range managers {
		readers = append(readers, reader(source, s.follow(s.open())))
	}
	var times []time.Duration
	for n := range *commits {
		time.Sleep(rand.N(40 * time.Millisecond)) // so that commits fall anywhere between two polls
		times = append(times, s.rename(source, readers, fmt.Sprint(n)))
	}
	slices.Sort(times)
	return ms(times[len(times)/2]) + ", " + ms(times[len(times)*99/100])
}

// takeover closes the poller's pool, so that it cannot give up its lease.
func takeover(server *databases.Server) string {
	s, source := newSite(server, true), newSource()
	defer s.close()
	pool := s.open()
	s.follow(pool)
	var longest time.Duration
	for n := range 5 {
		next := s.open()
		users := reader(source, s.follow(next))
		time.Sleep(rand.N(time.Second))
		check(pool.Close())
		longest, pool = max(longest, s.rename(source, []databases.Users{users}, fmt.Sprint(n))), next
	}
	return ms(longest)
}

func clearBacklog(server *databases.Server) string {
	s := newSite(server, true)
	defer s.close()
	s.exec("INSERT INTO cachegen_outbox (tbl, col, val) SELECT 'users', 'id', i FROM " + databases.Series(*backlog))
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	var last int64
	check(s.db.QueryRow("SELECT MAX(id) FROM cachegen_outbox").Scan(&last))
	runtime.GC()
	before, began := heap(), time.Now()
	most := before
	s.follow(s.open())
	for more := true; more; time.Sleep(50 * time.Millisecond) {
		most = max(most, heap())
		check(s.db.QueryRow(fmt.Sprintf("SELECT COUNT(*) FROM cachegen_outbox WHERE id = %d", last)).Scan(&more))
	}
	return fmt.Sprintf("%.1f s, %d MiB", time.Since(began).Seconds(), (most-before)>>20)
}

func idleQueries(server *databases.Server) string {
	s := newSite(server, true)
	defer s.close()
	_, dsn := s.Address("root", s.name)
	counters := []*counter{{driver: s.db.Driver(), dsn: dsn}, {driver: s.db.Driver(), dsn: dsn}}
	for _, c := range counters {
		db := sql.OpenDB(c)
		s.closers = append(s.closers, db.Close)
		s.follow(db)
	}
	poller, other := counters[0].statements.Load(), counters[1].statements.Load()
	time.Sleep(3 * *period)
	poller, other = counters[0].statements.Load()-poller, counters[1].statements.Load()-other
	return fmt.Sprintf("%.0f, %.1f", float64(poller)/3/period.Seconds(), float64(other)/3/period.Seconds())
}

// A counter is a connector that counts statements. Its connections hide all ways to run one but Prepare.
type counter struct {
	driver     driver.Driver
	dsn        string
	statements atomic.Int64
}

func (c *counter) Driver() driver.Driver { return c.driver }

func (c *counter) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.driver.Open(c.dsn)
	return countedConn{conn, c}, err
}

type countedConn struct {
	driver.Conn
	counter *counter
}

func (c countedConn) Prepare(query string) (driver.Stmt, error) {
	c.counter.statements.Add(1)
	return c.Conn.Prepare(query)
}
