package redis

import (
	"context"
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
