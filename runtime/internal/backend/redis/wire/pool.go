package wire

import (
	"errors"
	"slices"
	"time"
)

// The methods in this file that do not take m.mu need their caller to hold it.

// addConn opens one more connection, apart from any call. The channel is closed when that has
// worked or failed.
func (m *master) addConn() <-chan struct{} {
	m.connecting++
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		m.connected(m.connect())
	}()
	return ended
}

// connected closes the breaker if a connection was made. It opens it if none was, and none is left.
func (m *master) connected(conn *Conn, err error) {
	m.mu.Lock()
	m.connecting--
	var changed bool
	first := err == nil && m.pooled == 0
	if err == nil {
		m.notBefore = time.Time{}
		m.conns[conn] = true
		m.pooled++
		m.release(conn)
		changed = m.life.Err() == nil && m.down.Swap(nil) != nil
	} else {
		m.notBefore = time.Now().Add(time.Second)
		trouble, ok := errors.AsType[*failure](err)
		if !ok {
			trouble = m.client.failure("connect", err)
		}
		changed = m.pooled == 0 && m.openBreaker(trouble)
	}
	m.startTrips()
	m.mu.Unlock()
	if err == nil {
		Signal(m.client.connected)
	}
	if changed {
		m.client.config.Breaker(err)
	}
	if first {
		m.client.config.Reached()
	}
}

// release puts a connection of the pool back.
func (m *master) release(conn *Conn) {
	if conn.dropped || m.life.Err() != nil {
		m.discard(conn)
		return
	}
	conn.idleSince = time.Now()
	m.idle = append(m.idle, conn)
}

// discard closes a connection that no call is using.
func (m *master) discard(conn *Conn) {
	m.forget(conn)
	conn.close()
}

func (m *master) forget(conn *Conn) {
	if m.conns[conn] {
		m.pooled--
	}
	delete(m.conns, conn)
	conn.dropped = true
}

// discardIdle closes the free connections that have not been used after the given time.
func (m *master) discardIdle(since time.Time) {
	m.idle = slices.DeleteFunc(m.idle, func(conn *Conn) bool {
		if !conn.idleSince.After(since) {
			m.discard(conn)
		}
		return conn.dropped
	})
}

// drop closes each connection for which unwanted is true, and ends its call if it has one.
func (m *master) drop(unwanted func(*Conn) bool) {
	for conn := range m.conns {
		if unwanted(conn) {
			m.forget(conn)
			conn.interrupt() // whoever has it closes the rest
		}
	}
	m.idle = slices.DeleteFunc(m.idle, func(conn *Conn) bool {
		if conn.dropped {
			conn.close()
		}
		return conn.dropped
	})
}

// openBreaker fails every call that waits or is in flight, and all later ones until a new connection
// works. It reports whether the breaker was closed.
func (m *master) openBreaker(cause *failure) bool {
	if m.unusable() != nil {
		return false
	}
	m.down.Store(&failure{cause.text, spared})
	m.failAll()
	m.wakeWatcher()
	Signal(m.client.remap) // a Cluster may promote its replica
	return true
}

// retire ends a master that no longer has keys. It reports whether its breaker was open.
func (m *master) retire() (wasDown bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.end()
	return m.down.Load() != nil
}

func (m *master) failAll() {
	m.drop(func(*Conn) bool { return true })
	for i := range m.lanes {
		for _, r := range m.lanes[i].queue {
			r.finish(m.unusable())
		}
		m.lanes[i].queue = nil
	}
}

// lend takes a free connection out of the pool, if another stays. Otherwise it has one opened.
func (m *master) lend() (*Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.unusable(); err != nil {
		return nil, err
	}
	if len(m.idle) == 0 || m.pooled == 1 {
		if m.connecting == 0 && time.Now().After(m.notBefore) {
			m.addConn()
		}
		return nil, nil
	}
	conn := m.idle[0]
	m.idle = slices.Delete(m.idle, 0, 1)
	m.conns[conn] = false
	m.pooled--
	return conn, nil
}

// Return ends the loan of a connection. err is from its last call.
func (c *Conn) Return(err error) {
	m := c.master
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.dropped || err != nil && !Refused(err) {
		m.discard(c)
		m.wakeWatcher()
		return
	}
	m.conns[c] = true
	m.pooled++
	m.release(c)
	m.startTrips()
}
