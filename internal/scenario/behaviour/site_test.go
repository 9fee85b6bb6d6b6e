package behaviour

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

// The tests share one server, each under a prefix of its own.
var (
	server   *redistest.Server
	client   *redis.Client
	prefixes atomic.Int64
)

func TestMain(m *testing.M) {
	if _, err := exec.LookPath("redis-server"); err == nil {
		if server, err = redistest.Launch(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		defer server.Close()
		client = server.Client()
	}
	m.Run()
}

// A site is one database, and the processes that cache it.
type site struct {
	*testing.T
	db     *database
	redis  *redis.Client // nil for a site that caches in the process
	prefix string
}

func inProcess(t *testing.T) *site { return &site{T: t, db: newDatabase()} }

// onRedis returns a site that ends with a check that each of its keys expires.
func onRedis(t *testing.T) *site {
	if server == nil {
		redistest.Start(t) // says what is missing
	}
	s := &site{T: t, db: newDatabase(), redis: client, prefix: fmt.Sprint("t", prefixes.Add(1))}
	t.Cleanup(func() {
		const lasting = `for _, key in ipairs(redis.call('KEYS', ARGV[1])) do
			if redis.call('PTTL', key) == -1 then return key end
		end return ''`
		if key := must(client.Eval(bg, lasting, nil, s.key("*")).Text()); key != "" {
			t.Errorf("the key %q has no expiry", key)
		}
	})
	return s
}

// eachTier runs a test in the process and on Redis, with one node started.
func eachTier(t *testing.T, test func(*site, *node), options ...option) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) *site{"process": inProcess, "redis": onRedis} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := open(t)
			test(s, s.start(options...))
		})
	}
}

// eachCase is eachTier for each of the named cases.
func eachCase[C any](t *testing.T, cases map[string]C, test func(*site, *node, C), options ...option) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { eachTier(t, func(s *site, n *node) { test(s, n, c) }, options...) })
	}
}

func (s *site) key(rest string) string { return s.prefix + ":" + rest }

func (s *site) keys(pattern string) []string {
	return must(s.redis.Keys(bg, s.key(pattern)).Result())
}

// A node is one process: a manager and its decorators.
type node struct {
	*cache.Manager
	*journal
	site    *site
	options []option

	users    Users
	tagged   Tagged
	scoped   Scoped
	variants Variants
	spring   Spring
	keys     Keys
	values   Values
}

type option func(*cache.Options)

func via(client redis.UniversalClient) option { return func(o *cache.Options) { o.Redis = client } }

// start returns a new node, whose reports are audited when the test ends.
func (s *site) start(options ...option) *node {
	j := &journal{counts: map[counter]uint64{}}
	opts := cache.Options{
		Timeout: patience, LocalTTL: time.Minute, Observer: j.observe,
		Logger: slog.New(slog.NewTextHandler(j, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	if s.redis != nil {
		opts.Redis, opts.Prefix = s.redis, s.prefix
	}
	for _, option := range options {
		option(&opts)
	}
	m := must(cache.New(opts))
	s.Cleanup(func() {
		_ = m.Close() // the tests of Close look at its error
		j.audit(s.T, m)
	})
	return &node{
		Manager: m, journal: j, site: s, options: options,
		users: must(NewCachedUsers(s.db, m)), tagged: must(NewCachedTagged(s.db, m)),
		scoped: must(NewCachedScoped(s.db, m)), variants: must(NewCachedVariants(s.db, m)),
		spring: must(NewCachedSpring(s.db, m)), keys: must(NewCachedKeys(s.db, m)),
		values: must(NewCachedValues(s.db, m)),
	}
}

// peer returns a node that shares n's entries: a new one with an empty local tier or, with no
// Redis, n itself.
func (n *node) peer() *node {
	if n.site.redis == nil {
		return n
	}
	return n.site.start(n.options...)
}

// everywhere runs f on n and then on a peer, which between them see every tier.
func (n *node) everywhere(f func(*node)) {
	f(n)
	f(n.peer())
}

// proxied returns a node that reaches Redis through a proxy of its own.
func (s *site) proxied(options ...option) (*node, *redistest.Proxy) {
	proxy := redistest.StartProxy(s, server.Addr)
	return s.start(append(options, via(proxy.Client()))...), proxy
}

// A pause stops the next call that comes to a hook.
type pause struct {
	reached chan struct{}
	resume  func()
}

// pause lets the call go on at resume, or with the error of its context when that ends.
func (s *site) pause(h *hook) *pause { return s.pauseThen(h, func() error { return nil }) }

func (s *site) pauseThen(h *hook, then func() error) *pause {
	resumed := make(chan struct{})
	p := &pause{reached: make(chan struct{}), resume: sync.OnceFunc(func() { close(resumed) })}
	s.Cleanup(p.resume)
	h.once(func(ctx context.Context) error {
		close(p.reached)
		select {
		case <-resumed:
			return then()
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return p
}
