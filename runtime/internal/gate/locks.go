package gate

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A waiter polls at an eighth of the time that it has been polling, within these bounds.
const (
	shortestPoll = time.Millisecond
	longestPoll  = 25 * time.Millisecond
)

// longestRun is how long one process passes a lock among its callers before it pauses. The pause is
// for processes of earlier releases, which poll without joining the line.
const longestRun = time.Second

var errLockLost = errors.New("a held lock was lost, to a pause longer than Options.LockLease or to Redis")

// A Locker has the locks that processes share.
type Locker interface {
	// TryLock takes the lock of an entry for a caller that has waited so long. It returns nil if another
	// process has it, or has waited much longer. This process is then in line, while it keeps trying.
	TryLock(ctx context.Context, entry string, lease, waited time.Duration) (Lock, error)
	// LeaveLine says that this process has stopped trying.
	LeaveLine(entry string)
}

// Lock is a held lock of a Locker.
type Lock interface {
	// Renew starts the lease again. It reports false if the lock is lost for good.
	Renew() (held bool)
	// Release frees the lock now or, if Redis does not answer, when it returns.
	Release()
}

// Locks hands out the lock of each key, to readers and writers alike in the order that they came.
// Callers in one process queue here, so that only the first of them polls Redis, where it competes
// by how long it has waited. With no Redis, that queue is the lock.
type Locks struct {
	shared Locker
	lease  time.Duration

	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	turn    *semaphore.Weighted
	members int
	// since is when this process began its run of turns with the lock. The turn guards it.
	since time.Time
}

// NewLocks returns the locks of a manager. shared is nil with no Redis.
func NewLocks(shared Locker, lease time.Duration) *Locks {
	return &Locks{shared: shared, lease: lease, queues: map[string]*queue{}}
}

// Request asks for one lock.
type Request struct {
	Key      string
	Deadline time.Time
	Report   *report.Cache
	// Unneeded, if set, is asked after each poll whether the caller can now do without the lock.
	Unneeded func() bool
	// Taken, if set, is the lock, which the caller got out of turn. It is freed if others are waiting here.
	Taken Lock
	// Try, if set, stands in for the Locker's TryLock.
	Try func(ctx context.Context, entry string, lease, waited time.Duration) (Lock, error)
}

// Held is a lock that Acquire gave.
type Held struct {
	// Shared is the Locker's part of it, or nil with no Redis.
	Shared  Lock
	Release func()
}

// Wanted reports whether a caller in this process has the key's lock, or waits for it.
func (l *Locks) Wanted(key string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queues[key] != nil
}

// Acquire takes a lock. It returns nil if the lock became unneeded, and fails with ErrBusy, with the
// Locker's error, or with that of ctx.
func (l *Locks) Acquire(ctx context.Context, req Request) (held *Held, err error) {
	began, waited := time.Now(), false
	bounded, cancel := context.WithDeadline(ctx, req.Deadline)
	defer cancel()
	gaveUp := func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		req.Report.Count(ctx, report.Busy, 1)
		return ErrBusy
	}
	defer func() {
		if waited {
			req.Report.Report(ctx, report.Event{Kind: report.LockWait, Count: 1, Duration: time.Since(began)})
		}
	}()

	q := l.enter(req.Key)
	if waited = !q.turn.TryAcquire(1); waited && req.Taken != nil {
		req.Taken.Release()
		req.Taken = nil
	}
	if waited && q.turn.Acquire(bounded, 1) != nil {
		l.leave(req.Key, q)
		return nil, gaveUp()
	}
	key := req.Key // a held lock must not keep req, whose funcs would keep a forgotten transaction from being found
	pass := func() {
		q.turn.Release(1)
		l.leave(key, q)
	}
	if l.shared == nil {
		return &Held{Release: pass}, nil
	}
	inLine := false
	defer func() {
		if held == nil {
			if inLine {
				l.shared.LeaveLine(req.Key)
			}
			pass()
		}
	}()

	if req.Taken != nil {
		return l.hold(ctx, req.Report, req.Taken, pass), nil
	}
	if req.Try == nil {
		req.Try = l.shared.TryLock
	}
	if !q.since.IsZero() && time.Since(q.since) > longestRun {
		// Handed from caller to caller, the lock is never free for long enough to be polled.
		q.since = time.Time{}
		select {
		case <-bounded.Done():
		case <-time.After(longestPoll * 3 / 2):
		}
	}
	for polling := time.Now(); ; {
		lock, err := req.Try(ctx, req.Key, l.lease, time.Since(began))
		if err != nil {
			if !errors.Is(err, ctx.Err()) {
				req.Report.Error(ctx, report.RedisError, err)
			}
			return nil, err
		}
		if lock != nil {
			q.since = cmp.Or(q.since, time.Now())
			return l.hold(ctx, req.Report, lock, pass), nil
		}
		waited, inLine, q.since = true, true, time.Time{}
		poll := min(max(time.Since(polling)/8, shortestPoll), longestPoll)
		select {
		case <-bounded.Done():
			return nil, gaveUp()
		case <-time.After(poll/2 + rand.N(poll)):
		}
		if req.Unneeded != nil && req.Unneeded() {
			return nil, nil
		}
	}
}

// hold renews the lock until it is released, and then calls pass.
func (l *Locks) hold(ctx context.Context, reports *report.Cache, lock Lock, pass func()) *Held {
	stop := Every(l.lease/3, func() bool {
		held := lock.Renew()
		if !held {
			reports.Error(ctx, report.RedisError, errLockLost)
		}
		return held
	})
	return &Held{Shared: lock, Release: func() {
		stop()
		lock.Release()
		pass()
	}}
}

func (l *Locks) enter(key string) *queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[key]
	if q == nil {
		q = &queue{turn: semaphore.NewWeighted(1)}
		l.queues[key] = q
	}
	q.members++
	return q
}

func (l *Locks) leave(key string, q *queue) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if q.members--; q.members == 0 {
		delete(l.queues, key)
	}
}
