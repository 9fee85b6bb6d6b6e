// Package cachesql evicts what a database says has changed, whoever changed it.
//
// A reader names the rows that it reads, with the reads option. cachegen -sql prints triggers that
// note each change of those rows in a table, the outbox. [Follow] turns the outbox into evictions.
// Together they are a feed. docs/database.md is the manual.
package cachesql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

type dialect string

// The values of Options.Dialect. Each is the word that cachegen -sql takes.
const (
	Postgres dialect = "postgres"
	MySQL    dialect = "mysql" // and MariaDB
	SQLite   dialect = "sqlite"
)

// Options says which feed to follow.
type Options struct {
	// Dialect is Postgres, MySQL or SQLite. It has no default.
	Dialect dialect
	// Name is what cachegen -feed was given, if anything. A feed serves one prefix, so a second
	// prefix on the same database needs a feed with a name.
	Name string
	// Source is the name that the decorators were given with cache.ForSource, if any.
	Source string
}

// Follow evicts from m what changes in db, until m is closed. It returns once it has checked the feed,
// and goes on in the background. ctx bounds only that start. db must be the primary, and must stay
// open as long as m. Decorators may be built before or after the call.
//
// Every process may call it. One at a time polls, and another takes over if that one dies.
//
// It fails if the feed is not installed, or if it belongs to another prefix or to a process that has
// no Redis. Later trouble goes to m's logger and observer.
func Follow(ctx context.Context, m *cache.Manager, db *sql.DB, opts Options) error {
	f, err := newFollower(m, db, opts)
	if err == nil {
		err = f.db.withGrants(ctx, f.start(ctx))
	}
	if err != nil {
		return fmt.Errorf("cachesql: %w", err)
	}
	f.engine.AddFeed(f.space, f, f.run)
	return nil
}

// A follower is one process's part in one feed.
type follower struct {
	engine *engine.Engine
	space  key.Space
	db     database
	lease  lease
	outbox outbox
	watch  watch
}

var feedName = regexp.MustCompile(`^([a-z0-9]+([_-][a-z0-9]+)*)?$`)

const longestFeedName = 20

func newFollower(m *cache.Manager, db *sql.DB, opts Options) (*follower, error) {
	v := vendors[opts.Dialect]
	switch {
	case m == nil:
		return nil, errors.New("the manager is nil")
	case (*engine.Engine)(m).Closed():
		return nil, errors.New("the manager is closed")
	case db == nil:
		return nil, errors.New("the database is nil")
	case v == nil:
		return nil, errors.New("set Options.Dialect to cachesql.Postgres, cachesql.MySQL or cachesql.SQLite")
	case !feedName.MatchString(opts.Name) || len(opts.Name) > longestFeedName:
		return nil, fmt.Errorf("Options.Name is %q; use up to %d lower-case letters and digits, with one '_' or '-' between words", opts.Name, longestFeedName)
	}
	e := (*engine.Engine)(m)
	f := &follower{engine: e, space: e.Space().From(opts.Source), db: newDatabase(db, v, opts)}
	f.lease.id = rand.Text()
	f.lease.owner = f.ownerName()
	f.outbox.turn = make(chan struct{}, 1)
	return f, nil
}

// start makes the first round itself, so that a lone process is served once Follow returns.
func (f *follower) start(ctx context.Context) error {
	if err := f.db.checkAccess(ctx); err != nil {
		return err
	}
	if err := f.join(ctx); err != nil {
		return err
	}
	if !f.lease.held.Load() {
		_, err := f.inspect(ctx)
		return err
	}
	if err := f.check(ctx); err != nil && !errors.Is(err, errRedis) && !isBusy(err) {
		return errors.Join(err, f.release())
	}
	// A backlog is left to the poller.
	soon, cancel := context.WithTimeout(ctx, postEvery)
	defer cancel()
	if f.Drain(soon) == nil {
		f.report(ctx, f.post(ctx))
	}
	return nil
}

func (f *follower) run(life context.Context) {
	var polling sync.WaitGroup
	polling.Go(func() { f.poll(life) })
	f.keep(life)
	polling.Wait()
	_ = f.release() // the lease ends by itself too
}

// report leaves out Redis's errors, which the engine reports, and the ends of contexts at Close.
func (f *follower) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, errRedis) {
		f.engine.Reporter().Manager.Error(ctx, report.FeedError, fmt.Errorf("%s: %w", f.db.outboxName, f.db.withGrants(ctx, err)))
	}
}

var errRedis = errors.New("the evictions have not reached Redis")

func (f *follower) evict(ctx context.Context, targets []key.Target) error {
	if err := f.engine.EvictRows(ctx, targets); err != nil {
		return fmt.Errorf("%w: %w", errRedis, err)
	}
	return nil
}
