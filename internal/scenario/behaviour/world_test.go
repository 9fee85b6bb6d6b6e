package behaviour

import (
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestMain(m *testing.M) { harness.Main(m, 0) }

// A world is one database, and the processes that cache it.
type world struct {
	*harness.World
	db *database
}

// newWorld returns a world that ends with a check that each of its keys expires.
func newWorld(t *testing.T, d harness.Deployment) *world {
	w := &world{harness.New(t, d), newDatabase()}
	t.Cleanup(w.ExpectKeysToExpire)
	return w
}

func inProcess(t *testing.T) *world { return newWorld(t, harness.NoRedis(t)) }
func onRedis(t *testing.T) *world   { return newWorld(t, harness.Standalone(t)) }

// eachTier runs a test in the process and on Redis, with one node started.
func eachTier(t *testing.T, test func(*world, *node), options ...harness.Option) {
	harness.Deployments{"process": harness.NoRedis, "standalone": harness.Standalone}.Run(t, func(t *testing.T, d harness.Deployment) {
		w := newWorld(t, d)
		test(w, w.start(options...))
	})
}

// eachCase is eachTier for each of the named cases.
func eachCase[C any](t *testing.T, cases map[string]C, test func(*world, *node, C), options ...harness.Option) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { eachTier(t, func(w *world, n *node) { test(w, n, c) }, options...) })
	}
}

// A node is one process: a manager and its decorators.
type node struct {
	*harness.Node
	world   *world
	options []harness.Option

	users    Users
	tagged   Tagged
	scoped   Scoped
	variants Variants
	spring   Spring
	keys     Keys
	values   Values
}

// start returns a new node, whose reports are audited when the test ends.
func (w *world) start(options ...harness.Option) *node {
	defaults := func(o *cache.Options) { o.Redis, o.LocalTTL = w.Redis, time.Minute }
	n := w.StartAudited(secret, append([]harness.Option{defaults}, options...)...)
	m := n.Manager
	return &node{
		Node: n, world: w, options: options,
		users: harness.Must(NewCachedUsers(w.db, m)), tagged: harness.Must(NewCachedTagged(w.db, m)),
		scoped: harness.Must(NewCachedScoped(w.db, m)), variants: harness.Must(NewCachedVariants(w.db, m)),
		spring: harness.Must(NewCachedSpring(w.db, m)), keys: harness.Must(NewCachedKeys(w.db, m)),
		values: harness.Must(NewCachedValues(w.db, m)),
	}
}

// peer returns a node that shares n's entries: a new one with an empty local tier or, with no
// Redis, n itself.
func (n *node) peer() *node {
	if n.world.Redis == nil {
		return n
	}
	return n.world.start(n.options...)
}

// everywhere runs f on n and then on a peer, which between them see every tier.
func (n *node) everywhere(f func(*node)) {
	f(n)
	f(n.peer())
}

// proxied returns a node that reaches Redis through a proxy of its own.
func (w *world) proxied(options ...harness.Option) (*node, *harness.Proxy) {
	proxy := w.StartProxy()
	return w.start(append(options, harness.Using(proxy.Redis))...), proxy
}

func (n *node) saw(kind cache.EventKind, want int) {
	n.world.Helper()
	harness.Equal(n.world, "events of the kind "+string(kind), n.Count(kind), want)
}
