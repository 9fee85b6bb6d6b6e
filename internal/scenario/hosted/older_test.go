package hosted

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// lastIDs returns the id of the last record of each marker.
func (w *world) lastIDs() map[string]string {
	ids := map[string]string{}
	for _, marker := range w.Keys("#mark:*") {
		ids[marker] = harness.Must(w.Redis.XRevRangeN(bg, marker, "+", "-", 1).Result())[0].ID
	}
	return ids
}

// markersMove waits until every marker has moved twice after f, so that a node has had the first reply.
func (w *world) markersMove(f func()) {
	w.Helper()
	for range 2 {
		before := w.lastIDs()
		f()
		w.Eventually("every marker moves", func() bool {
			for marker, id := range w.lastIDs() {
				if id == before[marker] {
					return false
				}
			}
			return true
		})
	}
}

func TestAMasterComesBackWithOlderData(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(w *world, reader *node, ids []int){
		"the reader": func(w *world, reader *node, ids []int) { w.update(reader, ids...) },
		"a writer that has closed": func(w *world, reader *node, ids []int) {
			writer := w.node()
			w.update(writer, ids...)
			w.Check(writer.Close())
			w.heard(reader)
		},
		"the first release": func(w *world, _ *node, ids []int) {
			for _, id := range ids {
				w.db.row(id, 1)
				w.Check(w.Redis.Del(bg, w.rowKey(id)).Err())
			}
			w.markersMove(func() { w.unmarkedWrite(0) })
		},
	} {
		t.Run("written by "+name, func(t *testing.T) {
			c, w := ownCluster(t)
			reader, ids := w.node(), w.threeOnEach(c.MasterOf)
			for i, master := range w.mastersOf(c) {
				w.warm(reader.rows.Get, ids...)
				snapshot := harness.Must(master.Snapshot())
				write(w, reader, ids)
				drops := reader.Health().LocalDrops
				w.Check(master.RestartFrom(snapshot))
				w.warm(reader.rows.Get, ids...) // no read on the way may be old
				w.settled(reader)
				late := w.node()
				w.read(late.rows.Get, ids...)
				w.Check(late.Close()) // or it could move the markers, and notice the next loss, in the reader's place
				if reader.Health().LocalDrops == drops {
					t.Errorf("the loss on master %d was not reported", i)
				}
			}
		})
	}
}

// A process that knows nothing of the loss reaches the master first, and logs its marker's new id.
func TestANewerWriteDoesNotHideOlderData(t *testing.T) {
	c, w := ownCluster(t)
	master := w.mastersOf(c)[1]
	lost, _ := w.split(upTo(30), c.MasterOf, master)
	reader, proxy := w.cutOff(master)
	w.warm(reader.rows.Get, lost...)
	snapshot := harness.Must(master.Snapshot())
	w.update(reader, lost...)
	proxy.Disconnect()
	w.Check(master.RestartFrom(snapshot))
	w.Check(c.AwaitServing())

	w.update(w.node(), lost[0])
	w.heard(reader)
	proxy.Reconnect()
	w.warm(reader.rows.Get, lost...)
}

func TestAServerComesBackWithOlderData(t *testing.T) {
	server, w := ownServer(t)
	n, ids := w.node(), upTo(10)
	w.warm(n.rows.Get, ids...)
	snapshot := harness.Must(server.Snapshot())
	w.update(n, ids...)
	w.Check(server.RestartFrom(snapshot))
	w.warm(n.rows.Get, ids...)
}

// Behind a proxy our connections may stay open, so the loss is found by the next check of the markers.
func TestAShardComesBackWithOlderData(t *testing.T) {
	t.Parallel()
	shards := redistest.StartShards(t)
	w := newWorld(t, harness.OnShards(shards))
	n, ids := w.node(), w.threeOnEach(shards.ServerOf)
	for _, shard := range shards.Servers {
		w.warm(n.rows.Get, ids...)
		snapshot := harness.Must(shard.Snapshot())
		w.markersMove(func() { w.update(n, ids...) })
		drops := n.Health().LocalDrops
		w.Check(shard.RestartFrom(snapshot))
		w.Eventually("the loss is noticed", func() bool { return n.Health().LocalDrops > drops })
		w.warm(n.rows.Get, ids...)
		w.settled(n)
	}
}

// unmarkedWrite logs a write that has moved no marker. With a length, it also trims the log to that.
func (w *world) unmarkedWrite(length int64) {
	w.Helper()
	record := []string{"v", "1", "w", "old.1", "t", w.rowKey(1)}
	w.Check(w.Redis.XAdd(bg, &redis.XAddArgs{Stream: w.LogKey(), MaxLen: length, Values: record}).Err())
}

func TestMarkersMoveAfterAGapInTheLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	w.warm(w.node(sharded).rows.Get, 1)
	w.markersMove(func() { w.unmarkedWrite(1) })
}

func TestAMoveOfTheMarkersThatFailsIsMadeAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	n := w.node(sharded, harness.Using(proxy.Redis))
	w.warm(n.rows.Get, 1)
	w.markersMove(func() {
		w.settled(n)
		hold := proxy.Hold(operation("mark"))
		w.unmarkedWrite(0)
		w.Await("the markers are about to move", hold.Reached)
		proxy.Disconnect()
		w.Eventually("the breaker opens", func() bool { return n.Health().BreakerOpen })
		proxy.Reconnect()
	})
}

// fences returns the tokens of the fences of the cache of Get. A false alarm would change them.
func (w *world) fences() map[string]string {
	tokens := map[string]string{}
	for _, key := range w.Keys("#all:hosted*") {
		tokens[key] = harness.Must(w.Redis.Get(bg, key).Result())
	}
	return tokens
}

func TestLosingEverythingIsNoAlarm(t *testing.T) {
	t.Parallel()
	for name, place := range logAndAnother {
		t.Run(name, func(t *testing.T) {
			c, w := ownCluster(t)
			master, ids := w.mastersOf(c)[place], w.threeOnEach(c.MasterOf)
			n, writer := w.node(), w.node()
			w.update(writer, ids...)
			w.heard(n)
			w.warm(n.rows.Get, ids...)
			w.Check(master.Client().FlushAll(bg).Err())
			before := w.fences()

			w.Eventually("the marker is back", func() bool { return len(w.Keys("#mark:*")) == len(c.Masters) })
			w.Check(master.Client().Do(bg, "client", "kill", "type", "normal").Err()) // new connections check again
			w.update(writer, ids...)
			w.warm(n.rows.Get, ids...)
			w.settled(n)
			w.settled(writer)
			after := w.fences()
			for key, token := range before {
				harness.Equal(t, fmt.Sprint("the fence ", key), after[key], token)
			}
		})
	}
}

func TestACleanFailoverOfAMasterIsNoAlarm(t *testing.T) {
	t.Parallel()
	c := redistest.StartReplicatedCluster(t)
	w := newWorld(t, harness.OnCluster(c))
	n, ids := w.node(), upTo(30)
	w.update(n, ids...)
	w.warm(n.rows.Get, ids...)
	for _, replica := range c.Replicas {
		admin := replica.Client()
		w.Check(admin.ClusterFailover(bg).Err())
		w.Eventually("the replica is promoted", func() bool { return harness.Must(admin.Do(bg, "role").Slice())[0] == "master" })
	}
	w.warm(n.rows.Get, 100, 101, 102, 103)
	loads := w.db.Loads()
	// One may be promoted again, with older data, and only a new connection would check for that.
	inUse := regexp.MustCompile(`idle=[01] flags=[Nb] `)
	for _, old := range c.Masters {
		admin := old.Client()
		w.Eventually("only the test uses the old master", func() bool {
			w.read(n.rows.Get, ids...)
			return len(inUse.FindAllString(admin.ClientList(bg).Val(), -1)) == 1
		})
	}
	harness.Equal(t, "loads", w.db.Loads(), loads)
	w.Check(n.Evict(bg, cache.All("hosted")))
	harness.Equal(t, "losses that were noticed", n.Health().LocalDrops, 0)
}
