package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// claims are the keys that a read is to load, and what the backend said of each just before.
type claims struct {
	before moment
	keys   []key.Entry
	found  []backend.Found
}

func (r *read) claim(keys []key.Entry, intent backend.Intent) claims {
	c := claims{before: r.now(), keys: keys}
	c.found = r.cache.home.Claim(r.ctx, &r.Cache, keys, intent)
	r.reportTrouble(c.found)
	return c
}

// only returns the claims for which keep is true.
func (c claims) only(keep func(i int) bool) claims {
	kept := claims{before: c.before}
	for i := range c.keys {
		if keep(i) {
			kept.keys, kept.found = append(kept.keys, c.keys[i]), append(kept.found, c.found[i])
		}
	}
	return kept
}

// claimMissing claims the keys. It gives the call the values that are there after all, and returns
// the claims of the rest.
func (r *read) claimMissing(keys []key.Entry, seen []answer) (claims, []answer) {
	if !r.detached && !slices.ContainsFunc(seen, func(a answer) bool { return !a.unreached }) {
		// The caller has waited for Redis once. Only a copy can have turned up.
		before, answers := r.now(), r.lookupCopies(keys)
		rest := missing(keys, answers)
		return claims{before, rest, make([]backend.Found, len(rest))}, answers
	}
	if c, ok := r.claimedByLookup(keys, seen); ok {
		return c, nil
	}
	// A claim looks once more, since another may have stored the value meanwhile.
	c, answers := r.claim(keys, backend.Fill), make([]answer, len(keys))
	for i := range keys {
		answers[i] = r.accept(&keys[i], &c.found[i], c.before)
	}
	if slices.ContainsFunc(answers, answer.hit) {
		c = c.only(func(i int) bool { return !answers[i].hit() })
	}
	return c, answers
}

// load calls the source for the claimed keys. It returns what to commit, which is nothing if the
// source failed or may have been cut short.
func (r *read) load(c claims) (result, []backend.Loaded) {
	m := r.sourceMode()
	if slices.ContainsFunc(c.found, func(f backend.Found) bool { return f.Ticket != nil }) {
		defer r.cache.home.Hold(&r.Cache, c.keys, c.found)()
		if r.Shared {
			m.Shared = new(mode.SharedLoad)
		}
	}
	got, results := r.callSource(c.keys, m)
	if sourceFailed(got.err) {
		return got, nil
	}
	if r.ctx.Err() != nil {
		// The source may have cut its answer short, and still returned no error.
		r.report.Count(r.ctx, report.Skipped, len(c.keys))
		return got, nil
	}
	values := make([]backend.Loaded, len(c.keys))
	for i := range values {
		if results != nil { // after ErrUnsplit, the commit only removes what may be outdated
			// The settings of now: those that the read began with may have been replaced before its claim.
			values[i] = r.cache.settings.Load().toStore(r.ctx, r.report, &results[i])
		}
		values[i].Key, values[i].Ticket = c.keys[i], c.found[i].Ticket
	}
	return got, got.withoutFailed(values)
}

// loadOnly calls the source, and stores nothing.
func (r *read) loadOnly(keys []key.Entry) result {
	got, _ := r.callSource(keys, r.sourceMode())
	return got
}

// sourceMode is the mode of the calls that the source makes.
func (r *read) sourceMode() mode.Mode {
	m := *r.mode
	if m.InLoad, m.Loading = true, r.cache; r.flight != nil {
		m.Flight = &r.flight.Load
	}
	return m
}

func (r *read) callSource(keys []key.Entry, m mode.Mode) (got result, results []Result) {
	defer m.Hold(r.lock, key.Names(keys)...).End()
	if r.engine.hasNoContext.Load() && (r.flight == nil || r.Timeout > 0) { // or joinOrLead has said so
		defer gate.LoadingHere(r.led())()
	}
	// The load begins before it checks the lag. In the other order:
	//
	//	we:      find no recent write
	//	writer:  updates the primary, evicts, and returns
	//	another: begins, and joins our flight
	//	we:      begin, and give it the replica's old row
	got.began = r.engine.tick()
	if r.engine.lag != nil {
		check := r.checkLag(keys)
		m.RecentlyWritten, m.Nested = m.RecentlyWritten || check.recent, check.nested
		defer func() { r.limitLives(check, results) }()
	}
	began := r.engine.tier.Now()
	defer func() {
		r.leaveRoom()
		r.report.Report(r.ctx, report.Event{Kind: report.Load, Count: 1, Duration: r.engine.tier.Now() - began})
		if sourceFailed(got.err) {
			r.report.Error(r.ctx, report.LoadError, got.err)
		}
	}()
	if results, got.err = r.call.Load(mode.With(r.ctx, m), keys); len(results) > 0 {
		got.content = results[0].Content
	}
	for i := range results {
		if err := results[i].Err; err != nil {
			if got.failed == nil {
				got.failed = map[string]error{}
				r.report.Error(r.ctx, report.LoadError, err)
			}
			got.failed[keys[i].Name] = err
		}
	}
	r.cache.noteLoad()
	return got, results
}

// toStore gives a result its lifetime, which is 0 if it must not be stored.
func (s *settings) toStore(ctx context.Context, reports *report.Cache, res *Result) backend.Loaded {
	life := min(s.TTL, res.TTL)
	if res.Content.Null() {
		life = s.Null
	}
	if res.lagging {
		if life = min(life, res.lagLeft); s.Stale > 0 {
			life = 0 // it would stay on as a stale value
		}
	}
	if res.Failed {
		return backend.Loaded{}
	}
	if res.Unless || life <= 0 {
		reports.Count(ctx, report.Skipped, 1)
		return backend.Loaded{}
	}
	return backend.Loaded{Content: res.Content, Life: s.Shorten(life), Late: res.Late, Args: res.Args}
}

// sent is a commit, and how it went.
type sent struct {
	values   []backend.Loaded
	outcomes []backend.Outcome
	// tick and at are from just before it.
	tick tick
	at   time.Duration
}

func (r *read) commit(values []backend.Loaded) sent {
	s := sent{values: values, tick: r.engine.tick(), at: r.engine.tier.Now()}
	if len(values) == 1 {
		values[0].Unlock = r.lock.Seal()
	}
	s.outcomes = r.cache.commit(r.ctx, r.settings, values)
	return s
}

// errNoTicket is the outcome of a value whose claim failed. That failure has been reported.
var errNoTicket = errors.New("the entry could not be claimed")

// commit stores the values that have a ticket.
func (c *Cache) commit(ctx context.Context, s *settings, values []backend.Loaded) []backend.Outcome {
	unclaimed := func(v backend.Loaded) bool { return v.Ticket == nil }
	claimed := values
	if slices.ContainsFunc(values, unclaimed) {
		claimed = slices.DeleteFunc(slices.Clone(values), unclaimed)
	}
	var outcomes []backend.Outcome
	if len(claimed) > 0 {
		outcomes = c.home.Commit(ctx, &s.Cache, claimed)
	}
	c.committed(ctx, claimed, outcomes)

	if len(claimed) == len(values) {
		return outcomes
	}
	all := make([]backend.Outcome, len(values))
	for i, v := range values {
		if unclaimed(v) {
			all[i].Err = errNoTicket
		} else {
			all[i], outcomes = outcomes[0], outcomes[1:]
		}
	}
	return all
}

// committed notes the values that were stored, and reports those that were turned away.
func (c *Cache) committed(ctx context.Context, values []backend.Loaded, outcomes []backend.Outcome) {
	var superseded int
	var unavailable error
	for i, outcome := range outcomes {
		switch {
		case outcome.Stored:
			c.engine.stores.note(values[i].Key.Name)
		case errors.Is(outcome.Err, local.ErrTooLarge):
			c.Report.Error(ctx, report.TooLarge, outcome.Err)
		case errors.Is(outcome.Err, backend.ErrUnavailable):
			unavailable = outcome.Err
		case outcome.Err == nil && values[i].Life > 0:
			superseded++
		}
	}
	c.Report.Count(ctx, report.Superseded, superseded)
	if unavailable != nil {
		c.Report.Error(ctx, report.RedisError, unavailable)
	}
}

// keepCopies keeps the values that Redis stored. While Redis is away it keeps them too, so that the
// local tier still spares the source.
func (r *read) keepCopies(before moment, s sent) {
	table := r.copies()
	if table == nil {
		return
	}
	for i := range s.values {
		v, outcome := &s.values[i], s.outcomes[i]
		kept := local.Copy{Key: &v.Key, Late: v.Late, Content: v.Content, At: s.at}
		kept.Age, kept.Holds = entry.Judge(0, v.Life, v.Life, r.Refresh)
		switch {
		case v.Life == 0:
			table.Delete(v.Key.Name) // the source no longer agrees with it
		case outcome.Stored:
			table.Keep(&r.Policy, kept, before.stamp)
		case outcome.Err != nil:
			kept.At = before.at
			table.Keep(&r.Policy, kept, before.stamp)
		}
	}
}

// confirmed returns a tick after which the first value was known to be current, or 0.
func (r *read) confirmed(before moment, s sent) tick {
	// Redis took the value, and so had seen no write. But this process may have one that Redis
	// lacks, in its queue.
	if len(s.values) > 0 && s.outcomes[0].Stored && r.engine.tier.Untouched(&s.values[0].Key, s.values[0].Late, before.stamp) {
		return s.tick
	}
	return 0
}
