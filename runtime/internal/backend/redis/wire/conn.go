package wire

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Conn is one connection that is open and logged in. It is a client with a pool of one, because
// go-redis connects inside whichever call finds its pool empty, and on that call's deadline.
type Conn struct {
	master *master
	client *redis.Client
	// interrupt closes the socket, which ends a call in flight. Closing the client under a call
	// would make go-redis print.
	interrupt context.CancelFunc
	address   atomic.Pointer[string] // at the socket's other end
	// hungUp says that the socket is closed. go-redis gets no other, since that would not be greeted.
	hungUp atomic.Bool

	opened, idleSince time.Time
	// worked is when its last good call, or else its dial, began. The reply may have been read much later.
	worked  time.Time
	dropped bool // it must not go back to the pool; master.mu guards this
}

// connect opens a connection, and has it greeted. That may take far longer than a call.
func (m *master) connect() (*Conn, error) {
	life, interrupt := context.WithCancel(m.life)
	conn := &Conn{master: m, interrupt: interrupt, worked: time.Now()}
	options := ownOptions(m.settings, dialFor(life, m.settings, conn))
	options.PoolSize, options.ConnMaxIdleTime = 1, -1
	conn.client = redis.NewClient(options)

	ctx, cancel := context.WithTimeout(life, connectBudget)
	defer cancel()
	err := conn.Do(ctx, "", redis.NewStatusCmd(ctx, "ping"))
	// A user may be denied PING. But if a step of the login is refused, go-redis hangs up.
	if err == nil || Refused(err) && !conn.hungUp.Load() {
		err = m.client.config.Greet(ctx, conn)
	}
	if err != nil {
		conn.close()
		return nil, err
	}
	conn.opened = time.Now()
	return conn, nil
}

// close does not wait. Its caller may hold master.mu, and the client calls the user's credentials provider.
func (c *Conn) close() {
	c.interrupt()
	go func() { _ = c.client.Close() }()
}

// Do sends one command, for as long as ctx allows.
func (c *Conn) Do(ctx context.Context, _ string, cmd redis.Cmder) error {
	if err := c.client.Process(ctx, cmd); err != nil && !errors.Is(err, redis.Nil) {
		return c.master.client.failure(cmd.Name(), err)
	}
	return nil
}

// RunScripts is Client.RunScripts, for keys that c's master has.
func (c *Conn) RunScripts(ctx context.Context, scripts [][]Op) []Reply {
	r := &request{scripts: scripts}
	for _, ops := range scripts {
		r.size += len(ops)
	}
	c.master.client.sendAlone(ctx, c.client, r)
	return r.repliesTo(0, r.size)
}

// Has reports whether c's master has the key.
func (c *Conn) Has(key string) bool {
	m, _ := c.master.client.masterOf(context.Background(), key)
	return m == c.master
}

// dialFor returns the dialer of the settings. Its sockets are closed when life ends, and tell owner,
// which may be nil, what they hear.
func dialFor(life context.Context, settings *redis.Options, owner *Conn) dialFunc {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		if owner != nil && owner.hungUp.Load() {
			return nil, net.ErrClosed
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		conn, err := settings.Dialer(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		s := &socket{Conn: conn, owner: owner, forget: context.AfterFunc(life, func() { _ = conn.Close() })}
		if owner != nil {
			owner.address.Store(new(conn.RemoteAddr().String()))
		}
		return s, nil
	}
}

// A socket notes when its server was last heard.
type socket struct {
	net.Conn
	forget func() bool
	owner  *Conn // may be nil
}

var epoch = time.Now()

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n == 0 && errors.Is(err, os.ErrDeadlineExceeded) && s.owner != nil {
		// A process that was kept from running finds its deadline past, with the reply waiting. That
		// is no fault of Redis's, so look once.
		_ = s.SetReadDeadline(time.Now().Add(time.Millisecond))
		n, err = s.Conn.Read(p)
		_ = s.SetReadDeadline(epoch)
	}
	if n > 0 && s.owner != nil {
		s.owner.master.heard.Store(int64(time.Since(epoch)))
	}
	return n, err
}

// Close does not wait. go-redis calls it inside a call that ran out of time, and TLS may spend five
// seconds on its goodbye to a server that reads nothing.
func (s *socket) Close() error {
	if s.owner != nil {
		s.owner.hungUp.Store(true)
	}
	if s.forget() {
		go func() { _ = s.Conn.Close() }()
	}
	return nil
}
