package report

import (
	"context"
	"slices"
	"sync"
	"time"
)

// recentKept is how many different troubles a cache remembers.
const recentKept = 8

// A Trouble is a run of warning events of one kind and text.
type Trouble struct {
	// Time is that of the last of them.
	Time  time.Time
	Kind  Kind
	Count int
	// Message and Error are what the log gets for them. Error is "" if they have no cause.
	Message, Error string
	// Keys are the first few of the last of them. There are none without LogKeys.
	Keys []string
}

type recent struct {
	mu       sync.Mutex
	troubles []Trouble // the newest first
}

// Recent returns the cache's last few warnings, the newest first.
func (c *Cache) Recent() []Trouble {
	c.recent.mu.Lock()
	defer c.recent.mu.Unlock()
	return slices.Clone(c.recent.troubles)
}

func (c *Cache) remember(ctx context.Context, e Event, message string) {
	t := Trouble{Time: time.Now(), Kind: e.Kind, Count: e.Count, Message: message, Keys: c.subjectOf(ctx).first}
	if e.Err != nil {
		t.Error, _ = c.errorText(e) // the log reports a panic
	}
	c.recent.add(t)
}

// add counts t with an earlier one like it, so that one noisy trouble does not push out the others.
func (r *recent) add(t Trouble) {
	r.mu.Lock()
	defer r.mu.Unlock()
	drop := slices.IndexFunc(r.troubles, func(old Trouble) bool { return old.Kind == t.Kind && old.Error == t.Error })
	if drop >= 0 {
		t.Count += r.troubles[drop].Count
	} else if len(r.troubles) == recentKept {
		drop = recentKept - 1
	}
	if drop >= 0 {
		r.troubles = slices.Delete(r.troubles, drop, drop+1)
	}
	r.troubles = slices.Insert(r.troubles, 0, t)
}
