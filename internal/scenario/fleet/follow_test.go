package fleet

import (
	"bytes"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
)

func readsWithoutWaiting(chunk []byte) bool {
	return bytes.Contains(chunk, []byte("xrange")) && !bytes.Contains(chunk, []byte("xread"))
}

// stopOnBusyLog has a follower find several records at once, and holds its next read.
func (w *world) stopOnBusyLog(n *node, writer Copied) *redistest.Hold {
	w.Helper()
	quiet := w.stop(n, "xread")
	for id := range int64(5) {
		w.Check(writer.Update(bg, 100+id))
	}
	busy := n.proxy.Hold(readsWithoutWaiting)
	quiet.Release()
	w.Await("a busy log is read with one command", busy.Reached)
	return busy
}

func TestAFollowerNeverSkipsAGap(t *testing.T) {
	t.Parallel()
	logs := map[string]func(*world, *node, Copied) *redistest.Hold{
		"quiet": func(w *world, n *node, _ Copied) *redistest.Hold { return w.stop(n, "xread", "xrange") },
		"busy":  (*world).stopOnBusyLog,
	}
	gaps := map[string]func(*world) error{
		"flush": func(w *world) error { return w.Redis.Del(bg, w.LogKey()).Err() },
		"trim":  func(w *world) error { return w.Redis.XTrimMaxLen(bg, w.LogKey(), 0).Err() },
		"older data": func(w *world) error {
			last := w.Redis.XRevRangeN(bg, w.LogKey(), "+", "-", 2).Val()
			return w.Redis.XDel(bg, w.LogKey(), last[0].ID, last[1].ID).Err()
		},
	}
	for log, stop := range logs {
		for gap, lose := range gaps {
			t.Run(log+", "+gap, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, harness.Standalone(t))
				n, writer := w.node(), w.copied(w.node())
				rows := w.copied(n)
				version(rows, 2)
				w.Check(writer.Update(bg, 2))
				w.converges(rows, 2, 1)
				harness.Equal(t, "the copy", version(rows, 1), 0)

				read := stop(w, n, writer)
				w.Check(writer.Update(bg, 1))
				w.Check(lose(w))
				w.Check(writer.Update(bg, 3))
				read.Release()
				w.converges(rows, 1, 1)
				w.Eventually("the gap is reported", func() bool { return n.Health().LocalDrops > 0 })
			})
		}
	}
}

func TestAFollowerWaitsAgainWhenTheLogTurnsQuiet(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n, writer := w.node(), w.copied(w.node())
		rows := w.copied(n)
		version(rows, 1)
		busy := w.stopOnBusyLog(n, writer)
		quiet := n.proxy.Hold(redistest.Containing("xread", "block"))
		busy.Release()
		w.Await("it waits", quiet.Reached)
		quiet.Release()
		w.Check(writer.Update(bg, 1))
		w.converges(rows, 1, 1)
		harness.Equal(t, "gaps", n.Health().LocalDrops, 0)
	})
}

// Paced, a follower reads at most once in 42 ms, so a slow machine cannot fail this. Unpaced, it
// reads about once a millisecond.
func TestAFollowerInALargeFleetReadsLessOften(t *testing.T) {
	server, w := ownServer(t)
	sample := strings.TrimSpace(string(harness.Must(os.ReadFile("../../../testdata/frozen/followers.txt"))))
	others := []redis.Z{{Member: "1 gone.", Score: 1}}
	for i := range 199 {
		others = append(others, redis.Z{Member: sample + strconv.Itoa(i), Score: float64(time.Now().Add(time.Hour).UnixMilli())})
	}
	w.Check(w.Redis.ZAdd(bg, w.FollowersKey(), others...).Err())
	rows, writer := w.copied(w.node()), w.copied(w.node())
	version(rows, 1)
	for deadline := time.Now().Add(harness.Patience); w.Redis.TTL(bg, w.FollowersKey()).Val() < 0 && time.Now().Before(deadline); {
		w.Check(writer.Update(bg, 2))
	}
	members := w.Redis.ZRange(bg, w.FollowersKey(), 0, -1).Val()
	harness.Equal(t, "followers, with this one and with neither the writer nor the one that has gone", len(members), 200)
	if form := regexp.MustCompile(`^1 \w+\.$`); !form.MatchString(members[0]) || !form.MatchString(sample) {
		t.Errorf("a follower is stored as %q, and was as %q", members[0], sample)
	}

	began, before := time.Now(), harness.Must(server.CommandCounts())["xrange"]
	for time.Since(began) < 300*time.Millisecond {
		w.Check(writer.Update(bg, 2))
	}
	reads := harness.Must(server.CommandCounts())["xrange"] - before
	if most := 2 * (2 + int64(time.Since(began)/(42*time.Millisecond))); reads > most { // each may find nothing, and then wait
		t.Errorf("the log was read %d times, want at most %d", reads, most)
	}
	w.Check(writer.Update(bg, 1))
	w.converges(rows, 1, 1)
}
