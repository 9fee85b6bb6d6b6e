//go:build unix

package databases

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

func TestFollowSaysWhatIsWrong(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		p := s.process(s.options())
		fails(t, p.follow(s.Options), "go tool cachegen -sql "+s.Dialect+" ./...")
		s.withUsers()
		opts := s.Options
		opts.Name = "blue"
		fails(t, p.follow(opts), "-sql "+s.Dialect+" -feed blue")
		opts.Name = "Blue; --"
		fails(t, p.follow(opts), "Options.Name")
		fails(t, p.follow(cachesql.Options{}), "set Options.Dialect")
		wrong := cachesql.Options{Dialect: cachesql.Postgres}
		if wrong == s.Options {
			wrong.Dialect = cachesql.SQLite
		}
		fails(t, p.follow(wrong), "Options.Dialect is right")
		fails(t, cachesql.Follow(ctx, nil, s.db, s.Options), "manager is nil")
		fails(t, cachesql.Follow(ctx, p.m, nil, s.Options), "database is nil")
		ended, cancel := context.WithCancel(ctx)
		cancel()
		fails(t, cachesql.Follow(ended, p.m, s.db, s.Options), "context canceled")

		if s.Dialect == "mysql" {
			driver, dsn := s.Address("root", s.name)
			fails(t, p.followOn(s.openWith(driver, dsn+"&autocommit=0"), s.Options), "autocommit")
			dirty := s.open("root")
			dirty.SetMaxOpenConns(1)
			must(dirty.Exec("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"))
			fails(t, p.followOn(dirty, s.Options), "uncommitted")
		}
		closed := s.process(s.options())
		check(closed.m.Close())
		fails(t, closed.follow(s.Options), "manager is closed")
		s.exec("UPDATE cachegen_feed SET version = 2")
		fails(t, p.follow(s.Options), "version 2")
	})
}

func TestAFeedServesOnePrefix(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		first := s.withUsers().follower()
		opts := s.options()
		opts.Prefix = `o'ther\`
		second := s.process(opts)
		fails(t, second.follow(s.Options), "SET owner = NULL")
		fails(t, s.process(cache.Options{}).follow(s.Options), "-feed NAME")

		// The first takes a row that the second needs, and then hands the feed over.
		second.name(1)
		check(first.users.Exec(ctx, "UPDATE users SET name = 'anna' WHERE id = 1"))
		check(first.m.Close())
		fails(t, second.follow(s.Options), "belongs to")
		s.exec("UPDATE cachegen_feed SET owner = NULL")
		second.mustFollow(s.Options)
		equal(t, second.name(1), "anna")
	})
}

func TestAFollowerStopsWhenItsFeedChangesHands(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		p := s.withUsers().follower()
		s.exec("UPDATE cachegen_feed SET owner = 'prefix other:'")
		check(p.users.Exec(ctx, "UPDATE users SET name = 'anna' WHERE id = 1"))
		if s.backlog() == "0" {
			t.Error("it took the new owner's rows")
		}
		p.says(`belongs to "prefix other:"`)
	})
}

func TestAFeedServesOneProcessWithoutRedis(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		first, second := s.withUsers().process(cache.Options{}), s.process(cache.Options{})
		first.mustFollow(s.Options)
		fails(t, second.follow(s.Options), "no Redis")
		fails(t, s.process(s.options()).follow(s.Options), "no Redis")

		// A lease that is not renewed is that of a process that has died.
		expires := s.text("SELECT expires FROM cachegen_feed")
		check(first.m.Close())
		s.exec("UPDATE cachegen_feed SET expires = %s", expires)
		second.mustFollow(s.Options)
	})
}

func TestTwoFeeds(t *testing.T) {
	on(t, "all", func(t *testing.T, s *site) {
		named, opts := s.Options, s.options()
		named.Name, opts.Prefix = "a-second_feed-123456", "other"
		install, drop := s.withUsers().scripts(named.Name, "")
		s.exec("%s", install)
		first, second := s.follower(), s.process(opts)
		second.mustFollow(named)
		equal(t, first.name(1)+second.name(1), "annann")
		s.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		first.sees(1, "anna")
		second.sees(1, "anna")
		second.served()

		check(second.m.Close())
		s.exec("%s", drop)
		check(first.users.Exec(ctx, "UPDATE users SET name = 'annie' WHERE id = 1"))
		equal(t, first.name(1), "annie")
		first.neverSaid("DROP TRIGGER")
		first.served()
	})
}

func TestSources(t *testing.T) {
	on(t, "sqlite", func(t *testing.T, s *site) {
		p, east := s.withUsers().follower(), newSite(t, s.Server).withUsers()
		opts := s.Options
		opts.Source = "east"
		fails(t, p.follow(opts), "belongs to")
		check(p.followOn(east.db, opts))
		users := must(NewCachedUsers(Store{Primary: east.db}, p.m, cache.ForSource("east")))
		check(users.Exec(ctx, "SELECT 1"))

		equal(t, p.name(1)+must(users.Name(ctx, 1)), "annann")
		east.exec("UPDATE users SET name = 'anna' WHERE id = 1")
		becomes(t, "anna", func() string { return must(users.Name(ctx, 1)) })
		p.keeps(1)
		p.served()
	})
}
