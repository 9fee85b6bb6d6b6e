// Package engine wires one manager together: its tiers, its loops, and the caches declared on it.
package engine

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/journal"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/read"
	"github.com/cachegen/cachegen/runtime/internal/refresh"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
)

const (
	mendInterval = 100 * time.Millisecond
	// Close gives its last Redis calls closeGrace, and returns after closeLimit whatever happens.
	closeGrace = 700 * time.Millisecond
	closeLimit = 850 * time.Millisecond
)

// Config is a manager's options, checked and with their defaults.
type Config struct {
	Prefix    string
	Defaults  policy.Lifetimes
	Overrides map[string]policy.Lifetimes

	Timeout, LockLease, RefreshTimeout      time.Duration
	LocalBytes, LocalObjects, MaxValueBytes int

	Logger   *slog.Logger
	Observer report.Observer
}

// Engine is the inside of a cache.Manager, which is defined from it and so shows no field.
type Engine struct {
	config  Config
	space   key.Space
	store   *store.Store
	loads   read.Loads
	reloads *refresh.Pool

	follower  *journal.Follower
	stopLoops context.CancelFunc
	loops     sync.WaitGroup
	close     func() error

	bindings sync.Map // bindingKey → *Binding
	mu       sync.Mutex
	readers  map[string][]*declared // by the head of their keys
}

// New starts an engine, which closes conn when it ends. Unless conn is nil, it waits up to one
// timeout for a position in the log, since local copies made before that are thrown away.
func New(config Config, conn remote.Conn) (*Engine, error) {
	e := &Engine{config: config, space: key.NewSpace(config.Prefix), readers: map[string][]*declared{}}
	e.close = sync.OnceValue(e.shutDown)
	e.reloads = refresh.NewPool(config.RefreshTimeout, &e.loads.Backoff)
	var err error
	e.store, err = store.New(store.Config{
		Reporter: report.New(config.Logger, config.Observer), LockLease: config.LockLease,
		LocalBytes: config.LocalBytes, LocalObjects: config.LocalObjects, MaxValueBytes: config.MaxValueBytes,
	})
	if err != nil {
		return nil, fmt.Errorf("cachegen: local tier: %w", err)
	}
	if conn == nil {
		return e, nil
	}

	e.store.Connect(conn)
	ctx, cancel := context.WithCancel(context.Background())
	e.stopLoops = cancel
	e.follower = &journal.Follower{
		Tail: conn.Tail(ctx), Marks: e.store.Marks, Report: e.store.Reporter.Manager,
		Origin: e.store.Origin, RolledBack: e.evictKnownCaches,
	}
	if err := e.follower.CatchUp(ctx); err != nil {
		e.store.Reporter.Manager.Error(ctx, report.RedisError, err)
	}
	e.loops.Go(func() { e.follower.Run(ctx) })
	e.loops.Go(func() { e.mend(ctx) })
	return e, nil
}

// Store returns the tiers.
func (e *Engine) Store() *store.Store { return e.store }

// Space returns the names of the default source.
func (e *Engine) Space() key.Space { return e.space }

// Reloads returns the pool of reloads.
func (e *Engine) Reloads() *refresh.Pool { return e.reloads }

// mend brings Redis back into use after each failure, and delivers the queued evictions.
func (e *Engine) mend(ctx context.Context) {
	conn, reports := e.store.Conn, e.store.Reporter.Manager
	var retry <-chan time.Time
	for open := false; ; {
		suspect, queued := conn.Suspect(), e.store.Outbox.Added()
		if retry != nil {
			suspect, queued = nil, nil
		}
		select {
		case <-ctx.Done():
			return
		case <-suspect:
		case <-queued:
		case <-retry:
		}

		if cause := conn.Down(); cause != nil && !open {
			open = true
			reports.Error(ctx, report.BreakerOpen, cause)
		}
		err := conn.Ping(ctx)
		if err == nil && open {
			// First the log: it may show that Redis has come back with older data.
			if err = e.follower.CatchUp(ctx); err == nil {
				open = false
				conn.Resume()
				reports.Count(ctx, report.BreakerClose, 1)
			}
		}
		if err == nil {
			err = e.store.Deliver()
		}
		if retry = nil; err != nil {
			retry = time.After(mendInterval)
		}
	}
}

func (e *Engine) evictKnownCaches() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, readers := range e.readers {
		e.store.Outbox.Add([]key.Target{readers[0].cache.Space.All(readers[0].cache.Name, "")})
	}
}

// Close is cache.Manager.Close.
func (e *Engine) Close() error { return e.close() }

func (e *Engine) shutDown() error {
	e.store.Close()
	var work sync.WaitGroup
	work.Go(e.reloads.Close())
	conn := e.store.Conn
	if conn == nil {
		await(&work)
		return nil
	}

	e.stopLoops()
	defer conn.Hurry(time.Now().Add(closeGrace))()
	conn.Close() // ends the blocked read of the log, and lets the last delivery past the breaker
	work.Go(func() { _ = e.store.Deliver() })
	work.Go(e.loops.Wait)
	await(&work)
	if n := e.store.Outbox.Len(); n > 0 {
		return fmt.Errorf("%w: %d queued evictions were not delivered, so other processes may serve old values until those expire", remote.ErrUnavailable, n)
	}
	return nil
}

// await gives up after closeLimit: a source that ignores its context must not hold up Close.
func await(group *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(closeLimit):
	}
}
