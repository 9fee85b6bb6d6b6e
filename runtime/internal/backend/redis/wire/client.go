// Package wire gets commands to the Redis server that has their key, and back within a timeout. It
// knows nothing of what they mean.
//
// Each master has its own connections and its own breaker. Connections are opened apart from calls,
// and calls that wait for one share a round trip. Every command must be safe to send twice.
package wire

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

// Config is what a Client needs besides the user's client.
type Config struct {
	Space   key.Space
	Timeout time.Duration
	// Greet is called with each new connection, before any call uses it. An error fails the connection.
	Greet func(ctx context.Context, conn *Conn) error
	// Breaker is called when a master's breaker opens, with the cause, and with nil when it closes.
	Breaker func(cause error)
	// Reached is called when a master that had no connection gets one.
	Reached func()
}

// A Sender is a Client, or one of its connections.
type Sender interface {
	// Do sends one command on key. An empty reply is no error.
	Do(ctx context.Context, key string, cmd redis.Cmder) error
	// RunScripts runs each list of ops as one script, and returns the replies of all the ops.
	RunScripts(ctx context.Context, scripts [][]Op) []Reply
}

// Client reaches one Redis deployment.
//
// The context of a call matters only for its deadline, which ends the caller's wait. The call itself
// goes on: one caller's short deadline must not look like an outage, nor fail those who share its trip.
type Client struct {
	config Config
	endKey string
	life   context.Context // ends at Close
	end    context.CancelFunc
	window atomic.Pointer[window]
	// oneServer says that a command may name keys of any slots.
	oneServer atomic.Bool

	only *master // unless it is a Cluster

	given     *redis.ClusterOptions
	cluster   *cluster
	masters   sync.Map // *redis.Client → *master
	remap     chan struct{}
	isMapped  atomic.Bool
	unmapped  atomic.Pointer[failure]
	mapped    chan struct{} // closed when the slots are first known
	mapFailed chan struct{} // closed when that first fails
	// uncovered says that the Cluster has given up on some slots' master. That counts as an open breaker.
	uncovered atomic.Bool
	// unclosed counts the breakers that stay open until no slot is uncovered. Only survey uses it.
	unclosed int

	connected chan struct{}

	mu       sync.Mutex
	watchers sync.WaitGroup
}

// New returns a Client for the servers that given reaches. It does not contact them before Start.
func New(given redis.UniversalClient, config Config) (*Client, error) {
	single, cluster, err := settingsOf(given)
	if err != nil {
		return nil, err
	}
	c := &Client{config: config, endKey: config.Space.End(), given: cluster, connected: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancel(context.Background())
	if single != nil {
		c.only = c.newMaster(single)
	} else {
		c.cluster = openCluster(c.life, cluster, config.Timeout)
		c.remap, c.mapped, c.mapFailed = make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	}
	return c, nil
}

// Start begins to connect.
func (c *Client) Start() {
	if c.cluster != nil {
		c.spawn(c.watchCluster)
		return
	}
	c.spawn(c.only.watch)
	if isSentinel(c.only.settings) {
		go c.only.followSentinels() // Close cannot wait for it: the user's dialer ignores our context
	}
}

func (c *Client) spawn(watcher func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() == nil {
		c.watchers.Go(watcher)
	}
}

// Close ends every connection, and waits for that until ctx ends. Later calls each make a
// connection of their own.
func (c *Client) Close(ctx context.Context) {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	done := make(chan struct{})
	go func() {
		defer close(done)
		if c.watchers.Wait(); c.cluster != nil {
			_ = c.cluster.Close() // its sockets are closed already
		}
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// IsCluster reports whether the user's client is one for a Cluster.
func (c *Client) IsCluster() bool { return c.cluster != nil }

// Sharded reports whether each command must keep to one slot. That is so until SetOneServer.
func (c *Client) Sharded() bool { return !c.oneServer.Load() }

// SetOneServer says that one server has every key.
func (c *Client) SetOneServer() { c.oneServer.Store(true) }

// BreakerOpen reports whether any master is not being used.
func (c *Client) BreakerOpen() (open bool) {
	if c.life.Err() != nil {
		return false
	}
	if c.cluster == nil {
		return c.only.down.Load() != nil
	}
	open = c.unmapped.Load() != nil || c.uncovered.Load()
	c.masters.Range(func(_, m any) bool {
		open = open || m.(*master).down.Load() != nil
		return !open
	})
	return open
}

// Do implements Sender. After an error, cmd must not be touched: it may still be in flight.
func (c *Client) Do(ctx context.Context, key string, cmd redis.Cmder) error {
	m, err := c.route(ctx, key)
	if err != nil {
		return err
	}
	r := commandRequest(m, cmd)
	c.send(ctx, r)
	return r.outcome
}

// Borrow takes a connection to the master of key, for a command that blocks. It returns nil, and no
// error, while one is being opened.
func (c *Client) Borrow(ctx context.Context, key string) (*Conn, error) {
	m, err := c.masterOf(ctx, key)
	if err != nil {
		return nil, err
	}
	return m.lend()
}

// Connected receives after a connection has joined a pool.
func (c *Client) Connected() <-chan struct{} { return c.connected }

// route is masterOf, but after Close it gives nil, which send takes as "with a client of its own".
func (c *Client) route(ctx context.Context, key string) (*master, error) {
	if c.life.Err() != nil {
		return nil, nil
	}
	m, err := c.masterOf(ctx, key)
	if err != nil && c.life.Err() != nil {
		return nil, nil
	}
	return m, err
}

// send sends the requests, each to its master and all at once, and sets their outcomes.
func (c *Client) send(ctx context.Context, requests ...*request) {
	window := c.sharedTimeout()
	var limited context.Context
	if c.endsSoon(ctx) {
		limited = ctx
	}
	for i, r := range requests {
		if r.master == nil {
			continue
		}
		r.window = window
		if t, ok := r.master.submit(r); ok {
			// The caller carries its own trip, which saves two goroutine switches. It may hold others'
			// requests too.
			if i == len(requests)-1 && limited == nil {
				t, ok = r.master.carry(t)
			}
			if ok {
				go r.master.carryAll(t)
			}
		}
	}
	for _, r := range requests {
		if r.outcome = errClosed; r.master != nil {
			r.outcome = r.master.await(limited, r)
		}
		switch {
		case r.outcome == nil:
		case is(r.outcome, moved):
			Signal(c.remap)
			c.redirect(ctx, r)
		case !errors.Is(r.outcome, errClosed) || ctx.Err() != nil:
		case c.life.Err() != nil:
			c.sendAfterClose(ctx, r)
		default: // its master was retired
			c.redirect(ctx, r)
		}
	}
}

// endsSoon reports whether the deadline of ctx may come before a call ends by itself: after a wait
// for a connection, and a round trip.
func (c *Client) endsSoon(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && time.Until(deadline) < 2*c.config.Timeout
}

// redirect leaves a request whose keys are moving to go-redis, which follows them.
func (c *Client) redirect(ctx context.Context, r *request) {
	bounded, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	if c.sendAlone(bounded, c.cluster, r); r.outcome != nil && ctx.Err() != nil {
		r.outcome = ctx.Err()
	}
}

func (c *Client) sendAfterClose(ctx context.Context, r *request) {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.config.Timeout)
		defer cancel()
	}
	ctx, done := c.Reopen(ctx)
	defer done()
	c.sendAlone(ctx, ctx.Value(reopened{c}).(redis.UniversalClient), r)
}

// reopened is the key under which a context carries the client from Reopen.
type reopened struct{ of *Client }

// Reopen returns a context whose calls after Close share their connections, until done is called. On a
// Cluster each call would otherwise read the slots again, and Close has little time.
func (c *Client) Reopen(ctx context.Context) (_ context.Context, done func()) {
	if ctx.Value(reopened{c}) != nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var client redis.UniversalClient
	if c.cluster != nil {
		client = openCluster(ctx, c.given, c.config.Timeout)
	} else {
		client = redis.NewClient(ownOptions(c.only.settings, dialFor(ctx, c.only.settings, nil)))
	}
	return context.WithValue(ctx, reopened{c}, client), func() {
		_ = client.Close()
		cancel()
	}
}

func (c *Client) sendAlone(ctx context.Context, client redis.UniversalClient, r *request) {
	if trouble := c.exchange(ctx, client, []*request{r}); trouble != nil {
		r.outcome = trouble
	} else {
		r.outcome = r.refusal
	}
}

// A window is the context of the calls that begin at about the same time.
type window struct {
	ctx    context.Context
	cancel context.CancelFunc // never needed: the deadline frees the timer
	opened time.Time
}

// sharedTimeout returns a context that ends after the timeout, or up to 3% sooner. A timer for each
// call would wake a thread, which costs a tenth of a round trip on loopback.
func (c *Client) sharedTimeout() context.Context {
	w := c.window.Load()
	if w == nil || time.Since(w.opened) > c.config.Timeout/32 {
		w = &window{opened: time.Now()}
		w.ctx, w.cancel = context.WithTimeout(context.Background(), c.config.Timeout)
		c.window.Store(w)
	}
	return w.ctx
}
