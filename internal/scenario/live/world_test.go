package live

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestMain(m *testing.M) { harness.Main(m, 12) }

// secret is in every tenant's name, and must be in no report.
const secret = "s3cret"

const ann, bob = "ann-" + secret, "bob-" + secret

// missing is the id that has no row.
const missing = 404

var (
	bg = in(ann)

	off, on, shadow, none = cache.Override{Disabled: true}, cache.Override{Enabled: true}, cache.Override{Verify: 1}, cache.Override{}
)

func in(tenant string) context.Context {
	return context.WithValue(context.Background(), tenantKey{}, tenant)
}

// A database has one value, which all its rows hold.
type database struct {
	harness.Source
	value atomic.Int64
}

func (db *database) Price(ctx context.Context, id int64) (v *int64, err error) {
	err = db.Load(ctx, func() {
		if id != missing {
			v = new(db.value.Load())
		}
	})
	return v, err
}

func (db *database) Note(ctx context.Context, id int64) (*int64, error)  { return db.Price(ctx, id) }
func (db *database) Order(ctx context.Context, id int64) (*int64, error) { return db.Price(ctx, id) }
func (db *database) Cart(ctx context.Context, id int64) (*int64, error)  { return db.Price(ctx, id) }
func (db *database) Rank(ctx context.Context, id int64) (*int64, error)  { return db.Price(ctx, id) }

func (db *database) SetPrice(ctx context.Context, _, price int64) error {
	return db.Write(ctx, func() { db.value.Store(price) })
}

// A world is one database, and the processes that cache it.
type world struct {
	*harness.World
	db *database
}

func newWorld(t *testing.T, d harness.Deployment) *world {
	w := &world{harness.New(t, d), &database{}}
	t.Cleanup(w.ExpectKeysToExpire)
	return w
}

func ownServer(tb testing.TB) harness.Deployment { return harness.OnServer(redistest.Start(tb)) }

var (
	standalone = harness.Deployments{"standalone": harness.Standalone}
	onRedis    = harness.Deployments{"standalone": harness.Standalone, "cluster": harness.Cluster}
	everywhere = harness.Deployments{"process": harness.NoRedis, "standalone": harness.Standalone, "cluster": harness.Cluster}
	// breakable is for a test that stops or flushes its server.
	breakable = harness.Deployments{"standalone": ownServer}
)

func run(t *testing.T, on harness.Deployments, test func(*world)) {
	on.Run(t, func(t *testing.T, d harness.Deployment) { test(newWorld(t, d)) })
}

// A service is a process with readers.
type service struct {
	*harness.Node
	Shop
}

func (w *world) service(options ...harness.Option) *service {
	n := w.StartAudited(secret, options...)
	s := &service{n, harness.Must(NewCachedShop(w.db, n.Manager))}
	if w.Redis != nil && n.Count(cache.EventBreakerOpen) == 0 {
		w.Eventually("the shapes are published", func() bool { return w.Redis.Exists(bg, w.ShapesKey()).Val() == 1 })
	}
	return s
}

// tool returns a new process with no reader. With no Redis there is only the service's.
func (w *world) tool(s *service) *harness.Node {
	if w.Redis == nil {
		return s.Node
	}
	return w.StartAudited(secret)
}

// behind returns a proxy, and the options of a process that soon gives up on it.
func (w *world) behind() (*harness.Proxy, harness.Option) {
	p := w.StartProxy()
	return p, func(o *cache.Options) { o.Redis, o.Timeout = p.Redis, time.Second }
}

func configured(name string, o cache.Override) harness.Option {
	return func(opts *cache.Options) { opts.Caches = map[string]cache.Override{name: o} }
}

func disabled(o *cache.Options) { o.Disabled = true }

type getter = func(context.Context, int64) (*int64, error)

// read returns row 1, and whether that called the source.
func (w *world) read(ctx context.Context, get getter) (v int64, loaded bool) {
	w.Helper()
	got, err := get(harness.During(ctx, func(context.Context) { loaded = true }), 1)
	w.Check(err)
	return *got, loaded
}

func (w *world) loads(ctx context.Context, get getter) bool {
	w.Helper()
	_, loaded := w.read(ctx, get)
	return loaded
}

// serves waits until row 1 comes from the cache. Until then, and then, it must be the database's.
func (w *world) serves(ctx context.Context, gets ...getter) {
	w.Helper()
	for _, get := range gets {
		w.Eventually("the row is served from the cache", func() bool {
			v, loaded := w.read(ctx, get)
			if want := w.db.value.Load(); v != want {
				w.Fatalf("read the old value %d, want %d", v, want)
			}
			return !loaded
		})
	}
}

// passing reports whether the reader calls its source each time.
func (w *world) passing(get getter) bool {
	w.Helper()
	for range 3 {
		if !w.loads(bg, get) {
			return false
		}
	}
	return true
}

func (w *world) passes(gets ...getter) {
	w.Helper()
	for _, get := range gets {
		w.Eventually("each read calls the source", func() bool { return w.passing(get) })
	}
}

// logs waits until the process has logged the text so many times.
func (w *world) logs(n *harness.Node, times int, text string) {
	w.Helper()
	w.Eventually("the log says "+text, func() bool { return strings.Count(n.Logged(), text) >= times })
}

// faults fails unless n has reported so many, whose texts have the words.
func (w *world) faults(n *harness.Node, count int, words ...string) {
	w.Helper()
	texts := strings.Join(n.Errors(cache.EventFault), "\n")
	if got := n.Count(cache.EventFault); got != count {
		w.Errorf("got %d faults, want %d:\n%s", got, count, texts)
	}
	for _, word := range words {
		if !strings.Contains(texts, word) {
			w.Errorf("no fault mentions %q:\n%s", word, texts)
		}
	}
}
