//go:build unix

package databases

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
)

func TestRawSQLEvictsByOldAndNewValuesInEveryProcess(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		poller, other := s.withUsers().follower(), s.process(s.options())
		sees := func(want string) {
			t.Helper()
			for _, p := range []*process{poller, other} {
				becomes(t, want, func() string {
					return fmt.Sprintf("%s,%s %d+%d=%d", p.name(1), p.name(4), must(p.users.Members(ctx, 1)), must(p.users.Members(ctx, 2)), must(p.users.Count(ctx)))
				})
			}
		}
		sees("ann, 2+1=3")
		other.name(2)
		s.exec("UPDATE users SET name = 'anna', org_id = 2 WHERE id = 1")
		sees("anna, 1+2=3")
		s.exec("INSERT INTO users VALUES (4, 1, 'dee')")
		sees("anna,dee 2+2=4")
		s.exec("DELETE FROM users WHERE id = 1")
		sees(",dee 2+1=3")
		s.exec("UPDATE users SET id = 1 WHERE id = 4")
		sees("dee, 2+1=3")
		other.keeps(2)
		other.served()
		becomes(t, "0", s.backlog)
	})
}

func TestUpserts(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		const onConflict = "ON CONFLICT (id) DO UPDATE SET name = excluded.name"
		p.name(1)
		p.name(4)
		check(p.users.Exec(ctx, "INSERT INTO users VALUES (1, 1, 'anna'), (4, 1, 'dee') "+s.pick(onConflict, "ON DUPLICATE KEY UPDATE name = VALUES(name)", onConflict)))
		equal(t, p.name(1)+" "+p.name(4), "anna dee")

		equal(t, must(p.users.Members(ctx, 2)), 1)
		const replace = "REPLACE INTO users VALUES (3, 1, 'cy')"
		check(p.users.Exec(ctx, s.pick("MERGE INTO users USING (SELECT 3 AS id) n ON n.id = users.id WHEN MATCHED THEN UPDATE SET org_id = 1", replace, replace)))
		equal(t, must(p.users.Members(ctx, 2)), 0)
		p.served()
	})
}

func TestCascades(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		equal(t, p.name(3), "cy")
		check(p.users.Exec(ctx, "UPDATE orgs SET name = 'deux' WHERE id = 2"))
		p.keeps(3)
		check(p.users.Exec(ctx, "DELETE FROM orgs WHERE id = 2"))
		equal(t, p.name(3), "")
		p.neverSaid("cascades")
		p.served()
	})
}

func TestFollowSaysWhichCascadesFireNoTrigger(t *testing.T) {
	on(t, "mysql", func(t *testing.T, s *site) {
		s.withUsers().exec(`CREATE TABLE regions (id bigint PRIMARY KEY);
			ALTER TABLE orgs ADD region bigint, ADD FOREIGN KEY (region) REFERENCES regions (id) ON DELETE CASCADE ON UPDATE CASCADE`)
		for _, p := range []*process{s.follower(), s.follower()} {
			for _, gap := range []string{"a delete from regions cascades to orgs", "a delete from regions cascades to users", "an update of a key in regions changes orgs"} {
				equal(t, len(p.said(gap)), 1)
			}
		}
	})
}

func TestAWarningIsNoError(t *testing.T) {
	on(t, "mysql", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		equal(t, len(p.said("TRUNCATE")), 1)
		equal(t, p.m.Health().FeedErrors, 0)
	})
}

func TestFollowSaysThatReplaceFiresNoTrigger(t *testing.T) {
	on(t, "sqlite", func(t *testing.T, s *site) {
		s.withUsers().follower().neverSaid("")
		db := s.open("root")
		db.SetMaxOpenConns(1)
		must(db.Exec("PRAGMA recursive_triggers = OFF"))
		p := s.process(s.options())
		check(p.followOn(db, s.Options))
		equal(t, len(p.said("recursive_triggers = ON")), 1)
	})
}

func TestTruncate(t *testing.T) {
	on(t, "postgres sqlite", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		equal(t, p.name(1), "ann")
		check(p.users.Exec(ctx, s.pick("TRUNCATE orgs CASCADE", "", "DELETE FROM users")))
		equal(t, p.name(1), "")
		p.served()
	})
}

func TestPartitions(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		s.exec(`CREATE TABLE orgs (id bigint);
			CREATE TABLE users (id bigint, org_id bigint, name text) PARTITION BY RANGE (id);
			CREATE TABLE low PARTITION OF users FOR VALUES FROM (0) TO (10);
			INSERT INTO users VALUES (1, 1, 'ann'), (2, 1, 'bob')`)
		s.install("")
		s.install("")
		s.exec("CREATE TABLE high PARTITION OF users FOR VALUES FROM (10) TO (20)")
		p := s.follower()
		for _, step := range [][2]string{
			{"SELECT 1", "ann,"},
			{"UPDATE low SET name = 'anna' WHERE id = 1", "anna,"},
			{"UPDATE users SET id = 11 WHERE id = 1", ",anna"},
			{"UPDATE high SET name = 'annie'", ",annie"},
			{"INSERT INTO low VALUES (1, 1, 'al')", "al,annie"},
			{"TRUNCATE low", ",annie"},
		} {
			check(p.users.Exec(ctx, step[0]))
			equal(t, p.name(1)+","+p.name(11), step[1])
		}
		// These fire no trigger, and the poller's check finds them.
		for _, step := range [][2]string{
			{"ALTER TABLE users DETACH PARTITION high", ""},
			{"ALTER TABLE users ATTACH PARTITION high FOR VALUES FROM (10) TO (20)", "annie"},
			{"TRUNCATE high", ""},
		} {
			s.exec(step[0])
			p.sees(11, step[1])
		}
		p.neverSaid("")
	})
}

func TestInheritance(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		s.exec(Schema + "CREATE TABLE admins () INHERITS (users)")
		s.install("")
		p := s.follower()
		p.name(4)
		check(p.users.Exec(ctx, "INSERT INTO admins VALUES (4, 1, 'dee')"))
		equal(t, p.name(4), "dee")
		s.exec("CREATE TABLE guests () INHERITS (users)")
		p.says("lacks a trigger on guests")
	})
}

func TestARestoreFiresTheTriggers(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		p.name(1)
		check(p.users.Exec(ctx, "SET LOCAL session_replication_role = replica; UPDATE users SET name = 'anna' WHERE id = 1"))
		equal(t, p.name(1), "anna")
	})
}

func TestARollbackEvictsNothing(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		p.name(1)
		tx := must(s.db.Begin())
		must(tx.Exec("UPDATE users SET name = 'anna' WHERE id = 1"))
		p.drain()
		check(tx.Rollback())
		p.drain()
		p.keeps(1)
		equal(t, s.backlog(), "0")
	})
}

func TestCommitsInAnotherOrder(t *testing.T) {
	on(t, "postgres mysql", func(t *testing.T, s *site) {
		s.withUsers().exec("INSERT INTO users SELECT i + 100, 2, 'x' FROM %s", Series(100))
		p := s.follower()
		// The slow transaction's rows get ids between those of two others, which are then deleted around them.
		first, slow := must(s.db.Begin()), must(s.db.Begin())
		must(first.Exec("UPDATE users SET name = 'y' WHERE id > 100"))
		must(slow.Exec("UPDATE users SET name = 'anna' WHERE id = 1"))
		must(first.Exec("UPDATE users SET name = 'z' WHERE id > 100"))
		check(first.Commit())
		p.drain()
		equal(t, s.backlog(), "0")
		equal(t, p.name(1)+p.name(101), "annz")

		check(slow.Commit())
		p.sees(1, "anna")
		p.neverSaid("cannot delete")
		p.served()
	})
}

func TestALargeTransactionEvictsTheTable(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		s.withUsers().exec("INSERT INTO users SELECT i + 100, 2, 'x' FROM %s", Series(5000))
		s.db.SetMaxOpenConns(1)
		equal(t, s.text("SELECT COUNT(*) < 1100 FROM cachegen_outbox"), "true")
		p := s.follower()
		equal(t, p.name(5100), "x")
		check(p.users.Exec(ctx, "UPDATE users SET name = 'y' WHERE id > 100"))
		equal(t, p.name(5100), "y")

		// The count ends with its transaction, and goes back with a savepoint.
		p.name(1)
		p.name(2)
		check(p.users.Exec(ctx, "BEGIN; SAVEPOINT s; DELETE FROM users; ROLLBACK TO s; UPDATE users SET name = 'anna' WHERE id = 1; COMMIT"))
		equal(t, p.name(1), "anna")
		p.keeps(2)
		p.served()
	})
}

func TestRolesNeedFewPrivileges(t *testing.T) {
	on(t, "postgres mysql", func(t *testing.T, s *site) {
		writer, follower := "writer_"+s.name, "follower_"+s.name
		s.withUsers().exec("CREATE USER %s; CREATE USER %s; GRANT SELECT, UPDATE ON users TO %[1]s; GRANT SELECT ON users TO %[2]s", writer, follower)
		p := s.process(s.options())
		fails(t, p.followOn(s.open(follower), s.Options), "GRANT SELECT, UPDATE, DELETE ON ")
		for _, table := range []string{"cachegen_outbox", "cachegen_reads", "cachegen_feed"} {
			s.exec("GRANT SELECT, UPDATE, DELETE ON %s TO %s", table, follower)
		}
		if s.Dialect == "mysql" {
			s.exec("GRANT SELECT, TRIGGER ON users TO %s; GRANT SELECT, TRIGGER ON orgs TO %[1]s", follower)
		}
		check(p.followOn(s.open(follower), s.Options))
		p.drain()

		equal(t, p.name(1)+p.name(2)+p.name(3), "annbobcy")
		must(s.open(writer).Exec("UPDATE users SET name = 'anna' WHERE id = 1"))
		p.sees(1, "anna")
		p.keeps(2)
		check(p.users.Exec(ctx, "DELETE FROM orgs WHERE id = 2"))
		equal(t, p.name(3), "")
		p.neverSaid("has no")
		equal(t, len(p.said("grant it TRIGGER on the whole database")) > 0, s.MySQL.MariaDB)
		p.served()
	})
}

func TestFollowPrintsWhatToGrant(t *testing.T) {
	on(t, "postgres mysql", func(t *testing.T, s *site) {
		s.withUsers()
		for i, granted := range []string{"users", "cachegen_feed"} {
			user := fmt.Sprintf("Odd-%d-%s", i, s.name)
			s.exec("CREATE USER %s; GRANT SELECT ON %s TO %[1]s", s.quote(user), granted)
			p := s.process(s.options())
			err := p.followOn(s.open(user), s.Options)
			fails(t, err, "denied")
			_, advice, _ := strings.Cut(err.Error(), "lacks a privilege; run: ")
			s.exec("%s", advice)

			check(p.followOn(s.open(user), s.Options))
			p.name(1)
			s.exec("UPDATE users SET name = '%s' WHERE id = 1", user)
			p.sees(1, user)
			p.neverSaid("TRIGGER")
			p.served()
			if s.Dialect == "postgres" { // in MariaDB it may still read the whole database
				s.exec("REVOKE ALL ON cachegen_outbox FROM %s", s.quote(user))
				p.says(advice)
			}
			check(p.m.Close())
		}
	})
}

func TestAFeedNeedsNoSuperuser(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		s.exec("CREATE USER owner_%s; ALTER DATABASE %[1]s OWNER TO owner_%[1]s", s.name)
		s.db = s.open("owner_" + s.name)
		p := s.withUsers().process(s.options())
		check(p.followOn(s.db, s.Options))
		p.name(1)
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		p.sees(1, "anna")
		p.served()
	})
}

func TestEvictRowsShowsTheWriterItsWrite(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		s.withUsers()
		poller, other := s.follower(), s.follower()
		var writers sync.WaitGroup
		for i, p := range []*process{poller, other, other} {
			writers.Go(func() {
				id := int64(i + 1)
				for n := range 40 {
					p.name(id)
					check(p.users.Exec(ctx, fmt.Sprintf("UPDATE users SET name = '%d' WHERE id = %d", n, id)))
					equal(t, p.name(id), fmt.Sprint(n))
				}
			})
		}
		writers.Wait()
		poller.served()
		other.served()
	})
}

func TestWithoutRedis(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		p := s.withUsers().process(cache.Options{})
		p.mustFollow(s.Options)
		p.name(1)
		p.name(2)
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		p.sees(1, "anna")
		p.keeps(2)
		p.served()
	})
}

func TestOneTransactionWritesToTwoTenants(t *testing.T) {
	on(t, "postgres", func(t *testing.T, s *site) {
		install, _ := s.withUsers().scripts("", "")
		s.exec("CREATE SCHEMA tenant; SET LOCAL search_path = tenant; %s %s", Schema, install)
		p := s.follower()
		p.name(1)
		check(p.users.Exec(ctx, "INSERT INTO tenant.users SELECT i + 100, 2, 'x' FROM "+Series(2000)+"; UPDATE users SET name = 'anna' WHERE id = 1"))
		equal(t, p.name(1), "anna")
	})
}

// A pooler in transaction mode does the same to a session.
func TestEachStatementMayHaveANewConnection(t *testing.T) {
	on(t, "postgres mysql", func(t *testing.T, s *site) {
		p, db := s.withUsers().process(s.options()), s.open("root")
		db.SetMaxIdleConns(0)
		check(p.followOn(db, s.Options))
		p.drain()
		p.name(1)
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		p.sees(1, "anna")
		becomes(t, "0", s.backlog)
	})
}
