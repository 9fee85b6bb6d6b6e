package behaviour

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

type variant = func(Variants, context.Context, int64) (*User, error)

func (n *node) bind(v variant) getter {
	return func(ctx context.Context, id int64) (*User, error) { return v(n.variants, ctx, id) }
}

var joining = map[string]variant{"singleflight": Variants.Plain, "lock": Variants.Locked}

func TestAThousandCallersLoadOncePerManager(t *testing.T) {
	eachTier(t, func(s *site, a *node) {
		var answers []<-chan string
		var resumes []func()
		nodes := slices.Compact([]*node{a, a.peer()})
		for _, n := range nodes {
			first, resume := s.lead(bg, n.users.Get, 1)
			resumes = append(resumes, resume)
			answers = append(append(answers, first), s.queue(bg, n.users.Get, 1, 1000/len(nodes)-1)...)
		}
		for _, resume := range resumes {
			resume()
		}
		s.answer("old", answers...)
		for _, n := range nodes {
			n.saw(cache.EventLoad, 1)
		}
		equal(s, "loads", int(s.db.loads.Load()), len(nodes))
	})
}

func TestAThousandCallersLoadOnceUnderALock(t *testing.T) {
	const lease = 1500 * time.Millisecond
	eachCase(t, map[string]bool{"quick load": false, "load outlasts the lease": true}, func(s *site, a *node, slow bool) {
		b := a.peer()
		first, resume := s.lead(bg, a.variants.Locked, 1)
		began := time.Now()
		answers := slices.Concat(s.queue(bg, a.variants.Locked, 1, 499), s.queue(bg, b.variants.Locked, 1, 500))
		if slow && s.redis != nil {
			time.Sleep(lease*4/3 - time.Since(began))
		}
		resume()
		s.answer("old", append(answers, first)...)
		equal(s, "loads", s.db.loads.Load(), 1)
		if s.redis != nil {
			equal(s, "locks left", len(s.keys("#lock:*")), 0)
		}
	}, func(o *cache.Options) { o.LockLease = lease })
}

func TestSyncNoneWaitsForNobody(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		first, resume := s.lead(bg, n.variants.Unsynced, 1)
		s.miss(n.variants.Unsynced, 1, "old")
		resume()
		s.answer("old", first)
		s.hit(n.peer().variants.Unsynced, 1, "old")
	})
}

func TestAHundredKeysLoadSideBySide(t *testing.T) {
	eachCase(t, joining, func(s *site, n *node, v variant) {
		var arrived atomic.Int64
		all := make(chan struct{})
		s.db.queried.always(func(context.Context) error {
			if arrived.Add(1) == 100 {
				close(all)
			}
			<-all
			return nil
		})
		var answers []<-chan string
		for id := range int64(100) {
			answers = append(answers, ask(bg, n.bind(v), 100+id))
		}
		s.answer("nil", answers...)
	})
}

func TestACancelledLeaderIsReplaced(t *testing.T) {
	eachCase(t, joining, func(s *site, n *node, v variant) {
		ctx, cancel := context.WithCancel(bg)
		first, _ := s.lead(ctx, n.bind(v), 1)
		waiters := s.queue(bg, n.bind(v), 1, 5)
		cancel()
		s.answer("context canceled", first)
		s.answer("old", waiters...)
		equal(s, "loads", s.db.loads.Load(), 2)
		s.hit(n.peer().bind(v), 1, "old")
	})
}

func TestAnAnswerCutShortByItsContextGoesToNobodyElse(t *testing.T) {
	eachCase(t, joining, func(s *site, n *node, v variant) {
		ctx, cancel := context.WithCancel(bg)
		p := s.pauseThen(&s.db.queried, func() error { cancel(); return nil })
		first := ask(ctx, n.bind(v), 7)
		receive(s, p.reached)
		s.db.set(row(7, "whole"))
		waiters := s.queue(bg, n.bind(v), 7, 5)
		p.resume()
		s.answer("nil", first)
		s.answer("whole", waiters...)
		n.saw(cache.EventSkipped, 1)
	})
}

func TestAWaiterLeavesWithItsOwnError(t *testing.T) {
	eachCase(t, joining, func(s *site, n *node, v variant) {
		first, resume := s.lead(bg, n.bind(v), 1)
		waiters := s.queue(bg, n.bind(v), 1, 3)
		hasty, cancel := context.WithTimeout(bg, 10*time.Millisecond)
		defer cancel()
		s.is(errorOf(v(n.variants, hasty, 1)), context.DeadlineExceeded)
		resume()
		s.answer("old", append(waiters, first)...)
		equal(s, "loads", s.db.loads.Load(), 1)
	})
}

func TestALoadThatDoesNotReturnFreesItsWaiters(t *testing.T) {
	type ending struct {
		read   variant
		end    func() error
		caught any
	}
	own := &StatusError{Code: 500}
	panics, exits := func() error { panic(own) }, func() error { runtime.Goexit(); return nil }
	eachCase(t, map[string]ending{
		"panic": {Variants.Plain, panics, own}, "panic with a lock": {Variants.Locked, panics, own},
		"Goexit": {Variants.Plain, exits, nil}, "Goexit with a lock": {Variants.Locked, exits, nil},
	}, func(s *site, n *node, e ending) {
		p, caught := s.pauseThen(&s.db.queried, e.end), make(chan any, 1)
		go func() {
			defer func() { caught <- recover() }()
			s.Errorf("the call returned %s", describe(e.read(n.variants, bg, 1)))
		}()
		receive(s, p.reached)
		waiters := s.queue(bg, n.bind(e.read), 1, 5)
		p.resume()
		if got := receive(s, caught); got != e.caught {
			s.Errorf("recovered %v, want %v", got, e.caught)
		}
		s.answer("old", waiters...)
		equal(s, "loads", s.db.loads.Load(), 2)
	}, func(o *cache.Options) { o.LockLease = time.Hour })
}

func TestAnotherProcessTakesOverFromALockHolder(t *testing.T) {
	eachCase(t, map[string]error{"cancelled": context.Canceled, "failed": errDown}, func(s *site, n *node, cause error) {
		ctx, cancel := context.WithCancel(bg)
		defer cancel()
		p := s.pauseThen(&s.db.queried, func() error { return cause })
		first := ask(ctx, n.variants.Locked, 1)
		receive(s, p.reached)
		waiters := s.queue(bg, n.peer().variants.Locked, 1, 5)
		if cause == context.Canceled { //nolint:errorlint // the case's own value
			cancel()
		} else {
			p.resume()
		}
		s.answer(cause.Error(), first)
		s.answer("old", waiters...)
		equal(s, "loads", s.db.loads.Load(), 2)
	}, func(o *cache.Options) { o.LockLease = time.Hour })
}

func TestAnErrorGoesToThoseWhoWaitedBeforeItsLoadBegan(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		p := s.pauseThen(&s.db.queried, func() error { return &StatusError{} })
		first := ask(bg, n.users.Get, 1)
		receive(s, p.reached)
		late := s.queue(bg, n.users.Get, 1, 5)
		s.db.queried.always(func(context.Context) error { return errDown })
		p.resume()
		s.answer("status", first)
		s.answer(errDown.Error(), late...)
		s.db.queried.off()
		s.miss(n.users.Get, 1, "old")
	})
}

func TestAWaitRunsOut(t *testing.T) {
	type patient struct {
		read       variant
		lock, fail bool
	}
	eachCase(t, map[string]patient{
		"load":             {Variants.Impatient, false, false},
		"fail":             {Variants.Failing, false, true},
		"load with a lock": {Variants.LockedImpatient, true, false},
		"fail with a lock": {Variants.LockedFailing, true, true},
	}, func(s *site, n *node, c patient) {
		first, resume := s.lead(bg, n.bind(c.read), 1)
		second := n
		if c.lock {
			second = n.peer()
		}
		if c.fail {
			s.loads(0, func() { s.is(errorOf(c.read(second.variants, bg, 1)), cache.ErrBusy) })
		} else {
			s.miss(second.bind(c.read), 1, "old")
			s.hit(second.bind(c.read), 1, "old")
		}
		second.saw(cache.EventBusy, 1)
		resume()
		s.answer("old", first)
		s.hit(second.bind(c.read), 1, "old")
	}, func(o *cache.Options) { o.LockLease = time.Hour })
}

func TestCallersWhoMissTogetherGetTheirOwnCopies(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		var seen sync.Map
		sorting := func(ctx context.Context, id int64) (*User, error) {
			u := must(n.users.Get(ctx, id))
			if _, shared := seen.LoadOrStore(&u.Roles[0], u); shared || slices.IsSorted(u.Roles) {
				s.Error("two callers have one slice")
			}
			slices.Sort(u.Roles)
			return u, nil
		}
		first, resume := s.lead(bg, sorting, 1)
		waiters := s.queue(bg, sorting, 1, 49)
		resume()
		s.answer("old", append(waiters, first)...)
		n.saw(cache.EventJoin, 49)
		n.everywhere(func(n *node) { equal(s, "the entry", must(n.users.Get(bg, 1)), row(1, "old")) })
	})
}

func TestALoadRunsOnItsCallersContextAndEndsBeforeTheCall(t *testing.T) {
	eachCase(t, joining, func(s *site, n *node, v variant) {
		ctx, cancel := context.WithCancel(tenant("ann"))
		ended := false // unguarded, so the race detector objects to a load that is left behind
		s.db.queried.once(func(ctx context.Context) error {
			equal(s, "the context's value", tenantOf(ctx), "ann")
			cancel()
			<-ctx.Done()
			runtime.Gosched()
			ended = true
			return ctx.Err()
		})
		s.is(errorOf(v(n.variants, ctx, 1)), context.Canceled)
		equal(s, "the load has ended", ended, true)
	})
}

func TestALoaderMayCallTheDecorator(t *testing.T) {
	eachCase(t, joining, func(s *site, n *node, v variant) {
		s.db.queried.once(func(ctx context.Context) error {
			equal(s, "another key", describe(v(n.variants, ctx, 2)), "old")
			equal(s, "its own key", describe(v(n.variants, ctx, 1)), "old")
			return nil
		})
		s.answer("old", ask(bg, n.bind(v), 1))
		s.hit(n.bind(v), 1, "old")
		s.hit(n.bind(v), 2, "old")
	})
}

func TestOneDecoratorMayWrapAnother(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		variants, users := must(NewCachedVariants(n.variants, n.Manager)), must(NewCachedUsers(n.users, n.Manager))
		for _, get := range []getter{variants.Plain, variants.Locked, variants.LocalOnly, users.Get} {
			s.loads(1, func() { s.answer("old", ask(bg, get, 1)) })
			s.hit(get, 1, "old")
		}
		for _, loads := range []int64{1, 0} {
			s.loads(loads, func() { equal(s, "rows", list(users.GetMany(bg, []int64{1, 2, 7})), "1=old 2=old") })
		}
		must(users.Save(bg, row(1, "new")))
		equal(s, "the row", describe(users.Get(bg, 1)), "new")

		keys := must(NewCachedKeys(n.keys, n.Manager)) // its methods have no context
		s.loads(1, func() {
			equal(s, "the title", receive(s, spawn(func() string { return keys.Title(1) })), keys.Title(1))
		})
	})
}
