package promises

import (
	"bufio"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// On one server a miss takes no tokens before its load, and one script checks the log and stores.

// deaf starts a node whose follower is stopped, so that only its scripts can see a write.
func (w *world) deaf(options ...harness.Option) *node {
	w.Helper()
	n := w.proxied(options...)
	w.deafen(n)
	return n
}

func (w *world) deafen(n *node) {
	w.Helper()
	hold := n.proxy.Hold(redistest.Containing("xread"))
	w.Cleanup(hold.Release)
	w.Await("the follower is stopped", hold.Reached)
}

// logOthers adds more records to the log than a script reads.
func (w *world) logOthers() {
	w.Helper()
	pipe := w.Redis.Pipeline()
	for range 200 {
		pipe.XAdd(bg, &redis.XAddArgs{Stream: w.LogKey(), Values: []string{"v", "1", "w", "another", "t", w.Key("other")}})
	}
	w.Check(harness.ErrorOf(pipe.Exec(bg)))
}

// record returns a func that sends Redis the last chunk of n's that matched, once more.
func (w *world) record(n *node, match func([]byte) bool) (resend func()) {
	var last atomic.Pointer[[]byte]
	n.proxy.Hold(func(chunk []byte) bool {
		if match(chunk) {
			last.Store(new(slices.Clone(chunk)))
		}
		return false
	})
	return func() {
		w.Helper()
		conn := harness.Must(new(net.Dialer).DialContext(bg, "tcp", w.Addrs[0]))
		defer func() { _ = conn.Close() }()
		harness.Must(conn.Write(*last.Load()))
		harness.Equal(w, "the type of the reply", harness.Must(bufio.NewReader(conn).ReadByte()), '*')
	}
}

// nearAndFar runs a test twice: with few records during a call, and with too many for a script.
func nearAndFar(t *testing.T, test func(w *world, others func())) {
	t.Parallel()
	for name, others := range map[string]func(*world){"near": func(*world) {}, "far": (*world).logOthers} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, harness.Standalone(t))
			test(w, func() { others(w) })
		})
	}
}

func TestASettleFindsEachWriteSinceItsCallBegan(t *testing.T) {
	nearAndFar(t, func(w *world, others func()) {
		rival, id := w.node(), 0
		for _, write := range []getter{rowless(rival.strict.Update), rowless(rival.strict.UpdateByTag), rowless(rival.strict.UpdateAll)} {
			n := w.deaf()
			id += 2
			for _, id := range []int{id, id + 1} { // so that n guesses the tokens right
				w.miss(n.strict.Get, id, 0)
				w.Check(w.Redis.Del(bg, w.Key(keyOf("strict", id))).Err())
			}
			w.version(harness.Meanwhile(func() { others(); w.version(bg, write, id) }), n.strict.Get, id)
			w.miss(rival.strict.Get, id, 1)
			w.version(harness.Meanwhile(func() { others(); w.version(bg, write, id+1) }), n.strict.Save, id+1)
			w.miss(rival.strict.Get, id+1, 2)
		}
	})
}

func TestASettleStoresWhatNothingRaced(t *testing.T) {
	nearAndFar(t, func(w *world, others func()) {
		n, other := w.deaf(), w.node()
		unrelated := func() { others(); w.Check(other.strict.Update(bg, 99)) }
		w.version(harness.Meanwhile(unrelated), n.strict.Get, 1)
		w.hit(other.strict.Get, 1, 0)
		w.version(harness.Meanwhile(unrelated), n.strict.Find, 2)
		w.hit(other.strict.Find, 2, 0)
		w.version(harness.Meanwhile(unrelated), n.strict.Save, 3)
		w.hit(other.strict.Get, 3, 1)
	})
}

func TestPutsAndLoadsThatFollowAWriteAreStored(t *testing.T) {
	on(t, bothProtocols, func(_ *testing.T, w *world) {
		nodes := []*node{w.deaf(), w.deaf()}
		for i, turn := range []int{0, 0, 1, 0, 1, 1} {
			w.read(nodes[turn].strict.Save, 1, i+1)
			w.hit(nodes[0].strict.Get, 1, i+1)

			w.Check(nodes[turn].strict.Update(bg, 2))
			w.miss(nodes[0].strict.Get, 2, i+1)
			w.hit(nodes[1].strict.Get, 2, i+1)
		}
	})
}

func TestARecordOfAnotherVersionStopsASettle(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n := w.deaf()
	w.version(harness.Meanwhile(func() {
		w.db.change(1)
		w.Check(w.Redis.XAdd(bg, &redis.XAddArgs{Stream: w.LogKey(), Values: []string{"v", "2", "w", "later", "t", ""}}).Err())
	}), n.strict.Get, 1)
	w.miss(n.strict.Get, 1, 1)
	w.hit(n.strict.Get, 1, 1)
}

func TestAResentSettleDoesNotInstallItsTokenAgain(t *testing.T) {
	nearAndFar(t, func(w *world, others func()) {
		n, writer := w.deaf(), w.node()
		resend := w.record(n, operation("settle"))
		w.miss(n.strict.Find, 1, 0)
		w.miss(writer.strict.Find, 2, 0) // under the token that n proposed for their tag
		others()
		w.Check(writer.strict.UpdateByOrg(bg, 2))
		w.Check(w.Redis.Del(bg, w.Key(keyOf("strictFound", 1))).Err()) // as if it had expired
		resend()
		w.miss(writer.strict.Find, 2, 1)
	})
}

func TestAResentPutDoesNotUndoALaterOne(t *testing.T) {
	nearAndFar(t, func(w *world, others func()) {
		n, later := w.deaf(), w.node()
		resend := w.record(n, operation("settle"))
		w.read(n.strict.Save, 1, 1)
		others()
		w.read(later.strict.Save, 1, 2)
		resend()
		w.read(later.strict.Get, 1, 2)
	})
}

func TestAGuessedTokenIsNotInstalled(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, writer := w.node(), w.node()
	w.miss(n.strict.Find, 1, 0)
	w.Check(writer.strict.UpdateByOrg(bg, 1))
	w.miss(n.strict.Find, 2, 0) // it guesses that their tag still has its token
	w.hit(n.strict.Find, 2, 0)
	w.miss(n.strict.Find, 1, 1)
}

func TestALongLoadTakesItsTokensAndNeedsNoLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, writer := w.deaf(), w.node()
	raced, unraced := w.paused(n.strict.Get, 1), w.paused(n.strict.Get, 2)
	w.Eventually("both have placeholders", func() bool { return w.Exists(keyOf("strict", 1)) && w.Exists(keyOf("strict", 2)) })
	w.Check(writer.strict.UpdateByTag(bg, 1))
	w.Check(w.Redis.XTrimMaxLen(bg, w.LogKey(), 0).Err())
	raced.finish()
	unraced.finish()
	w.miss(writer.strict.Get, 1, 1)
	w.hit(writer.strict.Get, 2, 0)
}

func TestAMissLooksAgainIfItsProcessHasStoredSince(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n := w.proxied()
	reply := n.proxy.HoldReply(redistest.Containing("mget", ":strict:"))
	late := w.start(bg, n.strict.Get, 1)
	w.Await("it has missed", reply.Reached)
	w.miss(n.strict.Get, 1, 0)
	reply.Release()
	late.finish()
	harness.Equal(t, "loads", w.db.Loads(), 1)
}

func TestAMissLooksAgainAfterAWaitForRoom(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, other := w.node(func(o *cache.Options) { o.MaxLoads = 1 }), w.node()
	first := w.paused(n.strict.Get, 1)
	second := w.waiting(n.strict.Get, 2)
	w.miss(other.strict.Get, 2, 0)
	first.finish()
	second.finish()
	harness.Equal(t, "loads", w.db.Loads(), 2)
}

// The first release logs its writes, and knows nothing of the end key.
func TestAnEndKeyThatIsBehindCostsOneLoad(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	sample := strings.TrimSpace(string(harness.Must(os.ReadFile("../../../testdata/frozen/end.txt"))))
	words := strings.Fields(sample)
	w.Check(w.Redis.XAdd(bg, &redis.XAddArgs{Stream: w.LogKey(), ID: words[1], Values: []string{"v", "1", "w", words[2], "t", ""}}).Err())
	w.Check(w.Redis.XAdd(bg, &redis.XAddArgs{Stream: w.LogKey(), Values: []string{"v", "1", "w", "old", "t", w.Key(keyOf("strict", 1))}}).Err())

	n := w.deaf()
	w.Eventually("a load is not stored", func() bool { // a new connection may move the end key meanwhile
		w.Check(w.Redis.Del(bg, w.Key(keyOf("strict", 1))).Err())
		w.Check(w.Redis.Set(bg, w.EndKey(), sample, harness.Patience).Err())
		w.miss(n.strict.Get, 1, 0)
		return !w.Exists(keyOf("strict", 1))
	})
	w.miss(n.strict.Get, 1, 0)
	w.hit(n.strict.Get, 1, 0)

	w.Check(w.Redis.Set(bg, w.EndKey(), "2"+sample[1:], harness.Patience).Err())
	w.miss(n.strict.Get, 2, 0)
	w.hit(n.strict.Get, 2, 0)
	harness.Equal(t, "the version that a claim leaves", harness.Must(w.Redis.Get(bg, w.EndKey()).Result())[:2], "1 ")
}

func TestMissesClaimWhileTheLogIsBusy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n := w.deaf()
	claimed := func(id int, during func()) (placeholder bool) {
		w.version(harness.Meanwhile(func() { placeholder = w.Exists(keyOf("strict", id)); during() }), n.strict.Get, id)
		return placeholder
	}
	harness.Equal(t, "the first claimed", claimed(1, w.logOthers), false)
	harness.Equal(t, "the second claimed", claimed(2, func() {}), true)
}

func TestOutOfMemoryAPutEvictsAndStoresNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.OnServer(redistest.Start(t)))
	n := w.node()
	w.miss(n.strict.Get, 1, 0)
	w.Check(w.Redis.ConfigSet(bg, "maxmemory", "1").Err())
	w.read(n.strict.Save, 1, 1)
	harness.Equal(t, "the entry is there", w.Exists(keyOf("strict", 1)), false)
	harness.Equal(t, "queued", n.Count(cache.EventQueued), 0)
	harness.Equal(t, "errors", n.Stats()["strict"].RedisErrors, 1)
}
