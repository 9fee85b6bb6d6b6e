package redis

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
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

	// since is the end of the log before the load, if some tokens can be taken only after it: those of
	// the fences that the result gives, or, for a put, all of them.
	since position
	// forPut marks a ticket from ClaimAny, and write names the put's own write.
	forPut bool
	write  string
}

func (s *store) Claim(ctx context.Context, c *backend.Cache, keys []key.Entry, intent backend.Intent) []backend.Found {
	found, tickets := make([]backend.Found, len(keys)), make([]ticket, len(keys))
	var since position
	if c.LateTags {
		var err error
		if since, err = s.endOfLog(ctx, s.wire); err != nil {
			for i := range found {
				found[i].Err = err
			}
			return found
		}
	}
	inTrips(len(keys), func(from, to int) {
		some := keys[from:to]
		v := s.newView(some)
		switch intent {
		case backend.Fill:
			s.runOnEntries(ctx, c, some, &v, claimLife, install, "claim", wire.Millis(claimLife), wire.Millis(c.IdleLease()))
		case backend.Replace:
			s.runOnEntries(ctx, c, some, &v, claimLife, install, "seize", wire.Millis(claimLife))
		case backend.Reload:
			s.runOnEntries(ctx, c, some, &v, claimLife, leave, "read", 0)
		}
		s.judge(ctx, c, some, &v, found[from:to])
		for i := range some {
			if f, t := &found[from+i], &tickets[from+i]; f.Err == nil {
				*t = ticket{token: entry.Token(v.entries[i].Raw), intent: intent, since: since}
				t.fenceTokens, _ = v.fences.pick(some[i].Fences) // judge has seen any error
				t.outdates = intent != backend.Fill || f.Age == entry.Stale
				f.Ticket = t
			}
		}
	})
	return found
}

func (s *store) ClaimAny(ctx context.Context) (backend.Ticket, error) {
	since, err := s.endOfLog(ctx, s.wire)
	if err != nil {
		return nil, err
	}
	return &ticket{since: since, forPut: true}, nil
}

func (s *store) Hold(_ *backend.Cache, keys []key.Entry) (stop func()) {
	return gate.Every(claimLife/3, func() bool {
		ops := make([]wire.Op, len(keys))
		for i := range keys {
			ops[i] = wire.NewOp(keys[i].Name, "hold", wire.Millis(claimLife))
		}
		fences := fencesOf(len(keys), func(i int) []string { return keys[i].Fences })
		s.exchange(s.life, ops, &fences, claimLife, leave) // if this fails, the worst is that nothing is stored
		return true
	})
}
