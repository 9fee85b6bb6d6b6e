package promises

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestContract(t *testing.T) {
	on(t, withAndWithout, func(t *testing.T, w *world) {
		a, b := w.pair()
		contract(t, w, a, b)
	})
}

func TestContractOverASentinelFailover(t *testing.T) {
	t.Parallel()
	s := redistest.StartSentinel(t)
	w := newWorld(t, harness.OnSentinel(s))
	// go-redis has two clients for Sentinel, and this one would read from replicas.
	spread := s.Options(nil)
	spread.RouteRandomly = true
	client := redis.NewFailoverClusterClient(spread)
	t.Cleanup(func() { _ = client.Close() })
	a, b := w.node(), w.node(harness.Using(client))
	t.Run("before", func(t *testing.T) { contract(t, w, a, b) })

	w.Check(s.Failover())
	for _, n := range []*node{a, b} {
		w.Eventually("a node that only reads leaves the old master", func() bool {
			counts := harness.CommandsDuring([]*redistest.Server{s.Replica()}, func() { w.recovered(n) })[0]
			return counts["get"]+counts["mget"] == 0
		})
	}
	t.Run("after", func(t *testing.T) { contract(t, w, a, b) })
}

// A way is a reader, and a writer that must evict what it reads.
type way struct {
	name        string
	read, write func(Users) getter
	// null says that the writer also evicts "there is none", which has no tag from the result.
	null bool
}

func ways() (all []way) {
	writers := map[string]func(Users) getter{
		"key": func(u Users) getter { return rowless(u.Update) },
		"put": func(u Users) getter { return u.Save },
		"tag": func(u Users) getter { return rowless(u.UpdateByTag) },
		"all": func(u Users) getter { return rowless(u.UpdateAll) },
	}
	for name, write := range writers {
		all = append(all,
			way{"get, " + name, func(u Users) getter { return u.Get }, write, true},
			way{"batch, " + name, func(u Users) getter { return batched(u.GetMany) }, write, true})
	}
	find := func(u Users) getter { return u.Find }
	return append(all,
		way{"find, tag from the result", find, func(u Users) getter { return rowless(u.UpdateByOrg) }, false},
		way{"find, all", find, writers["all"], true})
}

var tiers = map[string]func(*node) Users{
	"both tiers": func(n *node) Users { return n.users },
	"local=off":  func(n *node) Users { return n.strict },
	"remote=off": func(n *node) Users { return n.private },
}

// contract is what holds on every store. It can run again on the same nodes.
func contract(t *testing.T, shared *world, a, b *node) {
	errorsBefore := a.Count(cache.EventRedisError) + b.Count(cache.EventRedisError)
	run := func(name string, test func(t *testing.T, w *world, id int)) {
		t.Run(name, func(t *testing.T) {
			w := &world{shared.In(t), shared.db}
			w.heard(a, b)
			w.heard(b, a)
			test(t, w, int(serial.Add(1))*1000)
		})
	}
	for tier, of := range tiers {
		for _, way := range ways() {
			run(tier+"/"+way.name, func(_ *testing.T, w *world, id int) { evictionHolds(w, a, b, of, way, id) })
		}
		run(tier+"/puts", func(_ *testing.T, w *world, id int) { putsRace(w, a, b, of, id) })
	}
	for name, test := range map[string]func(*testing.T, *world, *node, *node, int){
		"entries are shared": entriesAreShared, "evictions are narrow": evictionsAreNarrow, "scopes": scopes,
		"sources": sources, "lock": oneLoadUnderLock, "stale": evictedIsNeverStale, "refresh": refreshRaces,
		"force": forceRaces,
	} {
		run(name, func(t *testing.T, w *world, id int) { test(t, w, a, b, id) })
	}
	if a.Count(cache.EventRedisError)+b.Count(cache.EventRedisError) != errorsBefore {
		t.Errorf("Redis errors: %q, %q", a.redisErrors(), b.redisErrors())
	}
}

func evictionHolds(w *world, a, b *node, of func(*node) Users, way way, id int) {
	read := way.read(of(a))
	for _, writer := range []*node{a, b} {
		write := func(id int) { w.version(bg, way.write(of(writer)), id) }
		settle := func() {
			if of(a) != a.strict {
				w.heard(a, writer)
			}
		}
		ids := []int{id}
		if way.null {
			ids = append(ids, -id)
		}
		for _, id := range ids {
			w.miss(read, id, 0)
			w.hit(read, id, 0)
			write(id)
			settle()
			w.read(read, id, 1)

			// The source has answered, and a write comes and goes before that answer is stored.
			id++
			harness.Equal(w, "the raced read", w.version(harness.Meanwhile(func() { write(id) }), read, id), 0)
			settle()
			w.read(read, id, 1)
			w.heard(a, writer)
			w.read(read, id, 1)
			w.hit(read, id, 1)
		}
		id += 20
	}
}

func putsRace(w *world, a, b *node, of func(*node) Users, id int) {
	mine := of(a)
	w.read(mine.Save, id, 1)
	w.hit(mine.Get, id, 1)
	for _, rival := range []*node{a, b} {
		theirs := of(rival)
		for _, write := range []getter{theirs.Save, rowless(theirs.Update), rowless(theirs.UpdateByTag), rowless(theirs.UpdateAll)} {
			id++
			w.version(harness.Meanwhile(func() { w.version(bg, write, id) }), mine.Save, id)
			if mine == a.private {
				w.heard(a, rival)
			}
			w.read(mine.Get, id, 2)
			w.read(theirs.Get, id, 2)
		}
	}
	// A write to another key is no rival.
	w.heard(a, b)
	id++
	w.version(harness.Meanwhile(func() { w.read(of(b).Save, id+1, 1) }), mine.Save, id)
	w.hit(mine.Get, id, 1)
}

func entriesAreShared(t *testing.T, w *world, a, b *node, id int) {
	w.miss(a.users.Get, id, 0)
	w.hit(b.users.Get, id, 0)
	w.miss(a.users.Find, id, 0)
	w.hit(b.users.Find, id, 0)

	ids := make([]int, 300)
	for i := range ids {
		ids[i] = id + i
	}
	harness.Equal(t, "rows", len(harness.Must(a.users.GetMany(bg, ids))), len(ids))
	rows := harness.Must(b.users.GetMany(harness.Meanwhile(func() { t.Error("the batch was loaded again") }), ids))
	harness.Equal(t, "the last row", rows[len(ids)-1].ID, ids[len(ids)-1])
	w.hit(b.users.Get, id+7, 0)
}

func evictionsAreNarrow(t *testing.T, w *world, a, _ *node, id int) {
	for _, id := range []int{id, id + 1, id + 10} {
		for _, get := range []getter{a.users.Get, a.strict.Get, a.strict.Find, a.extras.GetUser} {
			w.miss(get, id, 0)
		}
	}
	w.Check(a.Evict(bg, cache.All("user"), cache.Key("strict", id), cache.Tag("org", orgOf(id))))
	w.miss(a.extras.GetUser, id, 0)
	w.hit(a.users.Get, id, 0)
	w.miss(a.strict.Get, id, 0)
	w.hit(a.strict.Get, id+1, 0)
	w.miss(a.strict.Find, id+1, 0)
	w.hit(a.strict.Find, id+10, 0)

	w.Check(a.Evict(bg, cache.Tag("row", id+1)))
	w.miss(a.users.Get, id+1, 0)
	w.miss(a.strict.Get, id+1, 0)
	w.hit(a.users.Get, id+10, 0)

	w.Check(a.Evict(bg, cache.All("users")))
	w.miss(a.users.Get, id+10, 0)
	w.hit(a.extras.GetUser, id, 0)
}

func scopes(t *testing.T, w *world, a, b *node, id int) {
	in := func(tenant string) getter {
		return func(ctx context.Context, id int) (*Row, error) { return a.extras.GetIn(ctx, tenant, id) }
	}
	w.miss(in("x"), id, 0)
	w.miss(in("xy"), id, 0)
	for _, target := range []cache.Target{cache.All("scoped"), cache.Key("scoped", id), cache.Tag("doc", id)} {
		w.Check(b.Evict(bg, target.In("x")))
		w.heard(a, b)
		w.miss(in("x"), id, 0)
		w.hit(in("xy"), id, 0)

		w.Check(b.Evict(bg, target.In("")))
		w.heard(a, b)
		w.miss(in("x"), id, 0)
		w.miss(in("xy"), id, 0)
	}
	w.version(harness.Meanwhile(func() { w.Check(b.extras.UpdateIn(bg, "x", id+1)) }), in("x"), id+1)
	w.heard(a, b)
	w.miss(in("x"), id+1, 1)
	w.hit(in("xy"), id, 0)
}

func sources(t *testing.T, w *world, a, _ *node, id int) {
	db := newTable()
	db.change(id)
	other := harness.Must(NewCachedUsers(db, a.Manager, cache.ForSource("other")))
	w.miss(a.users.Get, id, 0)
	w.miss(other.Get, id, 1)
	for _, target := range []cache.Target{cache.All("users"), cache.Key("users", id), cache.Tag("row", id)} {
		w.Check(a.Evict(bg, target.From("other")))
		w.hit(a.users.Get, id, 0)
		w.miss(other.Get, id, 1)
	}
}

func oneLoadUnderLock(t *testing.T, w *world, a, b *node, id int) {
	before := w.db.Loads()
	holder := w.paused(a.extras.GetLocked, id)
	waiter := w.blocked(b.extras.GetLocked, id)
	harness.Equal(t, "versions", fmt.Sprint(holder.finish(), waiter.finish()), "0 0")
	harness.Equal(t, "loads", w.db.Loads()-before, 1)

	id++
	holder = w.paused(a.extras.GetLocked, id)
	w.db.change(id)
	w.Check(b.Evict(bg, cache.Key("locked", id)))
	waiter = w.waiting(b.extras.GetLocked, id)
	harness.Equal(t, "versions after a write", fmt.Sprint(holder.finish(), waiter.finish()), "0 1")
}

func evictedIsNeverStale(t *testing.T, w *world, a, b *node, id int) {
	for _, target := range []cache.Target{cache.Key("stale", id), cache.All("stale")} {
		w.miss(a.extras.GetStale, id, 0)
		w.Eventually("the entry is stale", func() bool {
			loaded := false
			w.version(harness.Meanwhile(func() { loaded = true }), a.extras.GetStale, id)
			return loaded
		})
		w.Eventually("a load fails", func() bool {
			loaded := false
			row, err := a.extras.GetStale(harness.Failing(harness.Meanwhile(func() {
				loaded = true
				w.Check(b.Evict(bg, target))
			}), errSourceDown), id)
			if loaded && !errors.Is(err, errSourceDown) {
				t.Fatalf("got %+v, %v after an eviction; want the source's error", row, err)
			}
			return loaded
		})
	}
}

func refreshRaces(t *testing.T, w *world, a, b *node, id int) {
	w.miss(a.extras.GetRefreshed, id, 0)
	before := a.Stats()["refreshed"].Refreshes
	var evicted error
	ctx := harness.Meanwhile(func() {
		w.db.change(id)
		evicted = b.Evict(bg, cache.Key("refreshed", id))
	})
	// Only a reload reaches the source, and once it has, no further read starts another.
	w.Eventually("a reload begins", func() bool {
		if w.db.row(bg, id, 0).Version == 0 {
			w.version(ctx, a.extras.GetRefreshed, id)
			return false
		}
		return true
	})
	w.Eventually("the reload ends", func() bool { return a.Stats()["refreshed"].Refreshes > before })
	w.Check(evicted)
	w.read(b.extras.GetRefreshed, id, 1)
	w.heard(a, b)
	w.read(a.extras.GetRefreshed, id, 1)
}

func forceRaces(t *testing.T, w *world, a, b *node, id int) {
	w.miss(a.strict.Get, id, 0)
	w.version(cache.WithForce(harness.Meanwhile(func() { w.Check(b.strict.Update(bg, id)) })), a.strict.Get, id)
	w.read(a.strict.Get, id, 1)

	w.version(cache.WithForce(harness.Meanwhile(func() { w.Check(a.users.UpdateByTag(bg, id)) })), a.users.Get, id)
	w.read(a.users.Get, id, 2)
}
