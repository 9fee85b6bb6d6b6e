package cachesql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

const (
	leaseLife  = 1500 * time.Millisecond
	renewEvery = 500 * time.Millisecond
	// releaseLimit fits in the time that Close has.
	releaseLimit = 200 * time.Millisecond
	// noRedis is in the name of an owner that is one process. No prefix has a space.
	noRedis = " with no Redis, process "
	// cutOffMark follows the id of a holder that cannot reach Redis. Any process that can may take its lease.
	cutOffMark = ", cut off"
)

// A lease says who polls. It only saves work: two pollers would evict some rows twice.
// What keeps evictions from being lost is the owner, since a row is deleted once the owner's cache has it.
type lease struct {
	id, owner string
	held      atomic.Bool
	// refused says why this process must leave the outbox alone.
	refused atomic.Pointer[error]
}

// ownerName tells this follower's cache from those that its evictions do not reach.
func (f *follower) ownerName() string {
	name := "prefix " + f.space.Prefix() + f.space.Source()
	if !f.engine.HasRedis() {
		name += noRedis + f.lease.id
	}
	return name
}

// A state is the row of cachegen_feed.
type state struct {
	version       int
	owner, holder string
	expires, now  int64
	replica       bool
	// cutOff says that the holder cannot reach Redis.
	cutOff bool
}

// left returns how long the lease still runs. One from far in the future is from before the clock was set back.
func (s state) left() time.Duration {
	if left := time.Duration(s.expires-s.now) * time.Millisecond; left > 0 && left < 2*leaseLife {
		return left
	}
	return 0
}

func (db database) readState(ctx context.Context) (s state, _ error) {
	query := fmt.Sprintf("SELECT version, COALESCE(owner, ''), COALESCE(holder, ''), expires, %s, %s FROM %s", db.now(), db.replica(), db.state)
	if err := db.one(ctx, query, &s.version, &s.owner, &s.holder, &s.expires, &s.now, &s.replica); err != nil {
		return s, db.cannotUse(db.state, err)
	}
	s.holder, s.cutOff = strings.CutSuffix(s.holder, cutOffMark)
	return s, nil
}

var errOtherProcess = errors.New("another follower has this feed and no Redis, so each would take rows that the other needs; " +
	"give the managers one Redis, or give each its own feed with cachegen -feed NAME and Options.Name")

// refusal says why s is not this follower's to take.
func (f *follower) refusal(s state) error {
	switch {
	case s.version != version:
		return fmt.Errorf("the feed has version %d, and this release reads version %d; use the release of cachegen that printed its SQL", s.version, version)
	case s.replica:
		return errReplica
	case s.owner == "" || s.owner == f.lease.owner:
		return nil
	case !strings.Contains(s.owner, noRedis):
		return fmt.Errorf("the feed belongs to %q, and %q would take rows that it needs; install a second feed with cachegen -feed NAME, and set Options.Name. "+
			"To hand this one over, stop its followers and run: UPDATE %s SET owner = NULL", s.owner, f.lease.owner, f.db.state)
	case s.left() > 0:
		return errOtherProcess
	}
	return nil // its cache has gone with its process
}

// cutOff reports whether this process's evictions do not reach Redis.
func (f *follower) cutOff() bool {
	breakerOpen, queued := f.engine.RedisHealth()
	return breakerOpen || queued > 0
}

// renew keeps the lease, or takes it if it is free or of no use to its holder. It returns the state that it found.
func (f *follower) renew(ctx context.Context) (state, error) {
	l, db := &f.lease, f.db
	s, err := db.readState(ctx)
	if err != nil {
		return s, err
	}
	if err := f.refusal(s); err != nil {
		l.held.Store(false)
		l.refused.Store(&err)
		return s, err
	}
	ours, cutOff := s.owner == l.owner, f.cutOff()
	if ours {
		l.refused.Store(nil)
	}
	if !ours || s.holder != l.id {
		l.held.Store(false)
		if ours && s.left() > 0 && (!s.cutOff || cutOff) {
			return s, nil
		}
	}
	// Rows that an earlier owner took never reached this cache. With seen empty, the next check evicts every table.
	forget := ""
	if !ours {
		forget = ", seen = NULL"
	}
	holder := l.id
	if cutOff {
		holder += cutOffMark
	}
	won, err := db.write(ctx, "UPDATE %s SET owner = %s, holder = '%s', expires = %s + %d%s WHERE expires = %d AND COALESCE(owner, '') = %s",
		db.state, db.text(l.owner), holder, db.now(), leaseLife.Milliseconds(), forget, s.expires, db.text(s.owner))
	if won {
		l.refused.Store(nil)
		if !l.held.Load() {
			f.outbox.cleared.Store(new(time.Now())) // until now the delay was another poller's
		}
		l.held.Store(true)
	}
	return s, err
}

// join returns once the feed is known to be this cache's. A process with no Redis may have just died
// with the lease, so that is waited for unless it is renewed.
func (f *follower) join(ctx context.Context) error {
	var first state
	for began := time.Now(); ; {
		s, err := f.renew(ctx)
		switch {
		case errors.Is(err, errOtherProcess):
			if first.owner == "" {
				first = s
			} else if s.expires != first.expires {
				return err
			}
		case err != nil && !isBusy(err):
			return err
		case f.lease.held.Load() || s.owner == f.lease.owner:
			return nil
		case time.Since(began) > statementLimit:
			return errors.Join(fmt.Errorf("cannot update %s to claim the feed", f.db.state), err)
		}
		if !pause(ctx, pollEvery) {
			return errors.Join(ctx.Err(), err)
		}
	}
}

// release lets the next process take over without waiting for the lease to end.
func (f *follower) release() error {
	if !f.lease.held.Swap(false) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), releaseLimit)
	defer cancel()
	_, err := f.db.write(ctx, "UPDATE %s SET expires = 0 WHERE holder IN ('%s', '%s')", f.db.state, f.lease.id, f.lease.id+cutOffMark)
	return err
}

// keep holds the lease and watches the triggers, or waits for the lease to end.
func (f *follower) keep(life context.Context) {
	for wait := renewEvery; pause(life, wait); {
		began := time.Now()
		s, err := f.renew(life)
		if !isBusy(err) {
			f.report(life, err)
		}
		wait = renewEvery
		if f.lease.held.Load() {
			f.oversee(life)
			wait = max(pollEvery, renewEvery-time.Since(began))
		} else if err == nil && s.left() > 0 {
			wait = min(s.left()+time.Millisecond, leaseLife)
		}
	}
}
