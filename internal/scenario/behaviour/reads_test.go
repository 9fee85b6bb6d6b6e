package behaviour

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

func TestForceAndBypass(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.warm(n.users.Get)
		s.db.renameAll("new")
		s.miss(with(cache.WithBypass(bg), n.users.Get), 1, "new")
		s.miss(with(cache.WithBypass(bg), single(n.users.GetMany)), 1, "new")
		s.db.queried.fail(errDown)
		s.miss(with(cache.WithForce(bg), n.users.Get), 1, errDown.Error())
		equal(s, "not forced", describe(n.users.GetFresh(bg, 1, false)), "old")
		s.miss(with(cache.WithForce(bg), n.users.Get), 1, "new")
		s.miss(with(cache.WithForce(bg), single(n.users.GetMany)), 2, "new")
		equal(s, "forced", describe(n.users.GetFresh(bg, 3, true)), "new")
		n.everywhere(func(n *node) {
			s.loads(0, func() { equal(s, "rows", list(n.users.GetMany(bg, []int64{1, 2, 3})), "1=new 2=new 3=new") })
		})
	})
}

func TestNotFound(t *testing.T) {
	eachTier(t, func(s *site, n *node) {
		s.db.none = fmt.Errorf("query: %w", ErrNone)
		s.miss(n.users.Get, 7, s.db.none.Error())
		s.miss(n.variants.NoNull, 7, s.db.none.Error())
		s.miss(n.variants.NoNull, 7, s.db.none.Error())
		for _, code := range []int{500, 404} {
			s.db.none = &StatusError{Code: code}
			s.miss(n.variants.Coded, 7, "status")
		}
		n.everywhere(func(n *node) {
			s.hit(n.users.Get, 7, ErrNone.Error())
			equal[error](s, "the built error", errorOf(n.variants.Coded(bg, 7)), &StatusError{404, 7})
		})
	})
}

var lifetimes = []struct {
	key         string
	read        variant
	id          int64
	least, most time.Duration
}{
	{"plain:1", Variants.Plain, 1, 54 * time.Second, time.Minute},
	{"plain:7", Variants.Plain, 7, 27 * time.Second, 30 * time.Second},
	{"lasting:1", Variants.Lasting, 1, time.Hour, time.Hour},
	{"jittered:1", Variants.Jittered, 1, time.Hour / 2, time.Hour},
	{"computed:2", Variants.Computed, 2, 2 * time.Hour, 2 * time.Hour},
	{"user:1", Variants.User, 1, 9 * time.Hour, 10 * time.Hour},
	{"brief:1", Variants.Brief, 1, 200 * time.Millisecond, 200 * time.Millisecond},
	{"brief:7", Variants.Brief, 7, 200 * time.Millisecond, 200 * time.Millisecond},
}

func overridden(o *cache.Options) {
	o.Caches = map[string]cache.Override{"user": {TTL: 10 * time.Hour}}
}

func TestLifetimesInProcess(t *testing.T) {
	for _, l := range lifetimes {
		synctest.Test(t, func(t *testing.T) {
			s := inProcess(t)
			get := s.start(overridden).bind(l.read)
			name := describe(get(bg, l.id))
			time.Sleep(l.least - time.Millisecond)
			s.hit(get, l.id, name)
			time.Sleep(l.most - l.least + time.Millisecond)
			s.miss(get, l.id, name)
		})
	}
}

func TestLifetimesOnRedis(t *testing.T) {
	t.Parallel()
	s := onRedis(t)
	n := s.start(overridden)
	for _, l := range lifetimes {
		began := time.Now()
		must(l.read(n.variants, bg, l.id))
		left := must(client.PTTL(bg, s.key(l.key)).Result())
		if left > l.most || left < l.least-time.Since(began)-2*time.Millisecond {
			t.Errorf("%s has %v left, want %v to %v", l.key, left, l.least, l.most)
		}
	}
	s.warm(n.variants.BrieflyLocal)
	time.Sleep(210 * time.Millisecond)
	s.miss(n.variants.Brief, 1, "old") // the local copy ends with the entry
	s.hit(n.variants.BrieflyLocal, 1, "old")
	n.saw(cache.EventRemoteHit, 1)

	minutes := map[time.Duration]bool{}
	for id := range int64(20) {
		s.db.set(row(id+10, ""))
		must(n.variants.Jittered(bg, id+10))
		minutes[must(client.PTTL(bg, s.key(fmt.Sprint("jittered:", id+10))).Result())/time.Minute] = true
	}
	equal(s, "jitter spreads lifetimes", len(minutes) > 3, true)
}

func TestTiers(t *testing.T) {
	t.Parallel()
	s := onRedis(t)
	a := s.start()
	b, proxy := s.proxied()
	s.warm(a.users.Get, a.variants.RemoteOnly, a.variants.Locked, a.tagged.Get, a.variants.LocalOnly, a.variants.Shared)
	trips := func(get getter, counts ...int64) {
		s.Helper()
		for _, want := range counts {
			before := proxy.RoundTrips()
			s.hit(get, 1, "old")
			equal(s, "round trips", proxy.RoundTrips()-before, want)
		}
	}
	trips(b.users.Get, 1, 0)
	trips(b.variants.Locked, 1, 0)
	trips(b.variants.RemoteOnly, 1, 1)
	trips(b.tagged.Get, 2, 0)
	s.warm(b.variants.LocalOnly)
	trips(b.variants.LocalOnly, 0)
	equal(s, "immutable hits share a value", must(b.variants.Shared(bg, 2)) == must(b.variants.Shared(context.TODO(), 2)), true)
	equal(s, "keys under remote=off", len(s.keys("localonly*")), 0)
	equal(s, "records in the log, which reads add none to", must(client.XLen(bg, s.key("#log")).Result()), 1)
	must(a.variants.Save(bg, row(1, "new")))
	s.eventually("the eviction", func() bool { return describe(b.variants.LocalOnly(bg, 1)) == "new" })
}
