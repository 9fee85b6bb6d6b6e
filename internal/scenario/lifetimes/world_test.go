package lifetimes

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

const (
	patience = 30 * time.Second
	period   = 200 * time.Millisecond // the refresh of the caches that run in real time
	idle     = 2 * time.Second
)

var (
	ctx      = context.Background()
	prefixes atomic.Int64

	running sync.Map // what TestMain must close
	server  = sync.OnceValues(func() (redis.UniversalClient, error) {
		s, err := redistest.Launch()
		if err != nil {
			return nil, err
		}
		running.Store(s, nil)
		return s.Client(), nil
	})
	cluster = sync.OnceValues(func() (redis.UniversalClient, error) {
		c, err := redistest.LaunchCluster()
		if err != nil {
			return nil, err
		}
		running.Store(c, nil)
		return c.Client(), nil
	})
)

func TestMain(m *testing.M) {
	if addr := os.Getenv(childEnv); addr != "" {
		runChild(addr)
		return
	}
	_ = flag.Set("test.parallel", "24") // these tests mostly wait
	m.Run()
	for s := range running.Range {
		s.(interface{ Close() }).Close()
	}
}

// A world is one test's source and key prefix.
type world struct {
	testing.TB
	src    *source
	rdb    redis.UniversalClient // nil in process
	prefix string
	first  *cache.Manager
}

func newWorld(tb testing.TB, launch func() (redis.UniversalClient, error)) *world {
	w := &world{TB: tb, src: newSource(), prefix: fmt.Sprint("t", prefixes.Add(1))}
	if launch != nil {
		if _, err := exec.LookPath("redis-server"); err != nil && os.Getenv("CACHEGEN_REQUIRE_REDIS") == "" {
			tb.Skip(err)
		}
		var err error
		w.rdb, err = launch()
		w.check(err)
	}
	return w
}

func inProcess(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, nil)) })
}

func onRedis(t *testing.T, test func(*world)) {
	t.Parallel()
	t.Run("server", func(t *testing.T) { t.Parallel(); test(newWorld(t, server)) })
	t.Run("cluster", func(t *testing.T) { t.Parallel(); test(newWorld(t, cluster)) })
}

func everywhere(t *testing.T, test func(*world)) {
	onRedis(t, test)
	t.Run("process", func(t *testing.T) { inProcess(t, test) })
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// manager starts one more process. Unless told otherwise its local copies end at once, as pass
// cannot age them.
func (w *world) manager(opts cache.Options) *cache.Manager {
	opts.Redis, opts.Prefix, opts.Logger = w.rdb, w.prefix, slog.New(slog.DiscardHandler)
	opts.Timeout, opts.LockLease, opts.LocalTTL = patience, patience, cmp.Or(opts.LocalTTL, time.Millisecond)
	m, err := cache.New(opts)
	w.check(err)
	w.Cleanup(func() { _ = m.Close() })
	w.first = cmp.Or(w.first, m)
	return m
}

// peer is another process where there is Redis to share, and else the first.
func (w *world) peer() *cache.Manager {
	if w.rdb == nil && w.first != nil {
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
	w.check(err)
	return decorator
}

// keys lists the test's keys in Redis that go on with pattern, without the log.
func (w *world) keys(pattern string) (keys []string) {
	var mu sync.Mutex
	list := func(ctx context.Context, c *redis.Client) error {
		found, err := c.Keys(ctx, w.prefix+":"+pattern).Result()
		mu.Lock()
		defer mu.Unlock()
		keys = append(keys, found...)
		return err
	}
	switch rdb := w.rdb.(type) {
	case *redis.Client:
		w.check(list(ctx, rdb))
	case *redis.ClusterClient:
		w.check(rdb.ForEachMaster(ctx, list))
	}
	return slices.DeleteFunc(keys, func(key string) bool { return strings.HasSuffix(key, "#log") })
}

// pass lets d go by: in process on the fake clock, and in Redis by bringing every expiry nearer.
// That does not age idle entries or schedules, so their tests take real time.
func (w *world) pass(d time.Duration) {
	if w.rdb == nil {
		time.Sleep(d)
		return
	}
	const age = `local left = redis.call('PTTL', KEYS[1])
		return left > 0 and redis.call('PEXPIRE', KEYS[1], left - ARGV[1]) or 0`
	for _, key := range w.keys("*") {
		w.check(w.rdb.Eval(ctx, age, []string{key}, d.Milliseconds()).Err())
	}
	time.Sleep(2 * time.Millisecond)
}

func (w *world) await(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("still waiting for %s", what)
		}
	}
}

func (w *world) awaitLoads(src *source, id int64, n int) {
	w.Helper()
	w.await(fmt.Sprintf("load %d of row %d", n, id), func() bool { return src.count(id) >= n })
}

func (w *world) awaitNoKeys(pattern string) {
	w.Helper()
	w.await("Redis to hold no "+pattern, func() bool { return len(w.keys(pattern)) == 0 })
}

// awaitQuiet waits until the row has gone five periods without a load.
func (w *world) awaitQuiet(id int64) {
	w.Helper()
	w.await("the loads to stop", func() bool {
		before := w.src.count(id)
		time.Sleep(5 * period)
		return w.src.count(id) == before
	})
}

type getter = func(context.Context, int64) (*Row, error)

func (w *world) read(get getter, id int64) int64 {
	w.Helper()
	row, err := get(ctx, id)
	w.check(err)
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
	if got := w.src.count(id); got != want {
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
