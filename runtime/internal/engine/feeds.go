package engine

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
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

func (s *FeedStatus) tables() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(s.Watched)), maps.Keys(s.Broken))
}

func (s *FeedStatus) has(table string) bool { return s.Watched[table] != nil || s.Broken[table] != "" }

// sameFeed looks at the tables too, since feeds in two databases may have one name.
func (s *FeedStatus) sameFeed(other *FeedStatus) bool {
	tables := s.tables()
	return s.Name == other.Name && (len(tables) == 0 || slices.ContainsFunc(tables, other.has))
}

// A heard is a feed's last status, and when that ends on the tier's clock.
type heard struct {
	FeedStatus
	ends time.Duration
}

// withNewer returns a copy of statuses in which newer has taken the place of its feed's.
func withNewer(statuses []heard, newer heard) []heard {
	return append(slices.DeleteFunc(slices.Clone(statuses), func(s heard) bool { return s.sameFeed(&newer.FeedStatus) }), newer)
}

// feeds is what the engine knows of the feeds of one source.
type feeds struct {
	engine *Engine
	space  key.Space

	mu       sync.Mutex
	followed []Feed
	readers  []*fedReader
	// heard is what the pollers have posted. measured is what those in this process know, with or without Redis.
	heard, measured []heard
}

// feedsOf starts to watch the feeds of space on first use.
func (e *Engine) feedsOf(space key.Space) *feeds {
	known, ok := e.feeds.Load(space)
	if !ok {
		f := &feeds{engine: e, space: space}
		if known, ok = e.feeds.LoadOrStore(space, f); !ok {
			e.spawn(f.watch)
		}
	}
	return known.(*feeds)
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
	f.heard = withNewer(f.heard, heard{status, f.engine.tier.Now() + life})
}

// MeasuredFeed gives FeedHealth the figures of a poller in this process. It vouches for nothing.
func (e *Engine) MeasuredFeed(space key.Space, status FeedStatus) {
	f := e.feedsOf(space)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.measured = withNewer(f.measured, heard{status, e.tier.Now() + statusLife})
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
		f.heard = slices.DeleteFunc(slices.Clone(f.heard), f.retired)
		readers, statuses := f.readers, f.heard
		f.mu.Unlock()
		if e.life.Err() != nil || e.watcher != nil {
			continue
		}
		for _, r := range readers {
			f.judge(r, statuses, err)
		}
	}
}

// retired reports whether a feed has fallen silent, and the readers here do not need it. Its caller holds f.mu.
func (f *feeds) retired(s heard) bool {
	needs := func(r *fedReader) bool {
		return slices.ContainsFunc(r.reader.Reads, func(c key.Column) bool { return s.has(c.Table) })
	}
	return s.ends < f.engine.tier.Now() && len(f.readers) > 0 && !slices.ContainsFunc(f.readers, needs)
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

// FeedHealth returns the longest delay of a feed, and the rows that all have to go. A feed that has
// fallen silent is later with each moment.
func (e *Engine) FeedHealth() (delay time.Duration, backlog int) {
	now := e.tier.Now()
	for _, known := range e.feeds.Range {
		f := known.(*feeds)
		f.mu.Lock()
		statuses := f.heard
		for _, s := range f.measured {
			if now < s.ends {
				statuses = withNewer(statuses, s)
			}
		}
		for _, s := range statuses {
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
