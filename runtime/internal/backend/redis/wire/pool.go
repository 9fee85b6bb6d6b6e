package wire

import (
	"errors"
	"slices"
	"time"
)

// The methods in this file that do not take m.mu need their caller to hold it.

// addConn opens one more connection, apart from any call. The channel gets whether that worked.
func (m *master) addConn() <-chan bool {
	m.connecting++
	worked := make(chan bool, 1)
	go func() {
		conn, err := m.connect()
		m.connected(conn, err)
		worked <- err == nil
	}()
	return worked
}

// connected closes the breaker if a connection was made. It opens it if none was, and none is left.
func (m *master) connected(conn *Conn, err error) {
	m.mu.Lock()
	m.connecting--
	var changed bool
	if err == nil {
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

// discardIdle closes the n connections that have been idle for longest.
func (m *master) discardIdle(n int) {
	for _, conn := range m.idle[:n] {
		m.discard(conn)
	}
	m.idle = slices.Delete(m.idle, 0, n)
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
	return true
}

func (m *master) failAll() {
	m.drop(func(*Conn) bool { return true })
	for i := range m.lanes {
		for _, r := range m.lanes[i].queue {
			r.sent = true // so that its caller takes this answer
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
	if len(m.idle) == 0 || m.pooled == 1 && m.notBefore.IsZero() {
		if m.connecting == 0 {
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
