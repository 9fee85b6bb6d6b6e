package redistest

import (
	"math/rand/v2"
	"time"
)

type direction int

const (
	toServer direction = iota
	toClient
)

// lane is the state that all of a proxy's connections share in one direction.
type lane struct {
	thawed    chan struct{} // nil unless frozen
	busyUntil time.Time     // when the throttle has let everything through
}

// pace is how slow a proxy is.
type pace struct {
	maxDelay       time.Duration
	random         *rand.Rand
	bytesPerSecond int
}

// SetDelay delays each chunk, in both directions, by a random time below limit.
// The same seed gives the same sequence of delays. A limit of zero ends them.
func (p *Proxy) SetDelay(limit time.Duration, seed uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pace.maxDelay, p.pace.random = limit, rand.New(rand.NewPCG(seed, 0))
}

// Throttle limits each direction to a bandwidth that all connections share.
// Zero lifts the limit.
func (p *Proxy) Throttle(bytesPerSecond int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pace.bytesPerSecond = bytesPerSecond
	for d := range p.lanes {
		p.lanes[d].busyUntil = time.Time{}
	}
}

// Freeze stops all forwarding until Thaw. Connections stay open, and new ones
// are accepted.
func (p *Proxy) Freeze() { p.freeze(toServer, toClient) }

// FreezeReplies is Freeze for replies alone: commands still run.
func (p *Proxy) FreezeReplies() { p.freeze(toClient) }

func (p *Proxy) freeze(directions ...direction) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range directions {
		if p.lanes[d].thawed == nil {
			p.lanes[d].thawed = make(chan struct{})
		}
	}
}

// Thaw ends a freeze and delivers what it held, even the commands of clients
// that have since hung up.
func (p *Proxy) Thaw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for d := range p.lanes {
		if p.lanes[d].thawed != nil {
			close(p.lanes[d].thawed)
			p.lanes[d].thawed = nil
		}
	}
}

// delay books a chunk's passage and returns how long it takes.
func (p *Proxy) delay(d direction, size int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	var delay time.Duration
	if rate := p.pace.bytesPerSecond; rate > 0 {
		delay = max(0, time.Until(p.lanes[d].busyUntil)) + time.Duration(size)*time.Second/time.Duration(rate)
		p.lanes[d].busyUntil = time.Now().Add(delay)
	}
	if p.pace.maxDelay > 0 {
		delay += time.Duration(p.pace.random.Int64N(int64(p.pace.maxDelay)))
	}
	return delay
}

func (l *link) awaitTurn(d direction, size int) {
	if delay := l.proxy.delay(d, size); delay > 0 {
		select {
		case <-time.After(delay):
		case <-l.ctx.Done():
		}
	}
}

func (l *link) awaitThaw(d direction) {
	l.proxy.mu.Lock()
	thawed := l.proxy.lanes[d].thawed
	l.proxy.mu.Unlock()
	if thawed != nil {
		select {
		case <-thawed:
		case <-l.ctx.Done():
		}
	}
}
