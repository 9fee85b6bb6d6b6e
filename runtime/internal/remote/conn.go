// Package remote is every conversation with Redis: bounded calls, the breaker, and the script.
package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

// ErrUnavailable is in the chain of every error of this package.
var ErrUnavailable = errors.New("cachegen: Redis is unavailable")

// Conn reaches one Redis deployment.
type Conn struct {
	space   key.Space
	timeout time.Duration
	cluster bool
	open    func() redis.UniversalClient
	client  redis.UniversalClient
	reads   coalescer

	closed   atomic.Bool
	deadline atomic.Pointer[time.Time]
	down     atomic.Pointer[error] // why the breaker is open
	suspect  chan struct{}

	mu      sync.Mutex
	orphans []op // releases that wait for Redis to return
}

// Open returns a Conn to the servers that given reaches. It does not contact them.
func Open(given redis.UniversalClient, space key.Space, timeout time.Duration) (*Conn, error) {
	open, cluster, err := opener(given, timeout)
	if err != nil {
		return nil, err
	}
	return &Conn{space: space, timeout: timeout, cluster: cluster, open: open, client: open(), suspect: make(chan struct{}, 1)}, nil
}

// Close ends every call in flight. Later calls each make a connection and close it.
func (c *Conn) Close() {
	c.closed.Store(true)
	_ = c.client.Close() // nothing can be done about a socket that fails to close
}

// Hurry makes every call end by the deadline, until the returned func is called.
func (c *Conn) Hurry(deadline time.Time) (relax func()) {
	c.deadline.Store(&deadline)
	return func() { c.deadline.Store(nil) }
}

// Down returns why the breaker is open, or nil.
func (c *Conn) Down() error {
	if cause := c.down.Load(); cause != nil && !c.closed.Load() {
		return *cause
	}
	return nil
}

// Suspect receives after a call has failed. Whoever listens should Ping until that works, and Resume.
func (c *Conn) Suspect() <-chan struct{} { return c.suspect }

// Resume closes the breaker, and frees the locks that could not be released while it was open.
func (c *Conn) Resume() {
	c.down.Store(nil)
	c.mu.Lock()
	orphans := c.orphans
	c.orphans = nil
	c.mu.Unlock()
	_, _ = c.run(orphans) // a lock that stays ends with its lease
}

// A call is one bounded use of the client.
type call struct {
	command string // for errors
	// wait is added to the timeout, for a command that blocks.
	wait time.Duration
	// bulky says that a timeout may be due to the call's size, and is no reason to open the breaker.
	bulky bool
	// despiteBreaker lets the call through an open breaker.
	despiteBreaker bool
	// owner, if set, is the context of a loop that Close ends.
	owner context.Context
}

// do never runs on a caller's context: one caller's cancellation must not look like an outage,
// nor stop an eviction.
func (c *Conn) do(how call, f func(context.Context, redis.UniversalClient) error) error {
	if err := c.Down(); err != nil && !how.despiteBreaker {
		return err
	}
	err := c.within(how, c.client, f)
	if err == nil {
		return nil
	}
	if c.closed.Load() && how.owner == nil {
		once := c.open()
		defer func() { _ = once.Close() }()
		if err = c.within(how, once, f); err == nil {
			return nil
		}
	}
	failure := fmt.Errorf("%w: %s: %s", ErrUnavailable, how.command, c.redact(err))
	if !refused(err) {
		if !how.bulky {
			c.down.CompareAndSwap(nil, &failure)
		}
		select {
		case c.suspect <- struct{}{}:
		default:
		}
	}
	return failure
}

func (c *Conn) within(how call, client redis.UniversalClient, f func(context.Context, redis.UniversalClient) error) error {
	parent := how.owner
	if parent == nil {
		parent = context.Background()
	}
	limit := c.timeout + how.wait
	if deadline := c.deadline.Load(); deadline != nil {
		limit = min(limit, time.Until(*deadline))
	}
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	return f(ctx, client)
}

// refused reports whether a working server turned a command down. PING would not see that, so
// the breaker would only flap.
func refused(err error) bool {
	var reply redis.Error
	if !errors.As(err, &reply) {
		return false
	}
	code, _, _ := strings.Cut(reply.Error(), " ")
	switch code {
	case "LOADING", "BUSY", "READONLY", "MASTERDOWN", "CLUSTERDOWN", "MOVED", "UNBLOCKED", "NOAUTH", "WRONGPASS":
		return false
	}
	return true
}

// redact drops what Redis quotes of a command: keys and values stay out of logs.
func (c *Conn) redact(err error) string {
	text, _, _ := strings.Cut(err.Error(), ", with args")
	words := strings.Fields(text)
	for i, word := range words {
		if strings.HasPrefix(strings.TrimLeft(word, "'\"`"), c.space.Prefix()) {
			words[i] = "(key)"
		}
	}
	return strings.Join(words, " ")
}

// Ping asks every master whether it answers.
func (c *Conn) Ping(ctx context.Context) error {
	return c.do(call{command: "PING", despiteBreaker: true, owner: ctx}, func(ctx context.Context, client redis.UniversalClient) error {
		if cluster, ok := client.(*redis.ClusterClient); ok {
			return cluster.ForEachMaster(ctx, pingPool) // reloads the slots first, so it sees a failover
		}
		return pingPool(ctx, client.(*redis.Client))
	})
}

// pingPool tries the idle connections together. Those that died in silence would otherwise each
// cost some later call a whole timeout.
func pingPool(ctx context.Context, client *redis.Client) error {
	var pings errgroup.Group
	for range max(client.PoolStats().IdleConns, 1) {
		pings.Go(func() error { return client.Ping(ctx).Err() })
	}
	return pings.Wait()
}
