package redis

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// openFor is how long a load runs on open tickets. Then they take their tokens beside it, since the
// log may not reach back to its start by the time that it ends.
const openFor = 250 * time.Millisecond

// A hold is the taking of tokens for the open tickets of one load.
type hold struct {
	mu      sync.Mutex
	stopped bool
	// taken is nil until the taking begins, and is closed when the tickets may be read again.
	taken     chan struct{}
	stopRenew func()
}

func (s *store) Hold(c *backend.Cache, keys []key.Entry, found []backend.Found) (stop func()) {
	h := new(hold)
	open := false
	for i := range found {
		if t, _ := found[i].Ticket.(*ticket); t != nil && t.open {
			t.hold, open = h, true
		}
	}
	if !open {
		return s.renew(keys)
	}
	timer := time.AfterFunc(openFor, func() {
		h.mu.Lock()
		if h.stopped {
			h.mu.Unlock()
			return
		}
		h.taken, h.stopRenew = make(chan struct{}), s.renew(keys)
		var values []backend.Loaded
		for i := range found {
			if found[i].Ticket != nil {
				values = append(values, backend.Loaded{Key: keys[i], Ticket: found[i].Ticket})
			}
		}
		h.mu.Unlock()
		defer close(h.taken)
		s.closeTickets(s.life, c, values)
	})
	return func() {
		timer.Stop()
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.stopped = true; h.stopRenew != nil {
			h.stopRenew()
		}
	}
}

// wait returns once nothing else uses the tickets of a hold that has been stopped. h may be nil.
func (h *hold) wait(ctx context.Context) error {
	if h == nil || h.taken == nil {
		return nil
	}
	select {
	case <-h.taken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// closeTickets takes the tokens for the values' open tickets. One that a write has raced stays open,
// and its commit finds that write again.
func (s *store) closeTickets(ctx context.Context, c *backend.Cache, values []backend.Loaded) {
	var commits []commit
	for i := range values {
		if t := values[i].Ticket.(*ticket); t.open {
			bare := &backend.Loaded{Key: values[i].Key, Ticket: t}
			commits = append(commits, commit{bare, c, *t, new(backend.Outcome)})
		}
	}
	for some := range slices.Chunk(commits, keysPerTrip) {
		for _, taken := range s.settle(ctx, some) {
			t := taken.Ticket.(*ticket)
			t.token, t.fenceTokens, t.open = taken.ticket.token, taken.ticket.fenceTokens, false
		}
	}
}

// renew keeps the placeholders and fences of the keys from expiring.
func (s *store) renew(keys []key.Entry) (stop func()) {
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
