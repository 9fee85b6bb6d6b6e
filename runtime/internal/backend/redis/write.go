package redis

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// Write evicts, stores and unlocks in one script, where it can.
func (s *store) Write(ctx context.Context, given backend.Write) error {
	targets, puts := given.Targets, given.Puts
	if !s.fitsOneScript(targets, puts) {
		if len(puts) == 0 {
			given.Ticket = nil // so its record may be shared
		}
		own, err := s.Invalidate(ctx, targets, given.Ticket)
		for i := range puts {
			setTickets(puts[i].Values, own)
			puts[i].Outcomes = s.Commit(ctx, puts[i].Cache, puts[i].Values)
		}
		return err
	}

	// The script looks at the log before it adds this write, so the record need not be its own.
	w := write{name: s.newWrite(), shares: true}
	from, commits := s.passIndexes(s.commitsOf(given, w))
	ops := make([]wire.Op, 0, len(targets)+1+3*len(commits)+len(given.Unlock))
	if len(commits) > 0 {
		ops = append(ops, wire.Op{Key: s.late.endKey[0], Args: roomArgs}, s.sinceOp(from))
	}
	ops = s.appendWrite(ops, w, targets)
	written := len(ops)
	if len(commits) > 0 {
		ops = s.appendSettles(ops, commits, wire.Token(), targets)
	}

	var replies []wire.Reply
	err := s.sendOrQueue(targets, func() error {
		replies = unlocked(s.wire.RunScripts(ctx, [][]wire.Op{appendUnlocks(ops, given.Unlock...)}), given.Unlock...)
		return s.logged(replies[:written])
	})
	if len(commits) > 0 {
		if rest := s.settled(ctx, commits, from, replies[1], replies[written:]); err == nil {
			s.store(ctx, rest)
		}
	}
	return err
}

// commitsOf returns those of the puts of w.
func (s *store) commitsOf(given backend.Write, w write) (commits []commit) {
	if len(given.Puts) == 0 {
		return nil
	}
	t := *given.Ticket.(*ticket)
	t.write = w.name
	for i := range given.Puts {
		p := &given.Puts[i]
		setTickets(p.Values, &t)
		p.Outcomes = make([]backend.Outcome, len(p.Values))
		commits = s.appendCommits(commits, p.Cache, p.Values, p.Outcomes)
	}
	return commits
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
		for _, v := range p.Values {
			bytes, keys = bytes+len(v.Content.Payload), keys+1+len(v.Key.Fences)+len(v.Late)
		}
	}
	return !s.wire.Sharded() && s.queue.len() == 0 && len(targets) <= targetsPerRecord && bytes <= bytesPerSettle && keys <= mostFences
}
