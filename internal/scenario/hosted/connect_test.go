package hosted

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// A slowness makes each new connection wait in one of its steps.
type slowness func(o *redis.Options, wait func())

var slownesses = map[string]slowness{
	"dial": func(o *redis.Options, wait func()) {
		o.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
			wait()
			return dial(ctx, network, addr)
		}
	},
	"credentials": func(o *redis.Options, wait func()) {
		o.CredentialsProvider = func() (string, string) {
			wait()
			return "default", "any"
		}
	},
	"OnConnect": func(o *redis.Options, wait func()) {
		o.OnConnect = func(context.Context, *redis.Conn) error {
			wait()
			return nil
		}
	},
}

// with gives a node a client for the world's servers, with changed settings.
func (w *world) with(change func(*redis.Options)) harness.Option {
	o := &redis.Options{Addr: w.Addrs[0]}
	if change(o); len(w.Addrs) == 1 {
		return w.using(redis.NewClient(o))
	}
	return w.using(redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: w.Addrs, Dialer: o.Dialer, CredentialsProvider: o.CredentialsProvider, OnConnect: o.OnConnect,
		Username: o.Username, Password: o.Password, ClientName: o.ClientName,
	}))
}

func TestConnectingTakesLongerThanTimeout(t *testing.T) {
	t.Parallel()
	for name, slow := range slownesses {
		t.Run(name, func(t *testing.T) {
			on(t, bothProtocols, func(t *testing.T, w *world) {
				n := w.node(harness.Timeout(short), w.with(func(o *redis.Options) { slow(o, func() { time.Sleep(short * 3 / 2) }) }))
				w.warm(n.rows.Get, upTo(9)...)
			})
		})
	}
}

func TestNoCallerWaitsForAConnectionThatHangs(t *testing.T) {
	t.Parallel()
	for name, slow := range slownesses {
		t.Run(name, func(t *testing.T) {
			on(t, bothProtocols, func(t *testing.T, w *world) {
				other, released := w.node(), make(chan struct{})
				w.warm(other.rows.Get, 1)
				var n *node
				w.Within(6*short, "New and the first calls", func() {
					n = w.node(harness.Timeout(short), w.with(func(o *redis.Options) { slow(o, func() { <-released }) }))
					w.update(n, 1)
					w.read(n.rows.Get, upTo(20)...)
					w.Is(harness.ErrorOf(n.accounts.Save(bg, 2)), cache.ErrUnavailable)
				})
				close(released)
				w.settled(n)
				w.read(other.rows.Get, 1)
			})
		})
	}
}

func TestTLSFarAway(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		front := redistest.StartTLSFront(t, w.Addrs...)
		var fronts []string
		for _, addr := range w.Addrs {
			fronts = append(fronts, front.AddrOf(addr))
		}
		link := redistest.StartSlowLink(t, fronts...)
		link.SetDelay(35*time.Millisecond, 35*time.Millisecond)
		link.SetDialTime(70 * time.Millisecond)
		n := w.node(harness.Timeout(0), harness.Using(w.Client(front.Over(link.Dial))))
		w.warm(n.rows.Get, 1, 2, 3)
	})
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		front := redistest.StartTLSFront(t, w.Addrs...)
		n := w.node(harness.Using(w.Client(front.Over(dial))))
		for range 3 {
			together(24, func(id int) { w.Is(harness.ErrorOf(n.accounts.Save(bg, id)), nil) })
			w.hit(n.accounts.Get, upTo(24)...)
			// The quiet time. Without it, a connection that is still being greeted would be cut between two commands.
			time.Sleep(400 * time.Millisecond)
			if front.CloseIdle() == 0 {
				t.Fatal("no connection was idle")
			}
		}
		harness.Equal(t, "causes of an open breaker", n.Errors(cache.EventBreakerOpen), nil)
		harness.Equal(t, "evictions that were queued", n.Count(cache.EventQueued), 0)
	})
}

// One call finds its connection closed, after another call has shown that its own works.
func TestABrokenConnectionSparesOneThatWasUsedSince(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	var armed, full atomic.Bool
	reached, broken := make(chan struct{}), make(chan struct{})
	link := &tap{
		dialing: func() error {
			if full.Load() {
				return io.ErrClosedPipe
			}
			return nil
		},
		writing: func(p []byte) error {
			if bytes.Contains(p, []byte(w.rowKey(1))) && armed.Swap(false) {
				close(reached)
				<-broken
				return io.EOF
			}
			return nil
		},
	}
	n := w.node(harness.Using(w.Client(link.Dial)))
	w.warm(n.rows.Get, 1, 2)
	armed.Store(true)
	evicted := harness.Spawn(func() error { return n.Evict(bg, cache.Key("hosted", 1)) })
	w.Await("the eviction is sent", reached)
	w.hit(n.rows.Get, 2)
	full.Store(true)
	close(broken)
	w.Check(harness.Receive(t, "the eviction returns", evicted))
}

// Two connections are closed together, and the last reply on one is read only after the other has broken.
func TestALateReplyDoesNotShowThatAConnectionStillWorks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	var armed atomic.Bool
	var breaks atomic.Int64
	queued, brokeTwice := make(chan struct{}), make(chan struct{})
	isQueued := sync.OnceFunc(func() { close(queued) })
	link := &tap{
		via: proxy.Dial,
		dialing: func() error {
			if breaks.Load() == 1 {
				isQueued()
				<-brokeTwice
			}
			return nil
		},
		writing: func(p []byte) error {
			if !armed.Load() || !bytes.Contains(p, []byte(w.rowKey(1))) {
				return nil
			}
			if breaks.Add(1) == 2 {
				armed.Store(false)
				isQueued()
				close(brokeTwice)
			}
			return io.EOF
		},
	}
	n := w.node(harness.Using(w.Client(link.Dial)))
	w.warm(n.rows.Get, 1, 2)
	reply := proxy.HoldReply(redistest.Containing(w.rowKey(2)))
	read := harness.Spawn(func() error { return harness.ErrorOf(n.rows.Get(bg, 2)) })
	w.Await("the reply is on its way", reply.Reached)
	armed.Store(true)
	evicted := harness.Spawn(func() error { return n.Evict(bg, cache.Key("hosted", 1)) })
	w.Await("the eviction waits for another connection", queued)
	reply.Release()
	w.Check(harness.Receive(t, "the read returns", read))
	w.Check(harness.Receive(t, "the eviction returns", evicted))
	w.untroubled(n)
}

// A process that is kept from running finds its deadline past before it has sent anything.
func TestACallThatWasNeverSentOpensNoBreaker(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	var armed atomic.Bool
	link := &tap{via: proxy.Dial, writing: func(p []byte) error {
		if !bytes.Contains(p, []byte(w.rowKey(1))) || !armed.Swap(false) {
			return nil
		}
		proxy.FreezeReplies() // nor has it heard anything
		time.Sleep(2*short + short/5)
		return &net.OpError{Op: "write", Err: os.ErrDeadlineExceeded}
	}}
	n := w.node(harness.Timeout(4*short), harness.Using(w.Client(link.Dial)))
	w.warm(n.rows.Get, 1)
	opens := n.Health().BreakerOpens
	armed.Store(true)
	harness.Equal(t, "hits", w.read(n.rows.Get, 1), nil)
	proxy.Thaw()
	harness.Equal(t, "times that the breaker opened", n.Health().BreakerOpens, opens)
}

// TLS says goodbye as it closes, which takes seconds if the server reads nothing.
func TestNoCallerWaitsForASocketToClose(t *testing.T) {
	server, w := ownServer(t)
	ended, end := context.WithTimeout(bg, 20*short)
	defer end()
	link := &tap{closing: func() { <-ended.Done() }}
	n := w.node(harness.Timeout(short), harness.Using(w.Client(link.Dial)))
	w.warm(n.rows.Get, 1)
	w.Check(server.Freeze())
	w.Within(6*short, "reads", func() { w.read(n.rows.Get, 1, 2, 3) })
}

func TestAServerThatTakesOneConnection(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	var dials atomic.Int64
	link := &tap{dialing: func() error {
		if dials.Add(1) > 1 {
			return io.ErrClosedPipe
		}
		return nil
	}}
	n, writer := w.node(harness.Using(w.Client(link.Dial))), w.node()
	for range 3 {
		w.warm(n.rows.Copied, 1)
		w.db.row(1, 1)
		w.Check(writer.Evict(bg, cache.Key("copied", 1)))
		w.converges(n.rows.Copied, 1)
	}
	w.untroubled(n)
}

func TestALoginThatIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options redis.Options
		cause   string
	}{
		"password": {redis.Options{Username: "nobody", Password: "wrong"}, "WRONGPASS"},
		"database": {redis.Options{DB: 99}, "DB index"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, harness.Standalone(t))
			c.options.Addr = w.Addrs[0]
			n := w.node(harness.Timeout(10*short), w.using(redis.NewClient(&c.options)))
			w.read(n.rows.Get, 1)
			if causes := strings.Join(n.Errors(cache.EventBreakerOpen), "\n"); !strings.Contains(causes, c.cause) {
				t.Errorf("the breaker opened for %q, want %s", causes, c.cause)
			}
		})
	}
}

// After a managed failover, the old master's name may lead to it for a while.
func TestTheBreakerStaysOpenOnAReplica(t *testing.T) {
	server, w := ownServer(t)
	var dials atomic.Int64
	link := &tap{dialing: func() error { dials.Add(1); return nil }}
	n := w.node(harness.Using(w.Client(link.Dial)))
	w.warm(n.rows.Get, 1)
	master := redistest.Start(t)
	w.Check(master.Freeze()) // so that the replica keeps its data
	host, port, _ := net.SplitHostPort(master.Addr)
	w.Check(server.Client().Do(bg, "replicaof", host, port).Err())

	w.update(n, 1)
	before := dials.Load()
	w.Eventually("the node has tried again", func() bool { return dials.Load() > before+4 })
	harness.Equal(t, "times that the breaker opened", n.Health().BreakerOpens, 1)
	w.Check(server.Client().Do(bg, "replicaof", "no", "one").Err())
	w.settled(n)
	w.warm(n.rows.Get, 1)
}

// The server ends a wait for the log on a tick of its clock, which here is up to 500 ms late.
func TestAShortTimeoutOnAnIdleServer(t *testing.T) {
	_, w := ownServer(t, "--hz", "2", "--dynamic-hz", "no")
	n := w.node(harness.Timeout(50 * time.Millisecond))
	w.Eventually("some time passes with no trouble", func() bool { // a busy machine may cause some
		w.warm(n.rows.Get, 1)
		before := n.Health()
		w.update(n, 1)
		time.Sleep(2500 * time.Millisecond)
		after := n.Health()
		return after.BreakerOpens == before.BreakerOpens && after.RedisErrors == before.RedisErrors
	})
}
