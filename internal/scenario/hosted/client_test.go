package hosted

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestAClusterFactory(t *testing.T) {
	t.Parallel()
	// Each is given what its nodes need. A client with those settings would wait for ever on a frozen server.
	for name, factory := range map[string]func(given, needed *redis.Options) *redis.Client{
		"sets options": func(given, needed *redis.Options) *redis.Client {
			given.Addr, given.TLSConfig = needed.Addr, needed.TLSConfig
			given.Username, given.Password = needed.Username, needed.Password
			given.ContextTimeoutEnabled, given.ReadTimeout, given.MaxRetries = false, needed.ReadTimeout, needed.MaxRetries
			return redis.NewClient(given)
		},
		"builds its own": func(_, needed *redis.Options) *redis.Client { return redis.NewClient(needed) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, harness.Cluster(t))
			for _, master := range w.Masters {
				harness.Must(master.AddUser(w.Prefix, "~* +@all"))
			}
			proxies := map[string]*redistest.Proxy{}
			var behind []string
			for _, addr := range w.Addrs {
				proxies[addr] = redistest.StartProxy(t, addr)
				behind = append(behind, proxies[addr].Addr)
			}
			front := redistest.StartTLSFront(t, behind...)
			client := w.using(redis.NewClusterClient(&redis.ClusterOptions{
				Addrs: w.Addrs,
				NewClient: func(o *redis.Options) *redis.Client {
					return factory(o, &redis.Options{
						Addr: front.AddrOf(proxies[o.Addr].Addr), TLSConfig: front.Config(),
						Username: w.Prefix, Password: "password-of-" + w.Prefix, ReadTimeout: time.Hour, MaxRetries: 100,
					})
				},
			}))
			n := w.node(client, harness.Timeout(short))
			w.warm(n.rows.Get, upTo(9)...)
			for _, master := range w.Masters {
				w.Check(master.Client().Do(bg, "client", "kill", "user", w.Prefix).Err())
			}
			for _, proxy := range proxies {
				proxy.Freeze()
			}
			w.Within(12*short, "reads of three frozen masters", func() { w.read(n.rows.Get, upTo(9)...) })
			for _, proxy := range proxies {
				proxy.Thaw()
			}
			w.settled(n)
			closed := w.node(client)
			w.Check(closed.Close())
			w.Check(closed.Evict(bg, cache.Key("hosted", 1))) // on a connection of its own
			harness.Equal(t, "connections in clear text", front.PlainText(), 0)
		})
	}
}

// Wrapper is exported, so that it can be embedded as an exported field.
type Wrapper struct{ redis.UniversalClient }

type (
	wrapper       struct{ redis.UniversalClient }
	plainWrapper  struct{ *redis.Client }
	unnamedClient = redis.UniversalClient
)

func TestAWrappedClient(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		client := w.Client(nil)
		wrapped := map[string]redis.UniversalClient{
			"struct":            wrapper{client},
			"pointer":           &wrapper{client},
			"nested":            struct{ *Wrapper }{&Wrapper{wrapper{client}}},
			"nested unexported": struct{ *wrapper }{&wrapper{client}},
		}
		if plain, ok := client.(*redis.Client); ok {
			wrapped["concrete"] = struct{ plainWrapper }{plainWrapper{plain}}
		}
		w.warm(w.node().rows.Get, 1)
		for name, client := range wrapped {
			t.Run(name, func(t *testing.T) {
				w := &world{w.In(t), w.db}
				w.hit(w.node(harness.Using(client)).rows.Get, 1)
			})
		}
	})
}

func TestAWrapperThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	for _, c := range []struct {
		client redis.UniversalClient
		says   string
	}{
		{(*wrapper)(nil), "a nil *hosted.wrapper"},
		{wrapper{}, "whose UniversalClient is nil"},
		{struct{ *wrapper }{}, "whose UniversalClient is nil"},
		{plainWrapper{}, "holds a nil *redis.Client"},
		{struct{ plainWrapper }{}, "holds a nil *redis.Client"},
		{struct{ unnamedClient }{w.Redis}, "pass the *redis.Client or *redis.ClusterClient inside it"},
	} {
		w.Mentions(harness.ErrorOf(cache.New(cache.Options{Redis: c.client, Prefix: w.Prefix})), "Redis", c.says)
	}
}

func TestAPlainClientOfOneNodeOfACluster(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Cluster(t))
	n := w.node(harness.Using(w.Masters[0].Client()))
	w.read(n.rows.Get, upTo(9)...)
	w.Mentions(n.Evict(bg, cache.All("hosted")), "pass a *redis.ClusterClient")
}
