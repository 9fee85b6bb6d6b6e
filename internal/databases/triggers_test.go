//go:build unix

package databases

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/databases/names"
	"github.com/cachegen/cachegen/internal/databases/names/schemas"
)

// triggersOn returns the names of a table's triggers.
func (s *site) triggersOn(table string) []string {
	return strings.Fields(s.text(fmt.Sprintf(s.pick(
		"SELECT COALESCE(string_agg(tgname, ' '), '') FROM pg_trigger WHERE tgrelid = '%s'::regclass AND NOT tgisinternal",
		"SELECT COALESCE(GROUP_CONCAT(trigger_name SEPARATOR ' '), '') FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND event_object_table = '%s'",
		"SELECT COALESCE(GROUP_CONCAT(name, ' '), '') FROM sqlite_master WHERE type = 'trigger' AND tbl_name = '%s'"), table)))
}

func TestATableIsRebuiltWithoutItsTriggers(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		s.withUsers().follower()
		opts := s.options()
		opts.LocalTTL = 200 * time.Millisecond
		p := s.process(opts)
		equal(t, p.name(1)+p.name(2), "annbob")
		s.exec(`CREATE TABLE rebuilt (id bigint PRIMARY KEY, org_id bigint, name varchar(50));
			INSERT INTO rebuilt SELECT * FROM users; ALTER TABLE users RENAME TO retired; ALTER TABLE rebuilt RENAME TO users`)
		p.says("go tool cachegen -sql " + s.Dialect)
		for _, name := range []string{"anna", "annie"} {
			p.name(2)
			s.exec("UPDATE users SET name = '%s'", name)
			p.sees(1, name)
		}

		s.install("")
		s.exec("DROP TABLE retired")
		becomes(t, false, func() bool {
			p.name(3)
			time.Sleep(2 * opts.LocalTTL)
			return p.loads(func() { p.name(3) })
		})
		equal(t, p.name(2), "annie")
	})
}

func TestATriggerIsDisabled(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		s.exec("ALTER TABLE users DISABLE TRIGGER USER")
		p.says("keeps values for at most 1h0m0s, since its triggers do not work: the table users has a disabled trigger")
		p.name(1)
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1; ALTER TABLE users ENABLE TRIGGER USER")
		p.sees(1, "anna")
		p.says("do not fire for a restore")
		p.says("the triggers of a table work again")
		p.says("a feed serves the reader again")
	})
}

// No check sees the triggers missing, and the poller that finds them back never saw them before.
func TestTriggersComeBackUnseen(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		first, p := s.withUsers().follower(), s.process(s.options())
		p.name(1)
		check(first.m.Close())

		install, _ := s.scripts("", "")
		const write = "UPDATE users SET name = 'anna' WHERE id = 1"
		for _, name := range s.triggersOn("users") {
			switch {
			case strings.HasSuffix(name, "_row"):
				s.exec("ALTER TABLE users DISABLE TRIGGER %s; %s; ALTER TABLE users ENABLE ALWAYS TRIGGER %[1]s", name, write)
			case strings.HasSuffix(name, "_update"):
				_, create, _ := strings.Cut(install, "CREATE TRIGGER "+s.quote(name))
				create, _, _ = strings.Cut(create, ";\n")
				s.exec("DROP TRIGGER %s; %s; CREATE TRIGGER %[1]s %[3]s", name, write, create)
			}
		}
		equal(t, s.backlog(), "0")
		equal(t, p.name(1), "ann")
		check(p.follow(s.Options))
		p.sees(1, "anna")
		p.served()
	})
}

func TestAColumnIsRenamed(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		s.exec("ALTER TABLE users RENAME COLUMN org_id TO team_id")
		p.says(`"org_id"`)
	})
}

func TestInstallingEvictsTheTables(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		s.withUsers().exec("DELETE FROM cachegen_outbox")
		s.install("")
		equal(t, s.text("SELECT COUNT(*) FROM cachegen_outbox WHERE col IS NULL AND tbl IN ('users', 'orgs')"), "2")
	})
}

func TestAMisspeltNameFailsAtInstall(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		install, _ := s.scripts("", "values")
		_, err := s.db.Exec(install)
		fails(t, err, "things")
		s.exec("CREATE TABLE things (w integer)")
		_, err = s.db.Exec(install)
		fails(t, err, "t.v")
		s.exec("INSERT INTO things VALUES (1)")
		equal(t, len(s.triggersOn("things")), 0)
	})
}

// This is how a migration tool runs it, that splits at the ends of lines and uses any connection.
func TestNoWriteIsMissedDuringAnInstall(t *testing.T) {
	on(t, "mysql sqlite", func(t *testing.T, s *site) {
		install, _ := s.withUsers().scripts("", "")
		s.db.SetMaxIdleConns(0)
		for i, statement := range strings.Split(strings.TrimSuffix(install, ";\n"), ";\n") {
			s.exec("%s", statement)
			s.exec("DELETE FROM cachegen_outbox; UPDATE users SET name = '%d' WHERE id = 1", i)
			if s.backlog() == "0" {
				t.Errorf("an update fired no trigger after %s", statement)
			}
		}
	})
}

func TestTheScriptRunsInATransaction(t *testing.T) {
	on(t, "postgres sqlite", func(t *testing.T, s *site) {
		s.exec(Schema)
		install, _ := s.scripts("", "")
		run := func(end func(*sql.Tx) error) {
			tx := must(s.db.Begin())
			must(tx.Exec(install))
			check(end(tx))
		}
		run((*sql.Tx).Rollback)
		equal(t, len(s.triggersOn("users")), 0)
		run((*sql.Tx).Commit)
		p := s.follower()
		run((*sql.Tx).Commit)
		p.name(1)
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		p.sees(1, "anna")
		p.served()
	})
}

func TestATableIsNoLongerRead(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		s.exec(Schema + "CREATE TABLE things (v integer)")
		s.install("", "values")
		s.install("")
		_, drop := s.scripts("", "")
		p := s.follower()
		check(p.m.Close())
		if s.Dialect != "postgres" {
			_, err := s.db.Exec(drop)
			fails(t, err, "first run DROP TRIGGER cachegen__things_")
			s.exec("INSERT INTO things VALUES (1)")
			_, advice, _ := strings.Cut(p.said("no reader names")[0], "slow down writes; run ")
			s.exec("%s", advice)
		}
		equal(t, len(s.triggersOn("things")), 0)

		s.exec("%s", drop)
		s.exec("%s", drop)
		equal(t, len(s.triggersOn("users"))+len(s.triggersOn("orgs")), 0)
		s.exec("DELETE FROM users; INSERT INTO things VALUES (2)")
		for _, table := range []string{"cachegen_outbox", "cachegen_reads", "cachegen_feed"} {
			_, err := s.db.Exec("SELECT * FROM " + table)
			fails(t, err, table)
		}
	})
}

func (s *site) quote(name string) string {
	mark := s.pick(`"`, "`", `"`)
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// A counter counts the rows of a table that have a value in a column.
type counter struct {
	db            *sql.DB
	table, column string
}

func (c counter) Count(ctx context.Context, v int) (n int, err error) {
	err = c.db.QueryRowContext(ctx, fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s = %d", c.table, c.column, v)).Scan(&n)
	return n, err
}

// testCounter installs the feed of one package, whose reader decorate makes.
func testCounter(t *testing.T, s *site, pkg string, c counter, decorate func(*process) names.Odd) {
	s.exec("CREATE TABLE %s (%s integer)", c.table, c.column)
	s.install(pkg)
	s.install(pkg)
	p := s.follower()
	cached := decorate(p)
	equal(t, must(cached.Count(ctx, 1))+must(cached.Count(ctx, 2)), 0)
	s.exec("INSERT INTO %s VALUES (1)", c.table)
	p.drain()
	equal(t, must(cached.Count(ctx, 1)), 1)
	equal(t, p.loads(func() { must(cached.Count(ctx, 2)) }), false)
	p.neverSaid("the table")

	check(p.m.Close())
	_, drop := s.scripts("", pkg)
	s.exec("%s", drop)
	s.exec("DELETE FROM %s", c.table)
}

func TestNamesStayText(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		c := counter{s.db, s.quote(names.Table), s.quote(names.Column)}
		testCounter(t, s, "names", c, func(p *process) names.Odd { return must(names.NewCachedOdd(c, p.m)) })
	})
}

func TestATableInAnotherSchema(t *testing.T) {
	on(t, "postgres mysql", func(t *testing.T, s *site) {
		s.exec("CREATE SCHEMA elsewhere")
		t.Cleanup(func() { s.exec("DROP SCHEMA elsewhere" + s.pick(" CASCADE", "", "")) })
		c := counter{s.db, "elsewhere." + s.quote("order"), s.quote("group")}
		testCounter(t, s, "names/schemas", c, func(p *process) names.Odd { return must(schemas.NewCachedElsewhere(c, p.m)) })
	})
}

// Users keep the SQL among their migrations, so every later release meets what an earlier one installed.
func TestTheFirstVersionOfTheSQLIsFollowedAndReplaced(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		s.exec(Schema)
		s.exec("%s", must(os.ReadFile("../../testdata/frozen/feed1/"+s.Dialect+".sql")))
		p, triggers := s.follower(), len(s.triggersOn("users"))
		equal(t, p.name(1)+p.name(2), "annbob")
		check(p.users.Exec(ctx, "UPDATE users SET name = 'anna' WHERE id = 1"))
		equal(t, p.name(1), "anna")
		p.keeps(2)

		s.install("")
		equal(t, len(s.triggersOn("users")), triggers)
		p.drain()
		p.name(1)
		check(p.users.Exec(ctx, "UPDATE users SET name = 'annie' WHERE id = 1"))
		equal(t, p.name(1), "annie")
		p.served()
	})
}

func TestAnOlderTriggerIsPutBack(t *testing.T) {
	on(t, "mysql sqlite", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		for _, name := range s.triggersOn("users") {
			if strings.HasSuffix(name, "_insert") {
				body := fmt.Sprintf("INSERT INTO cachegen_outbox (tbl, col, val) VALUES ('users', 'id', NEW.%s)", s.quote("id"))
				s.exec("DROP TRIGGER %s; CREATE TRIGGER %[1]s AFTER INSERT ON users FOR EACH ROW %s", name, s.pick("", body, "BEGIN "+body+"; END"))
			}
		}
		p.says(`has a trigger that does not watch "org_id"`)
	})
}
