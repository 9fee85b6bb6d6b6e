package redis

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	count   int // of the keys
	entries []wire.Value
	fences  fenceSet
	timed   bool   // the entries have their lifetimes
	end     string // what the end key held, if that was asked for
	// queue is from before Redis was asked.
	queue watch
}

func (s *store) newView(keys []key.Entry) view {
	return view{count: len(keys), queue: s.queue.watch(), timed: true, fences: fencesOf(len(keys), func(i int) []string { return keys[i].Fences })}
}

// Lookup also learns where the log ends, if one server has every key. That is an open ticket for each
// miss, and costs a hit no command.
func (s *store) Lookup(ctx context.Context, c *backend.Cache, keys []key.Entry) []backend.Found {
	found := make([]backend.Found, len(keys))
	opens := !s.wire.Sharded() && len(keys) <= keysPerTrip
	inTrips(len(keys), func(from, to int) {
		some, v := keys[from:to], s.newView(keys[from:to])
		if c.Idle > 0 {
			s.readAndRecord(ctx, c, some, &v, opens)
		} else {
			s.get(ctx, c, some, &v, opens)
		}
		s.judge(ctx, c, some, &v, found[from:to])
		if opens {
			s.openTickets(c, keys, &v, found)
		}
	})
	return found
}

// get fills the view with plain reads.
func (s *store) get(ctx context.Context, c *backend.Cache, keys []key.Entry, v *view, end bool) {
	names := make([]string, len(keys), len(keys)+len(v.fences.keys))
	for i := range keys {
		names[i] = keys[i].Name
	}
	v.timed = needsAge(c)
	size := s.sizeOf(c)
	v.fill(s.wire.Get(ctx, wire.Read{Keys: append(names, v.fences.keys...), Entries: len(keys), Size: size.get(), Timed: v.timed, End: end}), end)
	size.learn(v.entries)
}

func needsAge(c *backend.Cache) bool { return c.Local > 0 || c.Refresh > 0 || c.Stale > 0 }

// fill takes the values of the entries, then those of the fences, and then perhaps that of the end key.
func (v *view) fill(values []wire.Value, end bool) {
	if end {
		v.end, values = values[len(values)-1].Raw, values[:len(values)-1]
	}
	v.entries, v.fences.tokens = values[:v.count], values[v.count:]
}

// readAndRecord is get under idle. Only a script can record the read.
func (s *store) readAndRecord(ctx context.Context, c *backend.Cache, keys []key.Entry, v *view, end bool) {
	ops := s.opsOn(c, keys, "read", wire.Millis(c.IdleLease()))
	if end {
		ops = append(ops, wire.NewOp(s.late.endKey[0], "read", 0))
	}
	if more := s.runOnEntries(ctx, c, ops, v, c.IdleLease(), leave); end {
		v.end = more[0].Field(0).Text()
	}
}

// opsOn returns the same operation on each entry.
func (s *store) opsOn(c *backend.Cache, keys []key.Entry, args ...any) []wire.Op {
	ops, size := make([]wire.Op, len(keys), len(keys)+4), s.sizeOf(c).get()
	for i := range keys {
		ops[i] = wire.Op{Key: keys[i].Name, Args: args, Expected: size}
	}
	return ops
}

// runOnEntries fills the view with the first ops, one for each entry, and returns the replies to any
// more. life and missing are for the fences.
func (s *store) runOnEntries(ctx context.Context, c *backend.Cache, ops []wire.Op, v *view, life time.Duration, missing bool) (more []wire.Reply) {
	replies := s.exchange(ctx, ops, &v.fences, life, missing)
	v.entries = make([]wire.Value, v.count)
	for i, reply := range replies[:v.count] {
		v.entries[i] = wire.Value{Raw: reply.Field(0).Text(), Left: reply.Field(1).Duration(), Err: reply.Err}
	}
	s.sizeOf(c).learn(v.entries)
	return replies[v.count:]
}

// openTickets gives tickets that begin at the end of the log, unless that is unknown or it is cheaper to claim.
func (s *store) openTickets(c *backend.Cache, keys []key.Entry, v *view, found []backend.Found) {
	if !slices.ContainsFunc(found, func(f backend.Found) bool { return !f.Age.Hit() }) {
		return
	}
	since, known := parseEnd(v.end)
	if !known && v.entries[0].Err == nil {
		s.late.endUnknown.Store(true)
	}
	if !known || s.late.claimsFirst(c) || slices.ContainsFunc(keys, func(k key.Entry) bool { return len(k.Fences) > mostFences }) {
		return
	}
	s.late.tokens.noteSet(&v.fences)
	// A process of an earlier release does not move the end key, so this one may know a later record.
	since = s.indexed(since, "", func(func(string) bool) {})
	giveTickets(keys, v, found, ticket{since: since, open: true}, nil)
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
		ended := false
		for n, i := range tagged {
			if tokens, err := late.pick(found[i].Late); err != nil || tokens != lateTokens[n] {
				found[i], ended = backend.Found{Err: err}, true
			}
		}
		if ended { // its load is likely to give the same tags
			s.late.tokens.noteSet(&late)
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
