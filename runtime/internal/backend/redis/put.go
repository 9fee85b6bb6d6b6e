package redis

import (
	"context"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

func (s *store) Put(ctx context.Context, targets []key.Target, own backend.Ticket, puts []backend.Put) error {
	if !s.fitsOneScript(targets, puts) {
		own, err := s.Invalidate(ctx, targets, own)
		for i := range puts {
			setTickets(puts[i].Values, own)
			puts[i].Outcomes = s.Commit(ctx, puts[i].Cache, puts[i].Values)
		}
		return err
	}

	// The script looks at the log before it adds this write, so the record need not be its own.
	w, t := write{name: s.newWrite(), shares: true}, *own.(*ticket)
	t.write = w.name
	var commits []commit
	for i := range puts {
		p := &puts[i]
		setTickets(p.Values, &t)
		p.Outcomes = make([]backend.Outcome, len(p.Values))
		commits = s.appendCommits(commits, p.Cache, p.Values, p.Outcomes)
	}
	from, commits := s.passIndexes(commits)
	if len(commits) == 0 {
		return s.sendOrQueue(targets, func() error { return s.send(ctx, w, targets) })
	}

	ops := append(make([]wire.Op, 0, 3+len(targets)+len(commits)), wire.Op{Key: s.late.endKey[0], Args: roomArgs}, s.sinceOp(from))
	ops = s.appendWrite(ops, w, targets)
	written := len(ops)
	var replies []wire.Reply
	err := s.sendOrQueue(targets, func() error {
		replies = s.wire.RunScripts(ctx, [][]wire.Op{s.appendSettles(ops, commits, wire.Token(), targets)})
		return s.logged(replies[:written])
	})
	if rest := s.settled(ctx, commits, from, replies[1], replies[written:]); err == nil {
		s.store(ctx, rest)
	}
	return err
}

var roomArgs = []any{"room"}

func setTickets(values []backend.Loaded, t backend.Ticket) {
	for i := range values {
		values[i].Ticket = t
	}
}

// fitsOneScript is false for large values, which could make the eviction run out of time with them. It is
// false too while anything is queued, since this write may then be queued as well.
func (s *store) fitsOneScript(targets []key.Target, puts []backend.Put) bool {
	bytes, keys := 0, 0
	for _, p := range puts {
		for v := range slices.Values(p.Values) {
			bytes, keys = bytes+len(v.Content.Payload), keys+1+len(v.Key.Fences)+len(v.Late)
		}
	}
	return !s.wire.Sharded() && s.queue.len() == 0 && len(targets) <= targetsPerRecord && bytes <= bytesPerSettle && keys <= mostFences
}
