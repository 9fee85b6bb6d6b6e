package mistakes

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func overriding(caches map[string]cache.Override) harness.Option {
	return func(o *cache.Options) { o.Caches = caches }
}

var withATypo = overriding(map[string]cache.Override{"users": {}, "orders": {}, "usres": {Disabled: true}})

func TestAnUnknownOverrideIsReportedOnceTheDecoratorsAreBuilt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.NoRedis(t))
		n := w.StartAudited(secret, withATypo)
		time.Sleep(time.Hour) // a migration, say
		harness.Must(NewCachedUsers(w.db, n.Manager))
		time.Sleep(9 * time.Second)
		harness.Must(NewCachedOrders(w.db, n.Manager))
		time.Sleep(9 * time.Second)
		harness.Must(NewCachedOrders(w.db, n.Manager, cache.ForSource("east")))
		w.faults(n, 0)
		time.Sleep(2 * time.Second)
		w.faults(n, 1, `Options.Caches["usres"]`)
		w.Check(n.Close())
		w.faults(n, 1)
	})
}

func TestAnUnknownOverrideIsReportedAtClose(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service(withATypo)
		w.Check(s.Close())
		w.faults(s.Node, 1, `Options.Caches["usres"]`)
	})
}

var belowRefresh = overriding(map[string]cache.Override{"ranks": {TTL: time.Minute}})

func TestATTLBelowRefreshStartsAndIsReported(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service(belowRefresh)
		w.faults(s.Node, 1, `Options.Caches["ranks"].TTL of 1m0s`, "10m0s in Users.Rank", "now 30s")
		w.warm(s.users.Rank)
		if w.Redis != nil {
			harness.Equal(w, "the ttl holds", w.Redis.PTTL(bg, w.Key("ranks:1")).Val() <= time.Minute, true)
		}
	})
}

func TestATTLBelowRefreshStillReloadsAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.NoRedis(t))
		s := w.service(belowRefresh)
		w.warm(s.users.Rank)
		time.Sleep(40 * time.Second)
		harness.Must(s.users.Rank(bg, 1))
		synctest.Wait()
		harness.Equal(w, "misses and reloads", []int{s.Count(cache.EventMiss), s.Count(cache.EventRefresh)}, []int{1, 1})
	})
}
