package behaviour

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
)

func tenant(name string) context.Context { return context.WithValue(bg, tenantKey{}, name) }

func (n *node) of(name string) getter { return with(tenant(name), n.scoped.Get) }

func TestTenantsShareNoRowLoadOrLock(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		slow, resume := s.lead(bg, n.of("ann"), 1)
		names := []string{"bob", "ann:1", "ann/", "Ann", "ann{u0}", secret}
		for _, name := range names {
			s.db.renameAll(name)
			s.answer(name, ask(bg, n.of(name), 1))
		}
		resume()
		s.answer("old", slow)
		n.everywhere(func(n *node) {
			s.hit(n.of("ann"), 1, "old")
			for _, name := range names {
				s.hit(with(tenant(name), single(n.scoped.GetMany)), 1, name)
			}
		})
	})
}

var scopedWrites = map[string]func(Scoped, context.Context, *User) error{
	"put": func(s Scoped, ctx context.Context, u *User) error { return errorOf(s.Save(ctx, u)) },
	"key": Scoped.Insert, "tag": Scoped.Update, "all": Scoped.Import,
}

func TestAWriteStaysInItsScope(t *testing.T) {
	eachCase(t, scopedWrites, func(s *site, n *node, write func(Scoped, context.Context, *User) error) {
		s.warm(n.of("ann"), n.of("bob"))
		s.ok(write(n.scoped, tenant("ann"), row(1, "new")))
		n.everywhere(func(n *node) {
			equal(s, "ann's row", describe(n.of("ann")(bg, 1)), "new")
			s.hit(n.of("bob"), 1, "old")
		})
		n.saw(cache.EventFault, 0)
	})
}

func TestAWriteWithAZeroScopeEvictsInEveryScope(t *testing.T) {
	eachCase(t, scopedWrites, func(s *site, n *node, write func(Scoped, context.Context, *User) error) {
		s.warm(n.of("ann"), n.of("bob"), n.users.Get)
		s.ok(write(n.scoped, bg, row(1, "new")))
		s.miss(n.of("ann"), 1, "new")
		s.miss(n.peer().of("bob"), 1, "new")
		s.hit(n.users.Get, 1, "old")
		n.saw(cache.EventFault, 1)
		n.saw(cache.EventPut, 0)
	})
}

func TestAReadWithAZeroScopeBypassesTheCache(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		for range 2 {
			s.miss(n.scoped.Get, 1, "old")
			s.miss(single(n.scoped.GetMany), 1, "old")
		}
		n.saw(cache.EventFault, 4)
		n.saw(cache.EventBypass, 4)
		if s.redis != nil {
			equal(s, "keys", s.keys("*"), []string{s.key("#log")})
		}
	})
}

func TestSourcesShareNoRowLoadLockOrTag(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		east := newDatabase()
		east.renameAll("east")
		eastern := must(NewCachedScoped(east, n.Manager, cache.ForSource("east")))
		get := with(tenant("ann"), eastern.Get)

		slow, resume := s.lead(bg, n.of("ann"), 1)
		s.answer("east", ask(bg, get, 1))
		resume()
		s.answer("old", slow)
		for name, write := range scopedWrites {
			for _, ctx := range []context.Context{tenant("ann"), bg} {
				s.ok(write(eastern, ctx, row(1, name+tenantOf(ctx))))
				equal(s, "the eastern row", describe(get(bg, 1)), name+tenantOf(ctx))
				s.hit(n.of("ann"), 1, "old")
			}
		}
		s.hit(n.peer().of("ann"), 1, "old")
		if s.redis != nil {
			equal(s, "keys", s.keys("scoped@*"), []string{s.key("scoped@east/ann:1")})
		}
	})
}

func TestPrefixesShareNothing(t *testing.T) {
	t.Parallel()
	s := onRedis(t)
	a, b := s.start(), s.start(func(o *cache.Options) { o.Prefix += ":b" })
	s.warm(a.users.Get, b.users.Get)
	s.ok(b.users.Import(bg, row(1, "new")))
	s.hit(a.peer().users.Get, 1, "old")
}
