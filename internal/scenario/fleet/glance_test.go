package fleet

import (
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// glanced waits until n has taken a whole look at a stream that began after the call.
func (w *world) glanced(n *node, stream string) {
	w.Helper()
	for range 2 {
		w.pass(n, "the node glances", redistest.Containing("xrevrange", stream+"\r\n$1\r\n+"))
	}
}

// logAWrite appends a record that names no target.
func (w *world) logAWrite() {
	w.Helper()
	w.Check(w.Redis.XAdd(bg, &redis.XAddArgs{Stream: w.LogKey(), Values: []string{"v", "1", "w", "x.1", "t", ""}}).Err())
}

func TestAProcessThatKeepsNothingReadsNoWrites(t *testing.T) {
	for name, use := range map[string]func(*world, *node){
		"no decorator": func(*world, *node) {},
		"only writes":  func(w *world, n *node) { w.Check(w.copied(n).Update(bg, 1)) },
		"local=off":    func(w *world, n *node) { version(w.remote(n), 1) },
		"rwlock":       func(w *world, n *node) { version(w.locked(n), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			server, w := ownServer(t)
			n, writer := w.node(), w.copied(w.node())
			use(w, n)
			before := harness.Must(server.CommandCounts())["xrange"] // a commit may read the log for itself
			for id := range int64(50) {
				w.Check(writer.Update(bg, id))
			}
			w.glanced(n, w.LogKey())
			counts := harness.Must(server.CommandCounts())
			harness.Equal(t, "reads of the log", counts["xread"]+counts["xrange"]-before, 0)
		})
	}
}

func TestWritesFromBeforeTheFirstReadLeaveItsCopyAlone(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n, writer := w.node(), w.copied(w.node())
		rows := w.copied(n)
		w.Check(writer.Update(bg, 1))
		wait := n.proxy.Hold(redistest.Containing("xread"))
		version(rows, 1)
		version(rows, 2)
		w.Await("the node follows", wait.Reached)
		wait.Release()
		w.Check(writer.Update(bg, 2))
		w.converges(rows, 2, 1)
		hits := n.Count(cache.EventLocalHit)
		version(rows, 1)
		harness.Equal(t, "local hits", n.Count(cache.EventLocalHit), hits+1)
		harness.Equal(t, "gaps", n.Health().LocalDrops, 0)
	})
}

func TestAGlanceDoesNotSkipAWriteToTheFirstCopy(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n, writer := w.node(), w.copied(w.node())
		rows := w.copied(n)
		glance := w.stop(n, "xrevrange", w.LogKey())
		harness.Equal(t, "the copy", version(rows, 1), 0)
		w.Check(writer.Update(bg, 1))
		glance.Release()
		w.converges(rows, 1, 1)
	})
}

func TestAPutSeesARivalThatItsProcessSkipped(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		n, rival := w.node(), w.remote(w.node())
		rows := w.remote(n)
		w.Check(harness.ErrorOf(rows.Save(harness.Meanwhile(func() {
			w.Check(rival.Update(bg, 1))
			w.Check(rival.Update(bg, 9))
			w.glanced(n, w.LogKey())
		}), 1)))
		harness.Equal(t, "the row that the rival wrote", version(rows, 1), 2)

		w.Check(harness.ErrorOf(rows.Save(harness.Meanwhile(func() {
			w.Check(rival.Update(bg, 9))
			w.glanced(n, w.LogKey())
		}), 2)))
		version(rows, 2)
		harness.Equal(t, "loads of a row with no rival", w.db.LoadsOf(2), 0)
	})
}

func TestAProcessThatKeepsNothingPublishesAgainAfterAFlush(t *testing.T) {
	_, w := ownServer(t)
	n := w.node()
	version(w.remote(n), 1)
	glance := w.stop(n, "xrevrange", w.LogKey())
	w.Check(w.Redis.FlushAll(bg).Err())
	w.logAWrite() // so the glance finds a log
	glance.Release()
	w.Eventually("the shapes are back", func() bool { return w.Redis.Exists(bg, w.ShapesKey()).Val() == 1 })
	w.glanced(n, w.LogKey())
	if left := w.Redis.TTL(bg, w.LogKey()).Val(); left < 50*time.Minute {
		t.Errorf("the new log lasts for %v", left)
	}
	harness.Equal(t, "warnings of dropped copies", n.Health().LocalDrops, 0)
}

func TestAProcessThatKeepsNothingNoticesOlderData(t *testing.T) {
	t.Parallel()
	t.Run("in the log", func(t *testing.T) {
		server, w := ownServer(t)
		n := w.node()
		w.loseAWrite(n, server, 1, func() { w.glanced(n, w.LogKey()) })
	})
	t.Run("in a marker", func(t *testing.T) {
		t.Parallel()
		c := redistest.StartCluster(t)
		w := newWorld(t, harness.OnCluster(c))
		n := w.node()
		id, masterOf := int64(0), func(id int64) *redistest.Server { return c.MasterOf(w.Key(fmt.Sprint("remote:", id))) }
		for masterOf(id) == c.MasterOf(w.LogKey()) {
			id++
		}
		w.loseAWrite(n, masterOf(id), id, func() {
			for _, marker := range w.Keys("#mark:*") {
				if c.MasterOf(marker) == masterOf(id) {
					w.glanced(n, marker)
				}
			}
		})
	})
}

// loseAWrite has the server lose a write whose writer has gone, after n has had time to learn of it.
func (w *world) loseAWrite(n *node, server *redistest.Server, id int64, learn func()) {
	w.Helper()
	rows, writer := w.remote(n), w.node()
	version(rows, id)
	snapshot := harness.Must(server.Snapshot())
	w.Check(w.remote(writer).Update(bg, id))
	w.logAWrite() // so the last record says nothing of that server's marker
	w.Check(writer.Close())
	learn()
	w.Check(server.RestartFrom(snapshot))
	w.Eventually("the loss is noticed", func() bool { return n.Health().LocalDrops > 0 })
	harness.Equal(w, "the row", version(rows, id), 1)
}

// No reader has heard of the write, so only its writer can notice the loss.
func TestAWriterWithNoReaderMakesUpForItsLostWrite(t *testing.T) {
	server, w := ownServer(t)
	n, writer := w.node(), w.node()
	rows := w.remote(n)
	version(rows, 1)
	snapshot := harness.Must(server.Snapshot())
	w.stop(n, "xrevrange", w.LogKey())
	w.Check(w.db.Update(bg, 1))
	w.Check(writer.Evict(bg, cache.Key("remote", 1)))
	w.Check(n.Close())
	w.Check(server.RestartFrom(snapshot))
	w.converges(w.remote(w.node()), 1, 1)
}
