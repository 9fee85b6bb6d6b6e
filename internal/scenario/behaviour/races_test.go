package behaviour

import (
	"context"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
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
	save := func(n *node, u *User) error { return errorOf(n.users.Save(bg, u)) }
	insert := func(n *node, u *User) error { return n.users.Insert(bg, u) }
	byOrg := func(n *node, u *User) error { return n.tagged.InsertAll(bg, []*User{u}) }
	scoped := func(n *node) getter { return with(tenant("ann"), n.scoped.Get) }
	return map[string]rivalry{
		"put":   {get, save},
		"evict": {get, insert},
		"all":   {get, func(n *node, u *User) error { return n.users.Import(bg, u) }},
		"by hand": {get, func(n *node, u *User) error {
			n.site.db.set(u)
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
			func(n *node, u *User) error { return errorOf(n.variants.Save(bg, u)) },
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
	eachCase(t, rivalries(), func(s *site, n *node, r rivalry) {
		get := r.read(n)
		slow, resume := s.lead(bg, get, 1)
		s.ok(r.write(n, row(1, "new")))
		resume()
		s.answer("old", slow)
		n.saw(cache.EventSuperseded, 1)
		s.answer("new", ask(bg, r.read(n.peer()), 1), ask(bg, get, 1))
	})
}

func TestAPausedReadCannotUndoAnotherProcesssWrite(t *testing.T) {
	t.Parallel()
	for name, r := range rivalries() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onRedis(t)
			reader, writer := s.start(), s.start()
			get := r.read(reader)
			slow, resume := s.lead(bg, get, 1)
			s.ok(r.write(writer, row(1, "new")))
			resume()
			s.answer("old", slow)
			equal(s, "the reader's row", describe(get(bg, 1)), "new")
			equal(s, "the writer's row", describe(r.read(writer)(bg, 1)), "new")
		})
	}
}

func TestAWriteReachesOtherProcessesCopies(t *testing.T) {
	eachCase(t, rivalries(), func(s *site, n *node, r rivalry) {
		get := r.read(n)
		s.miss(get, 1, "old")
		s.hit(get, 1, "old")
		s.ok(r.write(n.peer(), row(1, "new")))
		s.eventually("the new row", func() bool { return describe(get(bg, 1)) == "new" })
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
	}, func(s *site, n *node, a absence) {
		s.db.none = a.none
		slow, resume := s.lead(bg, a.read(n), 7)
		s.ok(n.peer().users.Insert(bg, row(7, "new")))
		resume()
		s.answer(describe(nil, a.none), slow)
		s.miss(a.read(n), 7, "new")
	})
}

func TestACallerDoesNotJoinALoadOlderThanAWrite(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		slow, resume := s.lead(bg, n.users.Get, 1)
		s.ok(n.peer().users.Insert(bg, row(1, "new")))
		later := s.queue(bg, n.users.Get, 1, 5)
		resume()
		s.answer("old", slow)
		s.answer("new", later...)
		equal(s, "loads", s.db.loads.Load(), 2)
	})
}

func TestASlowPutCannotUndoALaterWrite(t *testing.T) {
	eachCase(t, map[string]func(*node, *User) error{
		"put":                 func(n *node, u *User) error { return errorOf(n.tagged.Save(bg, u)) },
		"tag":                 func(n *node, u *User) error { return n.tagged.Insert(bg, u) },
		"tag from the result": func(n *node, u *User) error { return n.tagged.InsertAll(bg, []*User{u}) },
	}, func(s *site, n *node, write func(*node, *User) error) {
		p := s.pause(&s.db.written)
		slow := spawn(func() string { return describe(n.tagged.Save(bg, row(1, "first"))) })
		receive(s, p.reached)
		s.ok(write(n.peer(), row(1, "second")))
		p.resume()
		s.answer("first", slow)
		n.everywhere(func(n *node) { equal(s, "the row", describe(n.tagged.Get(bg, 1)), "second") })
	})
}

func TestAServiceDoesNotStoreItsRepositorysOutdatedCopy(t *testing.T) {
	t.Parallel()
	s := onRedis(t)
	writer := s.start()
	deaf, proxy := s.proxied()
	s.miss(deaf.users.Get, 1, "old")

	hold := proxy.Hold(redistest.Containing("xread"))
	defer hold.Release()
	s.ok(writer.Evict(bg, cache.All("unrelated"))) // ends the read of the log that is under way
	receive(s, hold.Reached)
	s.ok(writer.users.Insert(bg, row(1, "new")))
	s.hit(deaf.users.Get, 1, "old")

	service := must(NewCachedVariants(overRepository{repository: deaf.users}, deaf.Manager))
	s.miss(service.Plain, 1, "new")
	s.hit(writer.variants.Plain, 1, "new")
}

type overRepository struct {
	Variants
	repository Users
}

func (o overRepository) Plain(ctx context.Context, id int64) (*User, error) {
	return o.repository.Get(ctx, id)
}
