package behaviour

import (
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
)

// chill makes the reader miss often enough in a row that it expects to miss again.
func (s *site) chill(get getter) {
	s.Helper()
	for _, id := range s.db.fill(20)[10:] {
		s.miss(get, id, "old")
	}
}

func TestAColdCacheSavesARoundTrip(t *testing.T) {
	t.Parallel()
	s := onRedis(t)
	n, proxy := s.proxied()
	trips := func(what string, want int64, read func(getter, int64, string), id int64) {
		s.Helper()
		before := proxy.RoundTrips()
		read(n.users.Get, id, "old")
		equal(s, "round trips of "+what, proxy.RoundTrips()-before, want)
	}
	s.chill(n.users.Get)
	trips("a miss among misses", 2, s.miss, 1)
	s.miss(n.peer().users.Get, 2, "old")
	trips("a hit among misses", 1, s.hit, 2)
	trips("a miss after a hit", 3, s.miss, 3)
}

// Its wait would otherwise begin before Redis had answered anyone, or failed to.
func TestAColdCacheWithABoundedWaitAsksRedisFirst(t *testing.T) {
	t.Parallel()
	s := onRedis(t)
	n, proxy := s.proxied()
	s.chill(n.variants.Failing)
	hold := proxy.Hold(redistest.Containing(s.key("failing:1")))
	slowed := ask(bg, n.variants.Failing, 1)
	receive(s, hold.Reached)
	s.miss(n.variants.Failing, 1, "old") // and not ErrBusy, behind a call that has no answer from Redis
	hold.Release()
	s.answer("old", slowed)
}

func TestAColdCacheTakesAnEntryRatherThanWaitForALoad(t *testing.T) {
	t.Parallel()
	s := onRedis(t)
	n := s.start()
	s.chill(n.users.Get)
	slow, resume := s.lead(bg, n.users.Get, 1)
	must(n.users.Save(bg, row(1, "new")))
	s.answer("new", ask(bg, n.users.Get, 1))
	resume()
	s.answer("old", slow)
	n.everywhere(func(n *node) { s.hit(n.users.Get, 1, "new") })
}
