package redis

import (
	"context"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

const (
	// block bounds one wait for the log, so that a silent connection or a flush is noticed. It is also
	// the time between two glances.
	block = 500 * time.Millisecond
	// blockSlack is added to its timeout: the server ends the wait on a tick of its own clock.
	blockSlack = time.Second
	// keepAlive is how often a log or a marker that nobody writes to has its expiry put off.
	keepAlive = 10 * time.Minute
)

// follow follows the log until Close, on a connection of its own.
func (s *store) follow() {
	kept := time.Now() // finding the end of the log keeps it too
	for s.life.Err() == nil {
		conn, err := s.wire.Borrow(s.life, s.Space.Log())
		if conn == nil && err == nil {
			// The server may take no second connection, so poll meanwhile. A failure shows in the breaker.
			if !s.awaitConnection() && s.keepUp(s.life, s.wire) == nil {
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
			_ = s.keepUp(s.life, s.wire)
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
	busy := false
	step := func() (err error) {
		ctx, cancel := context.WithTimeout(s.life, block+blockSlack+2*s.Timeout)
		defer cancel()
		if time.Since(*kept) > keepAlive {
			if err := s.keepLog(ctx, conn); err != nil {
				return err
			}
			*kept = time.Now()
		}
		if !s.follower.following.Load() {
			return s.rest(ctx, conn)
		}
		busy, err = s.readOn(ctx, conn, busy)
		return err
	}
	for s.life.Err() == nil {
		if err := step(); err != nil {
			return err
		}
	}
	return s.life.Err()
}

// rest is the step of a process that does not follow the log.
func (s *store) rest(ctx context.Context, conn *wire.Conn) error {
	f := &s.follower
	if wire.Sleep(s.life, block, f.wanted); f.following.Load() {
		return nil
	}
	return s.glance(ctx, conn)
}

// readOn makes one round trip for the next records. It reads from the last one that it has, since only
// that shows a gap. A busy log needs no more than that one command. On a quiet one, a blocking read goes
// ahead of it, and only waits: by itself it would skip a gap in silence.
func (s *store) readOn(ctx context.Context, conn *wire.Conn, busy bool) (stillBusy bool, _ error) {
	f := &s.follower
	var via wire.Sender = conn
	if at := f.position(); !busy && at.id != "" {
		via = conn.After(goredis.NewXStreamSliceCmd(ctx, "xread", "count", 1, "block", block.Milliseconds(), "streams", s.Space.Log(), at.id))
	}
	before := f.told.Load()
	if err := s.catchUp(ctx, via); err != nil {
		return false, err
	}
	records := f.told.Load() - before
	if records == 0 {
		return false, nil
	}
	return s.keepPace(ctx, conn, records)
}
