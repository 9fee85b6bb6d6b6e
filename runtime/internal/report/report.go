// Package report turns each outcome into a count, an event and a rate-limited log line.
// events.go declares the outcomes. No panic of the observer or the logger leaves this package.
package report

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const logInterval = 10 * time.Second

// Event is an outcome that happened Count times.
type Event struct {
	Kind     Kind
	Count    int
	Duration time.Duration
	Err      error
}

// Observer receives every event, with the name of its cache.
type Observer func(ctx context.Context, cache string, e Event)

// Reporter holds the counters of one manager.
type Reporter struct {
	logger   *slog.Logger
	observer Observer
	debug    bool     // asked once: a hit cannot afford to
	caches   sync.Map // name → *Cache

	// LogKeys is cache.Options.LogKeys. It is set before the first event.
	LogKeys bool

	// Manager counts what belongs to no one cache.
	Manager *Cache
}

// New returns a Reporter. observer may be nil.
func New(logger *slog.Logger, observer Observer) *Reporter {
	ctx := context.Background()
	r := &Reporter{logger: logger, observer: observer}
	panicked := Guard(inLogger, func() { r.debug = logger.Enabled(ctx, slog.LevelDebug) })
	r.Manager = r.newCache("")
	r.Manager.loggingPanicked(ctx, panicked)
	return r
}

// Cache returns the counters of the named cache.
func (r *Reporter) Cache(name string) *Cache {
	c, ok := r.caches.Load(name)
	if !ok {
		c, _ = r.caches.LoadOrStore(name, r.newCache(name))
	}
	return c.(*Cache)
}

// Caches iterates over the named caches.
func (r *Reporter) Caches(yield func(string, *Cache) bool) {
	r.caches.Range(func(name, c any) bool { return yield(name.(string), c.(*Cache)) })
}

func (r *Reporter) newCache(name string) *Cache {
	c := &Cache{name: name, reporter: r, listened: r.observer != nil || r.debug, kinds: make([]tally, len(table))}
	for kind := range c.kinds {
		c.kinds[kind].logs.Interval = logInterval
	}
	return c
}

// Cache counts the outcomes of one cache.
type Cache struct {
	name     string
	reporter *Reporter
	listened bool

	// Local hits are striped, so that processors do not fight over one cache line.
	localHits [32]struct {
		_   [48]byte
		all atomic.Uint64
		nul atomic.Uint64
	}
	kinds  []tally // by Kind
	recent recent
}

type tally struct {
	count, nanos atomic.Uint64
	logs         rate.Sometimes
}

// LocalHit reports one hit in the local tier. stripe should differ between processors.
func (c *Cache) LocalHit(ctx context.Context, stripe uint32, null bool) {
	hits := &c.localHits[stripe%uint32(len(c.localHits))]
	hits.all.Add(1)
	if null {
		hits.nul.Add(1)
	}
	if c.listened {
		c.tell(ctx, Event{Kind: LocalHit, Count: 1})
		if null {
			c.tell(ctx, Event{Kind: NullHit, Count: 1})
		}
	}
}

// Count reports n outcomes of one kind.
func (c *Cache) Count(ctx context.Context, kind Kind, n int) {
	if n > 0 {
		c.Report(ctx, Event{Kind: kind, Count: n})
	}
}

// Error reports one outcome and its cause.
func (c *Cache) Error(ctx context.Context, kind Kind, err error) {
	c.Report(ctx, Event{Kind: kind, Count: 1, Err: err})
}

// Report reports e.
func (c *Cache) Report(ctx context.Context, e Event) {
	c.kinds[e.Kind].count.Add(uint64(e.Count))
	if e.Duration > 0 {
		c.kinds[e.Kind].nanos.Add(uint64(e.Duration))
	}
	c.tell(ctx, e)
}

// Total returns how often kind was reported.
func (c *Cache) Total(kind Kind) uint64 {
	n := c.kinds[kind].count.Load()
	for i := range c.localHits {
		if kind == LocalHit {
			n += c.localHits[i].all.Load()
		}
		if kind == NullHit {
			n += c.localHits[i].nul.Load()
		}
	}
	return n
}

// Nanos returns the sum of the durations reported for kind.
func (c *Cache) Nanos(kind Kind) uint64 { return c.kinds[kind].nanos.Load() }
