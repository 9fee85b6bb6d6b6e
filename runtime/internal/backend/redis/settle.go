package redis

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// One script settles about this many keys and bytes, or else one entry with up to mostFences.
const (
	keysPerSettle  = 256
	bytesPerSettle = 256 << 10
	mostFences     = 1024
	// A value above this size is not sent on the chance that fences are missing.
	bytesOnAChance = 32 << 10
)

func hasManyFences(v backend.Loaded) bool { return len(v.Key.Fences)+len(v.Late) > mostFences }

// settle is takeLateTokens and store in one step, which needs one server. Its script finds no write in
// the rest of the log, takes the tokens and stores the value, with nothing between.
//
// A value holds its fences' tokens under a checksum, so they must be guessed. settle returns the
// commits that are still to be stored, with their tokens, since the guess was wrong.
func (s *store) settle(ctx context.Context, commits []commit) (rest []commit) {
	from, commits := s.passIndexes(commits)
	unlock := s.unlockWith(commits)
	var scripts [][]wire.Op
	var parts [][]commit
	for proposed := wire.Token(); len(commits) > 0; {
		n := settledTogether(commits)
		ops := s.appendSettles(append(make([]wire.Op, 0, 2+n), s.sinceOp(from)), commits[:n], proposed, nil)
		scripts, parts, commits = append(scripts, appendUnlocks(ops, unlock...)), append(parts, commits[:n]), commits[n:]
	}
	replies := unlocked(s.wire.RunScripts(ctx, scripts), unlock...)
	for _, part := range parts {
		rest = append(rest, s.settled(ctx, part, from, replies[0], replies[1:])...)
		replies = replies[1+len(part):]
	}
	return rest
}

// settledTogether returns how many of the commits go into one script.
func settledTogether(commits []commit) (n int) {
	for keys, bytes := 0, 0; n < len(commits) && keys < keysPerSettle && bytes < bytesPerSettle; n++ {
		c := &commits[n]
		keys, bytes = keys+1+len(c.Key.Fences)+len(c.Late), bytes+len(c.Content.Payload)
	}
	return n
}

func (s *store) sinceOp(from position) wire.Op {
	return wire.Op{Key: s.late.logKey, More: s.late.endKey, Args: []any{"since", from.id, from.write}}
}

// appendSettles leaves its guesses in the commits' tickets. A fence that is missing gets the proposed
// token. deleted is what the same script deletes first.
func (s *store) appendSettles(ops []wire.Op, commits []commit, proposed string, deleted []key.Target) []wire.Op {
	for i := range commits {
		c, t, fences := &commits[i], &commits[i].ticket, commits[i].fences()
		guess := t.fenceTokens
		if len(guess) != len(c.Key.Fences)*entry.TokenLen {
			guess = "" // some were missing
		}
		for _, fence := range fences[len(guess)/entry.TokenLen:] {
			token := s.late.tokens.of(fence)
			if token == "" || slices.ContainsFunc(deleted, func(t key.Target) bool { return t.Name == key.NameOf(fence) }) {
				token = proposed
			}
			guess += token
		}
		t.fenceTokens = guess

		var body string
		if c.Life > 0 && (len(c.Content.Payload) <= bytesOnAChance || !strings.Contains(guess, proposed)) {
			body = c.body(guess)
			s.sizeOf(c.cache).note(len(body))
		}
		keep, lasts := c.keep()
		ops = append(ops, wire.Op{Key: c.Key.Name, More: fences, Args: []any{
			"settle", len(fences), t.rule(), t.token, guess, proposed, body,
			wire.Millis(keep), wire.Millis(c.cache.IdleLease()), wire.Millis(max(lasts, claimLife) + time.Second), claimLife.Milliseconds(),
		}})
	}
	return ops
}

// rule says what settle asks of the entry. Under an open ticket it may be missing: had a write removed
// it, the log would say so.
func (t *ticket) rule() any {
	switch {
	case t.open:
		return "open"
	case t.intent == backend.Reload:
		return "reload"
	default:
		return "held"
	}
}

// settled takes the replies to a since and to the settles of the commits, and returns as settle does.
func (s *store) settled(ctx context.Context, commits []commit, from position, since wire.Reply, replies []wire.Reply) (rest []commit) {
	whole := since.Text() != "behind" && since.Text() != "lost"
	if !whole || s.noteTail(from, since.Text()) > longTail {
		s.late.claimFirst(commits[0].cache)
	}
	for i := range commits {
		c, reply := &commits[i], replies[i]
		*c.outcome = backend.Outcome{Stored: reply.True(), Err: reply.Err}
		if reply.Len() > 0 {
			c.ticket.token, c.ticket.fenceTokens = reply.Field(0).Text(), reply.Field(1).Text()
			rest = append(rest, *c)
		}
		if reply.Len() > 0 || reply.True() {
			s.late.tokens.note(c.fences(), c.ticket.fenceTokens)
		}
	}
	if !whole {
		return s.unraced(ctx, rest)
	}
	return rest
}
