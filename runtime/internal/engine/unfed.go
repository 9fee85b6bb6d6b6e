package engine

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A fedReader is a reader with a reads option. Only the watching goroutine changes it.
type fedReader struct {
	*Cache
	// trusted is until when it keeps its full lifetimes with no further word.
	trusted time.Duration
	// missed says that changes may have gone by unseen, and not only unheard.
	missed bool
	// deaf says that Redis could not be asked at the last check. hits counts the reader's hits there until that began.
	deaf bool
	hits uint64
}

// cutOff reports whether Redis has given the reader nothing since it stopped giving the statuses.
// It may still give entries: in a Cluster, perhaps only the master that has the statuses is down.
func (r *fedReader) cutOff(unheard error) bool {
	hits := r.Report.Total(report.RemoteHit)
	if !r.deaf {
		r.hits = hits
	}
	r.deaf = unheard != nil
	return r.deaf && r.Shared() && hits == r.hits
}

// expectFeeds is told of the readers of each new binding.
func (e *Engine) expectFeeds(space key.Space, readers []*Cache) {
	for _, c := range readers {
		if len(c.reader.Reads) > 0 {
			f := e.feedsOf(space.Database())
			f.mu.Lock()
			f.readers = append(f.readers, &fedReader{Cache: c, trusted: e.tier.Now() + statusLife + feedGrace})
			f.mu.Unlock()
		}
	}
}

// judge shortens the lifetimes of a reader that no feed serves, and gives them back. unheard says why
// Redis could not be asked.
func (f *feeds) judge(r *fedReader, statuses []heard, unheard error) {
	e := f.engine
	now := e.tier.Now()
	until, why := servedUntil(r.reader.Reads, statuses, now)
	cutOff := r.cutOff(unheard)
	switch {
	case why == nil:
		r.trusted = until + feedGrace
	case cutOff:
		// It has only local copies meanwhile. The poller gets its time to speak once Redis is back.
		r.trusted = max(r.trusted, now+feedGrace)
		return
	case now < r.trusted && !errors.Is(why, errBrokenTriggers):
		return
	}

	if why != nil {
		r.missed = r.missed || unheard == nil
		why = fmt.Errorf("%s %s, since %w", r.reader.Method, r.whileUnfed(), cmp.Or(unheard, why))
		r.Report.Error(e.life, report.FeedError, why)
		if r.unfed.Swap(&why) == nil {
			r.reconfigure()
			e.tier.Evict([]string{r.all.Name}, local.Stamp{}) // entries in the process keep the life that they were given
		}
	} else if r.unfed.Load() != nil {
		// Entries from before were only hidden, by the short ttl.
		if r.missed {
			_ = e.EvictRows(e.life, f.tablesOf(r.Cache)) // reported, and queued
		}
		r.missed = false
		r.unfed.Store(nil)
		r.reconfigure()
		e.reporter.Log(e.life, slog.LevelInfo, "a feed serves the reader again",
			slog.String("cache", r.reader.Policy.Name), slog.String("reader", r.reader.Method))
	}
}

// whileUnfed says what the reader does with no feed.
func (c *Cache) whileUnfed() string {
	c.engine.mu.Lock()
	defer c.engine.mu.Unlock()
	p := c.resolveFed().Unfed()
	if p.Disabled {
		return "keeps no values"
	}
	return fmt.Sprintf("keeps values for at most %v", max(p.TTL, p.Null))
}

var (
	errNoFeedYet      = errors.New("no feed is running; call cachesql.Follow, with Options.Source if the decorator has ForSource")
	errSilentFeed     = errors.New("its feed has fallen silent; some process must call cachesql.Follow, and reach both the database and Redis")
	errBrokenTriggers = errors.New("its triggers do not work")
)

// servedUntil returns when the first of the statuses ends that vouch for the columns, or why one has none.
func servedUntil(columns []key.Column, statuses []heard, now time.Duration) (until time.Duration, _ error) {
	for i, c := range columns {
		var ends time.Duration
		why := errNoFeedYet
		for _, s := range statuses {
			switch {
			case s.ends <= now:
				if s.has(c.Table) {
					why = errSilentFeed
				}
			case s.Broken[c.Table] != "":
				return 0, fmt.Errorf("%w: %s", errBrokenTriggers, s.Broken[c.Table])
			case !slices.Contains(s.Watched[c.Table], c.Name):
				why = fmt.Errorf("no trigger watches %v; print the SQL with cachegen -sql, and run it", c)
			case s.delay() >= LateFeed:
				why = fmt.Errorf("its feed is %v late, with %d rows to go; see what holds up the database", s.delay(), s.Backlog)
			default:
				ends = max(ends, s.ends)
			}
		}
		if ends == 0 {
			return 0, why
		}
		if i == 0 || ends < until {
			until = ends
		}
	}
	return until, nil
}

// tables returns the fence of each table that a reader here reads, and of each that an unfed one does.
func (f *feeds) tables() (all, unfed []key.Target) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.readers {
		tables := f.tablesOf(r.Cache)
		if all = append(all, tables...); r.Unfed() != nil {
			unfed = append(unfed, tables...)
		}
	}
	return all, unfed
}

func (f *feeds) tablesOf(c *Cache) (targets []key.Target) {
	for _, column := range c.reader.Reads {
		targets = append(targets, f.space.Table(column.Table))
	}
	return targets
}

// Unfed says why no feed evicts what the reader reads, or returns nil.
func (c *Cache) Unfed() error {
	if why := c.unfed.Load(); why != nil {
		return *why
	}
	return nil
}
