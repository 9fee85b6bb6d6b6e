package behaviour

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// single makes a read of one row from a batch.
func single(getMany func(context.Context, []int64) ([]*User, error)) getter {
	return func(ctx context.Context, id int64) (*User, error) {
		us, err := getMany(ctx, []int64{id})
		if len(us) == 0 {
			return nil, err
		}
		return us[0], err
	}
}

func memberOf(org int64, member func(context.Context, int64, int64) (*User, error)) getter {
	return func(ctx context.Context, id int64) (*User, error) { return member(ctx, org, id) }
}

// A rivalry is a read, and a write that outdates it.
type rivalry struct {
	read  func(*node) getter
	write func(*node, *User) error
}

func rivalries() map[string]rivalry {
	get := func(n *node) getter { return n.users.Get }
	save := func(n *node, u *User) error { return harness.ErrorOf(n.users.Save(bg, u)) }
	insert := func(n *node, u *User) error { return n.users.Insert(bg, u) }
	byOrg := func(n *node, u *User) error { return n.tagged.InsertAll(bg, []*User{u}) }
	scoped := func(n *node) getter { return with(tenant("ann"), n.scoped.Get) }
	return map[string]rivalry{
		"put":   {get, save},
		"evict": {get, insert},
		"all":   {get, func(n *node, u *User) error { return n.users.Import(bg, u) }},
		"by hand": {get, func(n *node, u *User) error {
			n.world.db.set(u)
			return n.Evict(bg, cache.Key("users", u.ID))
		}},
		"forced read":             {func(n *node) getter { return forcedOnce(n.users.Get) }, insert},
		"batch":                   {func(n *node) getter { return single(n.users.GetMany) }, save},
		"tag from a parameter":    {func(n *node) getter { return memberOf(1, n.tagged.Member) }, byOrg},
		"tag from the result":     {func(n *node) getter { return n.tagged.Get }, byOrg},
		"tag from a batch result": {func(n *node) getter { return single(n.tagged.GetMany) }, byOrg},
		"all of a scope":          {scoped, func(n *node, u *User) error { return n.scoped.Import(tenant("ann"), u) }},
		"key in no scope":         {scoped, func(n *node, u *User) error { return n.scoped.Insert(bg, u) }},
		"tag in no scope":         {scoped, func(n *node, u *User) error { return n.scoped.Update(bg, u) }},
		"immutable": {
			func(n *node) getter { return n.variants.Shared },
			func(n *node, u *User) error { return harness.ErrorOf(n.variants.Save(bg, u)) },
		},
	}
}

func forcedOnce(get getter) getter {
	forced := true
	return func(ctx context.Context, id int64) (*User, error) {
		if forced {
			forced, ctx = false, cache.WithForce(ctx)
		}
		return get(ctx, id)
	}
}

func TestAPausedReadCannotUndoAWrite(t *testing.T) {
	eachCase(t, rivalries(), func(w *world, n *node, r rivalry) {
		get := r.read(n)
		slow, resume := w.lead(bg, get, 1)
		w.ok(r.write(n, row(1, "new")))
		resume()
		w.answer("old", slow)
		n.saw(cache.EventSuperseded, 1)
		w.answer("new", ask(bg, r.read(n.peer()), 1), ask(bg, get, 1))
	})
}

func TestAPausedReadCannotUndoAnotherProcesssWrite(t *testing.T) {
	t.Parallel()
	for name, r := range rivalries() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := onRedis(t)
			reader, writer := w.start(), w.start()
			get := r.read(reader)
			slow, resume := w.lead(bg, get, 1)
			w.ok(r.write(writer, row(1, "new")))
			resume()
			w.answer("old", slow)
			harness.Equal(w, "the reader's row", describe(get(bg, 1)), "new")
			harness.Equal(w, "the writer's row", describe(r.read(writer)(bg, 1)), "new")
		})
	}
}

func TestAWriteReachesOtherProcessesCopies(t *testing.T) {
	eachCase(t, rivalries(), func(w *world, n *node, r rivalry) {
		get := r.read(n)
		w.miss(get, 1, "old")
		w.hit(get, 1, "old")
		w.ok(r.write(n.peer(), row(1, "new")))
		w.Eventually("the new row", func() bool { return describe(get(bg, 1)) == "new" })
	})
}

func TestAPausedNullCannotUndoAnInsert(t *testing.T) {
	type absence struct {
		none error
		read func(*node) getter
	}
	eachCase(t, map[string]absence{
		"nil":      {nil, func(n *node) getter { return n.users.Get }},
		"notfound": {ErrNone, func(n *node) getter { return n.users.Get }},
		"batch":    {nil, func(n *node) getter { return single(n.users.GetMany) }},
	}, func(w *world, n *node, a absence) {
		w.db.none = a.none
		slow, resume := w.lead(bg, a.read(n), 7)
		w.ok(n.peer().users.Insert(bg, row(7, "new")))
		resume()
		w.answer(describe(nil, a.none), slow)
		w.miss(a.read(n), 7, "new")
	})
}

func TestACallerDoesNotJoinALoadOlderThanAWrite(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		slow, resume := w.lead(bg, n.users.Get, 1)
		w.ok(n.peer().users.Insert(bg, row(1, "new")))
		later := w.queue(bg, n.users.Get, 1, 5)
		resume()
		w.answer("old", slow)
		w.answer("new", later...)
		harness.Equal(w, "loads", w.db.Loads(), 2)
	})
}

func TestASlowPutCannotUndoALaterWrite(t *testing.T) {
	eachCase(t, map[string]func(*node, *User) error{
		"put":                 func(n *node, u *User) error { return harness.ErrorOf(n.tagged.Save(bg, u)) },
		"tag":                 func(n *node, u *User) error { return n.tagged.Insert(bg, u) },
		"tag from the result": func(n *node, u *User) error { return n.tagged.InsertAll(bg, []*User{u}) },
	}, func(w *world, n *node, write func(*node, *User) error) {
		p := w.Hold(&w.db.AfterWrite, 1)
		slow := harness.Spawn(func() string { return describe(n.tagged.Save(bg, row(1, "first"))) })
		w.Await("the call reaches the source", p.Reached)
		w.ok(write(n.peer(), row(1, "second")))
		p.Release()
		w.answer("first", slow)
		n.everywhere(func(n *node) { harness.Equal(w, "the row", describe(n.tagged.Get(bg, 1)), "second") })
	})
}

func TestAServiceDoesNotStoreItsRepositorysOutdatedCopy(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	writer := w.start()
	deaf, proxy := w.proxied()
	w.miss(deaf.users.Get, 1, "old")

	hold := proxy.Hold(redistest.Containing("xread"))
	defer hold.Release()
	w.ok(writer.Evict(bg, cache.All("unrelated"))) // ends the read of the log that is under way
	w.Await("the command is held", hold.Reached)
	w.ok(writer.users.Insert(bg, row(1, "new")))
	w.hit(deaf.users.Get, 1, "old")

	service := harness.Must(NewCachedVariants(overRepository{repository: deaf.users}, deaf.Manager))
	w.miss(service.Plain, 1, "new")
	w.hit(writer.variants.Plain, 1, "new")
}

type overRepository struct {
	Variants
	repository Users
}

func (o overRepository) Plain(ctx context.Context, id int64) (*User, error) {
	return o.repository.Get(ctx, id)
}
