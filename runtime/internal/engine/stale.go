package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// stale answers with values that are past their ttl, if it can for every key. seen is what the
// lookup found, and is nil for a forced read, which takes none.
//
// It looks again, and not at what the lookup found. Or else:
//
//	reader: finds a stale value, and calls the source
//	writer: evicts the entry, and returns
//	reader: the source fails, and the evicted value is returned
func (r *read) stale(keys []key.Entry, seen []answer, cause error) result {
	if r.Stale == 0 || seen == nil || r.shadow() || r.distrustsMarks && !r.Shared {
		return result{}
	}
	mayBeStale := func(a answer) bool { return a.age == entry.Stale || a.unreached }
	if r.ctx.Err() != nil && !slices.ContainsFunc(seen, mayBeStale) {
		return result{} // not worth a wait past the caller's deadline
	}
	before := r.now()
	// The caller's deadline may be the very cause, so it must not end this wait.
	found := r.cache.home.Lookup(context.WithoutCancel(r.ctx), &r.Cache, keys)
	r.reportTrouble(found)

	answers, served := make([]answer, len(keys)), 0
	for i := range keys {
		if answers[i] = r.accept(&keys[i], &found[i], before); answers[i].hit() {
			continue
		}
		if answers[i].age != entry.Stale {
			return result{}
		}
		if _, ok := r.call.Accept(&keys[i], found[i].Content); !ok {
			return result{}
		}
		served++
	}
	if served > 0 {
		r.report.Report(r.ctx, report.Event{Kind: report.StaleHit, Count: served, Err: cause})
	}
	return result{answers: answers}
}

// staleIfSourceFailed replaces a failed load with stale values, where the directive allows that.
func (r *read) staleIfSourceFailed(keys []key.Entry, seen []answer, got result) result {
	if r.Stale > 0 && got.failed != nil {
		r.staleForFailed(keys, seen, &got)
	}
	if r.Stale == 0 || got.began == 0 || !sourceFailed(got.err) {
		return got
	}
	// The caller's own deadline is no answer of the source's, so staleif has no say in it.
	ranOut := errors.Is(r.ctx.Err(), context.DeadlineExceeded) && errors.Is(got.err, context.DeadlineExceeded)
	if ranOut || r.call.StaleIf(got.err) {
		if stale := r.stale(keys, seen, got.err); stale.answered() {
			return stale
		}
	}
	return got
}

// staleForFailed gives the call stale values for those keys of a batch for which the source failed.
func (r *read) staleForFailed(keys []key.Entry, seen []answer, got *result) {
	var failed []key.Entry
	var was []answer
	for i := range keys {
		if err := got.failed[keys[i].Name]; err != nil && seen[i].age == entry.Stale && r.call.StaleIf(err) {
			failed, was = append(failed, keys[i]), append(was, seen[i])
		}
	}
	if failed != nil {
		r.stale(failed, was, got.failed[failed[0].Name])
	}
}

// staleWhileBackingOff answers with no load if every key is stale, and its source has just failed.
func (r *read) staleWhileBackingOff(keys []key.Entry, seen []answer) result {
	var err error
	for i, a := range seen {
		if a.age != entry.Stale {
			return result{}
		}
		if err = r.engine.backoff.Active(keys[i].Name); err == nil {
			return result{}
		}
	}
	if !r.call.StaleIf(err) {
		return result{}
	}
	return r.stale(keys, seen, err)
}

// noteFailures tells the back-off how a load went.
func (r *read) noteFailures(c claims, got *result) {
	// A caller's own deadline says nothing about the source. A timeout does.
	if r.Stale == 0 || r.ctx.Err() != nil && !r.detached {
		return
	}
	for i := range c.keys {
		if err := got.errFor(&c.keys[i]); !sourceFailed(err) {
			r.engine.backoff.Succeeded(c.keys[i].Name)
		} else if c.found[i].Age == entry.Stale {
			r.engine.backoff.Failed(c.keys[i].Name, err, r.LongestBackoff())
		}
	}
}
