package redistest

import (
	"bufio"
	"context"
	"net"
	"sync"
)

const readSize = 64 << 10

// link is one client's connection through a proxy.
type link struct {
	proxy          *Proxy
	client, server *net.TCPConn
	ctx            context.Context // ends when the link is cut
	cancel         context.CancelFunc

	mu        sync.Mutex
	counts    bool  // the next reply ends a round trip
	replyHold *Hold // stops the next reply
}

func (p *Proxy) serve(client *net.TCPConn, target string) {
	l := &link{proxy: p, client: client}
	l.ctx, l.cancel = context.WithCancel(p.ctx)
	defer l.cut()
	if !p.admit(l) {
		_ = client.SetLinger(0)
		return
	}
	defer p.forget(l)
	server, err := new(net.Dialer).DialContext(l.ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	l.server = server.(*net.TCPConn)
	p.running.Go(l.forwardCommands)
	p.running.Go(l.forwardReplies)
	<-l.ctx.Done()
}

func (p *Proxy) admit(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.refusing {
		p.links[l] = struct{}{}
	}
	return !p.refusing
}

func (p *Proxy) forget(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}

func (l *link) cut() {
	l.cancel()
	_ = l.client.Close()
}

// forwardCommands sees the client hang up only after delivering what it sent,
// so a command that timed out still arrives late, as on a real network.
func (l *link) forwardCommands() {
	defer func() { _ = l.server.CloseWrite() }()
	commands := bufio.NewReaderSize(l.client, readSize)
	var said conversation
	for {
		req, err := said.readRequest(commands)
		if err != nil {
			return
		}
		hold := l.proxy.takeHold(req)
		if hold != nil && hold.at == toServer {
			hold.stop(l)
			hold = nil
		}
		l.expectReply(!req.background, hold)
		if !l.deliver(toServer, l.server, req.chunk) {
			return
		}
	}
}

func (l *link) forwardReplies() {
	defer l.cut()
	buf := make([]byte, readSize)
	for {
		n, err := l.server.Read(buf)
		if err != nil {
			l.awaitThaw(toClient) // A frozen network hides a hang-up too.
			return
		}
		if hold := l.noteReply(); hold != nil {
			hold.stop(l)
		}
		if !l.deliver(toClient, l.client, buf[:n]) {
			return
		}
	}
}

func (l *link) expectReply(counts bool, hold *Hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts = l.counts || counts
	if hold != nil {
		l.replyHold = hold
	}
}

// noteReply counts a round trip before the client can see its end, and returns
// the hold on this reply, if any.
func (l *link) noteReply() *Hold {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts {
		l.proxy.roundTrips.Add(1)
	}
	hold := l.replyHold
	l.counts, l.replyHold = false, nil
	return hold
}

// deliver writes a chunk once the faults allow, and reports whether it could.
func (l *link) deliver(d direction, to net.Conn, chunk []byte) bool {
	l.awaitTurn(d, len(chunk))
	l.awaitThaw(d)
	if l.ctx.Err() != nil {
		return false
	}
	_, err := to.Write(chunk)
	return err == nil
}
