package replicas

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// long is a lag that no test outlasts.
const long = 10 * time.Minute

func TestAnOldRowFromTheReplicaEndsWithTheLag(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service(300*time.Millisecond, func(o *cache.Options) { o.LocalTTL = time.Hour })
		writer, id := w.writer(s), int64(0)
		for name, get := range s.getters() {
			id++
			w.Check(writer.Touch(bg, id))
			harness.Equal(w, name+" before the replica has the write", w.version(get, id), 0)
			w.db.replicate()
			w.Eventually(name+" gives the new row", func() bool { return w.version(get, id) == 1 })
		}
	})
}

func TestAValueIsKeptForWhatIsLeftOfTheLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service(time.Second)
		w.Check(s.Touch(bg, 1))
		time.Sleep(400 * time.Millisecond)
		harness.Equal(w, "within the lag", w.recent(s.Get, 1), true)

		time.Sleep(500 * time.Millisecond)
		w.version(s.Get, 1)
		harness.Equal(w, "loads before its end", w.db.Loads(), 1)

		time.Sleep(100 * time.Millisecond)
		harness.Equal(w, "at its end", w.recent(s.Get, 1), false)
		time.Sleep(50 * time.Minute)
		w.version(s.Get, 1)
		harness.Equal(w, "loads once it has its whole ttl", w.db.Loads(), 2)
	})
}

func TestALoadThatOutlastsTheLagIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service(time.Second)
		for name, get := range s.getters() {
			w.Check(s.Touch(bg, 1))
			// The window forgets the write meanwhile.
			slow := harness.Meanwhile(func() {
				for range 3 {
					time.Sleep(time.Minute)
					w.Check(s.Touch(bg, 2))
				}
			})
			w.Check(harness.ErrorOf(get(slow, 1)))
			w.db.replicate()
			harness.Equal(w, name, w.version(get, 1), w.db.replica[1])
		}
	})
}

func TestAnOldRowFromTheReplicaIsNoStaleValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s, down := w.service(time.Second), errors.New("down")
		w.Check(s.Touch(bg, 1))
		w.version(s.Spare, 1)
		time.Sleep(2 * time.Second)
		w.Is(harness.ErrorOf(s.Spare(harness.Failing(bg, down), 1)), down)
	})
}

func TestASourceThatAsksThePrimaryNeverGivesAnOldRow(t *testing.T) {
	run(t, everywhere, func(w *world) {
		w.db.routes = true
		s := w.service(long)
		writer, id := w.writer(s), int64(0)
		for name, get := range s.getters() {
			for range 10 {
				id++
				w.Check(writer.Touch(bg, id))
				harness.Equal(w, name, w.version(get, id), 1)
			}
		}
	})
}

func TestOnlyAWriteToTheEntryIsRecent(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service(long)
		writer := w.writer(s)
		harness.Equal(w, "before any write", w.recent(s.Filed, 1), false)
		w.Check(writer.Evict(bg, cache.Key("versions", 2), cache.Tag("owner", 3)))
		harness.Equal(w, "another key", w.recent(s.Get, 1), false)
		harness.Equal(w, "the key", w.recent(s.Get, 2), true)
		harness.Equal(w, "its tag", w.recent(s.Get, 3), true)
		harness.Equal(w, "a tag of another kind", w.recent(s.Filed, 3), false)

		w.Check(writer.Evict(bg, cache.Tag("org", 9), cache.All("kept")))
		harness.Equal(w, "any tag of the kind that the result gives", w.recent(s.Filed, 4), true)
		harness.Equal(w, "its cache", w.recent(s.Kept, 4), true)
		harness.Equal(w, "another cache", w.recent(s.Get, 4), false)
	})
}

func TestAResultWhoseOwnTagsWereNotWrittenKeepsItsTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service(time.Second)
		w.Check(s.Touch(bg, 2))
		harness.Equal(w, "recent", w.recent(s.Filed, 1), true)
		time.Sleep(time.Minute)
		w.version(s.Filed, 1)
		harness.Equal(w, "loads", w.db.Loads(), 1)
	})
}

func TestWithoutTheOptionNothingIsRecent(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service(0)
		w.Check(s.Touch(bg, 1))
		harness.Equal(w, "recent", w.recent(s.Get, 1), false)
	})
}

func TestANewProcessKnowsOfTheWritesBeforeIt(t *testing.T) {
	run(t, onRedis, func(w *world) {
		writer := w.service(0)
		for id := range int64(1100) { // more than one page of the log
			w.Check(writer.Evict(bg, cache.Key("versions", id)))
		}
		s := w.service(long)
		harness.Equal(w, "the first", w.recent(s.Get, 0), true)
		harness.Equal(w, "the last", w.recent(s.Get, 1099), true)
		harness.Equal(w, "one that was not written", w.recent(s.Get, 1100), false)
	})
}

func TestAfterAGapInTheLogEverythingIsRecent(t *testing.T) {
	w := newWorld(t, harness.OnServer(redistest.Start(t)))
	s := w.service(long)
	harness.Equal(w, "before the gap", w.recent(s.Get, 1), false)
	w.Check(w.Redis.FlushAll(bg).Err())
	harness.Equal(w, "after it", w.recent(s.Get, 2), true)
}

func TestAWriteThatTheFollowerHasNotHeardOfIsRecent(t *testing.T) {
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	s := w.service(long, harness.Using(proxy.Redis))
	harness.Equal(w, "before the write", w.recent(s.Get, 1), false)

	deaf := proxy.Hold(redistest.Containing("xread"))
	defer deaf.Release()
	w.Await("the follower is stopped", deaf.Reached)
	w.Check(w.service(0).Touch(bg, 2))
	harness.Equal(w, "after it", w.recent(s.Get, 2), true)
}

// nested is a source whose Kept loads from the cache of Get.
type nested struct{ Repo }

func (n nested) Kept(ctx context.Context, id int64) (*Row, error) { return n.Get(ctx, id) }

func TestAnOldRowDoesNotLiveOnInACacheThatLoadsFromItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service(time.Second)
		outer := harness.Must(NewCachedRepo(nested{s.Repo}, s.Manager))
		w.Check(s.Touch(bg, 1))
		// The inner window ends later, as it does in a process that hears of the write late.
		time.Sleep(300 * time.Millisecond)
		w.Check(s.Evict(bg, cache.Key("versions", 1)))
		harness.Equal(w, "the inner cache", w.version(s.Get, 1), 0)
		w.db.replicate()

		time.Sleep(750 * time.Millisecond)
		w.version(outer.Kept, 1)
		time.Sleep(time.Second)
		harness.Equal(w, "the outer cache", w.version(outer.Kept, 1), 1)
		w.version(outer.Kept, 1)
		harness.Equal(w, "its hits", s.Stats()["kept"].LocalHits, 1)
	})
}

func TestAReplicaThatLagsIsNoMismatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service(time.Minute, func(o *cache.Options) { o.Verify = 1 })
		w.Check(s.Touch(bg, 1))
		w.version(s.Get, 1)
		w.db.replicate()
		w.version(s.Get, 1)
		time.Sleep(2 * time.Second)
		harness.Equal(w, "mismatches", s.Count(cache.EventMismatch), 0)
	})
}

func TestWhileRedisCannotBeAskedEverythingIsRecent(t *testing.T) {
	w := newWorld(t, harness.Standalone(t))
	w.db.routes = true
	proxy := w.StartProxy()
	s, writer, id := w.service(long, harness.Using(proxy.Redis)), w.service(0), int64(1)
	harness.Equal(w, "before the outage", w.recent(s.Get, id), false)

	proxy.Disconnect()
	for name, get := range s.getters() {
		id++
		w.Check(writer.Touch(bg, id))
		harness.Equal(w, name, w.version(get, id), 1)
	}
}

func TestACallerDoesNotTakeALoadThatChoseTheReplicaBeforeItBegan(t *testing.T) {
	w := newWorld(t, harness.Standalone(t))
	w.db.routes = true
	proxy := w.StartProxy()
	s, writer := w.service(long, harness.Using(proxy.Redis)), w.service(0)
	harness.Equal(w, "before the write", w.recent(s.Get, 1), false)
	deaf := proxy.Hold(redistest.Containing("xread"))
	defer deaf.Release()
	w.Await("the follower is stopped", deaf.Reached)

	asked := proxy.HoldReply(redistest.Containing("xrange", w.LogKey()))
	defer asked.Release()
	leader := harness.Spawn(func() error { return harness.ErrorOf(s.Get(bg, 2)) })
	w.Await("the leader has found no write", asked.Reached)
	w.Check(writer.Touch(bg, 2))

	ctx, waiting := harness.Watch(bg)
	later := harness.Spawn(func() int64 { return harness.Must(s.Get(ctx, 2)).Version })
	w.Await("the later caller waits", waiting)
	asked.Release()
	w.Check(harness.Receive(t, "the leader", leader))
	harness.Equal(w, "the later caller's row", harness.Receive(t, "the later caller", later), 1)
}
