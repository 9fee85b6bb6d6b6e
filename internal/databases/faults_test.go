//go:build unix

package databases

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/dbtest"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

// childRole makes the test program a process to be killed.
const childRole = "CACHEGEN_CHILD"

// dying is a store whose process is killed as soon as it has committed.
type dying struct{ Store }

func (d dying) Exec(ctx context.Context, statement string) error {
	check(d.Store.Exec(ctx, statement))
	check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	select {}
}

func runChild(role string) {
	dialect, addr := os.Args[1], os.Args[2]
	db := must(sql.Open(os.Args[3], os.Args[4]))
	m := must(cache.New(cache.Options{Redis: redis.NewClient(&redis.Options{Addr: addr}), Prefix: "app", Timeout: patience, Logger: slog.New(slog.DiscardHandler)}))
	opts := map[string]cachesql.Options{"postgres": {Dialect: cachesql.Postgres}, "mysql": {Dialect: cachesql.MySQL}, "sqlite": {Dialect: cachesql.SQLite}}
	check(cachesql.Follow(ctx, m, db, opts[dialect]))
	fmt.Println("following")
	if role == "writer" {
		check(must(NewCachedUsers(dying{Store{Primary: db}}, m)).Exec(ctx, "UPDATE users SET name = 'anna' WHERE id = 1"))
	}
	must(io.Copy(io.Discard, os.Stdin)) // until the test has ended
	os.Exit(1)
}

// child returns a process of its own, once that follows the feed.
func (s *site) child(role string) *exec.Cmd {
	driver, dsn := s.Address("root", s.name)
	cmd := exec.Command(must(os.Executable()), s.Dialect, s.redis.Client().Options().Addr, driver, dsn)
	cmd.Env, cmd.Stderr = append(os.Environ(), childRole+"="+role), os.Stderr
	input, output := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	s.t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() }) // it is killed, or fails
	must(bufio.NewReader(output).ReadString('\n'))
	return cmd
}

func (s *site) holder() string { return s.text("SELECT holder FROM cachegen_feed") }

func TestThePollerIsKilled(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		poller := s.withUsers().child("poller")
		first, p := s.holder(), s.follower()
		p.name(1)
		p.name(2)
		check(poller.Process.Kill())
		fails(t, poller.Wait(), "killed")
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		p.sees(1, "anna")
		if s.holder() == first {
			t.Error("the lease has not changed hands")
		}
		p.keeps(2)
		p.served()
	})
}

func TestTheWriterIsKilledAfterItsCommit(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		p.name(1)
		fails(t, s.child("writer").Wait(), "killed")
		p.sees(1, "anna")
		p.served()
	})
}

func TestRowsStayWhileRedisIsDown(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		proxy := s.withUsers().proxy()
		opts := s.options()
		opts.Redis = proxy.Client()
		poller, other := s.process(opts), s.process(s.options())
		poller.mustFollow(s.Options)
		other.name(1)

		proxy.Refuse(true)
		proxy.Cut()
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		poller.drain()
		poller.says("have not reached Redis")
		s.exec("INSERT INTO cachegen_outbox (tbl, col, val) SELECT 'orgs', 'id', i FROM %s", Series(50))
		becomes(t, s.backlog(), func() string { return fmt.Sprint(poller.m.Health().FeedBacklog) })
		_ = poller.m.Close() // loses its queue of evictions
		if s.backlog() == "0" {
			t.Error("the outbox is empty")
		}
		equal(t, other.name(1), "ann")

		check(other.follow(s.Options))
		other.sees(1, "anna")
		becomes(t, "0", s.backlog)
	})
}

func TestAPollerThatIsCutOffFromRedisGivesWay(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		proxy := s.withUsers().proxy()
		opts := s.options()
		opts.Redis = proxy.Client()
		s.process(opts).mustFollow(s.Options)
		other := s.follower()
		other.name(1)

		proxy.Refuse(true)
		proxy.Cut()
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		other.sees(1, "anna")
		becomes(t, "0", s.backlog)
	})
}

func TestRedisRestarts(t *testing.T) {
	on(t, "sqlite", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		s.redis.Stop()
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		check(s.redis.Restart())
		becomes(t, "0", s.backlog)
		equal(t, p.name(1), "anna")
		s.exec("UPDATE users SET name = 'annie' WHERE id = 1")
		p.sees(1, "annie")
	})
}

// own returns a database on a server that no other test uses.
func own(t *testing.T, dialect string) *site {
	t.Parallel()
	server, err := Launch(dialect, false)
	dbtest.Check(t, err)
	t.Cleanup(server.Close)
	return newSite(t, server)
}

func TestTheDatabaseRestarts(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"postgres", "mysql"} {
		t.Run(dialect, func(t *testing.T) {
			s := own(t, dialect).withUsers()
			server := map[string]*dbtest.Server{"postgres": s.Postgres.Server, "mysql": s.MySQL.Server}[dialect]
			s.db.SetMaxIdleConns(0)
			p := s.follower()
			server.Crash()
			p.says("cachegen_outbox: ")
			check(server.Start())
			becomes(t, false, func() bool { return p.loads(func() { p.name(1) }) })
			s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
			p.sees(1, "anna")
			becomes(t, "0", s.backlog)

			if dialect == "mysql" {
				s.exec("SET GLOBAL read_only = ON")
				p.says("give Follow the primary")
				fails(t, s.process(s.options()).follow(s.Options), "give Follow the primary")
			}
		})
	}
}

func TestAStandbyLags(t *testing.T) {
	s := own(t, "postgres").withUsers()
	standby := must(s.Postgres.LaunchStandby())
	t.Cleanup(standby.Close)
	replica := s.openWith("pgx", standby.DSN("root", s.name))
	fails(t, s.process(s.options()).followOn(replica, s.Options), "give Follow the primary")

	// readers returns two processes that read the standby. Only the first has sent the evictions.
	readers := func(lag time.Duration, store Store) (poller, other *process) {
		opts := s.options()
		opts.ReplicaLag = lag
		check(s.redis.Client().FlushAll(ctx).Err())
		poller, other = s.process(opts), s.process(opts)
		poller.mustFollow(s.Options)
		other.mustFollow(s.Options)
		other.users = must(NewCachedUsers(store, other.m))
		return poller, other
	}
	// behind runs test while the standby lacks a new name.
	behind := func(poller, other *process, name string, test func()) {
		must(replica.Exec("SELECT pg_wal_replay_pause()"))
		becomes(t, "paused", func() (state string) {
			check(replica.QueryRow("SELECT pg_get_wal_replay_pause_state()").Scan(&state))
			return state
		})
		check(poller.users.Exec(ctx, "UPDATE users SET name = '"+name+"' WHERE id = 1"))
		test()
		must(replica.Exec("SELECT pg_wal_replay_resume()"))
		becomes(t, name, func() string { return must(Store{Primary: replica}.Name(ctx, 1)) })
	}
	end := func(processes ...*process) {
		for _, p := range processes {
			check(p.m.Close())
		}
	}

	// Without the option, the old row comes back and stays.
	poller, other := readers(0, Store{Primary: s.db, Replica: replica})
	behind(poller, other, "anna", func() { equal(t, other.name(1), "ann") })
	equal(t, other.name(1), "ann")
	end(poller, other)

	// With it, a source that asks the primary after a write never shows the old row.
	poller, other = readers(time.Minute, Store{Primary: s.db, Replica: replica})
	behind(poller, other, "annie", func() { equal(t, other.name(1), "annie") })
	end(poller, other)

	// A source that asks only the standby shows it, but no longer than the option says.
	poller, other = readers(4*time.Second, Store{Primary: replica})
	behind(poller, other, "nan", func() { equal(t, other.name(1), "annie") })
	other.sees(1, "nan")
	other.served()
}

// fastDialects are for tests of many rows. Under -race, the SQLite driver takes seconds for each thousand.
const fastDialects = "postgres mysql"

func TestABacklogEvictsItsTables(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		first := s.withUsers().follower()
		other := s.process(s.options())
		equal(t, other.name(1)+other.name(2), "annbob")
		check(first.m.Close())

		s.exec("INSERT INTO cachegen_outbox (tbl, col, val) SELECT 'users', 'id', i + 100 FROM %s", s.pick(Series(30_000), Series(30_000), Series(5_000)))
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		check(other.follow(s.Options))
		other.sees(1, "anna")
		becomes(t, "0", s.backlog)
		if n := other.m.Health().TagEvictions; n > 2_500 {
			t.Errorf("%d evictions, which is nearly one for each row", n)
		}
	})
}

func TestNoEvictionWaitsForABacklogToBeDeleted(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		opts := s.withUsers().options()
		other := s.process(opts)
		var armed atomic.Bool
		// The poller stops before each eviction, until the test has looked.
		stopped, goOn := make(chan struct{}), make(chan struct{})
		opts.Observer = func(_ context.Context, e cache.Event) {
			if e.Kind == cache.EventEvict && armed.Load() {
				select {
				case stopped <- struct{}{}:
					<-goOn
				case <-goOn:
				}
			}
		}
		s.process(opts).mustFollow(s.Options)
		equal(t, other.name(1), "ann")
		armed.Store(true)
		defer close(goOn)
		// seenWith returns the rows that are left when Redis no longer has the old name.
		seenWith := func(name string) int {
			for {
				fresh := s.process(s.options())
				if fresh.name(1) == name {
					return must(strconv.Atoi(s.backlog()))
				}
				goOn <- struct{}{}
				select {
				case <-stopped:
				case <-time.After(patience):
					return 0
				}
			}
		}

		s.exec("INSERT INTO cachegen_outbox (tbl, col, val) SELECT 'orgs', 'id', '9' FROM %s; UPDATE users SET name = 'anna' WHERE id = 1", Series(120_000))
		<-stopped
		if left := seenWith("anna"); left < 100_000 {
			t.Fatalf("the backlog's last row was seen with %d rows left", left)
		}
		s.exec("UPDATE users SET name = 'annie' WHERE id = 1")
		if left := seenWith("annie"); left < 50_000 {
			t.Errorf("a new commit was seen with %d rows left", left)
		}
	})
}

func TestALongBacklogIsJudgedByItsIDs(t *testing.T) {
	on(t, fastDialects, func(t *testing.T, s *site) {
		proxy := s.withUsers().proxy()
		opts := s.options()
		opts.Redis = proxy.Client()
		p := s.process(opts)
		p.mustFollow(s.Options)
		proxy.Refuse(true)
		proxy.Cut()
		s.exec("INSERT INTO cachegen_outbox (tbl) SELECT 'orgs' FROM %s", Series(100_001))
		becomes(t, 100_001, func() int { return p.m.Health().FeedBacklog })
	})
}

func TestThousandsOfRowsEvictByValue(t *testing.T) {
	on(t, fastDialects, func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		equal(t, p.name(1)+p.name(2), "annbob")
		tx := must(s.db.Begin())
		must(tx.Exec("INSERT INTO cachegen_outbox (tbl, col, val) SELECT 'users', 'id', '9' FROM " + Series(2500)))
		must(tx.Exec("UPDATE users SET name = 'anna' WHERE id = 1"))
		check(tx.Commit())
		becomes(t, "0", s.backlog)
		p.sees(1, "anna")
		p.keeps(2)
	})
}

// nested is a store whose Name loads from the cache of Members.
type nested struct {
	Store
	inner Users
}

func (n nested) Name(ctx context.Context, _ int64) (string, error) {
	members, err := n.inner.Members(ctx, 1)
	return strconv.Itoa(members), err
}

func TestTheRowsOfOneChangeAreEvictedTogether(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		opts := s.withUsers().options()
		opts.LocalTTL = time.Millisecond
		outer := s.process(opts)
		outer.users = must(NewCachedUsers(nested{Store{Primary: s.db}, outer.users}, outer.m))
		// Another process reads before each of the poller's evictions.
		read := func() string {
			time.Sleep(time.Millisecond) // so that it asks Redis
			return outer.name(1)
		}
		opts.Observer = func(_ context.Context, e cache.Event) {
			if e.Kind == cache.EventEvict {
				read()
			}
		}
		p := s.process(opts)
		p.mustFollow(s.Options)

		// The outer cache's row is the last before a round number, and the inner one's comes next.
		for i, before := range []int{999, 4_999, 5_000, 19_999} {
			org := 2 - i%2
			read()
			s.exec("BEGIN; INSERT INTO cachegen_outbox (tbl, col, val) SELECT 'others', 'id', '9' FROM %s; UPDATE users SET org_id = %d WHERE id = 1; COMMIT", Series(before), org)
			becomes(t, "0", s.backlog)
			equal(t, read(), strconv.Itoa(3-org))
		}
	})
}

func TestSQLiteIsLocked(t *testing.T) {
	on(t, "sqlite", func(t *testing.T, s *site) {
		driver, dsn := s.withUsers().Address("root", s.name)
		p := s.process(s.options())
		check(p.followOn(s.openWith(driver, strings.Replace(dsn, "busy_timeout(30000)", "busy_timeout(0)", 1)), s.Options))
		p.drain()
		p.name(1)

		// One statement commits and takes the lock again, so the poller can read the row and not delete it.
		writer := must(s.db.Conn(ctx))
		defer writer.Close()
		for s.backlog() == "0" {
			must(writer.ExecContext(ctx, "BEGIN IMMEDIATE; UPDATE users SET name = 'anna' WHERE id = 1; COMMIT; BEGIN IMMEDIATE"))
			if s.backlog() == "0" {
				must(writer.ExecContext(ctx, "COMMIT"))
			}
		}
		p.drain()
		equal(t, p.name(1), "anna")
		p.drain()
		p.keeps(1)

		must(writer.ExecContext(ctx, "COMMIT"))
		becomes(t, "0", s.backlog)
		p.neverSaid("")
	})
}
