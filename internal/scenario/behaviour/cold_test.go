package behaviour

import (
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
)

// chill makes the reader miss often enough in a row that it expects to miss again.
func (w *world) chill(get getter) {
	w.Helper()
	for _, id := range w.db.fill(20)[10:] {
		w.miss(get, id, "old")
	}
}

func TestAColdCacheSavesARoundTrip(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	n, proxy := w.proxied()
	trips := func(what string, want int64, read func(getter, int64, string), id int64) {
		w.Helper()
		before := proxy.RoundTrips()
		read(n.users.Get, id, "old")
		harness.Equal(w, "round trips of "+what, proxy.RoundTrips()-before, want)
	}
	w.chill(n.users.Get)
	trips("a miss among misses", 2, w.miss, 1)
	w.miss(n.peer().users.Get, 2, "old")
	trips("a hit among misses", 1, w.hit, 2)
	trips("a miss after a hit", 3, w.miss, 3)
}

// Its wait would otherwise begin before Redis had answered anyone, or failed to.
func TestAColdCacheWithABoundedWaitAsksRedisFirst(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	n, proxy := w.proxied()
	w.chill(n.variants.Failing)
	hold := proxy.Hold(redistest.Containing(w.Key("failing:1")))
	slowed := ask(bg, n.variants.Failing, 1)
	w.Await("the command is held", hold.Reached)
	w.miss(n.variants.Failing, 1, "old") // and not ErrBusy, behind a call that has no answer from Redis
	hold.Release()
	w.answer("old", slowed)
}

func TestAColdCacheTakesAnEntryRatherThanWaitForALoad(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	n := w.start()
	w.chill(n.users.Get)
	slow, resume := w.lead(bg, n.users.Get, 1)
	harness.Must(n.users.Save(bg, row(1, "new")))
	w.answer("new", ask(bg, n.users.Get, 1))
	resume()
	w.answer("old", slow)
	n.everywhere(func(n *node) { w.hit(n.users.Get, 1, "new") })
}
