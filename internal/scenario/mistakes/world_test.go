package mistakes

import (
	"context"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestMain(m *testing.M) { harness.Main(m, 0) }

// secret is in every tenant's name, and must be in no report.
const secret = "s3cret"

const ann, bob = "ann-" + secret, "bob-" + secret

var bg = context.Background()

func in(tenant string) context.Context { return context.WithValue(bg, tenantKey{}, tenant) }

type database struct{ harness.Source }

func (db *database) get(ctx context.Context, id int64) (*Row, error) {
	return &Row{ID: id, Org: 7}, db.Load(ctx, func() {})
}

func (db *database) set(ctx context.Context) error { return db.Write(ctx, func() {}) }

func (db *database) Order(ctx context.Context, id int64) (*Row, error) { return db.get(ctx, id) }
func (db *database) Cart(ctx context.Context, id int64) (*Row, error)  { return db.get(ctx, id) }
func (db *database) User(ctx context.Context, id int64) (*Row, error)  { return db.get(ctx, id) }
func (db *database) Stock(ctx context.Context, id int64) (*Row, error) { return db.get(ctx, id) }
func (db *database) Rank(ctx context.Context, id int64) (*Row, error)  { return db.get(ctx, id) }
func (db *database) Place(ctx context.Context, id int64) (*Row, error) {
	return &Row{ID: id}, db.set(ctx)
}
func (db *database) Touch(ctx context.Context, _ int64) error       { return db.set(ctx) }
func (db *database) Sell(ctx context.Context, _ int64) error        { return db.set(ctx) }
func (db *database) Unscoped(ctx context.Context, _ int64) error    { return db.set(ctx) }
func (db *database) UnscopedTag(ctx context.Context, _ int64) error { return db.set(ctx) }
func (db *database) Misspelled(ctx context.Context, _ int64) error  { return db.set(ctx) }
func (db *database) Both(ctx context.Context, _ int64) error        { return db.set(ctx) }
func (db *database) LockedAndUnscoped(ctx context.Context, _ int64) error {
	return db.set(ctx)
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

var (
	onRedis    = harness.Deployments{"standalone": harness.Standalone, "cluster": harness.Cluster}
	everywhere = harness.Deployments{"process": harness.NoRedis, "standalone": harness.Standalone, "cluster": harness.Cluster}
	// ownServers are for a test that breaks or flushes them.
	ownServers = harness.Deployments{
		"standalone": func(tb testing.TB) harness.Deployment { return harness.OnServer(redistest.Start(tb)) },
		"cluster":    func(tb testing.TB) harness.Deployment { return harness.OnCluster(redistest.StartCluster(tb)) },
		"shards":     func(tb testing.TB) harness.Deployment { return harness.OnShards(redistest.StartShards(tb)) },
	}
)

func run(t *testing.T, on harness.Deployments, test func(*world)) {
	on.Run(t, func(t *testing.T, d harness.Deployment) { test(newWorld(t, d)) })
}

// A service is a process with readers.
type service struct {
	*harness.Node
	orders Orders
	users  Users
}

func (w *world) service(options ...harness.Option) *service {
	n := w.StartAudited(secret, options...)
	return &service{n, harness.Must(NewCachedOrders(w.db, n.Manager)), harness.Must(NewCachedUsers(w.db, n.Manager))}
}

// tool returns a new process with no reader. With no Redis there is only the service's.
func (w *world) tool(s *service) *harness.Node {
	if w.Redis == nil {
		return s.Node
	}
	return w.StartAudited(secret)
}

func (w *world) admin(n *harness.Node) Admin { return harness.Must(NewCachedAdmin(w.db, n.Manager)) }

type getter = func(context.Context, int64) (*Row, error)

// loads reads row 1 of a tenant, and reports whether that called the source.
func (w *world) loads(get getter, tenant string) bool {
	w.Helper()
	before := w.db.Loads()
	w.Check(harness.ErrorOf(get(in(tenant), 1)))
	return w.db.Loads() > before
}

func (w *world) warm(gets ...getter) {
	w.Helper()
	for _, get := range gets {
		for _, tenant := range []string{ann, bob} {
			w.Eventually("the row is cached", func() bool { return !w.loads(get, tenant) })
		}
	}
}

// evicted waits until each tenant's row is loaded again. Another process hears of a write a moment later.
func (w *world) evicted(get getter, tenants ...string) {
	w.Helper()
	for _, tenant := range tenants {
		w.Eventually("the row is evicted", func() bool { return w.loads(get, tenant) })
	}
}

// kept fails unless a process that has no local copies finds the tenant's order.
func (w *world) kept(s *service, tenant string) {
	w.Helper()
	if w.Redis != nil {
		s = w.service()
	}
	harness.Equal(w, "the order was loaded again", w.loads(s.orders.Order, tenant), false)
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
