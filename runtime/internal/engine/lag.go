package engine

import (
	"context"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

const (
	// longLoad is how much longer than the lag a write is remembered, for the tags of a load's result.
	longLoad = 5 * time.Second
	// lateWindow is how much later than ours another process's window may end, since it heard of the write later.
	lateWindow = time.Second
	// mostRecent bounds one generation of a lagWindow.
	mostRecent = 1 << 18
)

// A lagWindow knows which targets were written so lately that a replica may not have the write. Its
// times follow the tier's clock, and each is the end of a write's window. A nil one notes nothing.
type lagWindow struct {
	lag   time.Duration
	space key.Space
	now   func() time.Duration
	seed  maphash.Seed

	mu           sync.Mutex
	older, newer windows
	// unknown ends the windows of writes that were missed or forgotten, which may be to any target.
	unknown time.Duration
	// joined says that the process has found its place in the log, and unread ends the windows of the
	// writes before that, until they have been read.
	joined  bool
	unread  time.Duration
	reading singleflight.Group
}

// windows is one generation. A collision of hashes only makes a target look written.
type windows struct {
	ends        map[uint64]time.Duration
	began, last time.Duration
}

func newLagWindow(lag time.Duration, space key.Space, now func() time.Duration) *lagWindow {
	if lag == 0 {
		return nil
	}
	ahead := func() time.Duration { return now() + lateWindow } // so that 0 is too long ago to matter
	return &lagWindow{lag: lag, space: space, now: ahead, seed: maphash.MakeSeed(), newer: windows{ends: map[uint64]time.Duration{}}}
}

func (w *lagWindow) noteTargets(targets []key.Target) {
	if w == nil {
		return
	}
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	w.note(names, 0)
}

// note takes a write that was made age ago.
func (w *lagWindow) note(names []string, age time.Duration) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.now()
	if now-w.newer.began > w.lag+longLoad || len(w.newer.ends) > mostRecent {
		w.unknown = max(w.unknown, w.older.last)
		w.older, w.newer = w.newer, windows{ends: map[uint64]time.Duration{}, began: now}
	}
	end := now - age + w.lag
	w.newer.last = max(w.newer.last, end)
	for _, name := range names {
		for _, n := range [...]string{name, w.space.FamilyOf(name)} {
			hash := maphash.String(w.seed, n)
			w.newer.ends[hash] = max(w.newer.ends[hash], end)
		}
	}
}

// noteGap takes the news that anything may have been written. The first is that of finding the log.
func (w *lagWindow) noteGap() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.joined {
		w.unknown = w.now() + w.lag
	} else {
		w.joined, w.unread = true, w.now()+w.lag
	}
}

// endOf returns the end of the last window of the targets that each names.
func (w *lagWindow) endOf(each func(yield func(name string))) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	end := max(w.unknown, w.unread)
	each(func(name string) {
		hash := maphash.String(w.seed, name)
		end = max(end, w.older.ends[hash], w.newer.ends[hash])
	})
	return end
}

// learnRecentWrites brings the window up to date with the log, and with what it held before this
// process started.
func (e *Engine) learnRecentWrites(ctx context.Context) error {
	if e.redis == nil {
		return nil
	}
	if err := e.redis.CatchUp(ctx); err != nil {
		return err
	}
	w := e.lag
	w.mu.Lock()
	unread := w.unread
	w.mu.Unlock()
	if unread <= w.now() {
		return nil
	}
	_, err, _ := w.reading.Do("", func() (any, error) {
		whole, err := e.redis.WrittenWithin(context.WithoutCancel(ctx), w.lag+lateWindow, w.note)
		w.mu.Lock()
		defer w.mu.Unlock()
		if err == nil {
			if w.unread = 0; !whole {
				w.unknown = max(w.unknown, unread)
			}
		}
		return nil, err
	})
	return err
}

// A lagCheck is what a load knew of recent writes as it began.
type lagCheck struct {
	began time.Duration
	// recent says that one of its keys may have been written lately.
	recent bool
	// ends holds the end of each key's window.
	ends []time.Duration
	// nested is set if its source reads a cache.
	nested *atomic.Bool
}

// checkLag comes after the claim. In the other order:
//
//	we:     find no recent write
//	writer: updates the primary, and evicts
//	we:     claim, read the old row from the replica, and store it for a whole ttl
func (r *read) checkLag(keys []key.Entry) lagCheck {
	w := r.engine.lag
	err := r.engine.learnRecentWrites(r.ctx)
	r.reportRedis(err)
	check := lagCheck{began: w.now(), ends: make([]time.Duration, len(keys)), nested: new(atomic.Bool)}
	for i := range keys {
		check.ends[i] = w.endOf(func(yield func(string)) { keys[i].Targets(nil, yield) })
		if err != nil {
			check.ends[i] = check.began + w.lag // another process may have written it just now
		}
		check.recent = check.recent || check.ends[i] > check.began
	}
	check.recent = check.recent || r.LateTags && w.endOf(r.cache.lateFamilies) > check.began
	return check
}

// limitLives ends the life of each result with the windows that were open as its load began.
//
// A result that comes from another cache is not kept for a little longer. Or else:
//
//	writer:  evicts inner and outer
//	another: hears of that late, and keeps the replica's old row in inner until its own window ends
//	we:      load outer just after our window, from the old inner, and keep it for a whole ttl
func (r *read) limitLives(check lagCheck, results []Result) {
	w := r.engine.lag
	for i := range results {
		end := max(check.ends[i], w.endOf(func(yield func(string)) {
			for _, fence := range results[i].Late {
				yield(key.NameOf(fence))
			}
		}))
		if end > check.began || check.nested.Load() && end+lateWindow > check.began {
			results[i].lagging, results[i].lagLeft = true, end-w.now()
		}
	}
}

// lateFamilies calls yield with each name that a write notes if it could be to a tag from a result.
func (c *Cache) lateFamilies(yield func(name string)) {
	space := c.Space()
	for kind := range lateTagsOf(c.reader.Layout) {
		yield(space.Kind(kind).Name)
		yield(space.FamilyOf(space.TagHead(kind)))
	}
	for _, column := range c.reader.LateReads {
		yield(space.Table(column.Table).Name)
		yield(space.FamilyOf(space.AnyRow(column.Table).Name))
	}
}
