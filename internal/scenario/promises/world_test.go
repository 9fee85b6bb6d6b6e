package promises

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

var serial atomic.Int64

// A world is one source and one prefix.
type world struct {
	topology
	tb     testing.TB
	db     *table
	prefix string
	redis  redis.UniversalClient // the test's own, past every proxy
}

func newWorld(tb testing.TB, top topology) *world {
	w := &world{topology: top, tb: tb, db: newTable(), prefix: fmt.Sprintf("w%d", serial.Add(1))}
	w.redis = w.client(nil)
	return w
}

func (w *world) client(dial redistest.Dialer) redis.UniversalClient {
	if w.connect == nil {
		return nil
	}
	client := w.connect(dial)
	w.tb.Cleanup(func() { _ = client.Close() })
	return client
}

func (w *world) log() string { return w.prefix + ":#log" }

func (w *world) exists(key string) bool {
	w.tb.Helper()
	n, err := w.redis.Exists(bg, w.prefix+":"+key).Result()
	check(w.tb, err)
	return n == 1
}

// A node stands for one process.
type node struct {
	*cache.Manager
	proxy *redistest.Proxy

	users, strict, private Users
	markers                Users
	extras                 Extras
	pages                  Pages
	accounts               Accounts
	hasty                  Hasty

	mu      sync.Mutex
	counts  map[cache.EventKind]int
	trouble []string
}

type option = func(*cache.Options)

func timeout(d time.Duration) option { return func(o *cache.Options) { o.Timeout = d } }

func using(client redis.UniversalClient) option { return func(o *cache.Options) { o.Redis = client } }

// node starts a node whose local copies outlast the test, so that only an eviction ends one.
func (w *world) node(options ...option) *node {
	w.tb.Helper()
	n := &node{counts: map[cache.EventKind]int{}}
	opts := cache.Options{
		Prefix: w.prefix, Timeout: patience, LocalTTL: time.Hour, NullTTL: time.Hour,
		LockLease: time.Minute, Logger: slog.New(slog.DiscardHandler), Observer: n.observe,
	}
	for _, option := range options {
		option(&opts)
	}
	if opts.Redis == nil {
		opts.Redis = w.client(nil)
	}
	m, err := cache.New(opts)
	check(w.tb, err)
	w.tb.Cleanup(func() { _ = m.Close() })
	n.Manager = m
	n.users, n.strict, n.private = must(NewCachedUsers(w.db, m)), must(NewCachedStrict(w.db, m)), must(NewCachedPrivate(w.db, m))
	n.extras, n.pages = must(NewCachedExtras(w.db, m)), must(NewCachedPages(n.users, m))
	n.accounts, n.hasty = must(NewCachedAccounts(w.db, m)), must(NewCachedHasty(w.db, m))
	n.markers = must(NewCachedPrivate(newTable(), m, cache.ForSource("markers")))
	return n
}

// proxied starts a node behind a proxy of its own.
func (w *world) proxied(options ...option) *node {
	w.tb.Helper()
	proxy := redistest.StartProxy(w.tb, w.addrs...)
	n := w.node(append(options, using(w.client(proxy.Dial)))...)
	n.proxy = proxy
	return n
}

// pair returns two nodes that share a cache. With no Redis, they are one.
func (w *world) pair() (a, b *node) {
	if a = w.node(); w.redis == nil {
		return a, a
	}
	return a, w.node()
}

func (n *node) observe(_ context.Context, e cache.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.counts[e.Kind] += e.Count
	if e.Kind == cache.EventRedisError && !slices.Contains(n.trouble, e.Err.Error()) {
		n.trouble = append(n.trouble, e.Err.Error())
	}
}

func (n *node) count(kind cache.EventKind) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.counts[kind]
}

// redisErrors returns the text of each different one.
func (n *node) redisErrors() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.trouble)
}

func (n *node) disconnect() {
	n.proxy.Refuse(true)
	n.proxy.Cut()
}

func (n *node) reconnect() { n.proxy.Refuse(false) }

// recovered waits until n uses Redis again.
func (w *world) recovered(n *node) {
	w.tb.Helper()
	eventually(w.tb, "the node uses Redis again", func() bool {
		before := n.count(cache.EventRemoteHit)
		_, err := n.extras.Blob(bg, 0)
		check(w.tb, err)
		health := n.Health()
		return n.count(cache.EventRemoteHit) > before && !health.BreakerOpen && health.QueuedEvictions == 0
	})
}

// heard waits until n has counted all that is in the log, by watching a later write arrive.
func (w *world) heard(n, from *node) {
	w.tb.Helper()
	if n == from {
		return
	}
	marker := int(serial.Add(1))
	loaded := func() bool {
		ran := false
		_, err := n.markers.Get(meanwhile(func() { ran = true }), marker)
		check(w.tb, err)
		return ran
	}
	eventually(w.tb, "the marker is cached", func() bool { return !loaded() })
	check(w.tb, from.Evict(bg, cache.Key("private", marker).From("markers")))
	eventually(w.tb, "the marker is dropped", loaded)
}

// A getter is any reader of one row.
type getter = func(context.Context, int) (*Row, error)

// read checks that get returns the version.
func (w *world) read(get getter, id, version int) {
	w.tb.Helper()
	if got := w.version(bg, get, id); got != version {
		w.tb.Fatalf("row %d is at version %d, want %d", id, got, version)
	}
}

// hit is read, with no call of the source.
func (w *world) hit(get getter, id, version int) {
	w.tb.Helper()
	w.expect(get, id, version, false)
}

// miss is read, with a call of the source.
func (w *world) miss(get getter, id, version int) {
	w.tb.Helper()
	w.expect(get, id, version, true)
}

func (w *world) expect(get getter, id, version int, wantLoad bool) {
	w.tb.Helper()
	loaded := false
	if got := w.version(meanwhile(func() { loaded = true }), get, id); got != version || loaded != wantLoad {
		w.tb.Fatalf("row %d: version %d, loaded %t; want version %d, loaded %t", id, got, loaded, version, wantLoad)
	}
}

// converges waits until get returns the version.
func (w *world) converges(get getter, id, version int) {
	w.tb.Helper()
	eventually(w.tb, fmt.Sprintf("row %d reaches version %d", id, version), func() bool { return w.version(bg, get, id) == version })
}

// version returns 0 for a row that does not exist.
func (w *world) version(ctx context.Context, get getter, id int) int {
	w.tb.Helper()
	row, err := get(ctx, id)
	check(w.tb, err)
	if row == nil {
		return 0
	}
	return row.Version
}
