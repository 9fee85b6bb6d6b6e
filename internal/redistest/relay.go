package redistest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
)

// relay is what everything that stands in front of servers has: one port for each target, and the
// goroutines that serve those ports.
type relay struct {
	fronts  map[string]net.Listener // by target
	ctx     context.Context         // ends with close
	cancel  context.CancelFunc
	running sync.WaitGroup
	clients closers
}

// open listens for each target, and returns the address that leads to the first. A client's
// connection is closed when serve returns, or the relay is closed.
func (r *relay) open(targets []string, serve func(client net.Conn, target string)) (string, error) {
	if len(targets) == 0 {
		return "", errors.New("redistest: a proxy needs a target")
	}
	r.fronts = map[string]net.Listener{}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	for _, target := range targets {
		if err := r.front(target, serve); err != nil {
			r.close()
			return "", err
		}
	}
	return r.route(targets[0]), nil
}

func (r *relay) front(target string, serve func(net.Conn, string)) error {
	if addr, err := netip.ParseAddrPort(target); err != nil || !addr.Addr().IsLoopback() {
		return fmt.Errorf("redistest: proxy target %q is not a loopback IP address and port", target)
	}
	if r.fronts[target] != nil {
		return fmt.Errorf("redistest: proxy target %q is given twice", target)
	}
	front, err := listen()
	if err != nil {
		return err
	}
	r.fronts[target] = front
	r.running.Go(func() {
		for {
			client, err := front.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() {
				defer r.own(client)()
				serve(client, target)
			})
		}
	})
	return nil
}

// own closes conn along with the relay, or sooner at release.
func (r *relay) own(conn net.Conn) (release func()) {
	stop := context.AfterFunc(r.ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close()
	}
}

// route returns the address that leads to a target. Any other address stays as it is.
func (r *relay) route(addr string) string {
	if front := r.fronts[addr]; front != nil {
		return front.Addr().String()
	}
	return addr
}

// join connects to target, runs forward in each direction, and returns when either has ended.
func (r *relay) join(client net.Conn, target string, forward func(d direction, to, from net.Conn)) {
	server, err := new(net.Dialer).DialContext(r.ctx, "tcp", target)
	if err != nil {
		return
	}
	defer r.own(server)()
	ended := make(chan struct{}, 2)
	r.running.Go(func() { forward(toServer, server, client); ended <- struct{}{} })
	r.running.Go(func() { forward(toClient, client, server); ended <- struct{}{} })
	<-ended
}

func (r *relay) close() {
	r.clients.close()
	r.cancel()
	for _, front := range r.fronts {
		_ = front.Close()
	}
	r.running.Wait()
}
