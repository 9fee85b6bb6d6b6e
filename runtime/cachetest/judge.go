package cachetest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/compare"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/entry"
)

// A cause is why an entry differs from the source.
type cause uint8

const (
	// changed says that the source has changed since the entry was stored.
	changed cause = iota
	// sharedKey says that two reads with one key have different answers.
	sharedKey
	// unsteady says that the source gives another answer each time.
	unsteady
	// unordered says that it gives one list in any order, which is no mistake.
	unordered
)

// A map with two keys is walked in its other order one time in eight.
const triesForOrder = 100

// causeOf asks the source again, where it may.
func (w *watcher) causeOf(p *probe, found engine.Comparison, by *probe) cause {
	c, name := p.cache, found.Key.Name
	tries := 1
	onlyOrder := c.Compare(found.Cached, found.Source, compare.InAnyOrder) == nil
	if onlyOrder {
		tries = triesForOrder
	}
	for range tries {
		again, ok := w.readAgain(p, name)
		switch {
		case !ok && onlyOrder:
			return unordered // there is no telling
		case !ok:
		case c.Compare(found.Source, again.Source, compare.InAnyOrder) != nil:
			return unsteady
		case onlyOrder && c.Compare(found.Source, again.Source, compare.Values) != nil:
			return unordered
		}
	}
	if by != nil && by != p {
		if theirs, ok := w.readAgain(by, name); ok && theirs.Hit && c.Compare(found.Cached, theirs.Source, compare.InAnyOrder) == nil && !onlyOrder {
			return sharedKey
		}
	}
	return changed
}

// judgeRead judges a difference that one of the test's own reads found.
func (w *watcher) judgeRead(l *look, found engine.Comparison, s *state) {
	p, was := l.probe, *s
	if w.changed > l.began {
		return
	}
	why := w.causeOf(p, found, was.by)
	if w.changed > l.began || why == unordered {
		return
	}
	f := finding{site: l.site, id: "read " + p.cache.Head, found: found, was: was}
	switch {
	case why == sharedKey && (was.by.own || p.sameArgs(was.by)):
		f.lines = sharedKeyLines(p, was.by, found)
	case !was.own:
		// With no priming this read would have been a miss. It now stands for that.
		w.discard(p.cache, found.Key.Name)
		if _, ok := w.readAgain(p, found.Key.Name); ok {
			s.own, s.by = true, p
		}
		return
	case why == unsteady:
		f.lines = []string{
			fmt.Sprintf("the source of %s gives another answer each time", p), describe(p.cache, found),
			"if that is meant, tag the field `cache:\"volatile\"`, or flag the reader eventual",
		}
	default:
		f.lines = []string{fmt.Sprintf("%s would have got an old value from the cache", p), describe(p.cache, found)}
		f.lines = append(f.lines, oldValueAdvice(p, w.suspects(p, found, &was)))
	}
	w.discard(p.cache, found.Key.Name)
	w.report(f)
}

func oldValueAdvice(p *probe, suspects []*call) string {
	evict := "evict"
	if len(p.cache.Declared().Reads) > 0 {
		evict = "evict rows"
	}
	if len(suspects) > 0 {
		return fmt.Sprintf("it may be out of date since %s; look for a missing %s there", showCalls(suspects), evict)
	}
	return "a write lacks an " + evict + ", or the key lacks something that the answer depends on; after a change behind the decorators, call Manager.Evict"
}

// suspects returns the likeliest of the calls since an entry was last known to be right.
func (w *watcher) suspects(p *probe, found engine.Comparison, was *state) []*call {
	calls := filter(w.calls, func(c *call) bool { return c.ended > was.good && (was.behindAt == 0 || c.ended < was.behindAt) })
	shown, related := involved(calls, p, found)
	return likeliest(calls, shown, related)
}

// judgePrimed judges what a primed read found.
func (w *watcher) judgePrimed(r round, p *probe, found engine.Comparison, s *state) {
	if found.Difference == nil {
		if !r.after {
			s.before = r.stretch
		}
		return
	}
	if s.behind {
		return
	}
	was := *s
	why := w.causeOf(p, found, was.by)
	if w.changed != r.since || why == unordered {
		return
	}
	last := r.calls[len(r.calls)-1]
	f := finding{site: last.site, found: found, was: was}
	var guilty []*call
	if why == changed && r.after {
		guilty = w.blame(r.stretch, p, found, &was)
	}
	switch {
	case why == sharedKey && !p.sameArgs(was.by):
		return // made-up arguments show no mistake of the test's
	case why == sharedKey:
		f.id, f.lines = "read "+p.cache.Head, sharedKeyLines(p, was.by, found)
	case len(guilty) > 0:
		f.site, f.id, f.lines = guilty[0].site, guilty[0].method+" "+p.cache.Head, blameLines(guilty, p, found, &was)
		if was.put {
			f.was.good = r.began
		}
	case was.own:
		// It stays, and fails the test if the test itself reads it.
		if s.behind = true; !r.after {
			s.behindAt = r.began
		}
		return
	}
	w.discard(p.cache, found.Key.Name)
	if _, ok := w.readAgain(p, found.Key.Name); ok && !r.after && why == changed {
		s.before = r.stretch
	}
	if f.lines != nil {
		w.report(f)
	}
}

// blame returns the calls of a stretch that may have left an entry out of date, or none if something
// else may have done it: a fixture before a transaction, or a parallel test at any time.
func (w *watcher) blame(s *stretch, p *probe, found engine.Comparison, was *state) []*call {
	shown, related := involved(s.calls, p, found)
	wasGood := was.before == s
	switch {
	case was.put && s.evicted[found.Key.Name]:
	case wasGood && w.aloneSince(s.began):
	case len(shown) > 0:
	case len(related) > 0 && (wasGood || len(s.evicted) == 0):
	default:
		return nil
	}
	return likeliest(s.calls, shown, related)
}

// involved returns the calls with a value that shows in a difference, and those with one that the read has too.
func involved(calls []*call, p *probe, found engine.Comparison) (shown, related []*call) {
	cached, source, asked := leaves(p.cache, found.Cached), leaves(p.cache, found.Source), p.values()
	return filter(calls, func(c *call) bool { return c.showsIn(cached, source) }), filter(calls, func(c *call) bool { return c.shares(asked) })
}

func likeliest(all, shown, related []*call) []*call {
	both := filter(shown, func(c *call) bool { return slices.Contains(related, c) })
	withValues := filter(all, func(c *call) bool { return len(c.values) > 0 })
	for _, calls := range [][]*call{both, shown, related, withValues} {
		if len(calls) > 0 {
			return calls
		}
	}
	return slices.Clone(all)
}

func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(v T) bool { return !keep(v) })
}

// A leaf is a scalar in an answer. A string has no name, since it seldom turns up by chance.
type leaf struct {
	name  string
	value any
}

func (v value) leaf() (_ leaf, ok bool) {
	switch {
	case !isScalar(v.v.Type()) || v.v.IsZero():
		return leaf{}, false
	case v.v.Kind() == reflect.String:
		return leaf{value: v.v.String()}, true
	}
	return leaf{v.name, v.v.Interface()}, true
}

func leaves(c *engine.Cache, content entry.Content) map[leaf]bool {
	all := map[leaf]bool{}
	if answer, ok := c.Value(content); ok {
		h := harvest{width: 1000, most: 20_000, scalarsOnly: true}
		h.add(value{v: reflect.ValueOf(answer)}, 0)
		for _, v := range h.values {
			if l, ok := v.leaf(); ok {
				all[l] = true
			}
		}
	}
	return all
}

// showsIn reports whether one of the call's values is part of the change from one answer to another.
func (c *call) showsIn(cached, source map[leaf]bool) bool {
	return slices.ContainsFunc(c.values, func(v value) bool {
		l, ok := v.leaf()
		if ok && l.name == "id" && source[l] && !v.result {
			return false // a new row of another table may well have that number
		}
		return ok && cached[l] != source[l]
	})
}

// shares reports whether the call has one of the values, under a like name.
func (c *call) shares(values []value) bool {
	return slices.ContainsFunc(values, func(theirs value) bool {
		return isScalar(theirs.v.Type()) && !theirs.v.IsZero() && slices.ContainsFunc(c.values, func(ours value) bool {
			return ours.v.Type() == theirs.v.Type() && ours.v.Equal(theirs.v) && (ours.v.Kind() == reflect.String || ours.likeness(theirs.name) > unlike)
		})
	})
}

func blameLines(guilty []*call, p *probe, found engine.Comparison, was *state) []string {
	if was.put {
		return []string{
			fmt.Sprintf("%s put a value that is not the answer of %s", showCalls(guilty), p), describe(p.cache, found),
			"put the row as the reader returns it, or change the put to an evict",
		}
	}
	lines := []string{fmt.Sprintf("%s changed the answer of %s, and did not evict it", showCalls(guilty), p), describe(p.cache, found)}
	if directive := suggest(guilty[0], p.cache, found, was.late); directive != "" && len(guilty) == 1 {
		_, method, _ := strings.Cut(guilty[0].method, ".")
		lines = append(lines, fmt.Sprintf("add above %s: %s", method, directive))
	}
	if len(p.cache.Declared().Reads) > 0 {
		lines = append(lines, "if it evicts rows already, the reader's reads leave out a table or column that its answer depends on")
	}
	return lines
}

func sharedKeyLines(p, other *probe, found engine.Comparison) []string {
	if p.sameArgs(other) {
		return []string{
			fmt.Sprintf("%s has different answers in two contexts, and one entry for both", p), describe(p.cache, found),
			"give the reader a scope= that tells the contexts apart",
		}
	}
	return []string{
		fmt.Sprintf("%s would have got the cached answer of %s, which has the same key", p, other), describe(p.cache, found),
		"put all that the answer depends on in the key or the scope",
	}
}
