package redis

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

const (
	// block bounds one wait for the log, so that a silent connection or a flush is noticed.
	block = 500 * time.Millisecond
	// blockSlack is added to its timeout: the server ends the wait on a tick of its own clock.
	blockSlack = time.Second
	// keepAlive is how often a log or a marker that nobody writes to has its expiry put off.
	keepAlive = 10 * time.Minute
)

// A follower is how far this process has told its listener of the log.
type follower struct {
	mu sync.Mutex
	at position // zero until the first contact

	recent recent
	rounds rounds // of CatchUp
}

func (f *follower) position() position {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.at
}

// follow follows the log until Close, on a connection of its own.
func (s *store) follow() {
	kept := time.Now() // finding the end of the log keeps it too
	for s.life.Err() == nil {
		conn, err := s.wire.Borrow(s.life, s.Space.Log())
		if conn == nil && err == nil {
			// The server may take no second connection, so poll meanwhile. A failure shows in the breaker.
			if !s.awaitConnection() && s.CatchUp(s.life) == nil {
				s.contact()
			}
			continue
		}
		if conn != nil {
			s.contact()
			err = s.followOn(conn, &kept)
			conn.Return(err)
		}
		if s.life.Err() != nil {
			return
		}
		s.Report.Error(s.life, report.RedisError, err)
		if wire.Refused(err) {
			// The log is moving between masters, or a proxy allows no blocking read. Poll it.
			_ = s.CatchUp(s.life)
		}
		if wire.Spared(err) {
			s.awaitConnection()
		} else {
			wire.Sleep(s.life, wire.RetryInterval, nil)
		}
	}
}

// awaitConnection reports whether a connection was made within a short time.
func (s *store) awaitConnection() bool {
	began := time.Now()
	wire.Sleep(s.life, wire.RetryInterval, s.wire.Connected())
	return time.Since(began) < wire.RetryInterval
}

// followOn returns the error that ends it. kept is when the log's expiry was last put off.
func (s *store) followOn(conn *wire.Conn, kept *time.Time) error {
	log := s.Space.Log()
	step := func() error {
		ctx, cancel := context.WithTimeout(s.life, block+blockSlack+2*s.Timeout)
		defer cancel()
		if time.Since(*kept) > keepAlive {
			if err := s.keepLog(ctx, conn); err != nil {
				return err
			}
			*kept = time.Now()
		}
		if at := s.follower.position(); at.id != "" {
			// This only waits. It would skip a gap in silence, so the records are read again.
			wait := goredis.NewXStreamSliceCmd(ctx, "xread", "count", 1, "block", block.Milliseconds(), "streams", log, at.id)
			if err := conn.Do(ctx, log, wait); err != nil {
				return err
			}
			for _, stream := range wait.Val() {
				for _, m := range stream.Messages {
					s.history.note(log, m.ID)
				}
			}
		}
		return s.catchUp(ctx, conn)
	}
	for {
		if err := step(); err != nil {
			return err
		}
	}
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
	return s.catchUp(ctx, conn)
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
	if err := s.checkStream(ctx, via, log, lost.id); err != nil {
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
		return s.catchUp(ctx, via) // another restarted it, perhaps from an earlier end
	}
	if lost.id != "" {
		s.Report.Count(ctx, report.LocalDrop, 1)
	}
	return nil
}
