package wire

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// heartbeat keeps one connection in use, so that no load balancer closes it.
	heartbeat = time.Second
	// longestIdle ends the others before a load balancer or a firewall does, perhaps in silence.
	longestIdle = 30 * time.Second
	// RetryInterval is the pause after a failure.
	RetryInterval = 100 * time.Millisecond
	// sentinelInterval is how often Sentinels are asked for the master. They tell only the user's client.
	sentinelInterval = 500 * time.Millisecond
	// sentinelBudget bounds that. The user's client turns to another Sentinel only once its own timeouts
	// and retries have run out twice on a frozen one, and not at all if our deadline comes first.
	sentinelBudget = 2 * time.Minute
)

// Sleep reports false if ctx ended first. wake, which may be nil, ends it early.
func Sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-wake:
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// Signal wakes whoever waits on a channel with room for one.
func Signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (m *master) wakeWatcher() { Signal(m.wake) }

// watch connects to the master, again after each failure, and checks that it answers.
func (m *master) watch() {
	for m.life.Err() == nil {
		m.mu.Lock()
		var attempt <-chan struct{}
		if m.down.Load() != nil || m.pooled == 0 && m.connecting == 0 {
			attempt = m.addConn()
		}
		m.mu.Unlock()

		if attempt != nil {
			m.awaitAttempt(attempt)
			continue
		}
		began := time.Now()
		if Sleep(m.life, heartbeat, m.wake) && m.tidy(time.Since(began) < heartbeat) {
			m.client.send(m.life, commandRequest(m, redis.NewStatusCmd(m.life, "ping")))
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failAll()
}

// awaitAttempt waits for a second at most. An attempt that hangs is left its whole budget, since the
// link may only be slow, but another starts beside it, since the server may be back.
func (m *master) awaitAttempt(attempt <-chan struct{}) {
	timer := time.NewTimer(time.Second)
	defer timer.Stop()
	select {
	case <-attempt:
		// Also after a success, or a server that greets well and fails every call would be dialed without a pause.
		Sleep(m.life, RetryInterval, nil)
	case <-timer.C:
	case <-m.life.Done():
	}
}

// tidy closes the connections that are idle or old, but never the last. It reports whether to ping.
func (m *master) tidy(suspect bool) (ping bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	lifetime := m.settings.ConnMaxLifetime
	for i := 0; i < len(m.idle); i++ {
		conn := m.idle[i]
		old := lifetime > 0 && time.Since(conn.opened) > lifetime
		switch {
		case m.pooled > 1 && (old || time.Since(conn.idleSince) > longestIdle):
			m.drop(func(c *Conn) bool { return c == conn })
			i--
		case old && m.connecting == 0:
			m.addConn()
		}
	}
	return len(m.idle) > 0 && (suspect || time.Since(m.idle[len(m.idle)-1].idleSince) > heartbeat/2)
}

// followSentinels drops the connections to a master that has been deposed. It learns who the master
// is by dialing, which may hang on a frozen Sentinel. Meanwhile the open connections go on serving.
func (m *master) followSentinels() {
	for Sleep(m.life, sentinelInterval, nil) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(m.life, sentinelBudget)
		probe, err := m.settings.Dialer(ctx, m.settings.Network, m.settings.Addr)
		cancel()
		if err != nil {
			continue
		}
		address := probe.RemoteAddr().String()
		_ = probe.Close()
		m.mu.Lock()
		m.drop(func(conn *Conn) bool { return conn.opened.Before(began) && *conn.address.Load() != address })
		m.mu.Unlock()
	}
}
