package redis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
)

// A commit is one value on its way to Redis. Its ticket is a copy, which gains the late tokens.
type commit struct {
	*backend.Loaded
	cache   *backend.Cache
	ticket  ticket
	outcome *backend.Outcome
}

func (c *commit) fences() []string {
	if len(c.Late) == 0 {
		return c.Key.Fences
	}
	return slices.Concat(c.Key.Fences, c.Late)
}

// lateFences returns those whose tokens the ticket lacks.
func (c *commit) lateFences() []string {
	if c.ticket.open {
		return c.fences()
	}
	return c.Late
}

// lacksTokens reports whether c has a value, and cannot store it with the tokens that it has.
func (c commit) lacksTokens() bool { return c.Life > 0 && (c.ticket.open || len(c.Late) > 0) }

// touchedBy reports whether touched is true of any Redis key that c depends on.
func (c *commit) touchedBy(touched func(redisKey string) bool) bool {
	return touched(c.Key.Name) || slices.ContainsFunc(c.Key.Fences, touched) || slices.ContainsFunc(c.Late, touched)
}

// keep is how long Redis keeps the entry, and lasts how long it does so with no read.
func (c *commit) keep() (keep, lasts time.Duration) {
	if keep = c.cache.Keep(c.Content.Null(), c.Life); c.cache.Idle > 0 {
		return keep, min(keep, c.cache.IdleLease())
	}
	return keep, keep
}

// body returns the stored form of the value, for fences that have the given tokens.
func (c *commit) body(fenceTokens string) string {
	keep, _ := c.keep()
	e := entry.Entry{
		Kind: c.Content.Kind, Fingerprint: c.cache.Fingerprint, Life: c.Life, Keep: keep,
		Tokens: fenceTokens, Late: c.Late, Job: c.cache.Job, Args: c.Args, Payload: c.Content.Payload,
	}
	return e.Format(c.Key.Name, c.Key.Whole)
}

// Commit takes values whose tickets all come from one claim or lookup.
func (s *store) Commit(ctx context.Context, c *backend.Cache, values []backend.Loaded) []backend.Outcome {
	outcomes := make([]backend.Outcome, len(values))
	if err := values[0].Ticket.(*ticket).hold.wait(ctx); err != nil {
		return slices.Repeat([]backend.Outcome{{Err: err}}, len(values))
	}
	inTrips(len(values), func(from, to int) {
		some := values[from:to]
		settles := !s.wire.Sharded() && !some[0].Ticket.(*ticket).forPut
		if settles && slices.ContainsFunc(some, hasManyFences) {
			settles = false
			s.closeTickets(ctx, c, some)
		}
		commits := s.appendCommits(make([]commit, 0, len(some)), c, some, outcomes[from:to])
		switch {
		case !slices.ContainsFunc(commits, commit.lacksTokens):
		case settles:
			var removals []commit
			commits = slices.DeleteFunc(commits, func(c commit) bool {
				if c.Life == 0 {
					removals = append(removals, c)
				}
				return c.Life == 0
			})
			commits = append(s.settle(ctx, commits), removals...)
		default:
			commits = s.takeLateTokens(ctx, commits)
		}
		s.store(ctx, commits)
	})
	return outcomes
}

// appendCommits leaves out the values for which Redis need not be asked, or must not be.
func (s *store) appendCommits(commits []commit, c *backend.Cache, values []backend.Loaded, outcomes []backend.Outcome) []commit {
	queue := s.queue.watch()
	for i := range values {
		switch v, t := &values[i], values[i].Ticket.(*ticket); {
		case v.Life == 0 && !t.outdates: // a placeholder stays, for the other loads that claimed it
		case queue.bars(&v.Key, v.Late):
			outcomes[i].Err = errQueued
		default:
			commits = append(commits, commit{v, c, *t, &outcomes[i]})
		}
	}
	return commits
}

// takeLateTokens takes the tokens that could not be taken before the source was called, and returns
// the commits that no other write has touched since then. The log is read after the tokens are
// taken. In the other order:
//
//	we:     read the log, and find no write
//	writer: deletes the fence, and logs that
//	we:     install a new token, and store the old value under it
//
// As it is, a write that the log does not show yet has still to delete, and will change a token.
func (s *store) takeLateTokens(ctx context.Context, commits []commit) []commit {
	var seizes []wire.Op
	forPut := commits[0].ticket.forPut
	if forPut {
		for i := range commits {
			seizes = append(seizes, wire.NewOp(commits[i].Key.Name, "seize", wire.Millis(claimLife)))
		}
	} else { // only a put may take an entry from whoever has it
		commits = slices.DeleteFunc(commits, func(c commit) bool { return c.ticket.open })
	}
	fences := fencesOf(len(commits), func(i int) []string { return commits[i].lateFences() })
	seized := s.exchange(ctx, seizes, &fences, claimLife, install)
	for i := range commits {
		c := &commits[i]
		tokens, err := fences.pick(c.lateFences())
		if c.ticket.fenceTokens += tokens; forPut {
			c.ticket.token, err = entry.Token(seized[i].Field(0).Text()), cmp.Or(seized[i].Err, err)
		}
		c.outcome.Err = err
	}
	return s.unraced(ctx, slices.DeleteFunc(commits, func(c commit) bool { return c.outcome.Err != nil }))
}

// unlockWith returns the lock that may be freed in the script that stores the commits. Only on one server
// does that come after the storing.
func (s *store) unlockWith(commits []commit) []gate.Lock {
	if len(commits) != 1 || commits[0].Unlock == nil || s.wire.Sharded() {
		return nil
	}
	return []gate.Lock{commits[0].Unlock}
}

// store replaces each entry that still has its ticket's token. The value is of use only if the
// fences still have theirs, which it records.
func (s *store) store(ctx context.Context, commits []commit) {
	if len(commits) == 0 {
		return
	}
	var longest time.Duration
	ops := make([]wire.Op, len(commits))
	for i := range commits {
		c, t := &commits[i], &commits[i].ticket
		if c.Life == 0 {
			// An earlier load whose ticket is open would take an empty key for one that nobody has touched.
			var placeholder time.Duration
			if t.intent == backend.Replace {
				placeholder = claimLife
			}
			ops[i] = wire.NewOp(c.Key.Name, "commit", t.token, "", wire.Millis(placeholder), 0, false)
			continue
		}
		keep, lasts := c.keep()
		body := c.body(t.fenceTokens)
		ops[i] = wire.NewOp(c.Key.Name, "commit", t.token, body, wire.Millis(keep), wire.Millis(c.cache.IdleLease()), t.intent == backend.Reload)
		longest = max(longest, lasts)
		s.sizeOf(c.cache).note(len(body))
	}

	fences := fencesOf(len(commits), func(i int) []string { return commits[i].fences() })
	for i, reply := range s.exchange(ctx, ops, &fences, longest, leave, s.unlockWith(commits)...) {
		tokens, err := fences.pick(commits[i].fences())
		err = cmp.Or(reply.Err, err)
		stored := err == nil && commits[i].Life > 0 && reply.True() && tokens == commits[i].ticket.fenceTokens
		*commits[i].outcome = backend.Outcome{Stored: stored, Err: err}
	}
}
