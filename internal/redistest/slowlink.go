package redistest

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"
	"time"
)

// chunksInFlight is how many reads a direction holds before it pushes back, as a TCP window does.
const chunksInFlight = 1024

// SlowLink is a long way to some servers: every byte takes a fixed time, and a dial can be slow.
// Unlike a [Proxy] it does not read what it carries, so it can lead to a [TLSFront], and one
// chunk's delay does not add to the next one's. Its methods may be called concurrently.
type SlowLink struct {
	// Addr is the address that leads to the first target.
	Addr string

	relay
	delays   [2]atomic.Int64 // by direction
	dialTime atomic.Int64
}

// NewSlowLink listens on one port for each target, a server on loopback. It has no delay until one
// is set. The caller must call Close.
func NewSlowLink(targets ...string) (_ *SlowLink, err error) {
	l := new(SlowLink)
	if l.Addr, err = l.open(targets, func(client net.Conn, target string) { l.join(client, target, l.forward) }); err != nil {
		return nil, err
	}
	return l, nil
}

// SetDelay sets how long commands and replies take, also on open connections. A round trip takes
// their sum.
func (l *SlowLink) SetDelay(commands, replies time.Duration) {
	l.delays[toServer].Store(int64(commands))
	l.delays[toClient].Store(int64(replies))
}

// SetDialTime sets how long Dial takes. A client that dials Addr itself connects at once.
func (l *SlowLink) SetDialTime(d time.Duration) { l.dialTime.Store(int64(d)) }

// Dial is a [Dialer] that reaches the targets over the link, and any other address directly.
// go-redis ignores TLSConfig when it has a dialer, so for TLS use Addr or [TLSFront.Over].
func (l *SlowLink) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if err := sleep(ctx, time.Duration(l.dialTime.Load())); err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, l.route(addr))
}

// Close closes the link's connections, and waits for its goroutines.
func (l *SlowLink) Close() { l.close() }

func (l *SlowLink) forward(d direction, to, from net.Conn) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	inFlight := make(chan chunk, chunksInFlight)
	l.running.Go(func() {
		defer close(inFlight)
		for buf := make([]byte, readSize); ; {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			select {
			case inFlight <- chunk{bytes.Clone(buf[:n]), time.Now().Add(time.Duration(l.delays[d].Load()))}:
			case <-ctx.Done():
				return
			}
		}
	})
	for c := range inFlight {
		if sleep(ctx, time.Until(c.due)) != nil {
			return
		}
		if _, err := to.Write(c.data); err != nil {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
