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
