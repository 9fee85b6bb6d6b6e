package behaviour

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestABatchAsksOnlyForWhatIsMissing(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.miss(n.users.Get, 2, "old")
		w.db.renameAll("new")
		ids := []int64{3, 7, 1, 2, 3, 7}
		n.everywhere(func(n *node) {
			harness.Equal(w, "the slice", list(n.users.GetMany(bg, ids)), "3=new 1=new 2=old")
			harness.Equal(w, "the map", harness.Must(n.users.GetMap(bg, ids)), map[int64]*User{1: row(1, "new"), 2: row(2, "old"), 3: row(3, "new")})
			w.hit(n.users.Get, 1, "new")
			w.hit(n.users.Get, 7, ErrNone.Error())
		})
		harness.Equal(w, "asked", w.db.asked, [][]int64{{3, 7, 1}})
		harness.Equal(w, "the caller's slice", ids, []int64{3, 7, 1, 2, 3, 7})
		harness.Equal(w, "no ids", list(n.users.GetMany(bg, nil)), "")

		harness.Equal(w, "the size of a cold map", len(harness.Must(n.users.GetMap(bg, []int64{8, 1}))), 1)
		w.hit(n.users.Get, 8, ErrNone.Error())
		w.miss(single(n.tagged.GetMany), 7, "nil")
		w.miss(n.tagged.Get, 7, "nil") // it has no notfound to return
	})
}

func TestABatchsConditionIsPerElement(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.miss(n.users.Get, 2, "old")
		w.db.renameAll("new")
		for range 2 {
			harness.Equal(w, "rows", list(n.users.GetOdd(bg, 1, 2, 3, 2)), "1=new 2=new 3=new")
		}
		harness.Equal(w, "asked", w.db.asked, [][]int64{{1, 2, 3}, {2}})
		w.hit(n.users.Get, 2, "old")
	})
}

func TestABatchThatDoesNotMatchStoresNothing(t *testing.T) {
	eachCase(t, map[string]int64{"unasked": 8, "twice": 3}, func(w *world, n *node, extra int64) {
		w.miss(n.users.Get, 1, "old")
		w.db.tamper = func(us []*User) []*User { return append(us, row(extra, "extra")) }
		harness.Equal(w, "rows", list(n.users.GetMany(bg, []int64{1, 2, 3})), fmt.Sprint("3=old 2=old 1=old ", extra, "=extra"))
		n.saw(cache.EventFault, 1)
		n.saw(cache.EventLoadError, 0)
		w.miss(n.users.Get, 2, "old")
		w.miss(n.users.Get, 3, "old")
	})
}

func TestABatchsErrorIsNotCached(t *testing.T) {
	eachCase(t, map[string]error{"failure": errDown, "notfound": ErrNone}, func(w *world, n *node, err error) {
		w.db.AfterLoad.FailOnce(err)
		w.Is(harness.ErrorOf(n.users.GetMany(bg, []int64{1, 7})), err)
		w.miss(n.users.Get, 1, "old")
		harness.Equal(w, "a failure is reported", n.Count(cache.EventLoadError) == 1, err == errDown) //nolint:errorlint // the case's own value
	})
}

func (d *database) fill(n int) (ids []int64) {
	for id := range int64(n) {
		d.set(row(id+1, "old"))
		ids = append(ids, id+1)
	}
	return ids
}

func TestAThousandKeysTakeFewRoundTrips(t *testing.T) {
	check := func(w *world, n *node, proxies ...*redistest.Proxy) {
		ids := w.db.fill(1100)
		harness.Must(n.users.GetMany(bg, slices.Clone(ids[1000:]))) // loads the script
		for _, pass := range []struct{ loads, trips int64 }{{1, 4}, {0, 1}} {
			reader := n.peer()
			var before []int64
			for _, p := range proxies {
				before = append(before, p.RoundTrips())
			}
			w.loads(pass.loads, func() { harness.Equal(w, "rows", len(harness.Must(reader.users.GetMany(bg, ids[:1000]))), 1000) })
			for i, p := range proxies {
				if got := p.RoundTrips() - before[i]; got < 1 || got > pass.trips {
					w.Errorf("master %d took %d round trips, want 1 to %d", i, got, pass.trips)
				}
			}
		}
	}
	t.Parallel()
	t.Run("standalone", func(t *testing.T) {
		w := onRedis(t)
		n, proxy := w.proxied()
		check(w, n, proxy.Proxy)
	})
	t.Run("cluster", func(t *testing.T) {
		w, cluster := onRedis(t), redistest.StartCluster(t)
		var proxies []*redistest.Proxy
		for _, addr := range cluster.Addrs {
			proxies = append(proxies, redistest.StartProxy(t, addr))
		}
		check(w, w.start(harness.Using(cluster.ClientVia(redistest.Through(proxies...)))), proxies...)
	})
}

// BenchmarkBatch reads each size cold and then warm. Compare ns/key and B/op between sizes.
func BenchmarkBatch(b *testing.B) {
	own := redistest.Start(b).Client()
	for _, size := range []int{1_000, 10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			db, m := newDatabase(), harness.Must(cache.New(cache.Options{Redis: own, Prefix: "b", Timeout: harness.Patience}))
			defer m.Close()
			ids, users := db.fill(size), harness.Must(NewCachedUsers(db, m))
			b.ReportAllocs()
			for b.Loop() {
				harness.Must(0, m.Evict(bg, cache.All("users")))
				harness.Must(users.GetMany(bg, ids))
				harness.Must(users.GetMany(bg, ids))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*size), "ns/key")
		})
	}
}

func TestAHugeBatch(t *testing.T) {
	size := 100_000
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		size = 5_000 // still several round trips, in the time that the race detector allows
	}
	eachTier(t, func(w *world, n *node) {
		if w.Redis != nil { // a server of its own, since every other test lists its keys
			n = w.start(harness.Using(redistest.Start(w).Client()))
		}
		ids := w.db.fill(size)
		w.loads(1, func() {
			n.everywhere(func(n *node) {
				same := func(u *User, id int64) bool { return u.ID == id }
				harness.Equal(w, "every row, in order", slices.EqualFunc(harness.Must(n.users.GetMany(bg, ids)), ids, same), true)
			})
		})
	})
}
