package behaviour

import (
	"context"
	"slices"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func tenant(name string) context.Context { return context.WithValue(bg, tenantKey{}, name) }

func (n *node) of(name string) getter { return with(tenant(name), n.scoped.Get) }

func TestTenantsShareNoRowLoadOrLock(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		slow, resume := w.lead(bg, n.of("ann"), 1)
		names := []string{"bob", "ann:1", "ann/", "Ann", "ann{u0}", secret}
		for _, name := range names {
			w.db.renameAll(name)
			w.answer(name, ask(bg, n.of(name), 1))
		}
		resume()
		w.answer("old", slow)
		n.everywhere(func(n *node) {
			w.hit(n.of("ann"), 1, "old")
			for _, name := range names {
				w.hit(with(tenant(name), single(n.scoped.GetMany)), 1, name)
			}
		})
	})
}

var scopedWrites = map[string]func(Scoped, context.Context, *User) error{
	"put": func(scoped Scoped, ctx context.Context, u *User) error { return harness.ErrorOf(scoped.Save(ctx, u)) },
	"key": Scoped.Insert, "tag": Scoped.Update, "all": Scoped.Import,
}

func TestAWriteStaysInItsScope(t *testing.T) {
	eachCase(t, scopedWrites, func(w *world, n *node, write func(Scoped, context.Context, *User) error) {
		w.warm(n.of("ann"), n.of("bob"))
		w.ok(write(n.scoped, tenant("ann"), row(1, "new")))
		n.everywhere(func(n *node) {
			harness.Equal(w, "ann's row", describe(n.of("ann")(bg, 1)), "new")
			w.hit(n.of("bob"), 1, "old")
		})
		n.saw(cache.EventFault, 0)
	})
}

func TestAWriteWithAZeroScopeEvictsInEveryScope(t *testing.T) {
	eachCase(t, scopedWrites, func(w *world, n *node, write func(Scoped, context.Context, *User) error) {
		w.warm(n.of("ann"), n.of("bob"), n.users.Get)
		w.ok(write(n.scoped, bg, row(1, "new")))
		w.miss(n.of("ann"), 1, "new")
		w.miss(n.peer().of("bob"), 1, "new")
		w.hit(n.users.Get, 1, "old")
		n.saw(cache.EventFault, 1)
		n.saw(cache.EventPut, 0)
	})
}

func TestAReadWithAZeroScopeBypassesTheCache(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		for range 2 {
			w.miss(n.scoped.Get, 1, "old")
			w.miss(single(n.scoped.GetMany), 1, "old")
		}
		n.saw(cache.EventFault, 4)
		n.saw(cache.EventBypass, 4)
		if w.Redis != nil {
			harness.Equal(w, "keys", slices.DeleteFunc(w.Keys("*"), w.IsHistory), []string{})
		}
	})
}

func TestSourcesShareNoRowLoadLockOrTag(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		east := newDatabase()
		east.renameAll("east")
		eastern := harness.Must(NewCachedScoped(east, n.Manager, cache.ForSource("east")))
		get := with(tenant("ann"), eastern.Get)

		slow, resume := w.lead(bg, n.of("ann"), 1)
		w.answer("east", ask(bg, get, 1))
		resume()
		w.answer("old", slow)
		for name, write := range scopedWrites {
			for _, ctx := range []context.Context{tenant("ann"), bg} {
				w.ok(write(eastern, ctx, row(1, name+tenantOf(ctx))))
				harness.Equal(w, "the eastern row", describe(get(bg, 1)), name+tenantOf(ctx))
				w.hit(n.of("ann"), 1, "old")
			}
		}
		w.hit(n.peer().of("ann"), 1, "old")
		if w.Redis != nil {
			harness.Equal(w, "keys", w.Keys("scoped@*"), []string{w.Key("scoped@east/ann:1")})
		}
	})
}

func TestPrefixesShareNothing(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	a, b := w.start(), w.start(func(o *cache.Options) { o.Prefix += ":b" })
	w.warm(a.users.Get, b.users.Get)
	w.ok(b.users.Import(bg, row(1, "new")))
	w.hit(a.peer().users.Get, 1, "old")
}
