package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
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

type connection struct {
	space   key.Space
	timeout time.Duration
	cluster bool
	open    func() redis.UniversalClient
	client  redis.UniversalClient
	reads   coalescer
	window  atomic.Pointer[window]

	closed   atomic.Bool
	deadline atomic.Pointer[time.Time]
	down     atomic.Pointer[error] // why the breaker is open
	suspect  chan struct{}

	mu      sync.Mutex
	orphans []op // releases that wait for Redis to return
}

// Open returns a Conn to the servers that given reaches. It does not contact them.
func Open(given redis.UniversalClient, space key.Space, timeout time.Duration) (Conn, error) {
	open, cluster, err := opener(given, timeout)
	if err != nil {
		return nil, err
	}
	return &connection{space: space, timeout: timeout, cluster: cluster, open: open, client: open(), suspect: make(chan struct{}, 1)}, nil
}

func (c *connection) Close() {
	c.closed.Store(true)
	_ = c.client.Close() // nothing can be done about a socket that fails to close
}

func (c *connection) Hurry(deadline time.Time) (relax func()) {
	c.deadline.Store(&deadline)
	return func() { c.deadline.Store(nil) }
}

func (c *connection) Down() error {
	if cause := c.down.Load(); cause != nil && !c.closed.Load() {
		return *cause
	}
	return nil
}

func (c *connection) Suspect() <-chan struct{} { return c.suspect }

func (c *connection) Resume() {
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
func (c *connection) do(how call, f func(context.Context, redis.UniversalClient) error) error {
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

func (c *connection) within(how call, client redis.UniversalClient, f func(context.Context, redis.UniversalClient) error) error {
	limit, hurry := c.timeout+how.wait, c.deadline.Load()
	if how.owner == nil && hurry == nil {
		return f(c.sharedTimeout(), client)
	}
	if hurry != nil {
		limit = min(limit, time.Until(*hurry))
	}
	ctx, cancel := context.WithTimeout(cmp.Or(how.owner, context.Background()), limit)
	defer cancel()
	return f(ctx, client)
}

// A window is the context of the calls that begin at about the same time.
type window struct {
	ctx    context.Context
	cancel context.CancelFunc // never needed: the deadline frees the timer
	opened time.Time
}

// sharedTimeout returns a context that ends after the timeout, or up to 3% sooner. A timer for each
// call would wake a thread, which costs a tenth of a round trip on loopback.
func (c *connection) sharedTimeout() context.Context {
	w := c.window.Load()
	if w == nil || time.Since(w.opened) > c.timeout/32 {
		w = &window{opened: time.Now()}
		w.ctx, w.cancel = context.WithTimeout(context.Background(), c.timeout)
		c.window.Store(w)
	}
	return w.ctx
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
func (c *connection) redact(err error) string {
	text, _, _ := strings.Cut(err.Error(), ", with args")
	words := strings.Fields(text)
	for i, word := range words {
		if strings.HasPrefix(strings.TrimLeft(word, "'\"`"), c.space.Prefix()) {
			words[i] = "(key)"
		}
	}
	return strings.Join(words, " ")
}

func (c *connection) Ping(ctx context.Context) error {
	return c.do(call{command: "PING", despiteBreaker: true, owner: ctx}, func(ctx context.Context, client redis.UniversalClient) error {
		masters, err := mastersOf(ctx, client)
		if err != nil {
			return err
		}
		var pings errgroup.Group
		for master := range masters {
			// The idle connections are tried together. Those that died in silence would otherwise
			// each cost some later call a whole timeout.
			for range max(master.PoolStats().IdleConns, 1) {
				pings.Go(func() error { return master.Ping(ctx).Err() })
			}
		}
		return pings.Wait()
	})
}

// mastersOf returns the masters that serve keys. A Cluster goes on listing one that has been
// failed over, and the client tells who has slots only by key.
func mastersOf(ctx context.Context, client redis.UniversalClient) (map[*redis.Client]bool, error) {
	cluster, ok := client.(*redis.ClusterClient)
	if !ok {
		return map[*redis.Client]bool{client.(*redis.Client): true}, nil
	}
	// This is the one call that reloads the slots and waits for them.
	if err := cluster.ForEachMaster(ctx, func(context.Context, *redis.Client) error { return nil }); err != nil {
		return nil, err
	}
	masters := map[*redis.Client]bool{}
	for sample := range 2048 {
		master, err := cluster.MasterForKey(ctx, strconv.Itoa(sample))
		if err != nil {
			return nil, err
		}
		masters[master] = true
	}
	return masters, nil
}
