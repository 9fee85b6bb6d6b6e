package history

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/internal/history/tables"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

// takeover is how long a feed may be without a poller after that one's death.
const takeover = 2 * time.Second

// A link is the way of one node's follower to SQLite.
type link struct {
	file *sqliteFile
	cut  atomic.Bool
	// claim is the last statement by which the follower asked to be the poller.
	claim atomic.Pointer[string]
}

func (l *link) Driver() driver.Driver { return l.file.pool.Driver() }

func (l *link) Connect(context.Context) (driver.Conn, error) {
	conn, err := l.Driver().Open(l.file.address())
	return linkConn{conn, l}, err
}

// A linkConn has only the methods of driver.Conn, so that every statement passes Prepare.
type linkConn struct {
	driver.Conn
	link *link
}

func (c linkConn) Prepare(query string) (driver.Stmt, error) {
	if c.link.cut.Load() {
		return nil, errors.New("the link to the database is cut")
	}
	if strings.Contains(query, "holder = '") {
		c.link.claim.Store(&query)
	}
	return c.Conn.Prepare(query)
}

func (r *run) follow(n *node) error {
	n.link = &link{file: r.file}
	pool := sql.OpenDB(n.link)
	r.cleanUp = append(r.cleanUp, func() {
		_ = n.manager.Close() // it needs the pool
		_ = pool.Close()
	})
	return cachesql.Follow(context.Background(), n.manager, pool, cachesql.Options{Dialect: cachesql.SQLite})
}

var feedFaults = []fault{
	{name: "kill a process", run: func(s *saboteur) error { return s.killProcess(pick(s, s.seats)) }},
	{name: "kill the poller", run: func(s *saboteur) error { return s.killProcess(s.poller()) }},
	{name: "cut a process off from the database", run: func(s *saboteur) error {
		l := pick(s, s.seats).node.link
		l.cut.Store(true)
		return s.linger(func() { l.cut.Store(false) })
	}},
	{name: "cut the poller off from Redis", run: func(s *saboteur) error {
		seat := s.poller()
		seat.refuse(true)
		return s.linger(func() { seat.refuse(false) })
	}},
	{name: "let the poller take a writer's rows unheard", run: (*saboteur).writeUnheard},
	{name: "cut every process off from Redis", run: func(s *saboteur) error {
		refuse := func(on bool) {
			for _, seat := range s.seats {
				seat.refuse(on)
			}
		}
		refuse(true)
		return s.linger(func() { refuse(false) })
	}},
}

// poller returns the seat of the node that polls, or any seat if that node is dead.
func (s *saboteur) poller() *seat {
	file := s.seats[0].node.link.file
	var holder string
	file.ok(file.pool.QueryRow("SELECT holder FROM cachegen_feed").Scan(&holder))
	for _, seat := range s.seats {
		if claim := seat.node.link.claim.Load(); claim != nil && strings.Contains(*claim, holder) {
			return seat
		}
	}
	return pick(s, s.seats)
}

// killProcess lets a node queue evictions, ends it with no last word to Redis or to the database, and
// starts another in its seat.
func (s *saboteur) killProcess(seat *seat) error {
	if seat == s.poller() {
		s.pollersKilled++
	}
	n := seat.node
	seat.refuse(true)
	_ = s.linger(func() { n.dead.Store(true) })
	n.link.cut.Store(true)

	seat.mu.Lock()
	defer seat.mu.Unlock()
	_ = n.manager.Close() // loses what is queued
	seat.refuse(false)
	return s.replace(seat)
}

// writeUnheard forces, in each seat, a schedule that chance seldom finds:
//
//	writer: has a local copy, stops hearing from Redis, and commits
//	poller: evicts the row, and deletes it from the outbox
//	writer: finds the outbox empty, returns, and reads
func (s *saboteur) writeUnheard() error {
	s.spared.Store(&s.tables) // another write would end the copy
	defer s.spared.Store(nil)
	for _, seat := range s.seats {
		w := &caller{node: seat.node}
		read := func() {
			w.record(fed, func(ctx context.Context, c *call) { w.readOne(ctx, c, "Get", w.repos[fed].Get, 0) })
		}
		patience, cancel := context.WithTimeout(context.Background(), takeover)
		await(patience, func() bool {
			read()
			return w.link.file.drained() && strings.Contains(w.calls[len(w.calls)-1].answer, string(cache.EventLocalHit))
		})
		cancel()
		for _, p := range seat.proxies {
			p.FreezeReplies()
		}
		w.record(fed, func(ctx context.Context, c *call) {
			c.write, c.name, c.args = true, "Save", []int{0}
			c.committed = func() {
				soon, cancel := context.WithTimeout(ctx, 2*redisTimeout)
				defer cancel()
				await(soon, w.link.file.drained)
			}
			_, c.err = w.repos[fed].Save(ctx, 0)
		})
		read()
		for _, p := range seat.proxies {
			p.Thaw()
		}
		s.ownCalls = append(s.ownCalls, w.calls...)
	}
	return nil
}

// readList reads the rows of a shelf or of an owner. A row that an owner's list lacks may be another's,
// so only a shelf has nulls.
func (w *caller) readList(ctx context.Context, c *call, r listReader, n int) {
	if n >= tables.Shelves {
		c.name, c.args = c.name+"OwnedBy", []int{n - tables.Shelves + 1}
		var rows []*tables.Row
		rows, c.err = r.OwnedBy(ctx, c.args[0])
		for _, row := range rows {
			c.saw = append(c.saw, reading{row.ID, row})
		}
		return
	}
	var shelf *int
	if n > 0 {
		shelf = &n
	}
	rows, err := r.OnShelf(ctx, shelf)
	c.name, c.args = c.name+"OnShelf", []int{n}
	c.sawList(idsOnShelf(n), rows, err)
}

// writeRaw passes no decorator, and evicts nothing.
func (w *caller) writeRaw(ctx context.Context, c *call) {
	w.write(ctx, c, w.sources[c.table], w.repos[c.table])
	c.name, c.raw = "raw "+c.name, true
}

// watchOutbox notes deliveries until the func is called, which waits for the rest of them.
func (r *run) watchOutbox() (finish func()) {
	if !r.Feed {
		return func() {}
	}
	ctx, giveUp := context.WithCancel(context.Background())
	quiet, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		await(ctx, func() bool {
			last := closed(quiet)
			return r.file.noteDeliveries() && last
		})
	}()
	return func() {
		defer giveUp()
		close(quiet)
		defer time.AfterFunc(r.Recovery+takeover, giveUp).Stop()
		<-done
	}
}

// readEverything reads each entry of each living node once the round is quiet, when nothing excuses an old value.
func (r *run) readEverything() {
	for _, seat := range r.saboteur.seats {
		w := &caller{node: seat.node}
		for _, t := range fedTables {
			for id := range rowsPerTable {
				w.record(t, func(ctx context.Context, c *call) { w.readOne(ctx, c, "Get", w.repos[t].Get, id) })
			}
			for n := range lists {
				w.record(t, func(ctx context.Context, c *call) { w.readList(ctx, c, w.repos[t].(listReader), n) })
			}
		}
		r.calls = append(r.calls, w.calls...)
	}
}

// checkOutbox verifies that, with no more calls, the poller took every row.
func (r *run) checkOutbox() {
	if i := slices.IndexFunc(r.calls, func(c *call) bool { return c.table.fed && c.delivered == never }); i >= 0 {
		r.violate(5, fmt.Sprintf("a write was still in the outbox %v after the last fault", r.Recovery+takeover), r.calls[i])
	}
}
