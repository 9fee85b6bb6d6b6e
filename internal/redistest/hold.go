package redistest

import (
	"bytes"
	"slices"
	"sync"
)

// Hold stops one command, or its reply, to force a schedule. Only that
// command's connection waits.
type Hold struct {
	// Reached is closed when the command or the reply has been stopped.
	Reached <-chan struct{}

	proxy    *Proxy
	matches  func(request) bool
	at       direction
	cuts     bool
	reached  chan struct{}
	released chan struct{}
	release  sync.Once
}

// Hold stops the first chunk of commands that matches before the server sees
// it. The match function must not call the proxy.
func (p *Proxy) Hold(match func(chunk []byte) bool) *Hold {
	return p.arm(&Hold{at: toServer, matches: byChunk(match)})
}

// HoldReply lets the first chunk of commands that matches run, and stops its
// reply. Load a script beforehand, or the reply to its EVALSHA is NOSCRIPT.
func (p *Proxy) HoldReply(match func(chunk []byte) bool) *Hold {
	return p.arm(&Hold{at: toClient, matches: byChunk(match)})
}

// CutReply is HoldReply, but closes the connection in place of the reply.
func (p *Proxy) CutReply(match func(chunk []byte) bool) *Hold {
	return p.arm(&Hold{at: toClient, cuts: true, matches: byChunk(match)})
}

// CutAfterNextCommand is CutReply for the next chunk that RoundTrips would count.
func (p *Proxy) CutAfterNextCommand() *Hold {
	return p.arm(&Hold{at: toClient, cuts: true, matches: func(r request) bool { return !r.background }})
}

// Containing matches a chunk that contains all of parts. go-redis writes the
// names of commands in lower case.
func Containing(parts ...string) func(chunk []byte) bool {
	return func(chunk []byte) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !bytes.Contains(chunk, []byte(part)) })
	}
}

// Release lets what was stopped go on. Before a match, it withdraws the hold.
func (h *Hold) Release() {
	h.proxy.mu.Lock()
	defer h.proxy.mu.Unlock()
	h.proxy.holds = slices.DeleteFunc(h.proxy.holds, func(other *Hold) bool { return other == h })
	h.release.Do(func() { close(h.released) })
}

func byChunk(match func([]byte) bool) func(request) bool {
	return func(r request) bool { return match(r.chunk) }
}

func (p *Proxy) arm(h *Hold) *Hold {
	h.proxy, h.reached, h.released = p, make(chan struct{}), make(chan struct{})
	h.Reached = h.reached
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds = append(p.holds, h)
	return h
}

// takeHold removes and returns the oldest hold that matches, if any.
func (p *Proxy) takeHold(r request) *Hold {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, h := range p.holds {
		if h.matches(r) {
			p.holds = slices.Delete(p.holds, i, i+1)
			return h
		}
	}
	return nil
}

// stop returns when the hold is released or the link is cut.
func (h *Hold) stop(l *link) {
	close(h.reached)
	if h.cuts {
		l.cut()
	}
	select {
	case <-h.released:
	case <-l.ctx.Done():
	}
}
