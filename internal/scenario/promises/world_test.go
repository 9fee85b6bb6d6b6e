package promises

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

var (
	bg     = context.Background()
	serial atomic.Int64 // makes ids that no other test has used
)

func TestMain(m *testing.M) {
	if role := os.Getenv(childRole); role != "" {
		runChild(role)
	}
	harness.Main(m, 6)
}

var (
	everyRedis     = harness.Deployments{"standalone": harness.Standalone, "cluster": harness.ReplicatedCluster, "sentinel": harness.Sentinel}
	bothProtocols  = harness.Deployments{"standalone": harness.Standalone, "cluster": harness.ReplicatedCluster}
	withAndWithout = harness.Deployments{"process": harness.NoRedis, "standalone": harness.Standalone, "cluster": harness.ReplicatedCluster}
)

// A world is one source, and the processes that cache it.
type world struct {
	*harness.World
	db *table
}

func newWorld(tb testing.TB, d harness.Deployment) *world {
	return &world{harness.New(tb, d), newTable()}
}

// on runs a test on each deployment, in a world of its own.
func on(t *testing.T, ds harness.Deployments, test func(*testing.T, *world)) {
	ds.Run(t, func(t *testing.T, d harness.Deployment) { test(t, newWorld(t, d)) })
}

// A node stands for one process.
type node struct {
	*harness.Node
	proxy *harness.Proxy

	users, strict, private Users
	markers                Users
	extras                 Extras
	pages                  Pages
	accounts               Accounts
	hasty                  Hasty
}

// node starts a node whose local copies outlast the test, so that only an eviction ends one.
func (w *world) node(options ...harness.Option) *node {
	w.Helper()
	lasting := func(o *cache.Options) { o.LocalTTL, o.NullTTL, o.LockLease = time.Hour, time.Hour, time.Minute }
	n := &node{Node: w.Start(append([]harness.Option{lasting}, options...)...)}
	m := n.Manager
	n.users, n.strict, n.private = harness.Must(NewCachedUsers(w.db, m)), harness.Must(NewCachedStrict(w.db, m)), harness.Must(NewCachedPrivate(w.db, m))
	n.extras, n.pages = harness.Must(NewCachedExtras(w.db, m)), harness.Must(NewCachedPages(n.users, m))
	n.accounts, n.hasty = harness.Must(NewCachedAccounts(w.db, m)), harness.Must(NewCachedHasty(w.db, m))
	n.markers = harness.Must(NewCachedPrivate(newTable(), m, cache.ForSource("markers")))
	return n
}

// proxied starts a node behind a proxy of its own.
func (w *world) proxied(options ...harness.Option) *node {
	w.Helper()
	proxy := w.StartProxy()
	n := w.node(append(options, harness.Using(proxy.Redis))...)
	n.proxy = proxy
	return n
}

// pair returns two nodes that share a cache. With no Redis, they are one.
func (w *world) pair() (a, b *node) {
	if a = w.node(); w.Redis == nil {
		return a, a
	}
	return a, w.node()
}

func (n *node) redisErrors() []string { return n.Errors(cache.EventRedisError) }

// recovered waits until n uses Redis again.
func (w *world) recovered(n *node) {
	w.Helper()
	w.Eventually("the node uses Redis again", func() bool {
		before := n.Count(cache.EventRemoteHit)
		_, err := n.extras.Blob(bg, 0)
		w.Check(err)
		health := n.Health()
		return n.Count(cache.EventRemoteHit) > before && !health.BreakerOpen && health.QueuedEvictions == 0
	})
}

// heard waits until n has counted all that is in the log, by watching a later write arrive.
func (w *world) heard(n, from *node) {
	w.Helper()
	if n == from {
		return
	}
	marker := int(serial.Add(1))
	loaded := func() bool {
		ran := false
		_, err := n.markers.Get(harness.Meanwhile(func() { ran = true }), marker)
		w.Check(err)
		return ran
	}
	w.Eventually("the marker is cached", func() bool { return !loaded() })
	w.Check(from.Evict(bg, cache.Key("private", marker).From("markers")))
	w.Eventually("the marker is dropped", loaded)
}

// A getter is any reader of one row.
type getter = func(context.Context, int) (*Row, error)

// read checks that get returns the version.
func (w *world) read(get getter, id, version int) {
	w.Helper()
	if got := w.version(bg, get, id); got != version {
		w.Fatalf("row %d is at version %d, want %d", id, got, version)
	}
}

// hit is read, with no call of the source.
func (w *world) hit(get getter, id, version int) {
	w.Helper()
	w.expect(get, id, version, false)
}

// miss is read, with a call of the source.
func (w *world) miss(get getter, id, version int) {
	w.Helper()
	w.expect(get, id, version, true)
}

func (w *world) expect(get getter, id, version int, wantLoad bool) {
	w.Helper()
	loaded := false
	if got := w.version(harness.Meanwhile(func() { loaded = true }), get, id); got != version || loaded != wantLoad {
		w.Fatalf("row %d: version %d, loaded %t; want version %d, loaded %t", id, got, loaded, version, wantLoad)
	}
}

// converges waits until get returns the version.
func (w *world) converges(get getter, id, version int) {
	w.Helper()
	w.Eventually(fmt.Sprintf("row %d reaches version %d", id, version), func() bool { return w.version(bg, get, id) == version })
}

// version returns 0 for a row that does not exist.
func (w *world) version(ctx context.Context, get getter, id int) int {
	w.Helper()
	row, err := get(ctx, id)
	w.Check(err)
	if row == nil {
		return 0
	}
	return row.Version
}
