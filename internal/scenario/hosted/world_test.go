package hosted

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// short is the Timeout where a test must sit through one.
const short = 500 * time.Millisecond

var (
	bg     = context.Background()
	serial atomic.Int64

	bothProtocols = harness.Deployments{"standalone": harness.Standalone, "cluster": harness.Cluster}
)

func TestMain(m *testing.M) {
	redis.SetLogger(&printed)
	harness.Main(m, 8)
}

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

// ownServer is for a test that breaks its server.
func ownServer(t *testing.T, args ...string) (*redistest.Server, *world) {
	t.Parallel()
	server := redistest.Start(t, args...)
	return server, newWorld(t, harness.OnServer(server))
}

// ownCluster is for a test that breaks a master.
func ownCluster(t *testing.T, args ...string) (*redistest.Cluster, *world) {
	t.Parallel()
	cluster := redistest.StartTolerantCluster(t, args...)
	return cluster, newWorld(t, harness.OnCluster(cluster))
}

// using is harness.Using for a client that is closed when the test ends.
func (w *world) using(client redis.UniversalClient) harness.Option {
	w.Cleanup(func() { _ = client.Close() })
	return harness.Using(client)
}

// A node stands for one process.
type node struct {
	*harness.Node
	rows     Rows
	accounts Accounts
	pages    Pages
}

func (w *world) node(options ...harness.Option) *node {
	w.Helper()
	n := &node{Node: w.Start(options...)}
	n.rows, n.accounts = harness.Must(NewCachedRows(w.db, n.Manager)), harness.Must(NewCachedAccounts(w.db, n.Manager))
	n.pages = harness.Must(NewCachedPages(n.rows, n.Manager))
	return n
}

func (n *node) redisErrors() []string { return n.Errors(cache.EventRedisError) }

// A getter is any reader of one row.
type getter = func(context.Context, int) (*Row, error)

// read checks that get returns the source's version of each row, and returns the ids that were hits.
func (w *world) read(get getter, ids ...int) (hits []int) {
	w.Helper()
	for _, id := range ids {
		loaded := false
		got, err := get(harness.Meanwhile(func() { loaded = true }), id)
		w.Check(err)
		if want := w.db.row(id, 0); *got != *want {
			w.Fatalf("row %d is at version %d, want %d", id, got.Version, want.Version)
		}
		if !loaded {
			hits = append(hits, id)
		}
	}
	return hits
}

// hit is read, with no call of the source.
func (w *world) hit(get getter, ids ...int) {
	w.Helper()
	harness.Equal(w, "hits", w.read(get, ids...), ids)
}

// warm reads the rows until all are hits.
func (w *world) warm(get getter, ids ...int) {
	w.Helper()
	w.Eventually("every read is a hit", func() bool { return len(w.read(get, ids...)) == len(ids) })
}

// converges waits until get returns the source's version of each row.
func (w *world) converges(get getter, ids ...int) {
	w.Helper()
	for _, id := range ids {
		w.Eventually(fmt.Sprintf("row %d is current", id), func() bool { return *harness.Must(get(bg, id)) == *w.db.row(id, 0) })
	}
}

func (w *world) update(n *node, ids ...int) {
	w.Helper()
	for _, id := range ids {
		w.Check(n.rows.Update(bg, id))
	}
}

// settled waits until n has no open breaker and nothing queued.
func (w *world) settled(n *node) {
	w.Helper()
	w.Eventually("the node uses all of Redis", func() bool {
		health := n.Health()
		return !health.BreakerOpen && health.QueuedEvictions == 0
	})
}

// heard waits until n has read all that is in the log, by watching a later record arrive.
func (w *world) heard(n *node) {
	w.Helper()
	id := -int(serial.Add(1))
	w.warm(n.rows.Copied, id)
	name := w.Key(fmt.Sprint("copied:", id))
	w.db.row(id, 1)
	w.Check(w.Redis.Del(bg, name).Err())
	w.Check(w.Redis.XAdd(bg, &redis.XAddArgs{Stream: w.LogKey(), Values: []string{"v", "1", "w", "test", "t", name, "m", ""}}).Err())
	w.converges(n.rows.Copied, id)
}

// untroubled checks that n has had no trouble with Redis.
func (w *world) untroubled(n *node) {
	w.Helper()
	harness.Equal(w, "causes of an open breaker", n.Errors(cache.EventBreakerOpen), nil)
	harness.Equal(w, "errors", n.redisErrors(), nil)
	harness.Equal(w, "evictions that were queued", n.Count(cache.EventQueued), 0)
}

func (w *world) rowKey(id int) string { return w.Key(fmt.Sprint("hosted:", id)) }

// split parts the rows that one server has from the rest.
func (w *world) split(ids []int, serverOf func(string) *redistest.Server, server *redistest.Server) (there, elsewhere []int) {
	isThere := func(id int) bool { return serverOf(w.rowKey(id)) == server }
	there = slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return !isThere(id) })
	return there, slices.DeleteFunc(slices.Clone(ids), isThere)
}

// threeOnEach returns three rows of each master.
func (w *world) threeOnEach(serverOf func(string) *redistest.Server) (ids []int) {
	for _, master := range w.Masters {
		there, _ := w.split(upTo(100), serverOf, master)
		ids = append(ids, there[:3]...)
	}
	return ids
}

// mastersOf returns the master that has the log, and then the others.
func (w *world) mastersOf(c *redistest.Cluster) []*redistest.Server {
	at := slices.Index(c.Masters, c.MasterOf(w.LogKey()))
	return slices.Concat(c.Masters[at:], c.Masters[:at])
}

func upTo(n int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = i
	}
	return ids
}

// together calls f on n goroutines, and waits for them.
func together(n int, f func(i int)) {
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { f(i) })
	}
	calls.Wait()
}

// operation matches a script that runs the named operation.
func operation(name string, more ...string) func([]byte) bool {
	return redistest.Containing(append(more, "\r\n"+name+"\r\n")...)
}
