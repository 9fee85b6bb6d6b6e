package behaviour

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/behaviour/elsewhere"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestAPutStores(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.warm(n.users.Get)
		must(n.users.Replace(bg, row(1, "replaced")))
		s.miss(n.users.Get, 2, "old")
		u := row(2, "updated")
		s.ok(n.users.Update(bg, u))
		u.Name = "changed afterwards"
		must(n.users.Create(bg, row(0, "created")))
		s.ok(n.users.UpdateAll(bg, []*User{row(3, "first"), nil, row(4, "each"), row(3, "last")}))
		n.everywhere(func(n *node) {
			for id, name := range map[int64]string{1: "replaced", 2: "updated", 9: "created", 3: "last", 4: "each"} {
				s.hit(n.users.Get, id, name)
			}
		})
	})
}

func TestWritesThatEvict(t *testing.T) {
	failing := func(n *node) Users { n.site.db.written.fail(errDown); return n.users }
	cancelled := func(n *node) context.Context {
		ctx, cancel := context.WithCancel(bg)
		n.site.db.written.once(func(context.Context) error { cancel(); return nil })
		return ctx
	}
	panics := func(n *node, write func()) {
		n.site.db.written.once(func(context.Context) error { panic("own") })
		equal(n.site, "the panic", recovered(write), any("own"))
	}
	eachCase(t, map[string]func(*node, *User){
		"failed put":      func(n *node, u *User) { n.site.is(errorOf(failing(n).Save(bg, u)), errDown) },
		"failed evict":    func(n *node, u *User) { n.site.is(failing(n).Insert(bg, u), errDown) },
		"panicking put":   func(n *node, u *User) { panics(n, func() { must(n.users.Save(bg, u)) }) },
		"panicking evict": func(n *node, u *User) { panics(n, func() { n.site.ok(n.users.Insert(bg, u)) }) },
		"cancelled put":   func(n *node, u *User) { must(n.users.Save(cancelled(n), u)) },
		"cancelled evict": func(n *node, u *User) { n.site.ok(n.users.Insert(cancelled(n), u)) },
		"unless":          func(n *node, u *User) { must(n.users.Publish(bg, u)) },
		"broken unless":   func(n *node, u *User) { n.site.db.mute = true; must(n.users.Publish(bg, u)) },
		"nil":             func(n *node, u *User) { n.site.db.mute = true; must(n.users.Save(bg, u)) },
		"result":          func(n *node, u *User) { must(n.users.InsertReturning(bg, u)) },
		"each":            func(n *node, u *User) { n.site.ok(n.users.InsertAll(bg, []*User{row(3, ""), nil, u})) },
		"bypass":          func(n *node, u *User) { n.site.ok(n.users.Insert(cache.WithBypass(bg), u)) },
		"before": func(n *node, u *User) {
			n.site.db.written.once(func(context.Context) error { n.site.miss(n.users.Get, 1, "draft"); return nil })
			n.site.ok(n.users.InsertAnnounced(bg, u))
		},
	}, func(s *site, n *node, write func(*node, *User)) {
		s.warm(n.users.Get)
		write(n, row(1, "draft"))
		s.miss(n.users.Get, 1, "draft")
		s.hit(n.users.Get, 2, "old")
	})
}

func TestWriteExpressionsComeAfterTheCall(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.miss(n.users.Get, 9, "nil")
		s.ok(n.users.Insert(bg, row(0, "new")))
		s.miss(n.users.Get, 9, "new")
		s.db.written.fail(errDown)
		s.is(n.users.InsertOrKeep(bg, row(9, "lost")), errDown)
		s.db.mute = true
		equal(s, "a nil result", describe(n.users.Create(bg, row(9, "lost"))), "nil")
		s.hit(n.users.Get, 9, "new")
		s.ok(n.users.Insert(bg, nil))
		equal(s, "a read with a broken key", describe(n.users.Reload(bg, nil)), "old")
		n.saw(cache.EventFault, 2)
	})
}

func TestAPutObeysItsReader(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.warm(n.variants.Choosy, n.variants.Computed)
		must(n.variants.Save(bg, &User{ID: 1, Name: "draft"}))
		s.miss(n.variants.Choosy, 1, "draft")
		s.miss(n.variants.Computed, 1, "draft")
		s.hit(n.variants.LocalOnly, 1, "draft")
	})
}

type admin struct{}

func (admin) Touch(context.Context, int64) error { return nil }
func (admin) Reset(context.Context) error        { return nil }
func (admin) Close(context.Context, int32) error { return nil }

func TestEvictionsFromOutside(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		gets := map[string]getter{
			"users": n.users.Get, "user": n.variants.User, "tagged": n.tagged.Get, "ann": n.of("ann"), "bob": n.of("bob"),
			"east": must(NewCachedUsers(s.db, n.Manager, cache.ForSource("east"))).Get,
		}
		for _, get := range gets {
			s.warm(get)
		}
		evicted := func(err error, names ...string) {
			s.Helper()
			s.ok(err)
			for _, name := range names {
				s.miss(gets[name], 1, "old")
			}
			for _, get := range gets {
				s.hit(get, 1, "old")
			}
		}
		evicted(n.Evict(bg))
		evicted(n.Evict(bg, cache.Key("users", 2)))
		evicted(n.Evict(bg, cache.Key("users", "1"), cache.Tag("org", uint8(1))), "users", "tagged")
		evicted(n.Evict(bg, cache.All("user")), "user")
		evicted(n.Evict(bg, cache.Key("users", new(1)).From("east")), "east")
		evicted(n.Evict(bg, cache.All("users").From("east")), "east")
		evicted(n.Evict(bg, cache.Key("scoped", 1).In("ann")), "ann")
		evicted(n.Evict(bg, cache.Tag("team", 1).In("bob")), "bob")
		evicted(n.Evict(bg, cache.All("scoped").In("ann")), "ann")
		evicted(n.Evict(bg, cache.All("scoped")), "ann", "bob")
		evicted(n.Evict(bg, cache.Key("scoped", 1)), "ann", "bob")
		evicted(n.Evict(bg, cache.Tag("team", 1).In("")), "ann", "bob")
		s.mentions(n.Evict(bg, cache.All("a b"), cache.Key("users", func() {}), cache.All("users")), "target 1", "target 2")
		evicted(nil, "users")

		outside := must(elsewhere.NewCachedAdmin(admin{}, n.Manager))
		evicted(outside.Touch(bg, 1), "users")
		evicted(outside.Reset(bg), "users")
		evicted(outside.Close(bg, 1), "tagged")
	})
}
