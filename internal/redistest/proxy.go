package redistest

import (
	"context"
	"net"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// Dialer is the type of the Dialer field in go-redis's options.
type Dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// Proxy is a TCP proxy on loopback that delays, stops and cuts Redis traffic.
// Its methods may be called concurrently.
//
// It forwards chunks. From a client, a chunk is the whole commands that arrived
// together: one command, or a pipeline. From a server it is one read.
type Proxy struct {
	// Addr is the address that leads to the first target.
	Addr string

	relay
	roundTrips atomic.Int64

	mu       sync.Mutex
	links    map[*link]struct{}
	refusing bool
	holds    []*Hold // not yet matched
	lanes    [2]lane // by direction
	pace     pace
}

// NewProxy listens on one port for each target, a server on loopback. Faults
// apply to all targets together, so NewProxy(cluster.Addrs...) with
// [Proxy.Dial] breaks a whole cluster at once. The caller must call Close.
func NewProxy(targets ...string) (_ *Proxy, err error) {
	p := &Proxy{links: map[*link]struct{}{}}
	if p.Addr, err = p.open(targets, func(client net.Conn, target string) { p.serve(client.(*net.TCPConn), target) }); err != nil {
		return nil, err
	}
	return p, nil
}

// Client returns a new client of Addr with default settings, which Close closes.
func (p *Proxy) Client() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: p.Addr})
	p.clients.add(client)
	return client
}

// Dial is a [Dialer] that reaches the targets through the proxy, and any other
// address, such as a sentinel's, directly.
func (p *Proxy) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	return Through(p)(ctx, network, addr)
}

// Through is [Proxy.Dial] for several proxies. With one proxy for each master
// of a cluster, a test can break one and leave the others alone.
func Through(proxies ...*Proxy) Dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		for _, p := range proxies {
			if front := p.fronts[addr]; front != nil {
				addr = front.Addr().String()
				break
			}
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
}

// RoundTrips returns how many chunks of commands have been answered, so a
// pipeline counts once. It leaves out what a client does in the background:
// handshakes, cluster discovery, and any chunk with a blocking XREAD.
func (p *Proxy) RoundTrips() int64 { return p.roundTrips.Load() }

// Cut closes the current connections and drops whatever they were holding.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.cut()
	}
}

// Refuse sets whether new connections are reset as soon as they are accepted.
// Current ones go on working; follow with Cut for a full outage.
func (p *Proxy) Refuse(refuse bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = refuse
}

// Close closes the proxy's clients and connections, and waits for its goroutines.
func (p *Proxy) Close() { p.close() }
