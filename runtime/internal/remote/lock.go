package remote

import (
	"context"
	"errors"
	"time"

	"github.com/bsm/redislock"
	"github.com/redis/go-redis/v9"
)

// maxOrphans bounds the releases kept through an outage. The other locks end with their leases.
const maxOrphans = 4096

type heldLock struct {
	conn       *connection
	key, owner string
	lease      time.Duration
	lock       *redislock.Lock
}

func (c *connection) TryLock(entry string, lease time.Duration) (Lock, error) {
	if err := c.Down(); err != nil {
		return nil, err
	}
	l := &heldLock{conn: c, key: c.space.Lock(entry), owner: Nonce() + Nonce(), lease: lease}
	err := c.do(call{command: "EVALSHA"}, func(ctx context.Context, client redis.UniversalClient) (err error) {
		// No retries: the caller's loop also watches the entry.
		l.lock, err = redislock.Obtain(ctx, client, l.key, lease, &redislock.Options{Token: l.owner})
		if errors.Is(err, redislock.ErrNotObtained) {
			return nil
		}
		return err
	})
	if err != nil {
		l.orphan() // an Obtain that timed out may have taken it
		return nil, err
	}
	if l.lock == nil {
		return nil, nil
	}
	return l, nil
}

func (l *heldLock) Renew() (held bool) {
	held = true
	// After an error the next renewal may still be in time.
	_ = l.conn.do(call{command: "EVALSHA", despiteBreaker: true}, func(ctx context.Context, client redis.UniversalClient) error {
		l.lock.Client = redislock.New(client) // after Close, each call has a client of its own
		err := l.lock.Refresh(ctx, l.lease, nil)
		if errors.Is(err, redislock.ErrNotObtained) {
			held = false
			return nil
		}
		return err
	})
	return held
}

func (l *heldLock) Release() {
	if _, err := l.conn.run([]op{l.release()}); err != nil {
		l.orphan()
	}
}

// release needs no redislock.Lock, which a failed Obtain does not give.
func (l *heldLock) release() op { return newOp(l.key, "lease", l.owner, 0) }

func (l *heldLock) orphan() {
	c := l.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.orphans) < maxOrphans {
		c.orphans = append(c.orphans, l.release())
	}
}

func (c *connection) Lease(entries []string, owner string, life time.Duration) ([]bool, error) {
	ops := make([]op, len(entries))
	for i, entry := range entries {
		ops[i] = newOp(c.space.Reload(entry), "lease", owner, millis(life))
	}
	results, err := c.run(ops)
	held := make([]bool, len(entries))
	for i, result := range results {
		held[i] = succeeded(result)
	}
	return held, err
}
