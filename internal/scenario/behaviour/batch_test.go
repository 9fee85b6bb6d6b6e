package behaviour

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestABatchAsksOnlyForWhatIsMissing(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.miss(n.users.Get, 2, "old")
		s.db.renameAll("new")
		ids := []int64{3, 7, 1, 2, 3, 7}
		n.everywhere(func(n *node) {
			equal(s, "the slice", list(n.users.GetMany(bg, ids)), "3=new 1=new 2=old")
			equal(s, "the map", must(n.users.GetMap(bg, ids)), map[int64]*User{1: row(1, "new"), 2: row(2, "old"), 3: row(3, "new")})
			s.hit(n.users.Get, 1, "new")
			s.hit(n.users.Get, 7, ErrNone.Error())
		})
		equal(s, "asked", s.db.asked, [][]int64{{3, 7, 1}})
		equal(s, "the caller's slice", ids, []int64{3, 7, 1, 2, 3, 7})
		equal(s, "no ids", list(n.users.GetMany(bg, nil)), "")

		equal(s, "the size of a cold map", len(must(n.users.GetMap(bg, []int64{8, 1}))), 1)
		s.hit(n.users.Get, 8, ErrNone.Error())
		s.miss(single(n.tagged.GetMany), 7, "nil")
		s.miss(n.tagged.Get, 7, "nil") // it has no notfound to return
	})
}

func TestABatchsConditionIsPerElement(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.miss(n.users.Get, 2, "old")
		s.db.renameAll("new")
		for range 2 {
			equal(s, "rows", list(n.users.GetOdd(bg, 1, 2, 3, 2)), "1=new 2=new 3=new")
		}
		equal(s, "asked", s.db.asked, [][]int64{{1, 2, 3}, {2}})
		s.hit(n.users.Get, 2, "old")
	})
}

func TestABatchThatDoesNotMatchStoresNothing(t *testing.T) {
	eachCase(t, map[string]int64{"unasked": 8, "twice": 3}, func(s *site, n *node, extra int64) {
		s.miss(n.users.Get, 1, "old")
		s.db.tamper = func(us []*User) []*User { return append(us, row(extra, "extra")) }
		equal(s, "rows", list(n.users.GetMany(bg, []int64{1, 2, 3})), fmt.Sprint("3=old 2=old 1=old ", extra, "=extra"))
		n.saw(cache.EventFault, 1)
		n.saw(cache.EventLoadError, 0)
		s.miss(n.users.Get, 2, "old")
		s.miss(n.users.Get, 3, "old")
	})
}

func TestABatchsErrorIsNotCached(t *testing.T) {
	eachCase(t, map[string]error{"failure": errDown, "notfound": ErrNone}, func(s *site, n *node, err error) {
		s.db.queried.fail(err)
		s.is(errorOf(n.users.GetMany(bg, []int64{1, 7})), err)
		s.miss(n.users.Get, 1, "old")
		equal(s, "a failure is reported", n.seen(cache.EventLoadError) == 1, err == errDown) //nolint:errorlint // the case's own value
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
	check := func(s *site, n *node, proxies ...*redistest.Proxy) {
		ids := s.db.fill(1100)
		must(n.users.GetMany(bg, slices.Clone(ids[1000:]))) // loads the script
		for _, pass := range []struct{ loads, trips int64 }{{1, 4}, {0, 1}} {
			reader := n.peer()
			var before []int64
			for _, p := range proxies {
				before = append(before, p.RoundTrips())
			}
			s.loads(pass.loads, func() { equal(s, "rows", len(must(reader.users.GetMany(bg, ids[:1000]))), 1000) })
			for i, p := range proxies {
				if got := p.RoundTrips() - before[i]; got < 1 || got > pass.trips {
					s.Errorf("master %d took %d round trips, want 1 to %d", i, got, pass.trips)
				}
			}
		}
	}
	t.Parallel()
	t.Run("standalone", func(t *testing.T) {
		s := onRedis(t)
		n, proxy := s.proxied()
		check(s, n, proxy)
	})
	t.Run("cluster", func(t *testing.T) {
		s, cluster := onRedis(t), redistest.StartCluster(t)
		var proxies []*redistest.Proxy
		for _, addr := range cluster.Addrs {
			proxies = append(proxies, redistest.StartProxy(t, addr))
		}
		check(s, s.start(via(cluster.ClientVia(redistest.Through(proxies...)))), proxies...)
	})
}

// BenchmarkBatch reads each size cold and then warm. Compare ns/key and B/op between sizes.
func BenchmarkBatch(b *testing.B) {
	own := redistest.Start(b).Client()
	for _, size := range []int{1_000, 10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			db, m := newDatabase(), must(cache.New(cache.Options{Redis: own, Prefix: "b", Timeout: patience}))
			defer m.Close()
			ids, users := db.fill(size), must(NewCachedUsers(db, m))
			b.ReportAllocs()
			for b.Loop() {
				must(0, m.Evict(bg, cache.All("users")))
				must(users.GetMany(bg, ids))
				must(users.GetMany(bg, ids))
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
	eachTier(t, func(s *site, n *node) {
		if s.redis != nil { // a server of its own, since every other test lists its keys
			n = s.start(via(redistest.Start(s).Client()))
		}
		ids := s.db.fill(size)
		s.loads(1, func() {
			n.everywhere(func(n *node) {
				same := func(u *User, id int64) bool { return u.ID == id }
				equal(s, "every row, in order", slices.EqualFunc(must(n.users.GetMany(bg, ids)), ids, same), true)
			})
		})
	})
}
