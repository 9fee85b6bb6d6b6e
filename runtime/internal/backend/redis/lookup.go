package redis

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// keysPerTrip keeps each round trip of a large batch within the timeout.
const keysPerTrip = 1024

// inTrips calls trip for some of n keys at a time.
func inTrips(n int, trip func(from, to int)) {
	for from := 0; from < n; from += keysPerTrip {
		trip(from, min(from+keysPerTrip, n))
	}
}

// A view is what Redis held for some keys: their entries, and the tokens of their fences.
type view struct {
	entries []wire.Value
	fences  fenceSet
	timed   bool // the entries have their lifetimes
	// queue is from before Redis was asked.
	queue watch
}

func (s *store) newView(keys []key.Entry) view {
	return view{queue: s.queue.watch(), timed: true, fences: fencesOf(len(keys), func(i int) []string { return keys[i].Fences })}
}

func (s *store) Lookup(ctx context.Context, c *backend.Cache, keys []key.Entry) []backend.Found {
	found := make([]backend.Found, len(keys))
	inTrips(len(keys), func(from, to int) {
		v := s.newView(keys[from:to])
		if c.Idle > 0 { // only a script can record the read
			s.runOnEntries(ctx, c, keys[from:to], &v, c.IdleLease(), leave, "read", wire.Millis(c.IdleLease()))
		} else {
			s.get(ctx, c, keys[from:to], &v)
		}
		s.judge(ctx, c, keys[from:to], &v, found[from:to])
	})
	return found
}

// get fills the view with plain reads.
func (s *store) get(ctx context.Context, c *backend.Cache, keys []key.Entry, v *view) {
	names := make([]string, len(keys), len(keys)+len(v.fences.keys))
	for i := range keys {
		names[i] = keys[i].Name
	}
	v.timed = c.Local > 0 || c.Refresh > 0 || c.Stale > 0
	size := s.sizeOf(c)
	values := s.wire.Get(ctx, wire.Read{Keys: append(names, v.fences.keys...), Entries: len(keys), Size: size.get(), Timed: v.timed})
	v.entries, v.fences.tokens = values[:len(keys)], values[len(keys):]
	size.learn(v.entries)
}

// runOnEntries fills the view with one operation of the script on each entry. life and missing are
// for the fences.
func (s *store) runOnEntries(ctx context.Context, c *backend.Cache, keys []key.Entry, v *view, life time.Duration, missing bool, args ...any) {
	size, ops := s.sizeOf(c), make([]wire.Op, len(keys), len(keys)+len(v.fences.keys))
	for i := range keys {
		ops[i] = wire.Op{Key: keys[i].Name, Args: args, Expected: size.get()}
	}
	v.entries = make([]wire.Value, len(keys))
	for i, reply := range s.exchange(ctx, ops, &v.fences, life, missing) {
		v.entries[i] = wire.Value{Raw: reply.Field(0).Text(), Left: reply.Field(1).Duration(), Err: reply.Err}
	}
	size.learn(v.entries)
}

// judge sets what was found for each key. An entry counts only if it is this reader's, and each of
// its fences still has the token that it recorded.
func (s *store) judge(ctx context.Context, c *backend.Cache, keys []key.Entry, v *view, found []backend.Found) {
	var tagged []int        // the entries with fences from their results
	var lateTokens []string // that each of those recorded
	for i := range keys {
		tokens, err := v.fences.pick(keys[i].Fences)
		if found[i].Err = cmp.Or(v.entries[i].Err, err); found[i].Err != nil || v.entries[i].Raw == "" {
			continue
		}
		e, err := entry.Parse(keys[i].Name, v.entries[i].Raw)
		found[i].Corrupt = errors.Is(err, entry.ErrCorrupt)
		if err != nil || !fits(c, &e, tokens, len(keys[i].Fences)) {
			continue
		}
		var age time.Duration
		if v.timed {
			age = max(e.Keep-v.entries[i].Left, 0)
		}
		f := &found[i]
		f.Content, f.Late, f.Lived = entry.Content{Kind: e.Kind, Payload: e.Payload}, e.Late, age
		f.Age, f.Holds = entry.Judge(age, e.Life, min(e.Keep, c.Keep(f.Content.Null(), e.Life)), c.Refresh)
		if len(e.Late) > 0 {
			tagged, lateTokens = append(tagged, i), append(lateTokens, e.Tokens[len(tokens):])
		}
	}

	if len(tagged) > 0 {
		late := fencesOf(len(tagged), func(n int) []string { return found[tagged[n]].Late })
		if c.Idle > 0 {
			s.exchange(ctx, nil, &late, c.IdleLease(), leave)
		} else {
			late.tokens = s.wire.Get(ctx, wire.Read{Keys: late.keys})
		}
		for n, i := range tagged {
			if tokens, err := late.pick(found[i].Late); err != nil || tokens != lateTokens[n] {
				found[i] = backend.Found{Err: err}
			}
		}
	}

	for i := range keys {
		if found[i].Err == nil && v.queue.bars(&keys[i], found[i].Late) {
			found[i] = backend.Found{Err: errQueued}
		}
	}
}

// fits reports whether e is this reader's, and recorded the tokens that its key's fences now have.
func fits(c *backend.Cache, e *entry.Entry, tokens string, fences int) bool {
	longest := c.TTL
	if e.Kind != entry.Value && c.Null > 0 {
		longest = c.Null
	}
	return e.Fingerprint == c.Fingerprint &&
		e.Life <= max(longest, time.Millisecond) && // or it was stored before that was lowered
		len(tokens) == fences*entry.TokenLen && strings.HasPrefix(e.Tokens, tokens) &&
		len(e.Tokens) == len(tokens)+len(e.Late)*entry.TokenLen
}

// A size is about how large a cache's entries have lately been. It bounds how many share a round trip.
type size struct{ bytes atomic.Int64 }

func (s *store) sizeOf(c *backend.Cache) *size {
	known, ok := s.sizes.Load(c.Name)
	if !ok {
		known, _ = s.sizes.LoadOrStore(c.Name, new(size))
	}
	return known.(*size)
}

func (s *size) get() int { return int(s.bytes.Load()) }

func (s *size) learn(entries []wire.Value) {
	total, n := 0, 0
	for i := range entries {
		if wire.TooSlow(entries[i].Err) {
			s.note(min(max(2*s.get(), 64<<10), 8<<20)) // they may be far larger than any seen so far
			return
		}
		if len(entries[i].Raw) > entry.PlaceholderLen {
			total, n = total+len(entries[i].Raw), n+1
		}
	}
	if n > 0 {
		s.note(total / n)
	}
}

// note rises at once and falls slowly. It writes only on a large change, so that hits on several
// cores share no memory that is written.
func (s *size) note(bytes int) {
	switch old := s.get(); {
	case bytes > old+old/4:
		s.bytes.Store(int64(bytes))
	case bytes < old/2:
		s.bytes.Store(int64(old - old/16))
	}
}
