package behaviour

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/behaviour/elsewhere"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestAPutStores(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.warm(n.users.Get)
		harness.Must(n.users.Replace(bg, row(1, "replaced")))
		w.miss(n.users.Get, 2, "old")
		u := row(2, "updated")
		w.ok(n.users.Update(bg, u))
		u.Name = "changed afterwards"
		harness.Must(n.users.Create(bg, row(0, "created")))
		w.ok(n.users.UpdateAll(bg, []*User{row(3, "first"), nil, row(4, "each"), row(3, "last")}))
		n.everywhere(func(n *node) {
			for id, name := range map[int64]string{1: "replaced", 2: "updated", 9: "created", 3: "last", 4: "each"} {
				w.hit(n.users.Get, id, name)
			}
		})
	})
}

func TestWritesThatEvict(t *testing.T) {
	failing := func(n *node) Users { n.world.db.AfterWrite.FailOnce(errDown); return n.users }
	cancelled := func(n *node) context.Context {
		ctx, cancel := context.WithCancel(bg)
		n.world.db.AfterWrite.Once(func(context.Context) error { cancel(); return nil })
		return ctx
	}
	panics := func(n *node, write func()) {
		n.world.db.AfterWrite.Once(func(context.Context) error { panic("own") })
		harness.Equal(n.world, "the panic", harness.Recovered(write), any("own"))
	}
	eachCase(t, map[string]func(*node, *User){
		"failed put":      func(n *node, u *User) { n.world.Is(harness.ErrorOf(failing(n).Save(bg, u)), errDown) },
		"failed evict":    func(n *node, u *User) { n.world.Is(failing(n).Insert(bg, u), errDown) },
		"panicking put":   func(n *node, u *User) { panics(n, func() { harness.Must(n.users.Save(bg, u)) }) },
		"panicking evict": func(n *node, u *User) { panics(n, func() { n.world.ok(n.users.Insert(bg, u)) }) },
		"cancelled put":   func(n *node, u *User) { harness.Must(n.users.Save(cancelled(n), u)) },
		"cancelled evict": func(n *node, u *User) { n.world.ok(n.users.Insert(cancelled(n), u)) },
		"unless":          func(n *node, u *User) { harness.Must(n.users.Publish(bg, u)) },
		"broken unless":   func(n *node, u *User) { n.world.db.mute = true; harness.Must(n.users.Publish(bg, u)) },
		"nil":             func(n *node, u *User) { n.world.db.mute = true; harness.Must(n.users.Save(bg, u)) },
		"result":          func(n *node, u *User) { harness.Must(n.users.InsertReturning(bg, u)) },
		"each":            func(n *node, u *User) { n.world.ok(n.users.InsertAll(bg, []*User{row(3, ""), nil, u})) },
		"bypass":          func(n *node, u *User) { n.world.ok(n.users.Insert(cache.WithBypass(bg), u)) },
		"before": func(n *node, u *User) {
			n.world.db.AfterWrite.Once(func(context.Context) error { n.world.miss(n.users.Get, 1, "draft"); return nil })
			n.world.ok(n.users.InsertAnnounced(bg, u))
		},
	}, func(w *world, n *node, write func(*node, *User)) {
		w.warm(n.users.Get)
		write(n, row(1, "draft"))
		w.miss(n.users.Get, 1, "draft")
		w.hit(n.users.Get, 2, "old")
	})
}

func TestWriteExpressionsComeAfterTheCall(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.miss(n.users.Get, 9, "nil")
		w.ok(n.users.Insert(bg, row(0, "new")))
		w.miss(n.users.Get, 9, "new")
		w.db.AfterWrite.FailOnce(errDown)
		w.Is(n.users.InsertOrKeep(bg, row(9, "lost")), errDown)
		w.db.mute = true
		harness.Equal(w, "a nil result", describe(n.users.Create(bg, row(9, "lost"))), "nil")
		w.hit(n.users.Get, 9, "new")
		w.ok(n.users.Insert(bg, nil))
		harness.Equal(w, "a read with a broken key", describe(n.users.Reload(bg, nil)), "old")
		n.saw(cache.EventFault, 2)
	})
}

func TestAPutObeysItsReader(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.warm(n.variants.Choosy, n.variants.Computed)
		harness.Must(n.variants.Save(bg, &User{ID: 1, Name: "draft"}))
		w.miss(n.variants.Choosy, 1, "draft")
		w.miss(n.variants.Computed, 1, "draft")
		w.hit(n.variants.LocalOnly, 1, "draft")
	})
}

type admin struct{}

func (admin) Touch(context.Context, int64) error { return nil }
func (admin) Reset(context.Context) error        { return nil }
func (admin) Close(context.Context, int32) error { return nil }

func TestEvictionsFromOutside(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		gets := map[string]getter{
			"users": n.users.Get, "user": n.variants.User, "tagged": n.tagged.Get, "ann": n.of("ann"), "bob": n.of("bob"),
			"east": harness.Must(NewCachedUsers(w.db, n.Manager, cache.ForSource("east"))).Get,
		}
		for _, get := range gets {
			w.warm(get)
		}
		evicted := func(err error, names ...string) {
			w.Helper()
			w.ok(err)
			for _, name := range names {
				w.miss(gets[name], 1, "old")
			}
			for _, get := range gets {
				w.hit(get, 1, "old")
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
		w.Mentions(n.Evict(bg, cache.All("a b"), cache.Key("users", func() {}), cache.All("users")), "target 1", "target 2")
		evicted(nil, "users")

		outside := harness.Must(elsewhere.NewCachedAdmin(admin{}, n.Manager))
		evicted(outside.Touch(bg, 1), "users")
		evicted(outside.Reset(bg), "users")
		evicted(outside.Close(bg, 1), "tagged")
	})
}
