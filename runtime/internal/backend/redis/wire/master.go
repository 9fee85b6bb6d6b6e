package wire

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const leastPoolSize = 16

// A master is one server: its connections, the requests that wait for them, and its breaker.
//
// A request is sent at once while its lane has few trips in flight. Otherwise it queues, and the next
// trip takes the queue with it. So requests share round trips just when there are many, and none ever
// joins a command that was sent before it began.
type master struct {
	client   *Client
	settings *redis.Options // the user's
	life     context.Context
	end      context.CancelFunc

	marker atomic.Pointer[string]  // on a Cluster
	down   atomic.Pointer[failure] // why the breaker is open
	heard  atomic.Int64            // when it last sent a byte, since epoch
	wake   chan struct{}           // of its watcher

	mu    sync.Mutex
	lanes [laneCount]lane
	delay delay
	// awaitsStall says that a timer will look for lanes that have stalled.
	awaitsStall bool
	conns       map[*Conn]bool // true for those of the pool, false for those that were lent
	pooled      int
	idle        []*Conn // the last to be used comes last
	most        int
	connecting  int
	// notBefore keeps a server that takes no more connections from being asked at every call.
	notBefore time.Time
	// lastWindow is the latest one whose end calls expire.
	lastWindow context.Context
}

// A trip is some requests on their way over one connection.
type trip struct {
	conn     *Conn
	lane     *lane
	requests []*request
}

func (c *Client) newMaster(settings *redis.Options) *master {
	m := &master{
		client: c, settings: settings, wake: make(chan struct{}, 1),
		conns: map[*Conn]bool{}, most: max(settings.PoolSize, leastPoolSize),
	}
	m.life, m.end = context.WithCancel(c.life)
	m.lanes = newLanes(m.most)
	return m
}

// submit queues r, or returns the trip that the caller must carry.
func (m *master) submit(r *request) (t trip, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.unusable(); err != nil {
		r.finish(err)
		return t, false
	}
	if r.window != m.lastWindow {
		m.lastWindow = r.window
		context.AfterFunc(r.window, m.expire)
	}
	m.lanes[r.lane].queue = append(m.lanes[r.lane].queue, r)
	return m.nextTrip()
}

func (m *master) unusable() error {
	if m.life.Err() != nil {
		return errClosed
	}
	if cause := m.down.Load(); cause != nil {
		return cause
	}
	return nil
}

// nextTrip gives a free connection to the first lane that can use one. If there is none, it has
// one opened. The caller holds m.mu.
func (m *master) nextTrip() (t trip, ok bool) {
	waiting := 0
	for i := range m.lanes {
		lane := &m.lanes[i]
		if !lane.waiting() || m.holdsBack(lane) {
			continue
		}
		if len(m.idle) == 0 {
			waiting++
			continue
		}
		t = trip{conn: m.idle[len(m.idle)-1], lane: lane, requests: lane.take()}
		m.idle = m.idle[:len(m.idle)-1]
		return t, true
	}
	if m.connecting < waiting && m.pooled+m.connecting < m.most && (m.pooled == 0 || time.Now().After(m.notBefore)) {
		m.addConn()
	}
	return t, false
}

// holdsBack reports whether the lane has trips enough in flight. The caller holds m.mu.
func (m *master) holdsBack(l *lane) bool {
	if l.sending < l.least+m.delay.moreTrips() || time.Since(epoch)-l.started >= stall {
		return false
	}
	if !m.awaitsStall {
		m.awaitsStall = true
		time.AfterFunc(stall, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.awaitsStall = false
			m.startTrips()
		})
	}
	return true
}

// startTrips puts every free connection to work. The caller holds m.mu.
func (m *master) startTrips() {
	for t, ok := m.nextTrip(); ok; t, ok = m.nextTrip() {
		go m.carryAll(t)
	}
}

// carryAll carries t, and then trips for as long as requests wait.
func (m *master) carryAll(t trip) {
	for more := true; more; {
		t, more = m.carry(t)
	}
}

// carry sends a trip and answers its requests. It may return another, which the caller must see to.
func (m *master) carry(t trip) (next trip, more bool) {
	began := time.Since(epoch)
	trouble := m.client.exchange(m.client.sharedTimeout(), t.conn.client, t.requests)
	ended := time.Since(epoch)
	if trouble != nil {
		m.afterTrouble(t, trouble)
		return next, false
	}
	for _, r := range t.requests {
		r.finish(r.refusal)
	}
	if len(t.requests) > 1 {
		runtime.Gosched() // those who were answered go first, and their next requests join the next trip
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	t.lane.sending--
	m.delay.note(ended-began, ended)
	t.conn.worked = epoch.Add(began)
	m.release(t.conn)
	if next, more = m.nextTrip(); more {
		m.startTrips()
	}
	return next, more
}

// afterTrouble ends a trip that failed as a whole. It sends the requests again, or opens the breaker,
// or only fails them.
func (m *master) afterTrouble(t trip, trouble *failure) {
	m.mu.Lock()
	t.lane.sending--
	cutOff := t.conn.dropped
	m.discard(t.conn)
	var err error = trouble
	opens, failed := false, t.requests
	switch unusable := m.unusable(); {
	case unusable != nil:
		err = unusable
	case trouble.cause == broken || cutOff:
		// A load balancer closes connections that are idle, and nothing shows it until they are used.
		// Those that have been idle for even longer are closed too, but one that was used since works.
		if !cutOff {
			m.discardIdle(t.conn.idleSince)
		}
		opens = !cutOff && slices.ContainsFunc(failed, func(r *request) bool { return r.brokeAgain(t.conn) })
		failed = t.lane.putBack(failed, t.conn)
	case trouble.cause == slow, trouble.cause == silent && (isBulky(failed) || m.heardLately()):
		err = &failure{trouble.text, slow}
		m.wakeWatcher()
	default:
		opens = true
	}
	if opens {
		opens = m.openBreaker(trouble)
	}
	m.startTrips()
	m.mu.Unlock()

	if opens {
		m.client.config.Breaker(trouble)
	}
	for _, r := range failed {
		r.finish(err)
	}
}

// heardLately says that a call which ran out of time was too large, or behind too many others, and
// that the server is not failing.
func (m *master) heardLately() bool {
	return time.Since(epoch)-time.Duration(m.heard.Load()) < m.client.config.Timeout/2
}

// await returns the error of a submitted request. It waits until ctx ends, if that is not nil.
func (m *master) await(ctx context.Context, r *request) error {
	if ctx == nil {
		<-r.done
		return r.err
	}
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		m.mu.Lock()
		defer m.mu.Unlock()
		r.unwanted = true
		return ctx.Err()
	}
}

// expire fails the requests that have waited a whole timeout for a connection. It opens the breaker
// only if the server has none at all: waiting for one of ours that is busy is no fault of the server's.
func (m *master) expire() {
	m.mu.Lock()
	var late []*request
	for i := range m.lanes {
		late = m.lanes[i].removeLate(late)
	}
	err := errOverwhelmed
	if m.pooled == 0 {
		err = errConnecting
	}
	opened := len(late) > 0 && m.pooled == 0 && m.openBreaker(errConnecting)
	m.mu.Unlock()
	if opened {
		m.client.config.Breaker(errConnecting)
	}
	for _, r := range late {
		r.finish(err)
	}
}
