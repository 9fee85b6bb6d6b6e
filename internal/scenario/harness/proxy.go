package harness

import (
	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
)

// A Proxy is one node's way to all of a deployment's servers, which a test can hold or break.
type Proxy struct {
	*redistest.Proxy
	// Redis is a client that goes through the proxy.
	Redis redis.UniversalClient
}

// StartProxy returns a new proxy. Start a node behind it with Using(proxy.Redis).
func (w *World) StartProxy() *Proxy {
	w.Helper()
	p := redistest.StartProxy(w, w.Addrs...)
	return &Proxy{Proxy: p, Redis: w.Client(p.Dial)}
}

// Disconnect closes the proxy's connections, and refuses new ones until Reconnect.
func (p *Proxy) Disconnect() {
	p.Refuse(true)
	p.Cut()
}

// Reconnect accepts connections again.
func (p *Proxy) Reconnect() { p.Refuse(false) }

// LoseReplies cuts the connection in place of the reply to the commands that match, during f. That
// takes in each time that they are resent.
func (p *Proxy) LoseReplies(match func(chunk []byte) bool, f func()) {
	const mostConnections = 32
	for range mostConnections {
		defer p.CutReply(match).Release()
	}
	f()
}
