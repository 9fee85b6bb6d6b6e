package fleet

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
)

var (
	bg            = context.Background()
	bothProtocols = harness.Deployments{"standalone": harness.Standalone, "cluster": harness.Cluster}
)

func TestMain(m *testing.M) { harness.Main(m, 4) }

// A table is the source. Each write of a row raises its version.
type table struct {
	harness.Source

	mu       sync.Mutex
	versions map[int64]int64
}

func (t *table) Get(ctx context.Context, id int64) (*Row, error) {
	row := &Row{ID: id}
	return row, t.Load(ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		row.Version = t.versions[id]
	}, id)
}

func (t *table) Update(ctx context.Context, id int64) error {
	return t.Write(ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.versions[id]++
	})
}

func (t *table) Save(ctx context.Context, id int64) (*Row, error) {
	row := &Row{ID: id}
	return row, t.Write(ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.versions[id]++
		row.Version = t.versions[id]
	})
}

// A world is one source, and the processes that cache it.
type world struct {
	*harness.World
	db *table
}

func newWorld(tb testing.TB, d harness.Deployment) *world {
	return &world{harness.New(tb, d), &table{versions: map[int64]int64{}}}
}

func on(t *testing.T, ds harness.Deployments, test func(*testing.T, *world)) {
	ds.Run(t, func(t *testing.T, d harness.Deployment) { test(t, newWorld(t, d)) })
}

// A node stands for one process, behind a proxy of its own.
type node struct {
	*harness.Node
	proxy *harness.Proxy
}

func (w *world) node(options ...harness.Option) *node {
	w.Helper()
	proxy := w.StartProxy()
	return &node{w.Start(append(options, harness.Using(proxy.Redis))...), proxy}
}

func (w *world) locked(n *node) Locked { return harness.Must(NewCachedLocked(w.db, n.Manager)) }
func (w *world) copied(n *node) Copied { return harness.Must(NewCachedCopied(w.db, n.Manager)) }
func (w *world) remote(n *node) Remote { return harness.Must(NewCachedRemote(w.db, n.Manager)) }

// ownServer returns a world whose server the test may break, or count the commands of.
func ownServer(t *testing.T) (*redistest.Server, *world) {
	t.Parallel()
	server := redistest.Start(t)
	return server, newWorld(t, harness.OnServer(server))
}

type reader interface {
	Get(ctx context.Context, id int64) (*Row, error)
}

func version(r reader, id int64) int64 { return harness.Must(r.Get(bg, id)).Version }

func (w *world) converges(r reader, id, want int64) {
	w.Helper()
	w.Eventually(fmt.Sprintf("row %d reaches version %d", id, want), func() bool { return version(r, id) == want })
}

// stop holds the next command of n that has the words, and returns once it has come.
func (w *world) stop(n *node, words ...string) *redistest.Hold {
	w.Helper()
	hold := n.proxy.Hold(redistest.Containing(words...))
	w.Await(fmt.Sprint("the node sends ", words), hold.Reached)
	return hold
}

// operation matches a script with the named operation.
func operation(name string) func([]byte) bool {
	return redistest.Containing("evalsha", fmt.Sprintf("$%d\r\n%s\r\n", len(name), name))
}

// pass waits until a command that matches has gone through n's proxy.
func (w *world) pass(n *node, what string, match func([]byte) bool) {
	w.Helper()
	hold := n.proxy.HoldReply(match)
	defer hold.Release()
	w.Await(what, hold.Reached)
}
