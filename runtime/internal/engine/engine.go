// Package engine is what a manager does, with one file for each use: get, batch, force, put, evict,
// reload, schedule, tx and verify. It works on keys and encoded values, which package decor makes.
//
// Start with get.go. The steps that all reads share are in lookup.go, gate.go and load.go.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/memory"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Close gives its last Redis calls closeGrace, and returns after closeLimit whatever happens.
const (
	closeGrace = 700 * time.Millisecond
	closeLimit = 850 * time.Millisecond
)

// Config is a manager's options, checked and with their defaults.
type Config struct {
	Prefix   string
	Settings Settings
	Local    local.Config

	Timeout                   time.Duration
	LockLease, RefreshTimeout time.Duration
	ReplicaLag                time.Duration
	MaxValueBytes             int
	// MaxLoads caps the loads of all caches together. 0 is no cap.
	MaxLoads int

	Logger   *slog.Logger
	LogKeys  bool
	Observer report.Observer
}

// Engine is the inside of a cache.Manager, which is defined from it and so shows no field.
type Engine struct {
	config   Config
	space    key.Space
	reporter *report.Reporter

	tier   *local.Tier
	memory backend.Backend
	redis  backend.Shared // nil with no Redis

	unmarked unmarked
	stores   stores
	evicted  evicted

	flights gate.Flights[result]
	locks   *gate.Locks
	backoff gate.Backoff
	limit   *gate.Limit
	ticks   atomic.Uint64
	// hasNoContext says that some reader's method takes no context.
	hasNoContext atomic.Bool

	suspects suspects
	watcher  Watcher // nil, but in tests
	writers  writers

	workers   *semaphore.Weighted
	reloading sync.Map // the names of the entries that are being reloaded

	life   context.Context // ends at Close
	end    context.CancelFunc
	closed atomic.Bool
	close  func() error
	tasks  sync.WaitGroup

	catalog    catalog
	unchecked  unchecked
	undeclared undeclared
	live       live

	feeds sync.Map   // key.Space → *feeds
	lag   *lagWindow // nil with no ReplicaLag

	bindings sync.Map // bindingKey → *Binding
	mu       sync.Mutex
	readers  map[string][]*Cache    // by the head of their keys
	applied  overrides              // the live overrides that the readers have
	limits   map[string]*gate.Limit // by cache
	// shortened counts, by cache, the times that a live override has lowered a lifetime.
	shortened map[string]uint64
}

// New starts an engine. connect makes its Redis backend, and is nil if it has none.
func New(config Config, connect func(*report.Cache) (backend.Shared, error)) (e *Engine, err error) {
	e = &Engine{
		config: config, space: key.NewSpace(config.Prefix), reporter: report.New(config.Logger, config.Observer),
		limit: gate.NewLimit(config.MaxLoads), limits: map[string]*gate.Limit{}, shortened: map[string]uint64{},
		workers: semaphore.NewWeighted(workers), readers: map[string][]*Cache{},
	}
	e.reporter.LogKeys = config.LogKeys
	e.unchecked.wake, e.undeclared.names = make(chan struct{}, 1), map[string]bool{}
	for name := range config.Settings.Overrides {
		e.undeclared.names[name] = true
	}
	e.live.wake = make(chan struct{}, 1)
	if e.tier, err = local.New(config.Local); err != nil {
		return nil, fmt.Errorf("cachegen: local tier: %w", err)
	}
	e.memory, e.lag = memory.New(e.tier), newLagWindow(config.ReplicaLag, e.space, e.tier.Now)
	if connect != nil {
		if e.redis, err = connect(e.reporter.Manager); err != nil {
			return nil, err
		}
	}
	e.locks = gate.NewLocks(e.redis, config.LockLease)
	e.life, e.end = context.WithCancel(context.Background())
	e.close = sync.OnceValue(e.shutDown)
	if e.lag != nil {
		e.follow(e.life) // the window needs the writes from before the first read too
	}
	if e.redis != nil {
		began, limit := time.Now(), config.Timeout
		if e.redis.Start(listener{e}); time.Since(began) >= limit {
			limit = 0 // Redis does not answer, and New has waited for it once
		}
		e.startSpreading(limit)
	}
	return e, nil
}

// Space returns the names of the default source.
func (e *Engine) Space() key.Space { return e.space }

// Reporter returns the counters.
func (e *Engine) Reporter() *report.Reporter { return e.reporter }

// Local returns the local tier.
func (e *Engine) Local() *local.Tier { return e.tier }

// MaxValueBytes caps one encoded value.
func (e *Engine) MaxValueBytes() int { return e.config.MaxValueBytes }

// RedisHealth is backend.Shared.Health.
func (e *Engine) RedisHealth() (breakerOpen bool, queued int) {
	if e.redis == nil {
		return false, 0
	}
	return e.redis.Health()
}

// A tick orders the steps of concurrent calls in this process. 0 is before them all.
type tick uint64

func (e *Engine) tick() tick { return tick(e.ticks.Add(1)) }

// listener drops what the process keeps of the entries that others evict.
type listener struct{ *Engine }

func (l listener) Written(names []string) {
	l.lag.note(names, 0)
	l.tier.Evict(names, local.Stamp{})
}

func (l listener) MissedWrites() {
	l.lag.noteGap()
	l.tier.EvictAll()
	l.live.hurry() // Redis may be new to us, or have lost the overrides
}

func (l listener) Caches() (targets []key.Target) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, readers := range l.readers {
		targets = append(targets, readers[0].all)
	}
	return l.evicted.appendTo(targets)
}

// spawn runs task on a goroutine that Close waits for. After Close it does nothing.
func (e *Engine) spawn(task func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.life.Err() == nil {
		e.tasks.Go(task)
	}
}

// Close is cache.Manager.Close.
func (e *Engine) Close() error { return e.close() }

func (e *Engine) shutDown() (err error) {
	limit := time.NewTimer(closeLimit)
	defer limit.Stop()
	e.reportUndeclared()
	e.closed.Store(true)
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	undelivered := e.deliverAtClose(ctx)
	e.mu.Lock()
	e.end()
	e.mu.Unlock()

	if e.redis != nil {
		if err = e.redis.Close(ctx); err == nil && e.unchecked.waiting() {
			err = e.recheck(ctx)
		}
	}
	e.tier.Close()
	done := make(chan struct{})
	go func() {
		e.tasks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-limit.C: // a source that ignores its context must not hold up Close
	}
	return errors.Join(err, undelivered)
}
