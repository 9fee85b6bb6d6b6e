package mistakes

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// publish adds members to the shapes, as another process would.
func (w *world) publish(members ...string) {
	w.publishUntil(time.Now().Add(time.Hour), members...)
}

func (w *world) publishUntil(end time.Time, members ...string) {
	for _, member := range members {
		w.Check(w.Redis.ZAdd(bg, w.ShapesKey(), redis.Z{Score: float64(end.UnixMilli()), Member: member}).Err())
	}
	w.Check(w.Redis.Expire(bg, w.ShapesKey(), time.Hour).Err())
}

func (w *world) published() []string {
	members := harness.Must(w.Redis.ZRangeArgs(bg, redis.ZRangeArgs{Key: w.ShapesKey(), ByScore: true, Start: 0, Stop: "+inf"}).Result())
	slices.Sort(members)
	return members
}

func frozenShapes() []string {
	text := strings.ReplaceAll(string(harness.Must(os.ReadFile("../../../testdata/frozen/shapes.txt"))), "\r", "")
	return strings.Split(strings.TrimSpace(text), "\n")
}

func TestShapesAreStoredAsTheFrozenSampleHasThem(t *testing.T) {
	run(t, onRedis, func(w *world) {
		n := w.Start()
		w.warm(harness.Must(NewCachedOrders(w.db, n.Manager, cache.ForSource("eu:1"))).Order, harness.Must(NewCachedUsers(w.db, n.Manager)).User)
		harness.Equal(w, "the shapes", w.published(), frozenShapes())
	})
}

func TestTheFrozenShapesAreRead(t *testing.T) {
	run(t, onRedis, func(w *world) {
		w.publish(frozenShapes()...)
		w.publish(`{"v":1,"cache":"grown","more":1}`, `{"v":2,"cache":"later"}`, "not JSON")
		w.publishUntil(time.Now().Add(-time.Minute), `{"v":1,"cache":"ended"}`)
		tool := w.Start()
		w.Check(tool.Evict(bg, cache.Key("users", 1), cache.Tag("org", 7), cache.Key("carts", "open", 1).In(ann).From("eu:1"), cache.Key("grown")))
		w.faults(tool, 0)
		w.Check(tool.Evict(bg, cache.Tag("buyer", 1).From("eu:1"), cache.Key("later"), cache.Key("ended")))
		w.faults(tool, 3, "lacks its scope", `"later"`, `"ended"`)
	})
}

func TestPublishingRenewsAShapeAndDropsThoseThatEnded(t *testing.T) {
	run(t, onRedis, func(w *world) {
		const users, ended = `{"v":1,"cache":"users","parts":[""]}`, `{"v":1,"cache":"ended"}`
		w.publishUntil(time.Now().Add(time.Minute), users)
		w.publishUntil(time.Now().Add(-time.Minute), ended)
		w.warm(w.service().users.User)
		end := time.UnixMilli(int64(harness.Must(w.Redis.ZScore(bg, w.ShapesKey(), users).Result())))
		harness.Equal(w, "the shape outlives the entries", time.Until(end) > time.Hour, true)
		harness.Equal(w, "so does the set", w.Redis.PTTL(bg, w.ShapesKey()).Val() > time.Hour, true)
		harness.Equal(w, "the ended shape is there", slices.Contains(w.published(), ended), false)
	})
}

func TestShapesArePublishedAgainAfterAFlush(t *testing.T) {
	run(t, ownServers, func(w *world) {
		s := w.service()
		w.warm(s.orders.Order)
		before := w.published()
		for _, master := range w.Masters {
			w.Check(master.Client().FlushAll(bg).Err())
		}
		w.Eventually("the shapes are back", func() bool { return slices.Equal(w.published(), before) })
		w.warm(s.orders.Order)
		tool := w.tool(s)
		w.Check(tool.Evict(bg, cache.Key("orders", 1)))
		w.faults(tool, 1, "lacks its scope")
		w.evicted(s.orders.Order, ann, bob)
	})
}

func TestShapesArePublishedOnceRedisAnswers(t *testing.T) {
	run(t, onRedis, func(w *world) {
		proxy := w.StartProxy()
		proxy.Disconnect()
		s := w.service(harness.Using(proxy.Redis))
		harness.Equal(w, "a read loads", w.loads(s.orders.Order, ann), true)
		proxy.Reconnect()
		w.Eventually("the shapes are there", func() bool { return len(w.published()) > 0 })
	})
}

func TestShapesNeedOnlyTheCommandsOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	const commands = `ping eval evalsha time mget set setrange getrange msetnx mset del pttl pexpire pexpireat
		xadd xread xrange xrevrange zadd zrem zscore zrange zrangebyscore`
	server := redistest.Start(t)
	w := newWorld(t, harness.OnServer(server))
	user := harness.Must(server.AddUser("app", "~"+w.Key("*")+" +"+strings.Join(strings.Fields(commands), " +")))
	w.publishUntil(time.Now().Add(-time.Minute), "ended")
	s, tool := w.service(harness.Using(user.Client())), w.Start(harness.Using(user.Client()))
	w.warm(s.orders.Order)
	w.Check(tool.Evict(bg, cache.Key("orders", 1)))
	w.faults(tool, 1, "lacks its scope")
	harness.Equal(w, "errors of Redis", slices.Concat(s.Errors(cache.EventRedisError), tool.Errors(cache.EventRedisError)), nil)
}
