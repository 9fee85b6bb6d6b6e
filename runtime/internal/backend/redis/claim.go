package redis

import (
	"cmp"
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// claimLife is how long a placeholder lasts unless Hold renews it.
const claimLife = 30 * time.Second

// A ticket holds the tokens that an entry and its fences had before a load.
type ticket struct {
	token, fenceTokens string
	intent             backend.Intent
	// outdates says that there may be a value which the load's answer replaces, stored or not.
	outdates bool

	// since is a record of the log from before the load, if some tokens are taken only after it: those
	// of the fences that the result gives or, if the ticket is open, all of them.
	since position
	// open marks a ticket from Lookup or ClaimAny. The tokens that it has were only seen.
	open bool
	// hold is set while an open ticket is held.
	hold *hold
	// forPut marks a ticket from ClaimAny, and write names the put's own write.
	forPut bool
	write  string
}

func (s *store) Claim(ctx context.Context, c *backend.Cache, keys []key.Entry, intent backend.Intent) []backend.Found {
	found := make([]backend.Found, len(keys))
	var (
		since    position
		sinceErr error
	)
	inTrips(len(keys), func(from, to int) {
		some, v := keys[from:to], s.newView(keys[from:to])
		ops, missing := s.claimOps(c, some, intent)
		if c.LateTags && from == 0 {
			ops = append(ops, s.positionOp())
		} else if s.late.endUnknown.Swap(false) {
			ops = append(ops, s.endOp())
		}
		if more := s.runOnEntries(ctx, c, ops, &v, claimLife, missing); c.LateTags && from == 0 {
			since, sinceErr = positionOf(more[0]), more[0].Err
		}
		s.judge(ctx, c, some, &v, found[from:to])
		giveTickets(some, &v, found[from:to], ticket{intent: intent, since: since}, sinceErr)
	})
	return found
}

// claimOps returns an op for each key, and what is to be done with a fence that is missing.
func (s *store) claimOps(c *backend.Cache, keys []key.Entry, intent backend.Intent) (_ []wire.Op, missing bool) {
	switch intent {
	case backend.Replace:
		return s.opsOn(c, keys, "seize", wire.Millis(claimLife)), install
	case backend.Reload:
		return s.opsOn(c, keys, "read", 0), leave
	default:
		return s.opsOn(c, keys, "claim", wire.Millis(claimLife), wire.Millis(c.IdleLease())), install
	}
}

// giveTickets completes a copy of t for each key that Redis answered for, unless there is an err.
func giveTickets(keys []key.Entry, v *view, found []backend.Found, t ticket, err error) {
	tickets := make([]ticket, len(keys))
	for i := range keys {
		f := &found[i]
		if err := cmp.Or(f.Err, err); err != nil {
			*f = backend.Found{Err: err}
			continue
		}
		t.token, t.outdates = entry.Token(v.entries[i].Raw), t.intent != backend.Fill || f.Age == entry.Stale
		t.fenceTokens, _ = v.fences.pick(keys[i].Fences) // judge has seen any error
		tickets[i], f.Ticket = t, &tickets[i]
	}
}

// ClaimAny asks Redis, though the process may know a recent record. From that one on, a write that
// returned before the put began would look like its rival, and the put would not be stored.
func (s *store) ClaimAny(ctx context.Context) (backend.Ticket, error) {
	since, err := s.endOfLog(ctx, s.wire)
	if err != nil {
		return nil, err
	}
	return &ticket{since: since, open: true, forPut: true}, nil
}
