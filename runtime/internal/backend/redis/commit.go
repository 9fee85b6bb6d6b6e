package redis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// A commit is one value on its way to Redis. Its ticket is a copy, which gains the late tokens.
type commit struct {
	*backend.Loaded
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
	if c.ticket.forPut {
		return c.fences()
	}
	return c.Late
}

// Commit takes values whose tickets all come from one claim.
func (s *store) Commit(ctx context.Context, c *backend.Cache, values []backend.Loaded) []backend.Outcome {
	outcomes := make([]backend.Outcome, len(values))
	inTrips(len(values), func(from, to int) {
		queue, commits := s.queue.watch(), make([]commit, 0, to-from)
		for i := from; i < to; i++ {
			switch v, t := &values[i], values[i].Ticket.(*ticket); {
			case v.Life == 0 && !t.outdates: // the placeholder stays, for the other loads that claimed it
			case queue.bars(&v.Key, v.Late):
				outcomes[i].Err = errQueued
			default:
				commits = append(commits, commit{v, *t, &outcomes[i]})
			}
		}
		if commits = s.takeLateTokens(ctx, commits); len(commits) > 0 {
			s.store(ctx, c, commits)
		}
	})
	return outcomes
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
	if !slices.ContainsFunc(commits, func(c commit) bool { return len(c.lateFences()) > 0 }) {
		return commits
	}
	first := commits[0].ticket
	var seizes []wire.Op
	if first.forPut {
		for i := range commits {
			seizes = append(seizes, wire.NewOp(commits[i].Key.Name, "seize", wire.Millis(claimLife)))
		}
	}
	fences := fencesOf(len(commits), func(i int) []string { return commits[i].lateFences() })
	seized := s.exchange(ctx, seizes, &fences, claimLife, install)
	for i := range commits {
		c := &commits[i]
		tokens, err := fences.pick(c.lateFences())
		if c.ticket.fenceTokens += tokens; first.forPut {
			c.ticket.token, err = entry.Token(seized[i].Field(0).Text()), cmp.Or(seized[i].Err, err)
		}
		c.outcome.Err = err
	}
	if commits = slices.DeleteFunc(commits, func(c commit) bool { return c.outcome.Err != nil }); len(commits) == 0 {
		return nil
	}

	touched, err := s.touchedSince(ctx, first.since, first.write)
	return slices.DeleteFunc(commits, func(c commit) bool {
		c.outcome.Err = err
		return err != nil || touched(c.Key.Name) || slices.ContainsFunc(c.fences(), touched)
	})
}

// touchedSince returns a test of whether a write other than own may have removed a Redis key.
func (s *store) touchedSince(ctx context.Context, since position, own string) (func(redisKey string) bool, error) {
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	recent := &s.follower.recent
	if place := recent.placeOf(since); place != 0 {
		return func(redisKey string) bool { return recent.writtenAfter(place, key.NameOf(redisKey), own) }, nil
	}

	// Redis may have more of the log than the index does.
	records, err := s.readLog(ctx, s.wire, since)
	everything := errors.Is(err, errGap)
	if err != nil && !everything {
		return nil, err
	}
	written := map[string]bool{}
	for _, r := range records {
		everything = everything || r.unknown
		if r.write != own {
			for _, name := range r.names() {
				written[name] = true
			}
		}
	}
	return func(redisKey string) bool { return everything || written[key.NameOf(redisKey)] }, nil
}

// store replaces each entry that still has its ticket's token. The value is of use only if the
// fences still have theirs, which it records.
func (s *store) store(ctx context.Context, c *backend.Cache, commits []commit) {
	var longest time.Duration
	ops, bytes := make([]wire.Op, len(commits)), 0
	for i := range commits {
		v, t := commits[i].Loaded, &commits[i].ticket
		if v.Life == 0 {
			ops[i] = wire.NewOp(v.Key.Name, "commit", t.token, "", 0, 0, false)
			continue
		}
		e := entry.Entry{
			Kind: v.Content.Kind, Fingerprint: c.Fingerprint, Life: v.Life, Keep: c.Keep(v.Content.Null(), v.Life),
			Tokens: t.fenceTokens, Late: v.Late, Job: c.Job, Args: v.Args, Payload: v.Content.Payload,
		}
		body := e.Format(v.Key.Name, v.Key.Whole)
		ops[i] = wire.NewOp(v.Key.Name, "commit", t.token, body, wire.Millis(e.Keep), wire.Millis(c.IdleLease()), t.intent == backend.Reload)
		longest, bytes = max(longest, e.Keep), bytes+len(body)
	}
	if c.Idle > 0 {
		longest = min(longest, c.IdleLease())
	}
	s.sizeOf(c).note(bytes / len(commits))

	fences := fencesOf(len(commits), func(i int) []string { return commits[i].fences() })
	for i, reply := range s.exchange(ctx, ops, &fences, longest, leave) {
		tokens, err := fences.pick(commits[i].fences())
		err = cmp.Or(reply.Err, err)
		stored := err == nil && commits[i].Life > 0 && reply.True() && tokens == commits[i].ticket.fenceTokens
		*commits[i].outcome = backend.Outcome{Stored: stored, Err: err}
	}
}
