// Package store is a manager's tiers, and the steps of the protocol on them: fetch, claim, commit
// and invalidate. It works on bytes; docs/architecture.md explains why the steps are safe.
package store

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/outbox"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Config is what a Store is made of.
type Config struct {
	Reporter      *report.Reporter
	LockLease     time.Duration
	LocalBytes    int
	LocalObjects  int
	MaxValueBytes int
}

// Store is what the caches of one manager share.
type Store struct {
	Config
	Conn    remote.Conn // nil with no Redis
	Bytes   *local.Bytes
	Objects *local.Objects
	Marks   *local.Marks
	Locks   *gate.Locks
	Outbox  *outbox.Outbox
	// Origin starts the name of each write of this manager.
	Origin string

	epoch  time.Time
	closed atomic.Bool
	// updates orders the changes to one in-process entry.
	updates [64]sync.Mutex
	ticks   atomic.Uint64
	// schedules holds the in-process ones by name, since a reader and a put declare theirs apart.
	schedules sync.Map
}

// New returns an empty Store.
func New(config Config) (s *Store, err error) {
	s = &Store{
		Config: config,
		Marks:  local.NewMarks(),
		Locks:  gate.NewLocks(nil, config.LockLease),
		Outbox: outbox.New(),
		Origin: remote.Nonce() + ".",
		epoch:  time.Now(),
	}
	if s.Bytes, err = local.NewBytes(config.LocalBytes); err != nil {
		return nil, err
	}
	s.Objects, err = local.NewObjects(config.LocalObjects)
	return s, err
}

// Connect adds the Redis tier, before the store is used.
func (s *Store) Connect(conn remote.Conn) {
	s.Conn, s.Locks = conn, gate.NewLocks(conn, s.LockLease)
}

// Now reads the monotonic clock that local records use.
func (s *Store) Now() time.Duration { return time.Since(s.epoch) }

// A Tick orders the steps of concurrent calls in this process.
type Tick uint64

// Tick returns a tick later than any before.
func (s *Store) Tick() Tick { return Tick(s.ticks.Add(1)) }

// Close makes every later read call straight through.
func (s *Store) Close() { s.closed.Store(true) }

// Closed reports whether Close was called.
func (s *Store) Closed() bool { return s.closed.Load() }

// NewWrite names a write for the log.
func (s *Store) NewWrite() string { return s.Origin + strconv.FormatUint(uint64(s.Tick()), 36) }

// invalidate evicts the targets from every tier, as the named write, and returns its count. An
// error says that Redis does not have it yet. before is as for Marks.Write.
func (s *Store) invalidate(ctx context.Context, write string, targets []key.Target, before func()) (local.Stamp, error) {
	var err error
	if s.Conn != nil {
		if err = s.Conn.Invalidate(write, targets); err != nil {
			// Queued before it is counted: a read that begins after the count must find Redis
			// barred, or it would copy the old value from there under a good stamp.
			s.Outbox.Add(targets)
		}
	}
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	count := s.Marks.Write(names, before)
	if err != nil {
		s.Reporter.Manager.Error(ctx, report.RedisError, err)
		if !s.Closed() {
			s.Reporter.Manager.Count(ctx, report.Queued, len(targets))
		}
	}
	return count, err
}

// Deliver sends the queued evictions to Redis.
func (s *Store) Deliver() error {
	return s.Outbox.Deliver(func(targets []key.Target) error { return s.Conn.Invalidate(s.NewWrite(), targets) })
}
