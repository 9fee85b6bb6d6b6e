package behaviour

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestForceAndBypass(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.warm(n.users.Get)
		w.db.renameAll("new")
		w.miss(with(cache.WithBypass(bg), n.users.Get), 1, "new")
		w.miss(with(cache.WithBypass(bg), single(n.users.GetMany)), 1, "new")
		w.db.AfterLoad.FailOnce(errDown)
		w.miss(with(cache.WithForce(bg), n.users.Get), 1, errDown.Error())
		harness.Equal(w, "not forced", describe(n.users.GetFresh(bg, 1, false)), "old")
		w.miss(with(cache.WithForce(bg), n.users.Get), 1, "new")
		w.miss(with(cache.WithForce(bg), single(n.users.GetMany)), 2, "new")
		harness.Equal(w, "forced", describe(n.users.GetFresh(bg, 3, true)), "new")
		n.everywhere(func(n *node) {
			w.loads(0, func() { harness.Equal(w, "rows", list(n.users.GetMany(bg, []int64{1, 2, 3})), "1=new 2=new 3=new") })
		})
	})
}

func TestNotFound(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		w.db.none = fmt.Errorf("query: %w", ErrNone)
		w.miss(n.users.Get, 7, w.db.none.Error())
		w.miss(n.variants.NoNull, 7, w.db.none.Error())
		w.miss(n.variants.NoNull, 7, w.db.none.Error())
		for _, code := range []int{500, 404} {
			w.db.none = &StatusError{Code: code}
			w.miss(n.variants.Coded, 7, "status")
		}
		n.everywhere(func(n *node) {
			w.hit(n.users.Get, 7, ErrNone.Error())
			harness.Equal[error](w, "the built error", harness.ErrorOf(n.variants.Coded(bg, 7)), &StatusError{404, 7})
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
			w := inProcess(t)
			get := w.start(overridden).bind(l.read)
			name := describe(get(bg, l.id))
			time.Sleep(l.least - time.Millisecond)
			w.hit(get, l.id, name)
			time.Sleep(l.most - l.least + time.Millisecond)
			w.miss(get, l.id, name)
		})
	}
}

func TestLifetimesOnRedis(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	n := w.start(overridden)
	for _, l := range lifetimes {
		began := time.Now()
		harness.Must(l.read(n.variants, bg, l.id))
		left := harness.Must(w.Redis.PTTL(bg, w.Key(l.key)).Result())
		if left > l.most || left < l.least-time.Since(began)-2*time.Millisecond {
			t.Errorf("%s has %v left, want %v to %v", l.key, left, l.least, l.most)
		}
	}
	w.warm(n.variants.BrieflyLocal)
	time.Sleep(210 * time.Millisecond)
	w.miss(n.variants.Brief, 1, "old") // the local copy ends with the entry
	w.hit(n.variants.BrieflyLocal, 1, "old")
	n.saw(cache.EventRemoteHit, 1)

	minutes := map[time.Duration]bool{}
	for id := range int64(20) {
		w.db.set(row(id+10, ""))
		harness.Must(n.variants.Jittered(bg, id+10))
		minutes[harness.Must(w.Redis.PTTL(bg, w.Key(fmt.Sprint("jittered:", id+10))).Result())/time.Minute] = true
	}
	harness.Equal(w, "jitter spreads lifetimes", len(minutes) > 3, true)
}

func TestTiers(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	a := w.start()
	b, proxy := w.proxied()
	w.warm(a.users.Get, a.variants.RemoteOnly, a.variants.Locked, a.tagged.Get, a.variants.LocalOnly, a.variants.Shared)
	trips := func(get getter, counts ...int64) {
		w.Helper()
		for _, want := range counts {
			before := proxy.RoundTrips()
			w.hit(get, 1, "old")
			harness.Equal(w, "round trips", proxy.RoundTrips()-before, want)
		}
	}
	trips(b.users.Get, 1, 0)
	trips(b.variants.Locked, 1, 0)
	trips(b.variants.RemoteOnly, 1, 1)
	trips(b.tagged.Get, 2, 0)
	w.warm(b.variants.LocalOnly)
	trips(b.variants.LocalOnly, 0)
	harness.Equal(w, "immutable hits share a value", harness.Must(b.variants.Shared(bg, 2)) == harness.Must(b.variants.Shared(context.TODO(), 2)), true)
	harness.Equal(w, "keys under remote=off", len(w.Keys("localonly*")), 0)
	harness.Equal(w, "records in the log, which reads add none to", harness.Must(w.Redis.XLen(bg, w.LogKey()).Result()), 1)
	harness.Must(a.variants.Save(bg, row(1, "new")))
	w.Eventually("the eviction", func() bool { return describe(b.variants.LocalOnly(bg, 1)) == "new" })
}
