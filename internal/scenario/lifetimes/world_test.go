package lifetimes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

const (
	period = 200 * time.Millisecond // the refresh of the caches that run in real time
	idle   = 2 * time.Second
)

var ctx = context.Background()

func TestMain(m *testing.M) {
	if addr := os.Getenv(childEnv); addr != "" {
		runChild(addr)
		return
	}
	harness.Main(m, 24)
}

// A world is one source, and the processes that cache it.
type world struct {
	*harness.World
	src   *source
	first *cache.Manager
}

func newWorld(tb testing.TB, d harness.Deployment) *world {
	return &world{World: harness.New(tb, d), src: newSource()}
}

// inProcess runs a test with no Redis, on a fake clock.
func inProcess(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, harness.NoRedis(t))) })
}

func onRedis(t *testing.T, test func(*world)) {
	harness.Deployments{"standalone": harness.Standalone, "cluster": harness.Cluster}.Run(t, func(t *testing.T, d harness.Deployment) {
		test(newWorld(t, d))
	})
}

func everywhere(t *testing.T, test func(*world)) {
	onRedis(t, test)
	t.Run("process", func(t *testing.T) { inProcess(t, test) })
}

// manager starts one more process. Unless told otherwise it has no observer, and its local copies
// end at once, as Pass cannot age them.
func (w *world) manager(opts cache.Options) *cache.Manager {
	m := w.Start(func(o *cache.Options) {
		opts.Prefix, opts.Logger, opts.Timeout = o.Prefix, o.Logger, o.Timeout
		opts.LockLease, opts.LocalTTL = harness.Patience, cmp.Or(opts.LocalTTL, time.Millisecond)
		*o = opts
	}).Manager
	w.first = cmp.Or(w.first, m)
	return m
}

// peer is another process where there is Redis to share, and else the first.
func (w *world) peer() *cache.Manager {
	if w.Redis == nil && w.first != nil {
		return w.first
	}
	return w.manager(cache.Options{})
}

type constructor[T any] = func(T, *cache.Manager, ...cache.DecoratorOption) (T, error)

func open[T any](w *world, build constructor[T], m *cache.Manager) T {
	return openOver(w, build, m, w.src)
}

func openOver[T any](w *world, build constructor[T], m *cache.Manager, src *source, opts ...cache.DecoratorOption) T {
	w.Helper()
	decorator, err := build(any(src).(T), m, opts...)
	w.Check(err)
	return decorator
}

// keys is Keys without the log.
func (w *world) keys(pattern string) []string {
	return slices.DeleteFunc(w.Keys(pattern), w.IsHistory)
}

func (w *world) awaitLoads(src *source, id int64, n int) {
	w.Helper()
	w.Eventually(fmt.Sprintf("load %d of row %d", n, id), func() bool { return src.LoadsOf(id) >= n })
}

func (w *world) awaitNoKeys(pattern string) {
	w.Helper()
	w.Eventually("Redis to hold no "+pattern, func() bool { return len(w.keys(pattern)) == 0 })
}

// awaitQuiet waits until the row has gone five periods without a load.
func (w *world) awaitQuiet(id int64) {
	w.Helper()
	w.Eventually("the loads to stop", func() bool {
		before := w.src.LoadsOf(id)
		time.Sleep(5 * period)
		return w.src.LoadsOf(id) == before
	})
}

type getter = func(context.Context, int64) (*Row, error)

func (w *world) read(get getter, id int64) int64 {
	w.Helper()
	row, err := get(ctx, id)
	w.Check(err)
	return row.Version
}

func (w *world) expect(get getter, id, version int64) {
	w.Helper()
	if got := w.read(get, id); got != version {
		w.Fatalf("row %d has version %d, want %d", id, got, version)
	}
}

func (w *world) expectLoads(id int64, want int) {
	w.Helper()
	if got := w.src.LoadsOf(id); got != want {
		w.Fatalf("row %d was loaded %d times, want %d", id, got, want)
	}
}

func (w *world) expectMisses(m *cache.Manager, name string, want uint64) {
	w.Helper()
	if got := m.Stats()[name].Misses; got != want {
		w.Fatalf("%d misses, want %d", got, want)
	}
}

// evictions are the ways to evict row 1 of a cache.
func evictions(name string) map[string]cache.Target {
	return map[string]cache.Target{"key": cache.Key(name, 1), "tag": cache.Tag("row", 1), "all": cache.All(name)}
}
