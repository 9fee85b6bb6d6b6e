package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A reader notices that its feed has gone within statusLife + feedGrace + feedCheck.
const (
	// statusLife is how long a feed's word holds. It says it again each second.
	statusLife = 4 * time.Second
	// feedGrace covers a takeover, and a flush of Redis.
	feedGrace = 4 * time.Second
	feedCheck = time.Second
	// LateFeed is the delay from which a feed counts as not serving.
	LateFeed = 5 * time.Second

	statusVersion = 1
)

// A FeedStatus is what the poller of one feed says of it. As JSON it is a stored format: a field may be
// added, and any other change needs a new version, which earlier releases skip.
type FeedStatus struct {
	Version int    `json:"v"`
	Name    string `json:"feed"`
	// Watched has, by table, the columns whose triggers work. "" is any row.
	Watched map[string][]string `json:"watched"`
	// Broken says, by table, what is wrong with its triggers and what to do.
	Broken map[string]string `json:"broken,omitempty"`
	// DelayMillis is how long the oldest row has been in the outbox, and Backlog how many there are.
	DelayMillis int64 `json:"delay,omitempty"`
	Backlog     int   `json:"backlog,omitempty"`
}

func (s *FeedStatus) delay() time.Duration { return time.Duration(s.DelayMillis) * time.Millisecond }

// A heard is a feed's last status, and when that ends on the tier's clock.
type heard struct {
	FeedStatus
	ends time.Duration
}

// feeds is what the engine knows of the feeds of one source.
type feeds struct {
	engine *Engine
	space  key.Space

	mu       sync.Mutex
	followed []Feed
	heard    map[string]heard // by name
	readers  []*fedReader
}

// A fedReader is a reader with a reads option. Only the watching goroutine changes it.
type fedReader struct {
	*Cache
	// trusted is until when it keeps its full lifetimes with no further word.
	trusted time.Duration
	// missed says that changes may have gone by unseen, and not only unheard.
	missed bool
}

// feedsOf starts to watch the feeds of space on first use.
func (e *Engine) feedsOf(space key.Space) *feeds {
	known, ok := e.feeds.Load(space)
	if !ok {
		f := &feeds{engine: e, space: space, heard: map[string]heard{}}
		if known, ok = e.feeds.LoadOrStore(space, f); !ok {
			e.spawn(f.watch)
		}
	}
	return known.(*feeds)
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

// PostFeed tells every process how a feed is. Its poller calls this each second.
func (e *Engine) PostFeed(ctx context.Context, space key.Space, status FeedStatus) error {
	status.Version = statusVersion
	if e.redis == nil {
		e.feedsOf(space).hear(status, statusLife)
		return nil
	}
	text, _ := json.Marshal(status) // has nothing that could fail
	return e.redis.Post(ctx, space.Feeds(), []backend.Notice{{Text: string(text), Life: statusLife}})
}

func (f *feeds) hear(status FeedStatus, life time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.heard[status.Name] = heard{status, f.engine.tier.Now() + life}
}

func (f *feeds) watch() {
	e := f.engine
	ticks := time.NewTicker(feedCheck)
	defer ticks.Stop()
	for {
		select {
		case <-e.life.Done():
			return
		case <-ticks.C:
		}
		err := f.listen()
		f.mu.Lock()
		readers, statuses := f.readers, slices.Collect(maps.Values(f.heard))
		f.mu.Unlock()
		if e.life.Err() != nil || e.watcher != nil {
			continue
		}
		for _, r := range readers {
			f.judge(r, statuses, err)
		}
	}
}

// listen reads what the pollers have posted.
func (f *feeds) listen() error {
	e := f.engine
	if e.redis == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(e.life, feedCheck)
	defer cancel()
	notices, _, err := e.redis.Posted(ctx, f.space.Feeds(), "")
	for _, notice := range notices { // a feed's newest comes last
		var status FeedStatus
		if json.Unmarshal([]byte(notice.Text), &status) == nil && status.Version == statusVersion {
			f.hear(status, notice.Life)
		}
	}
	return err
}

// judge shortens the lifetimes of a reader that no feed serves, and gives them back. unheard says why
// Redis could not be asked.
func (f *feeds) judge(r *fedReader, statuses []heard, unheard error) {
	e := f.engine
	now := e.tier.Now()
	until, why := servedUntil(r.reader.Reads, statuses, now)
	switch {
	case why == nil:
		r.trusted = until + feedGrace
	case unheard != nil && r.Shared():
		// It has only local copies meanwhile. The poller gets its time to speak once Redis is back.
		r.trusted = max(r.trusted, now+feedGrace)
		return
	case now < r.trusted && !errors.Is(why, errBrokenTriggers):
		return
	}

	if why != nil {
		r.missed = r.missed || unheard == nil
		why = fmt.Errorf("%s serves nothing older than its local option, since %w", r.reader.Method, cmp.Or(unheard, why))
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
	}
}

var errBrokenTriggers = errors.New("its triggers do not work")

// servedUntil returns when the first of the statuses ends that vouch for the columns, or why one has none.
func servedUntil(columns []key.Column, statuses []heard, now time.Duration) (until time.Duration, _ error) {
	for i, c := range columns {
		var ends time.Duration
		why := errors.New("no feed is running; call cachesql.Follow, with Options.Source if the decorator has ForSource")
		for _, s := range statuses {
			switch {
			case s.ends <= now:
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

// tables returns the fence of each table that a reader here reads.
func (f *feeds) tables() (targets []key.Target) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.readers {
		targets = append(targets, f.tablesOf(r.Cache)...)
	}
	return targets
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

// FeedHealth returns the longest delay of a feed, and the rows that all have to go. A feed that has
// fallen silent is later with each moment.
func (e *Engine) FeedHealth() (delay time.Duration, backlog int) {
	now := e.tier.Now()
	for _, known := range e.feeds.Range {
		f := known.(*feeds)
		f.mu.Lock()
		for _, s := range f.heard {
			late := s.delay()
			if now > s.ends {
				late += now - s.ends + statusLife
			}
			delay, backlog = max(delay, late), backlog+s.Backlog
		}
		f.mu.Unlock()
	}
	return delay, backlog
}
