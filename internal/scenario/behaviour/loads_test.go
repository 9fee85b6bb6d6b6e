package behaviour

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

type variant = func(Variants, context.Context, int64) (*User, error)

func (n *node) bind(v variant) getter {
	return func(ctx context.Context, id int64) (*User, error) { return v(n.variants, ctx, id) }
}

var joining = map[string]variant{"singleflight": Variants.Plain, "lock": Variants.Locked}

func TestAThousandCallersLoadOncePerManager(t *testing.T) {
	eachTier(t, func(w *world, a *node) {
		var answers []<-chan string
		var resumes []func()
		nodes := slices.Compact([]*node{a, a.peer()})
		for _, n := range nodes {
			first, resume := w.lead(bg, n.users.Get, 1)
			resumes = append(resumes, resume)
			answers = append(append(answers, first), w.queue(bg, n.users.Get, 1, 1000/len(nodes)-1)...)
		}
		for _, resume := range resumes {
			resume()
		}
		w.answer("old", answers...)
		for _, n := range nodes {
			n.saw(cache.EventLoad, 1)
		}
		harness.Equal(w, "loads", int(w.db.Loads()), len(nodes))
	})
}

func TestAThousandCallersLoadOnceUnderALock(t *testing.T) {
	const lease = 1500 * time.Millisecond
	eachCase(t, map[string]bool{"quick load": false, "load outlasts the lease": true}, func(w *world, a *node, slow bool) {
		b := a.peer()
		first, resume := w.lead(bg, a.variants.Locked, 1)
		began := time.Now()
		answers := slices.Concat(w.queue(bg, a.variants.Locked, 1, 499), w.queue(bg, b.variants.Locked, 1, 500))
		if slow && w.Redis != nil {
			time.Sleep(lease*4/3 - time.Since(began))
		}
		resume()
		w.answer("old", append(answers, first)...)
		harness.Equal(w, "loads", w.db.Loads(), 1)
		if w.Redis != nil {
			harness.Equal(w, "locks left", len(w.Keys("#lock:*")), 0)
		}
	}, func(o *cache.Options) { o.LockLease = lease })
}

func TestSyncNoneWaitsForNobody(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		first, resume := w.lead(bg, n.variants.Unsynced, 1)
		w.miss(n.variants.Unsynced, 1, "old")
		resume()
		w.answer("old", first)
		w.hit(n.peer().variants.Unsynced, 1, "old")
	})
}

func TestAHundredKeysLoadSideBySide(t *testing.T) {
	eachCase(t, joining, func(w *world, n *node, v variant) {
		var arrived atomic.Int64
		all := make(chan struct{})
		w.db.AfterLoad.Always(func(context.Context) error {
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
		w.answer("nil", answers...)
	})
}

func TestACancelledLeaderIsReplaced(t *testing.T) {
	eachCase(t, joining, func(w *world, n *node, v variant) {
		ctx, cancel := context.WithCancel(bg)
		first, _ := w.lead(ctx, n.bind(v), 1)
		waiters := w.queue(bg, n.bind(v), 1, 5)
		cancel()
		w.answer("context canceled", first)
		w.answer("old", waiters...)
		harness.Equal(w, "loads", w.db.Loads(), 2)
		w.hit(n.peer().bind(v), 1, "old")
	})
}

func TestAnAnswerCutShortByItsContextGoesToNobodyElse(t *testing.T) {
	eachCase(t, joining, func(w *world, n *node, v variant) {
		ctx, cancel := context.WithCancel(bg)
		p := w.HoldThen(&w.db.AfterLoad, func() error { cancel(); return nil })
		first := ask(ctx, n.bind(v), 7)
		w.Await("the call reaches the source", p.Reached)
		w.db.set(row(7, "whole"))
		waiters := w.queue(bg, n.bind(v), 7, 5)
		p.Release()
		w.answer("nil", first)
		w.answer("whole", waiters...)
		n.saw(cache.EventSkipped, 1)
	})
}

func TestAWaiterLeavesWithItsOwnError(t *testing.T) {
	eachCase(t, joining, func(w *world, n *node, v variant) {
		first, resume := w.lead(bg, n.bind(v), 1)
		waiters := w.queue(bg, n.bind(v), 1, 3)
		hasty, cancel := context.WithTimeout(bg, 10*time.Millisecond)
		defer cancel()
		w.Is(harness.ErrorOf(v(n.variants, hasty, 1)), context.DeadlineExceeded)
		resume()
		w.answer("old", append(waiters, first)...)
		harness.Equal(w, "loads", w.db.Loads(), 1)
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
	}, func(w *world, n *node, e ending) {
		p, caught := w.HoldThen(&w.db.AfterLoad, e.end), make(chan any, 1)
		go func() {
			defer func() { caught <- recover() }()
			w.Errorf("the call returned %s", describe(e.read(n.variants, bg, 1)))
		}()
		w.Await("the call reaches the source", p.Reached)
		waiters := w.queue(bg, n.bind(e.read), 1, 5)
		p.Release()
		if got := harness.Receive(w, "the call returns", caught); got != e.caught {
			w.Errorf("recovered %v, want %v", got, e.caught)
		}
		w.answer("old", waiters...)
		harness.Equal(w, "loads", w.db.Loads(), 2)
	}, func(o *cache.Options) { o.LockLease = time.Hour })
}

func TestAnotherProcessTakesOverFromALockHolder(t *testing.T) {
	eachCase(t, map[string]error{"cancelled": context.Canceled, "failed": errDown}, func(w *world, n *node, cause error) {
		ctx, cancel := context.WithCancel(bg)
		defer cancel()
		p := w.HoldThen(&w.db.AfterLoad, func() error { return cause })
		first := ask(ctx, n.variants.Locked, 1)
		w.Await("the call reaches the source", p.Reached)
		waiters := w.queue(bg, n.peer().variants.Locked, 1, 5)
		if cause == context.Canceled { //nolint:errorlint // the case's own value
			cancel()
		} else {
			p.Release()
		}
		w.answer(cause.Error(), first)
		w.answer("old", waiters...)
		harness.Equal(w, "loads", w.db.Loads(), 2)
	}, func(o *cache.Options) { o.LockLease = time.Hour })
}

func TestAnErrorGoesToThoseWhoWaitedBeforeItsLoadBegan(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		p := w.HoldThen(&w.db.AfterLoad, func() error { return &StatusError{} })
		first := ask(bg, n.users.Get, 1)
		w.Await("the call reaches the source", p.Reached)
		late := w.queue(bg, n.users.Get, 1, 5)
		w.db.AfterLoad.Always(func(context.Context) error { return errDown })
		p.Release()
		w.answer("status", first)
		w.answer(errDown.Error(), late...)
		w.db.AfterLoad.Off()
		w.miss(n.users.Get, 1, "old")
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
	}, func(w *world, n *node, c patient) {
		first, resume := w.lead(bg, n.bind(c.read), 1)
		second := n
		if c.lock {
			second = n.peer()
		}
		if c.fail {
			w.loads(0, func() { w.Is(harness.ErrorOf(c.read(second.variants, bg, 1)), cache.ErrBusy) })
		} else {
			w.miss(second.bind(c.read), 1, "old")
			w.hit(second.bind(c.read), 1, "old")
		}
		second.saw(cache.EventBusy, 1)
		resume()
		w.answer("old", first)
		w.hit(second.bind(c.read), 1, "old")
	}, func(o *cache.Options) { o.LockLease = time.Hour })
}

func TestCallersWhoMissTogetherGetTheirOwnCopies(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		var seen sync.Map
		sorting := func(ctx context.Context, id int64) (*User, error) {
			u := harness.Must(n.users.Get(ctx, id))
			if _, shared := seen.LoadOrStore(&u.Roles[0], u); shared || slices.IsSorted(u.Roles) {
				w.Error("two callers have one slice")
			}
			slices.Sort(u.Roles)
			return u, nil
		}
		first, resume := w.lead(bg, sorting, 1)
		waiters := w.queue(bg, sorting, 1, 49)
		resume()
		w.answer("old", append(waiters, first)...)
		n.saw(cache.EventJoin, 49)
		n.everywhere(func(n *node) { harness.Equal(w, "the entry", harness.Must(n.users.Get(bg, 1)), row(1, "old")) })
	})
}

func TestALoadRunsOnItsCallersContextAndEndsBeforeTheCall(t *testing.T) {
	eachCase(t, joining, func(w *world, n *node, v variant) {
		ctx, cancel := context.WithCancel(tenant("ann"))
		ended := false // unguarded, so the race detector objects to a load that is left behind
		w.db.AfterLoad.Once(func(ctx context.Context) error {
			harness.Equal(w, "the context's value", tenantOf(ctx), "ann")
			cancel()
			<-ctx.Done()
			runtime.Gosched()
			ended = true
			return ctx.Err()
		})
		w.Is(harness.ErrorOf(v(n.variants, ctx, 1)), context.Canceled)
		harness.Equal(w, "the load has ended", ended, true)
	})
}

func TestALoaderMayCallTheDecorator(t *testing.T) {
	eachCase(t, joining, func(w *world, n *node, v variant) {
		w.db.AfterLoad.Once(func(ctx context.Context) error {
			harness.Equal(w, "another key", describe(v(n.variants, ctx, 2)), "old")
			harness.Equal(w, "its own key", describe(v(n.variants, ctx, 1)), "old")
			return nil
		})
		w.answer("old", ask(bg, n.bind(v), 1))
		w.hit(n.bind(v), 1, "old")
		w.hit(n.bind(v), 2, "old")
	})
}

func TestOneDecoratorMayWrapAnother(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		variants, users := harness.Must(NewCachedVariants(n.variants, n.Manager)), harness.Must(NewCachedUsers(n.users, n.Manager))
		for _, get := range []getter{variants.Plain, variants.Locked, variants.LocalOnly, users.Get} {
			w.loads(1, func() { w.answer("old", ask(bg, get, 1)) })
			w.hit(get, 1, "old")
		}
		for _, loads := range []int64{1, 0} {
			w.loads(loads, func() { harness.Equal(w, "rows", list(users.GetMany(bg, []int64{1, 2, 7})), "1=old 2=old") })
		}
		harness.Must(users.Save(bg, row(1, "new")))
		harness.Equal(w, "the row", describe(users.Get(bg, 1)), "new")

		keys := harness.Must(NewCachedKeys(n.keys, n.Manager)) // its methods have no context
		w.loads(1, func() {
			harness.Equal(w, "the title", harness.Receive(w, "the call returns", harness.Spawn(func() string { return keys.Title(1) })), keys.Title(1))
		})
	})
}

// Its wait would otherwise begin before Redis had answered anyone, or failed to.
func TestACallerWithABoundedWaitAsksRedisFirst(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	n, proxy := w.proxied()
	hold := proxy.Hold(redistest.Containing(w.Key("failing:1")))
	slowed := ask(bg, n.variants.Failing, 1)
	w.Await("the command is held", hold.Reached)
	w.miss(n.variants.Failing, 1, "old") // and not ErrBusy, behind a call that has no answer from Redis
	hold.Release()
	w.answer("old", slowed)
}

func TestACallerTakesAnEntryRatherThanWaitForALoad(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	n := w.start()
	slow, resume := w.lead(bg, n.users.Get, 1)
	harness.Must(n.users.Save(bg, row(1, "new")))
	w.answer("new", ask(bg, n.users.Get, 1))
	resume()
	w.answer("old", slow)
	n.everywhere(func(n *node) { w.hit(n.users.Get, 1, "new") })
}
