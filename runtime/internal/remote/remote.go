// Package remote is every conversation with Redis: bounded calls, the breaker, and the script.
//
// It hands out interfaces so that no type of go-redis can be reached from a manager. Every package
// that could reach one, a user's generated code too, would compile go-redis's generics again.
package remote

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

// Conn reaches one Redis deployment.
type Conn interface {
	// Close ends every call in flight. Later calls each make a connection and close it.
	Close()
	// Hurry makes every call end by the deadline, until the returned func is called.
	Hurry(deadline time.Time) (relax func())
	// Down returns why the breaker is open, or nil.
	Down() error
	// Suspect receives after a call has failed. Whoever listens should Ping until that works, and Resume.
	Suspect() <-chan struct{}
	// Resume closes the breaker, and frees the locks that could not be released while it was open.
	Resume()
	// Ping asks every master whether it answers.
	Ping(ctx context.Context) error

	// Get reads keys with no script. The first timed of them come with their lifetimes.
	Get(keys []string, timed int) ([]Entry, error)

	// Exchange takes the steps and reads the fences, in one round trip unless they are very many.
	// A missing fence has the token "".
	Exchange(steps []Step, fences Fences) ([]Result, []string, error)

	// Invalidate deletes the targets, and logs that as the given write.
	Invalidate(write string, targets []key.Target) error
	// Position returns the end of the log.
	Position() (Position, error)
	// Since returns every record after from, or ErrGap.
	Since(from Position) ([]Record, error)
	// Tail returns the follower's view of the log.
	Tail(ctx context.Context) Tail

	// TryLock takes the lock of an entry, or returns nil if another has it.
	TryLock(entry string, lease time.Duration) (Lock, error)
	// Lease takes or renews owner's right to reload each entry, and reports which it has. With a life
	// of 0 it gives them up.
	Lease(entries []string, owner string, life time.Duration) ([]bool, error)

	// Schedule returns the schedule at key.
	Schedule(key string) Schedule
}

// Lock is a held lock in Redis.
type Lock interface {
	// Renew starts the lease again. It reports false if the lock is lost for good.
	Renew() (held bool)
	// Release frees the lock now or, if Redis does not answer, when it returns.
	Release()
}

// Tail is the log as its follower reads it: whatever the breaker says, and until its context ends.
type Tail interface {
	// End returns the end of the log, and keeps it alive.
	End() (Position, error)
	// KeepAlive puts off the expiry of a log that nobody writes to.
	KeepAlive() error
	// Next returns records after from, or ErrGap. If there are none it waits for up to wait.
	Next(from Position, wait time.Duration) ([]Record, error)
	// HasOlder reports whether the log holds a record from before at. If at itself is gone, that is
	// no trimming and no flush: Redis has come back with older data.
	HasOlder(at Position) (older bool, err error)
}

// Schedule is a sorted set of entry keys, scored by the time on Redis's clock at which each is due.
type Schedule interface {
	// Add makes the entries due after wait, and keeps the schedule for at least life.
	Add(entries []string, wait, life time.Duration) error
	// Take returns up to most due entries. They are due again after lease, in case this process dies.
	Take(most int, lease time.Duration) (Taken, error)
	// Remove removes the entries that are still under claim.
	Remove(claim string, entries []string) error
}
