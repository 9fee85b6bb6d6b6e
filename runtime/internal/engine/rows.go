package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// drainLimit bounds the wait of an evict rows for the database.
const drainLimit = 5 * time.Second

// A Feed turns the rows of one outbox into evictions. Package cachesql has the only one.
type Feed interface {
	// Drain returns once Redis has the evictions of every row that the outbox held at the call,
	// whichever process sent them.
	Drain(ctx context.Context) error
}

// AddFeed makes evict rows drain feed. run is given a context that ends at Close, which waits for it.
func (e *Engine) AddFeed(space key.Space, feed Feed, run func(life context.Context)) {
	f := e.feedsOf(space)
	f.mu.Lock()
	f.followed = append(f.followed, feed)
	f.mu.Unlock()
	e.spawn(func() { run(e.life) })
}

// HasRedis reports whether other processes share the engine's evictions.
func (e *Engine) HasRedis() bool { return e.redis != nil }

// EvictRows removes the targets as one write. It returns nil once Redis has it.
func (e *Engine) EvictRows(ctx context.Context, targets []key.Target) error {
	named := make(map[key.Target]bool, len(targets))
	for _, target := range targets {
		named[target] = true
	}
	e.reporter.Manager.Count(ctx, report.Evict, len(named))
	_, err := e.evict(ctx, named, tickets{})
	return err
}

// Rows names whatever the outboxes hold when the call, or its transaction, has ended.
func (w *Write) Rows() { w.rows = true }

// evictRows drains the feeds now, or leaves that to the transaction.
func (w *Write) evictRows() {
	deferred := w.record(func(ledgers []*ledger) {
		for _, l := range ledgers {
			if !slices.Contains(l.rows, w.space) {
				l.rows = append(l.rows, w.space)
			}
		}
	})
	if !deferred {
		w.engine.drain(w.ctx, w.space)
	}
}

var errNoFeed = errors.New("evict rows has no outbox to read in this process, so it evicted every table that its manager reads; call cachesql.Follow")

// drain evicts what the outboxes hold. Where it cannot tell what that is, it evicts every table.
func (e *Engine) drain(ctx context.Context, space key.Space) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit)
	defer cancel()
	f := e.feedsOf(space.Database())
	f.mu.Lock()
	feeds := f.followed
	f.mu.Unlock()

	drained := len(feeds) > 0
	if !drained && e.watcher == nil { // a test's source may be a fake, with no database
		e.reporter.Manager.Error(ctx, report.Fault, errNoFeed)
	}
	for _, feed := range feeds {
		if err := feed.Drain(ctx); err != nil {
			drained = false
			e.reporter.Manager.Error(ctx, report.FeedError, fmt.Errorf("evict rows evicted every table that its manager reads: %w", err))
		}
	}
	all, unfed := f.tables()
	if !drained {
		_ = e.EvictRows(ctx, all) // reported, and queued
		return
	}
	_ = e.EvictRows(ctx, unfed) // a write to those may have left no row

	// The outbox may be empty because another process has just taken our rows:
	//
	//	we:     commit
	//	poller: evicts the row in Redis, and deletes it from the outbox
	//	we:     find the outbox empty, return, and read our own old copy
	if e.awaitWrites(ctx) != nil {
		_, _ = e.memory.Invalidate(ctx, all, nil) // never fails
	}
}

// awaitWrites returns once the local tier has marked every write that Redis had at the call.
func (e *Engine) awaitWrites(ctx context.Context) error {
	if e.redis == nil {
		return nil
	}
	awaitOwn := e.unmarked.soFar() // the follower skips those
	if err := e.redis.CatchUp(ctx); err != nil {
		return err
	}
	return awaitOwn(ctx)
}
