package redis

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A follower is how far this process has told its listener of the log.
type follower struct {
	mu sync.Mutex
	at position // zero until the first contact

	// following is set for good by Follow, under mu. wanted then wakes the follower.
	following atomic.Bool
	wanted    chan struct{}
	starts    rounds // of Follow

	// told counts the records that have been passed on.
	told atomic.Uint64
	pace pace // only follow uses it

	recent recent
	rounds rounds // of CatchUp
}

func (f *follower) position() position {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.at
}

func (s *store) CatchUp(ctx context.Context) error {
	return s.follower.rounds.join(ctx, func() error { return s.catchUp(context.Background(), s.wire) })
}

// catchUpOnLog is a step of greet: local copies are dropped before the breaker closes.
func (s *store) catchUpOnLog(ctx context.Context, conn *wire.Conn) error {
	if !conn.Has(s.Space.Log()) {
		return nil
	}
	// A replica would answer all else, and the breaker would close only for the next write to open it.
	if err := s.keepLog(ctx, conn); err != nil && !wire.Refused(err) {
		return err
	}
	return s.keepUp(ctx, conn)
}

// catchUp reads the log to its end. Several may run at once.
func (s *store) catchUp(ctx context.Context, via wire.Sender) error {
	f := &s.follower
	from := f.position()
	if from.id == "" {
		return s.restart(ctx, via, from)
	}
	records, err := s.readLog(ctx, via, from)
	if errors.Is(err, errGap) {
		return s.restart(ctx, via, from)
	}
	if len(records) == 0 {
		return err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.at != from {
		// Another has told of some. If it is at none of these, it is past them all.
		told := slices.IndexFunc(records, func(r record) bool { return r.position == f.at })
		if records = records[told+1:]; told < 0 || len(records) == 0 {
			return nil
		}
	}
	s.tell(records)
	f.told.Add(uint64(len(records)))
	f.at = records[len(records)-1].position
	s.history.note(s.Space.Log(), f.at.id)
	return nil
}

// tell passes on the writes of other processes. Our own were applied when they were made.
func (s *store) tell(records []record) {
	var names []string
	for i := range records {
		r := &records[i]
		if r.unknown {
			s.listener.MissedWrites()
		} else if !strings.HasPrefix(r.write, s.origin) {
			names = append(names, r.names()...)
		}
		s.history.noteRecord(r)
		s.follower.recent.add(r)
	}
	if len(names) > 0 {
		s.listener.Written(names)
	}
}

// restart goes to the end of the log. Nothing is known of the writes before that, so every copy and
// every read in flight is void.
func (s *store) restart(ctx context.Context, via wire.Sender, lost position) error {
	log := s.Space.Log()
	if _, err := s.checkStream(ctx, via, log, lost.id); err != nil {
		return err
	}
	end, err := s.endOfLog(ctx, via, wire.NewOp(log, "keeplog"))
	if err != nil {
		return err
	}
	f := &s.follower
	f.mu.Lock()
	first := f.at == lost
	if first {
		s.listener.MissedWrites()
		f.at = end
		f.recent.reset(end)
		s.history.note(log, end.id)
	}
	f.mu.Unlock()
	if !first {
		return s.keepUp(ctx, via) // another restarted it, perhaps from an earlier end
	}
	if lost.id == "" {
		return nil
	}
	s.history.unmarked.Store(true) // as any of the writes that were skipped may have been
	if f.following.Load() {
		s.Report.Count(ctx, report.LocalDrop, 1)
	}
	return nil
}
