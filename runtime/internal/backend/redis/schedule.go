package redis

import (
	"cmp"
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/entry"
)

// A schedule is a sorted set of entry keys, scored by the time on Redis's clock at which each is due.
// The ticket of one that was taken is the score that it has until it is added again.
type schedule struct {
	store *store
	cache *backend.Cache
	key   string
}

func (s *store) Schedule(c *backend.Cache) backend.Schedule {
	return schedule{s, c, c.Space.Schedule(c.Name, c.Job)}
}

func (schedule) Serve() {}

func (s schedule) Add(ctx context.Context, entries []backend.Scheduled, wait time.Duration) error {
	// If every process dies, the set ends about when its last entry does.
	life := wait + min(s.cache.TTL+s.cache.Stale, s.cache.IdleLease())
	ops := make([]wire.Op, len(entries))
	for i, e := range entries {
		ops[i] = wire.NewOp(s.key, "schedule", e.Name, wire.Millis(wait), wire.Millis(life))
	}
	return wire.FirstError(s.store.wire.Run(ctx, ops...))
}

func (s schedule) Take(ctx context.Context, most int, lease time.Duration) (due []backend.Scheduled, next time.Duration, err error) {
	reply := s.store.wire.Run(ctx, wire.NewOp(s.key, "due", most, wire.Millis(lease)))[0]
	if wire.Spared(reply.Err) {
		return nil, -1, nil // the breaker has said so already
	}
	score, next, members := reply.Field(0).Text(), reply.Field(1).Duration(), reply.Field(2)
	if members.Len() == 0 {
		return nil, next, reply.Err
	}
	names := make([]string, members.Len())
	for i := range names {
		names[i] = members.Field(i).Text()
	}

	var gone []backend.Scheduled
	for i, value := range s.store.wire.Get(ctx, wire.Read{Keys: names, Entries: len(names), Size: s.store.sizeOf(s.cache).get()}) {
		if value.Err != nil {
			err = value.Err // it is due again after the lease
		} else if e, bad := entry.Parse(names[i], value.Raw); bad == nil && e.Job == s.cache.Job {
			due = append(due, backend.Scheduled{Name: names[i], Args: e.Args, Ticket: score})
		} else {
			gone = append(gone, backend.Scheduled{Name: names[i], Ticket: score})
		}
	}
	return due, next, cmp.Or(err, s.Drop(ctx, gone))
}

func (s schedule) Drop(ctx context.Context, entries []backend.Scheduled) error {
	var ops []wire.Op
	for _, e := range entries {
		if e.Ticket != nil {
			ops = append(ops, wire.NewOp(s.key, "unschedule", e.Name, e.Ticket))
		}
	}
	return wire.FirstError(s.store.wire.Run(ctx, ops...))
}
