package mistakes

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
	v1 "github.com/cachegen/cachegen/testdata/frozen/v1"
)

const shelf = "a, b) tag=c("

func TestATargetThatLacksItsScopeEvictsInEveryScope(t *testing.T) {
	run(t, everywhere, func(w *world) {
		byHand := func(target cache.Target) func(*harness.Node) error {
			return func(n *harness.Node) error { return n.Evict(bg, target) }
		}
		for name, c := range map[string]struct {
			evict func(*harness.Node) error
			cart  bool
		}{
			`cache "orders"`: {evict: byHand(cache.Key("orders", 1))},
			`tag "buyer"`:    {evict: byHand(cache.Tag("buyer", 1))},
			`cache "carts"`:  {evict: byHand(cache.Key("carts", "open", 1)), cart: true},
			`tag "shelf"`:    {evict: byHand(cache.Tag("shelf", 7, 1, shelf)), cart: true},
			`"orders"`:       {evict: func(n *harness.Node) error { return w.admin(n).Unscoped(bg, 1) }},
			`"buyer"`:        {evict: func(n *harness.Node) error { return w.admin(n).UnscopedTag(bg, 1) }},
		} {
			s := w.service()
			get := s.orders.Order
			if c.cart {
				get = s.orders.Cart
			}
			w.warm(get)
			tool := w.tool(s)
			w.Check(c.evict(tool))
			w.faults(tool, 1, name, "lacks its scope")
			w.evicted(get, ann, bob)
		}
	})
}

// The script that takes the lock evicts the targets as named. Only then does the write learn that one lacks its scope.
func TestAWriterWithALockEvictsEveryScopeBeforeItsCall(t *testing.T) {
	run(t, onRedis, func(w *world) {
		s := w.service()
		w.warm(s.orders.Order)
		during := harness.Meanwhile(func() { w.evicted(s.orders.Order, ann, bob) })
		w.Check(w.admin(w.tool(s)).LockedAndUnscoped(during, 1))
	})
}

func TestATargetThatFitsIsNotReported(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		harness.Must(NewCachedUsers(w.db, s.Manager, cache.ForSource("east")))
		w.warm(s.orders.Order)
		tool := w.tool(s)
		w.Check(tool.Evict(bg,
			cache.Key("users", 1), cache.Key("users", 1).From("east"), cache.Tag("org", 7), cache.All("users"), cache.All("carts"),
			cache.Key("orders", "a:b").In(ann), cache.Tag("buyer", 1).In(ann), cache.All("orders").In(ann),
			cache.Key("carts", "open", 1).In(ann), cache.Tag("shelf", 7, 1, shelf).In(ann)))
		w.Check(w.admin(tool).Touch(bg, 1))
		w.faults(tool, 0)
		w.evicted(s.orders.Order, ann)
		w.kept(s, bob)
	})
}

func TestATargetThatFitsNothingIsReported(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		w.warm(s.orders.Order)
		tool := w.tool(s)
		for i, c := range []struct {
			target cache.Target
			report string
		}{
			{cache.Key("usres", 1), `names cache "usres", which no reader`},
			{cache.All("ordres"), `names cache "ordres"`},
			{cache.Tag("users", 1), `names tag "users"`},
			{cache.Key("users", 1).From(secret), `names cache "users"`},
			{cache.Key("users", 1, secret), "it has (_, _), and they have (_)"},
			{cache.Key("users", 1).In(ann), "it has (_) in a scope, and they have (_)"},
			{cache.All("users").In(ann), "it has a scope, and they have (_)"},
			{cache.Key("orders").In(ann), "it has () in a scope, and they have (_) in a scope"},
			{cache.Key("carts", secret, 1).In(ann), "they have (open, _) in a scope"},
			{cache.Tag("shelf", 7, 1).In(ann), "they have (_, _, _) in a scope"},
		} {
			w.Check(tool.Evict(bg, c.target))
			w.faults(tool, i+1, c.report)
		}
		w.kept(s, ann)
	})
}

func TestAnEvictionIsReportedOnceHoweverOftenItIsCarriedOut(t *testing.T) {
	run(t, everywhere, func(w *world) {
		tool := w.tool(w.service())
		w.Check(w.admin(tool).Misspelled(bg, 1))
		w.faults(tool, 1, `"usres"`)

		outer, endOuter := cache.WithTx(bg)
		inner, endInner := cache.WithTx(outer)
		w.Check(tool.Evict(inner, cache.Key("usres", 1)))
		endInner()
		endOuter()
		w.faults(tool, 2, `"usres"`)
	})
}

// A process of the first release publishes nothing.
func TestATargetOfAnUnpublishedReaderIsEvictedAsWritten(t *testing.T) {
	run(t, onRedis, func(w *world) {
		s := w.service()
		w.warm(s.orders.Order)
		w.Check(s.Close())
		w.Check(w.Redis.Del(bg, w.ShapesKey()).Err())
		tool := w.tool(s)
		w.Check(tool.Evict(bg, cache.Key("orders", 1).In(ann)))
		w.faults(tool, 1, `"orders"`)
		harness.Equal(w, "the orders left", w.Keys("orders/*"), []string{w.Key("orders/" + bob + ":1")})
	})
}

func TestAWriteThatNamesBothKeysStaysInItsScope(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		w.warm(s.orders.Order)
		w.Check(w.admin(w.tool(s)).Both(in(ann), 1))
		w.evicted(s.orders.Order, ann)
		w.kept(s, bob)
	})
}

func TestAKeyByHandHeedsAScopeHereWhateverOthersPublish(t *testing.T) {
	run(t, onRedis, func(w *world) {
		s := w.service()
		w.warm(s.orders.Order)
		w.publish(`{"v":1,"cache":"orders","parts":[""]}`)
		w.Check(s.Evict(bg, cache.All("unknown"))) // so that it reads the shapes
		w.Check(s.Evict(bg, cache.Key("orders", 1), cache.Key("orders", 1).In(ann)))
		w.evicted(s.orders.Order, ann, bob)
	})
}

func TestAReaderThatIsDeclaredLaterIsFound(t *testing.T) {
	run(t, onRedis, func(w *world) {
		tool := w.StartAudited(secret)
		harness.Must(NewCachedUsers(w.db, tool.Manager))
		admin := w.admin(tool)
		w.Check(admin.Unscoped(bg, 1))
		w.faults(tool, 1, "no reader")

		ctx, end := cache.WithTx(bg)
		w.Check(admin.Unscoped(ctx, 1))
		s := w.service()
		w.warm(s.orders.Order)
		end()
		w.faults(tool, 2, "lacks its scope")
		w.evicted(s.orders.Order, ann, bob)
	})
}

func TestNothingIsLoadedBeforeItsShapeIsPublished(t *testing.T) {
	run(t, onRedis, func(w *world) {
		// A remote=off read needs nothing else of Redis, so only the publishing can hold it up.
		proxy := w.StartProxy()
		hold := proxy.Hold(redistest.Containing("#shapes", "publish"))
		s := w.service(harness.Using(proxy.Redis)) // the constructors do not wait
		w.Await("the shapes are on their way", hold.Reached)
		published := harness.Spawn(func() (found bool) {
			harness.Must(s.orders.Cart(harness.During(in(ann), func(context.Context) {
				found = w.Redis.Exists(bg, w.ShapesKey()).Val() == 1
			}), 1))
			return found
		})
		w.Check(w.tool(s).Evict(bg, cache.All("carts"))) // time for the read to get ahead, if it could
		hold.Release()
		harness.Equal(w, "published at the load", harness.Receive(w, "the read returns", published), true)
	})
}

func TestAKnownShapeCostsNoRoundTrip(t *testing.T) {
	w := newWorld(t, harness.Standalone(t))
	s := w.service()
	w.warm(s.orders.Order)
	proxy := w.StartProxy()
	tool := w.StartAudited(secret, harness.Using(proxy.Redis))
	trips := func(target cache.Target) int64 {
		before := proxy.RoundTrips()
		w.Check(tool.Evict(bg, target))
		return proxy.RoundTrips() - before
	}
	trips(cache.All("users"))
	harness.Equal(w, "a published shape", trips(cache.Key("users", 1)), 1)
	harness.Equal(w, "one that lacks its scope", trips(cache.Key("orders", 1)), 1)
	harness.Equal(w, "an unknown one", trips(cache.Key("usres", 1)), 2)
}

func TestAnEvictionInAnOutageIsCheckedAfterIt(t *testing.T) {
	run(t, onRedis, func(w *world) {
		s := w.service()
		for _, closes := range []bool{false, true} {
			w.warm(s.orders.Order)
			proxy := w.StartProxy()
			tool := w.StartAudited(secret, harness.Using(proxy.Redis))
			proxy.Disconnect()
			w.Is(tool.Evict(bg, cache.Key("orders", 1)), cache.ErrUnavailable)
			w.faults(tool, 0)
			if proxy.Reconnect(); closes {
				w.Check(tool.Close())
			}
			w.evicted(s.orders.Order, ann, bob)
			w.faults(tool, 1, "lacks its scope")
		}
	})
}

type firstRelease struct {
	v1.Repo
	db *database
}

func (r firstRelease) ByName(ctx context.Context, _, _ string) (*v1.Row, error) {
	return &v1.Row{ID: 1}, r.db.Load(ctx, func() {})
}

func TestAFileOfTheFirstReleasePublishesItsTags(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		repo := harness.Must(v1.NewCachedRepo(firstRelease{db: w.db}, s.Manager, cache.ForSource("v1")))
		get := func(ctx context.Context, _ int64) (*Row, error) {
			return nil, harness.ErrorOf(repo.ByName(ctx, tenantOf(ctx), "x"))
		}
		w.warm(get)
		tool := w.tool(s)
		w.Check(tool.Evict(bg, cache.Tag("row", 1).From("v1"), cache.Key("named", "ByName", "x").In(ann).From("v1")))
		w.faults(tool, 1, `tag "row" lacks its scope`)
		w.evicted(get, ann, bob)
	})
}
