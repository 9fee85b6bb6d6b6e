// Package report turns each outcome into a count, an event and a rate-limited log line.
package report

import (
	"context"
	"fmt"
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

	// Manager counts what belongs to no one cache.
	Manager *Cache
}

// New returns a Reporter. observer may be nil.
func New(logger *slog.Logger, observer Observer) *Reporter {
	r := &Reporter{logger: logger, observer: observer, debug: logger.Enabled(context.Background(), slog.LevelDebug)}
	r.Manager = r.newCache("")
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
	c := &Cache{name: name, reporter: r, listened: r.observer != nil || r.debug}
	for kind := range c.logs {
		c.logs[kind].Interval = logInterval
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
	counts [Kinds]atomic.Uint64
	nanos  [Kinds]atomic.Uint64
	logs   [Kinds]rate.Sometimes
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
	c.counts[e.Kind].Add(uint64(e.Count))
	if e.Duration > 0 {
		c.nanos[e.Kind].Add(uint64(e.Duration))
	}
	c.tell(ctx, e)
}

func (c *Cache) tell(ctx context.Context, e Event) {
	r := c.reporter
	if r.observer != nil {
		r.observer(ctx, c.name, e)
	}
	if r.debug || descriptions[e.Kind].level > slog.LevelDebug {
		due := false
		c.logs[e.Kind].Do(func() { due = true })
		if due { // outside the limiter's lock: a handler may block, or read a cached method
			c.log(ctx, e)
		}
	}
}

func (c *Cache) log(ctx context.Context, e Event) {
	about := descriptions[e.Kind]
	attrs := []slog.Attr{slog.String("event", about.name)}
	if c.name != "" {
		attrs = append(attrs, slog.String("cache", c.name))
	}
	attrs = append(attrs, slog.Uint64("total", c.Total(e.Kind)))
	if e.Duration > 0 {
		attrs = append(attrs, slog.Duration("took", e.Duration))
	}
	if e.Err != nil {
		text := e.Err.Error()
		if _, ours := e.Err.(*Panic); about.foreign && !ours { //nolint:errorlint // a wrapper's text is foreign
			text = fmt.Sprintf("%T", e.Err)
		}
		attrs = append(attrs, slog.String("error", text))
	}
	c.reporter.logger.LogAttrs(ctx, about.level, "cachegen: "+about.message, attrs...)
}

// Total returns how often kind was reported.
func (c *Cache) Total(kind Kind) uint64 {
	n := c.counts[kind].Load()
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
func (c *Cache) Nanos(kind Kind) uint64 { return c.nanos[kind].Load() }
