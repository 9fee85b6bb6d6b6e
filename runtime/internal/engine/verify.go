package engine

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/compare"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Sample decides whether a read that hits is to be verified. Such a read must not use Hit.
func (c *Cache) Sample() bool {
	share := c.settings.Load().Verify
	return share > 0 && chance(share)
}

func chance(share float64) bool { return rand.Float64() < share }

// Comparable reports whether the reader's entries should equal its source, and calling that changes
// nothing. A file of the first release does not say whether a reader writes, so a load must show it.
func (c *Cache) Comparable() bool {
	r := &c.reader
	return !r.Eventual && !c.writes.Load() && (r.Params != nil || c.loaded.Load())
}

func (c *Cache) noteLoad() {
	if !c.loaded.Load() {
		c.loaded.Store(true)
	}
}

// noteWrite marks the reader whose load makes a write, if its generated code cannot say so.
func noteWrite(ctx context.Context) {
	if c, ok := mode.From(ctx).Loading.(*Cache); ok && c.reader.Params == nil {
		c.writes.Store(true)
	}
}

// shadow reports whether the caller must get nothing from the cache. In a test, a reader that
// writes gets its hits, so that it writes as often as it would in production.
func (r *read) shadow() bool {
	return r.Verify == 1 && (r.engine.watcher == nil || !r.cache.writes.Load())
}

// verifies reports whether the read is answered by verify, given what the lookup found.
func (r *read) verifies(sampled bool, seen []answer) bool {
	return r.shadow() || sampled && r.cache.Comparable() && slices.ContainsFunc(seen, answer.hit)
}

// verify answers every key with one call of the source. It stores the keys that missed, and
// compares the others.
func (r *read) verify(keys []key.Entry, seen []answer) error {
	got := r.passAndCompare(keys, seen)
	if got.err != nil && r.shadow() && !r.cache.reader.Batch && (got.began == 0 || r.Timeout > 0 && got.content.Kind == 0) {
		r.call.Accept(&keys[0], entry.Content{Kind: entry.Nil}) // takes back what the lookup gave
	}
	if got.err == nil && got.failed == nil || r.shadow() {
		return got.err
	}

	// The caller gets what it would have got with no Verify.
	for i, a := range seen {
		if !a.hit() {
			continue
		}
		if _, ok := r.call.Accept(&keys[i], a.content); !ok {
			return got.err
		}
	}
	missed := misses(seen)
	if len(missed) == 0 {
		return nil
	}
	return r.staleIfSourceFailed(missing(keys, seen), missed, got).err
}

// passAndCompare is miss, with no flight: another caller's load may be older than a write that forgot to evict.
func (r *read) passAndCompare(keys []key.Entry, seen []answer) result {
	defer r.leaveGate(result{})
	if r.Sync == policy.RWLock && !r.cache.reader.Batch && !seen[0].hit() {
		if got, ended := r.takeLock(keys, nil); ended {
			return got
		}
	}
	if !r.shadow() && len(misses(seen)) == 0 {
		// A sample is not worth a wait, nor a load that the source has no room for.
		if err := r.enterRoomWithin(0); err != nil {
			return result{err: err}
		}
	} else if got, ended := r.waitForRoom(keys, seen); ended {
		return got
	}
	return r.run((*read).loadAndCompare, keys, seen)
}

// loadAndCompare is fill, for keys of which some may be hits.
func (r *read) loadAndCompare(keys []key.Entry, seen []answer) result {
	claims := r.claimMisses(keys, seen)
	m := r.sourceMode()
	if r.Shared {
		// As for a load that is stored. An inner copy that is a moment old would be a difference.
		m.Shared = new(mode.SharedLoad)
	}
	if len(claims.keys) > 0 {
		defer r.cache.home.Hold(&r.Cache, claims.keys, claims.found)()
	}
	got, results := r.callSource(keys, m)
	if got.err == nil && r.ctx.Err() != nil && !r.shadow() && len(misses(seen)) == 0 {
		got.err = r.ctx.Err() // the answer may have been cut short, and the cached one is whole
	}
	if got.err != nil || r.ctx.Err() != nil {
		return got
	}

	var values []backend.Loaded
	for i := range keys {
		if results[i].Err != nil && seen[i].hit() && !r.shadow() {
			r.call.Accept(&keys[i], seen[i].content) // the source failed for this element alone
		}
		if n := len(values); n < len(claims.keys) && claims.keys[n].Name == keys[i].Name {
			value := r.toStore(r.ctx, r.report, &results[i])
			value.Key, value.Ticket = keys[i], claims.found[n].Ticket
			values = append(values, value)
		}
	}
	sent := r.commit(got.withoutFailed(values))
	r.keepCopies(claims.before, sent)
	r.scheduleStored(sent)
	r.compare(keys, seen, results)
	return got
}

// claimMisses claims the keys that missed and may be stored. It gives the call no value.
func (r *read) claimMisses(keys []key.Entry, seen []answer) claims {
	rest := missing(keys, seen)
	if len(rest) == 0 || !r.mayStore() {
		return claims{}
	}
	if slices.ContainsFunc(seen, func(a answer) bool { return a.unreached }) {
		return claims{r.now(), rest, make([]backend.Found, len(rest))} // the caller has waited for Redis once
	}
	c := r.claim(rest, backend.Fill)
	return c.only(func(i int) bool { return !c.found[i].Age.Hit() })
}

// compare compares each hit with what the source gave.
func (r *read) compare(keys []key.Entry, seen []answer, results []Result) {
	c := r.cache
	if !c.Comparable() {
		return
	}
	verified := 0
	for i := range keys {
		if results[i].Content.Kind == 0 {
			continue // the source failed for it, or its value could not be encoded
		}
		if results[i].lagging {
			continue // either may be from a replica that lacks a write
		}
		found := Comparison{Key: keys[i], Hit: seen[i].hit(), Cached: seen[i].content, Source: results[i].Content, Late: results[i].Late}
		if found.Hit {
			verified++
			found.Difference = c.Compare(found.Cached, found.Source, compare.Values)
		}
		if watcher := r.engine.watcher; watcher != nil {
			watcher.Compared(r.ctx, c, found)
		} else if found.Difference != nil {
			r.suspect(found)
		}
	}
	r.report.Count(r.ctx, report.Verified, verified)
}

// A Comparison is what a verified read learned about one key.
type Comparison struct {
	Key key.Entry
	// Hit says that there was an entry, which held Cached.
	Hit            bool
	Cached, Source entry.Content
	Late           []string // the fences that Source gives
	Difference     *compare.Difference
}

// Compare returns the first difference that differ finds between two answers, or nil. Both have
// been through the codec, so what that drops is no difference.
func (c *Cache) Compare(a, b entry.Content, differ func(a, b any) *compare.Difference) (d *compare.Difference) {
	switch {
	case a.Null() != b.Null():
		return &compare.Difference{}
	case !a.Kind.HasPayload() || !b.Kind.HasPayload():
		return nil // readers that share entries say "there is none" in different ways
	case a.Payload == b.Payload && a.Payload != "":
		return nil
	}
	x, xOK := c.Value(a)
	y, yOK := c.Value(b)
	if xOK && yOK {
		if err := report.Guard("a marshaler or an Equal method", func() { d = differ(x, y) }); err != nil {
			c.Report.Error(context.Background(), report.Fault, err)
		}
	}
	return d
}

// Value returns the Go value of an answer, if it has one.
func (c *Cache) Value(content entry.Content) (_ any, ok bool) {
	switch {
	case !content.Kind.HasPayload():
		return nil, false
	case content.Object != nil && (content.Payload == "" || c.reader.Decode == nil):
		return content.Object, true
	case c.reader.Decode == nil:
		return nil, false
	}
	v, err := c.reader.Decode(content.Payload)
	return v, err == nil
}
