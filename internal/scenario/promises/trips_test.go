package promises

import (
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// The counts are those of the table in docs/performance.md. A Cluster takes the way of a sharded endpoint.
func TestRoundTrips(t *testing.T) {
	t.Parallel()
	for name, sharded := range map[string]bool{"one server": false, "several": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			countRoundTrips(t, sharded)
		})
	}
}

func countRoundTrips(t *testing.T, sharded bool) {
	w := newWorld(t, harness.Standalone(t))
	endpoint := func(o *cache.Options) { o.Sharded = sharded }
	n, other := w.proxied(endpoint), w.node(endpoint)
	first := func(get getter, id int) func(int) { return func(base int) { w.version(bg, get, base+id) } }
	for i, c := range []struct {
		name         string
		before       func(id int)
		call         getter
		one, several int64
	}{
		{"a hit", first(other.strict.Get, 0), n.strict.Get, 1, 1},
		{"a hit with a tag from the result", first(other.strict.Find, 0), n.strict.Find, 2, 2},
		{"a miss", nil, n.strict.Get, 2, 3},
		{"a miss after a write", first(rowless(other.strict.UpdateByTag), 0), n.strict.Get, 2, 3},
		{"a batch that misses", nil, batched(n.strict.GetMany), 2, 3},
		{"a miss with a new tag from the result", nil, n.strict.Find, 2, 5},
		{"a miss with a tag from the result that this process has met", first(n.strict.Find, 1), n.strict.Find, 2, 5},
		{"a miss with a tag from the result that another has met", first(other.strict.Find, 1), n.strict.Find, 3, 5},
		{"a miss after a write to its tag from the result", func(id int) {
			w.miss(n.strict.Find, id, 0)
			w.Check(other.strict.UpdateByOrg(bg, id))
		}, n.strict.Find, 3, 7},
		{"an evict", nil, rowless(n.strict.Update), 1, 3},
		{"an evict of a tag", nil, rowless(n.strict.UpdateByTag), 1, 4},
		{"a put", nil, n.strict.Save, 2, 7},
		{"a put with a tag that another has met", first(other.strict.Get, 0), n.strict.Save, 3, 7},
		{"an rwlock hit", first(other.accounts.Get, 0), n.accounts.Get, 1, 1},
		{"an rwlock miss", nil, n.accounts.Get, 2, 5},
		{"an rwlock evict", nil, rowless(n.accounts.Update), 2, 8},
		{"an rwlock put", nil, n.accounts.Save, 2, 12},
		{"an evict of whole caches", nil, rowless(n.strict.UpdateAll), 1, 4},
		{"a miss under sync=lock", nil, n.extras.GetLocked, 4, 5},
	} {
		// The least of some tries, since the proxy also counts what a manager sends of its own accord.
		least := int64(100)
		for try := range 5 {
			id := 10_000*(i+1) + 1000*try
			if c.before != nil {
				c.before(id)
			}
			before := n.proxy.RoundTrips()
			w.version(bg, c.call, id)
			least = min(least, n.proxy.RoundTrips()-before)
		}
		if !sharded {
			harness.Equal(t, "round trips of "+c.name, least, c.one)
		} else if least > c.several { // only a bound: the proxy takes a read of the log on a new connection for a follower's
			t.Errorf("round trips of %s: got %d, want at most %d", c.name, least, c.several)
		}
	}
	harness.Equal(t, "puts", n.Stats()["strict"].Puts+n.Stats()["accounts"].Puts, 15)
	harness.Equal(t, "locks", w.Keys("#lock:*"), nil)
}

func TestAWriterThatIsLockedOutEvictsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n := w.node()
	w.miss(n.hasty.Get, 1, 0)
	w.Check(w.Redis.Set(bg, w.Key("#lock:hastyLoad:1"), "another", harness.Patience).Err())
	records := harness.Must(w.Redis.XLen(bg, w.LogKey()).Result())
	harness.Equal(t, "it failed", n.hasty.Update(bg, 1) != nil, true)
	w.hit(n.hasty.Get, 1, 0)
	harness.Equal(t, "records", harness.Must(w.Redis.XLen(bg, w.LogKey()).Result()), records)
}

func TestALookupTakesNoLockThatAnotherWaitsFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n := w.node()
	w.Check(w.Redis.Set(bg, w.Key("#line{"+w.Key("#lock:hastyFail:1")+"}"), "1 1700000000000 another", harness.Patience).Err())
	_, err := n.hasty.Find(bg, 1)
	harness.Equal(t, "it failed", err != nil, true)
	harness.Equal(t, "loads", w.db.Loads(), 0)
}

func TestALockFromALookupGoesBackIfAnotherIsFirstInItsProcess(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n := w.proxied()
	w.miss(n.accounts.Get, 9, 0) // loads the script
	for version, rival := range []getter{n.accounts.Get, n.accounts.Save} {
		id := version
		reply := n.proxy.HoldReply(operation("look"))
		early := w.start(bg, n.accounts.Get, id)
		w.Await("the lookup has the lock", reply.Reached)
		polled := n.proxy.HoldReply(operation("lock"))
		first := w.start(bg, rival, id)
		w.Await("the rival has its turn", polled.Reached)
		polled.Release()
		reply.Release()
		harness.Equal(t, "the rival's version", first.finish(), version)
		harness.Equal(t, "the reader's version", early.finish(), version)
	}
}

func TestALockOutlastsASettleThatGuessedWrong(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, other := w.proxied(), w.node()
	for id := range 200 { // so that every copy of the cache's fence has a token, which n does not know
		w.miss(other.accounts.Get, id, 0)
	}
	commit := n.proxy.Hold(redistest.Containing("\r\ncommit\r\n"))
	put := w.start(bg, n.accounts.Save, 1)
	w.Await("the put is about to store", commit.Reached)
	harness.Equal(t, "locked", w.Exists("#lock:accounts:1"), true)
	commit.Release()
	put.finish()
	harness.Equal(t, "locked", w.Exists("#lock:accounts:1"), false)
	w.hit(other.accounts.Get, 1, 1)
}

func TestALockFromALookupWhoseReplyIsLostIsFreed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, other := w.proxied(), w.node()
	w.miss(n.accounts.Get, 9, 0) // loads the script
	n.proxy.LoseReplies(redistest.Containing("evalsha", "#lock:accounts:1"), func() { w.miss(n.accounts.Get, 1, 0) })
	harness.Equal(t, "the next write", w.start(bg, other.accounts.Save, 1).finish(), 1)
}

// There the scripts of a round trip run in no order.
func TestOnAClusterALockIsFreedAfterItsCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.ReplicatedCluster(t))
	n, id := w.proxied(), 1
	for w.master("accounts", id) == w.master("#lock:accounts", id) {
		id++
	}
	commit := n.proxy.Hold(operation("commit"))
	release := n.proxy.Hold(func(chunk []byte) bool { return operation("unlock")(chunk) || operation("lease")(chunk) })
	read := w.start(bg, n.accounts.Get, id)
	w.Await("the read is about to store", commit.Reached)
	select {
	case <-release.Reached:
		t.Error("the lock is freed beside the commit")
	case <-time.After(50 * time.Millisecond):
	}
	commit.Release()
	release.Release()
	read.finish()
}
