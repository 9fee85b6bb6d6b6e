package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/compare"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

const (
	// grace is how long a write has to evict an entry that was seen to differ from the source.
	grace = time.Second
	// mostSuspects bounds the entries that wait out their grace. A later hit finds the others again.
	mostSuspects = 1024
)

// suspects are the entries that differ from the source, and wait out their grace.
type suspects struct {
	mu      sync.Mutex
	waiting map[suspect]bool
}

type suspect struct{ name, payload string }

func (s *suspects) add(one suspect) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting[one] || len(s.waiting) >= mostSuspects {
		return false
	}
	if s.waiting == nil {
		s.waiting = map[suspect]bool{}
	}
	s.waiting[one] = true
	return true
}

func (s *suspects) remove(one suspect) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.waiting, one)
}

// suspect evicts and reports an entry that differs, unless a write explains it. One that is in
// flight looks like a mistake:
//
//	writer: commits the new row
//	we:     find the old entry, and read the new row
//	writer: evicts
func (r *read) suspect(found Comparison) {
	e, c, ctx, since := r.engine, r.cache, r.cache.About(context.WithoutCancel(r.ctx), found.Key), r.lookedAt
	one := suspect{found.Key.Name, found.Cached.Payload}
	if !e.suspects.add(one) {
		return
	}
	where := "the whole value"
	if found.Difference.Path != "" {
		where = "field " + found.Difference.Path
	}
	found.Source, found.Difference = entry.Content{}, nil // the caller owns the source's value
	e.spawn(func() {
		defer e.suspects.remove(one)
		select {
		case <-time.After(grace):
		case <-e.life.Done():
			return
		}
		if age, same := c.stillHolds(found, since); same {
			c.Discard(ctx, found.Key.Name)
			c.Report.Error(ctx, report.Mismatch, fmt.Errorf("%s: an entry that is %v old differs from the source in %s",
				c.reader.Method, age.Round(time.Millisecond), where))
		}
	})
}

// stillHolds reports whether the entry that a lookup found after since is still valid, and its age.
// An equal value is not enough:
//
//	we:     find A, and read B from the source
//	writer: evicts for B, writes A again, and evicts
//	reader: stores A
func (c *Cache) stillHolds(was Comparison, since moment) (age time.Duration, same bool) {
	e, s := c.engine, c.settings.Load()
	found := c.home.Claim(e.life, &s.Cache, []key.Entry{was.Key}, backend.Reload)[0] // no read of it, under idle
	if !found.Age.Hit() || e.redis != nil && e.redis.CatchUp(e.life) != nil {
		return 0, false
	}
	if !s.Shared { // the tier cannot name the tags of a record, but knows when it was made
		if rec, ok := s.table.Get(was.Key.Name); !ok || rec.Born > since.at {
			return 0, false
		}
	}
	untouched := e.tier.Untouched(&was.Key, slices.Concat(found.Late, was.Late), since.stamp)
	return found.Lived, untouched && c.Compare(was.Cached, found.Content, compare.Values) == nil
}

// Discard evicts one entry, in every process. Trouble is reported.
func (c *Cache) Discard(ctx context.Context, name string) {
	_, _ = c.engine.evict(ctx, map[key.Target]bool{{Name: name, Parent: c.all.Name}: true}, tickets{})
}
