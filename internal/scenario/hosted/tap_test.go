package hosted

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/cachegen/cachegen/internal/redistest"
)

var dial = new(net.Dialer).DialContext

// A tap is a dialer whose connections a test can watch and break.
type tap struct {
	via redistest.Dialer // nil dials directly
	// Each of these is nil, or runs first. An error fails the step.
	dialing func() error
	writing func(p []byte) error
	closing func()

	read, open atomic.Int64
}

func (t *tap) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if t.dialing != nil {
		if err := t.dialing(); err != nil {
			return nil, err
		}
	}
	via := t.via
	if via == nil {
		via = dial
	}
	conn, err := via(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	t.open.Add(1)
	return &tapped{Conn: conn, tap: t}, nil
}

type tapped struct {
	net.Conn
	tap    *tap
	closed atomic.Bool
}

func (c *tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.tap.read.Add(int64(n))
	return n, err
}

func (c *tapped) Write(p []byte) (int, error) {
	if c.tap.writing != nil {
		if err := c.tap.writing(p); err != nil {
			return 0, err
		}
	}
	return c.Conn.Write(p)
}

func (c *tapped) Close() error {
	if c.tap.closing != nil {
		c.tap.closing()
	}
	if !c.closed.Swap(true) {
		c.tap.open.Add(-1)
	}
	return c.Conn.Close()
}
