package redistest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// TLSFront is a load balancer that ends TLS in front of servers which have none, and can close idle
// connections. Its methods may be called concurrently.
type TLSFront struct {
	// Addr is the address that leads to the first target.
	Addr string

	relay
	config    *tls.Config
	roots     *x509.CertPool
	plainText atomic.Int64

	mu   sync.Mutex
	busy map[*tls.Conn]bool // every open connection: true while a command awaits its reply
}

// NewTLSFront listens on one port for each target, a server on loopback, with a new self-signed
// certificate. The caller must call Close.
func NewTLSFront(targets ...string) (*TLSFront, error) {
	certificate, roots, err := selfSigned()
	if err != nil {
		return nil, err
	}
	f := &TLSFront{config: &tls.Config{Certificates: []tls.Certificate{certificate}}, roots: roots, busy: map[*tls.Conn]bool{}}
	if f.Addr, err = f.open(targets, f.serve); err != nil {
		return nil, err
	}
	return f, nil
}

// AddrOf returns the address that leads to a target. A Cluster's nodes name their own addresses, so
// a ClusterOptions.NewClient passes each through this.
func (f *TLSFront) AddrOf(target string) string { return f.route(target) }

// Config returns new settings for a client, which trust the front's certificate.
func (f *TLSFront) Config() *tls.Config { return &tls.Config{RootCAs: f.roots, ServerName: loopback} }

// Client returns a new client of Addr with Config and otherwise default settings, which Close closes.
func (f *TLSFront) Client() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: f.Addr, TLSConfig: f.Config()})
	f.clients.add(client)
	return client
}

// Over returns a dialer that reaches the front with dial, such as [SlowLink.Dial], and shakes hands.
// It takes the address of a target, or of the front.
func (f *TLSFront) Over(dial Dialer) Dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		raw, err := dial(ctx, network, f.route(addr))
		if err != nil {
			return nil, err
		}
		conn := tls.Client(raw, f.Config())
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = raw.Close()
			return nil, err
		}
		return conn, nil
	}
}

// CloseIdle closes each connection on which no command awaits its reply, as a load balancer does
// after a quiet time, and returns how many. A blocking read keeps its connection.
func (f *TLSFront) CloseIdle() (closed int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for conn, busy := range f.busy {
		if !busy {
			_ = conn.Close()
			delete(f.busy, conn)
			closed++
		}
	}
	return closed
}

// PlainText returns how many connections began with something other than TLS. None of those reaches
// a server.
func (f *TLSFront) PlainText() int64 { return f.plainText.Load() }

// Close closes the front's clients and connections, and waits for its goroutines.
func (f *TLSFront) Close() { f.close() }

func (f *TLSFront) serve(raw net.Conn, target string) {
	client := tls.Server(raw, f.config)
	if err := client.HandshakeContext(f.ctx); err != nil {
		if errors.As(err, new(tls.RecordHeaderError)) {
			f.plainText.Add(1)
		}
		return
	}
	f.mu.Lock()
	f.busy[client] = false
	f.mu.Unlock()
	f.join(client, target, func(d direction, to, from net.Conn) {
		for buf := make([]byte, readSize); ; {
			n, err := from.Read(buf)
			// Before the write, so that a client which has its reply finds its connection idle.
			f.setBusy(client, d == toServer)
			if _, failed := to.Write(buf[:n]); err != nil || failed != nil {
				return
			}
		}
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.busy, client)
}

func (f *TLSFront) setBusy(conn *tls.Conn, busy bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, open := f.busy[conn]; open {
		f.busy[conn] = busy
	}
}
