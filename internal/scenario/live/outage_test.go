package live

import (
	"context"
	"fmt"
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

// notices returns what is on the board, without its edition.
func (w *world) notices() []string {
	return harness.Must(w.Redis.ZRangeArgs(bg, redis.ZRangeArgs{Key: w.OverridesKey(), Start: 0, Stop: "+inf", ByScore: true}).Result())
}

func (w *world) posted(text string) {
	w.Helper()
	w.Eventually("the board has "+text, func() bool {
		notices, _ := w.Redis.ZRange(bg, w.OverridesKey(), 0, -1).Result() // Redis may be starting
		return strings.Contains(strings.Join(notices, "\n"), text)
	})
}

func (w *world) post(text string) {
	w.Helper()
	ends := time.Now().Add(hour)
	w.Check(w.Redis.ZAdd(bg, w.OverridesKey(), redis.Z{Score: float64(ends.UnixMilli()), Member: text}, redis.Z{Score: -float64(ends.UnixMicro()), Member: ""}).Err())
	w.Check(w.Redis.Expire(bg, w.OverridesKey(), hour).Err())
}

const turnedOff = `"value":-1`

func TestAnOverrideOutlastsTheLossOfRedis(t *testing.T) {
	run(t, breakable, func(w *world) {
		s, server := w.service(), w.Masters[0]
		tool := w.tool(s)
		w.Check(tool.Override(bg, "prices", on))
		older := harness.Must(server.Snapshot())
		w.Check(tool.Override(bg, "prices", off))
		w.Check(tool.Close())
		w.passes(s.Price)

		for what, lose := range map[string]func() error{
			"a flush":    func() error { return w.Redis.FlushAll(bg).Err() },
			"a restart":  server.Restart,
			"older data": func() error { return server.RestartFrom(older) },
		} {
			w.Check(lose())
			w.posted(turnedOff)
			later := w.service()
			harness.Equal(w, "off after "+what, w.passing(s.Price) && w.passing(later.Price), true)
			w.Check(later.Close())
		}
	})
}

func TestOlderDataDoesNotBringBackARemovedOverride(t *testing.T) {
	run(t, breakable, func(w *world) {
		s := w.service()
		w.Check(s.Override(bg, "prices", off))
		older := harness.Must(w.Masters[0].Snapshot())
		w.Check(s.Override(bg, "prices", none))
		removed := w.notices()
		w.Check(w.Masters[0].RestartFrom(older))
		w.posted(removed[0])
		w.serves(bg, s.Price, w.service().Price)
	})
}

func TestAnOverrideInAnOutageIsDeliveredLater(t *testing.T) {
	run(t, standalone, func(w *world) {
		proxy, cutOff := w.behind()
		a, b := w.service(cutOff), w.service()
		w.serves(bg, a.Price, b.Price)
		proxy.Disconnect()
		w.Is(a.Override(bg, "prices", off), cache.ErrUnavailable)
		harness.Equal(w, "off where it was set", w.passing(a.Price), true)
		w.kept(ann, b.Price)
		proxy.Reconnect()
		w.passes(b.Price)
	})
}

func TestAnOverrideThatWasHeldUpLosesToALaterOne(t *testing.T) {
	run(t, standalone, func(w *world) {
		proxy, cutOff := w.behind()
		a, b := w.service(cutOff), w.service()
		proxy.Disconnect()
		w.Is(a.Override(bg, "prices", on), cache.ErrUnavailable)
		w.Is(a.Override(bg, "notes", off), cache.ErrUnavailable)
		time.Sleep(5 * time.Millisecond) // stamps are in milliseconds
		w.Check(b.Override(bg, "prices", off))
		proxy.Reconnect()
		w.passes(b.Note, a.Price)
		harness.Equal(w, "still off", w.passing(b.Price), true)
	})
}

// The tool starts on an empty Redis, and so has never seen the override that it replaces.
func TestAnOverrideAfterAFlushBeatsThoseFromBefore(t *testing.T) {
	run(t, breakable, func(w *world) {
		proxy, cutOff := w.behind()
		s := w.service(cutOff)
		for range 3 {
			w.Check(s.Override(bg, "prices", on))
		}
		proxy.Disconnect()
		time.Sleep(5 * time.Millisecond) // stamps are in milliseconds
		w.Check(w.Redis.FlushAll(bg).Err())
		w.Check(w.Start().Override(bg, "prices", off))
		proxy.Reconnect()
		w.passes(s.Price)
	})
}

func TestAnOverrideBeatsOneFromAClockThatWasAhead(t *testing.T) {
	run(t, standalone, func(w *world) {
		tool := w.Start()
		w.post(fmt.Sprintf(`{"v":1,"cache":"prices","fields":{"switch":{"at":%d,"by":"x","value":1}}}`, time.Now().Add(hour).UnixMilli()))
		w.Check(tool.Override(bg, "prices", off))
		harness.Equal(w, "off", w.passing(w.service().Price), true)
	})
}

func TestTwoOverridesAtOnceEndAsOne(t *testing.T) {
	run(t, standalone, func(w *world) {
		proxy := w.StartProxy()
		a, b := w.service(harness.Using(proxy.Redis)), w.service()
		post := proxy.Hold(redistest.Containing("#overrides", `"fields"`))
		done := harness.Spawn(func() error { return a.Override(bg, "prices", cache.Override{Enabled: true, MaxLoads: 5}) })
		w.Await("the first is on its way", post.Reached)
		time.Sleep(5 * time.Millisecond) // stamps are in milliseconds
		w.Check(b.Override(bg, "prices", off))
		post.Release()
		w.Check(harness.Receive(w, "Override returns", done))
		w.passes(a.Price, b.Price)
		w.Eventually("one notice is left", func() bool { return len(w.notices()) == 1 })
		harness.Equal(w, "it has a field of the loser", strings.Contains(w.notices()[0], `"value":5`), false)
	})
}

func TestAProcessThatStartsInAnOutageCatchesUp(t *testing.T) {
	run(t, standalone, func(w *world) {
		w.Check(w.service().Override(bg, "", off))
		proxy, cutOff := w.behind()
		proxy.Disconnect()
		s := w.service(cutOff)
		w.serves(bg, s.Note)
		proxy.Reconnect()
		w.passes(s.Note)
	})
}

func TestCloseSaysThatAnOverrideIsLost(t *testing.T) {
	run(t, standalone, func(w *world) {
		proxy, cutOff := w.behind()
		tool := w.Start(cutOff)
		proxy.Disconnect()
		w.Is(tool.Override(bg, "prices", off), cache.ErrUnavailable)
		err := tool.Close()
		w.Is(err, cache.ErrUnavailable)
		w.Mentions(err, "overrides", `"prices"`)
	})
}

func TestTheEndOfAContextDoesNotStopAnOverride(t *testing.T) {
	run(t, standalone, func(w *world) {
		s, proxy := w.service(), w.StartProxy()
		tool := w.Start(harness.Using(proxy.Redis))
		post := proxy.Hold(redistest.Containing("#overrides", `"fields"`))
		ctx, cancel := context.WithCancel(bg)
		cancel()
		err := tool.Override(ctx, "prices", off)
		w.Is(err, cache.ErrUnavailable)
		w.Is(err, context.Canceled)
		post.Release()
		w.passes(s.Price)
	})
}

func TestTheStoredFormOpens(t *testing.T) {
	run(t, standalone, func(w *world) {
		sample := strings.Split(strings.TrimSpace(string(harness.Must(os.ReadFile("testdata/overrides-v1.jsonl")))), "\n")
		for _, line := range sample {
			w.post(strings.TrimSpace(line))
		}
		s := w.service(disabled)
		harness.Equal(w, "prices, notes and orders are on", []bool{!w.passing(s.Price), !w.passing(s.Note), !w.passing(s.Order)}, []bool{true, false, true})
		w.logs(s.Node, 1, `cache=prices Enabled=true TTL=1m30s LocalTTL=2.0005s NullTTL=3s Verify=off MaxLoads=8`)

		// It is written as it was read, with a field that a later release has added.
		w.Check(w.Redis.Del(bg, w.OverridesKey()).Err())
		for _, line := range sample[:3] {
			w.posted(strings.TrimSpace(line))
		}
	})
}

// Turning a cache on needs every master, for its eviction. Turning one off needs only that of the board.
func TestAChangeThatCannotEvictHoldsUpNoOther(t *testing.T) {
	cluster := redistest.StartTolerantCluster(t)
	w := &world{harness.New(t, harness.OnCluster(cluster)), &database{}}
	s, tool := w.service(harness.Timeout(time.Second)), w.Start(harness.Timeout(time.Second))
	w.Eventually("Redis takes it", func() bool { return tool.Override(bg, "prices", off) == nil })
	board := cluster.MasterOf(w.OverridesKey())
	w.Masters[slices.IndexFunc(w.Masters, func(m *redistest.Server) bool { return m != board })].Stop()

	w.Is(tool.Override(bg, "prices", on), cache.ErrUnavailable)
	w.Eventually("Redis takes the other", func() bool { return tool.Override(bg, "notes", off) == nil })
	w.passes(s.Note)
	harness.Equal(w, "the first is on", strings.Contains(s.Logged(), "Enabled=true"), false)
	err := tool.Close()
	w.Mentions(err, `overrides of ["prices"]`)
}

// Each answer comes within Timeout, but not both.
func TestNewWaitsForTheOverridesOfASlowRedis(t *testing.T) {
	run(t, standalone, func(w *world) {
		const timeout = 3 * time.Second
		w.Check(w.Start().Override(bg, "", off))
		proxy := w.StartProxy()
		first, second := proxy.Hold(redistest.Containing("zscore", "#overrides")), proxy.Hold(redistest.Containing("published", "#overrides"))
		started := harness.Spawn(func() *harness.Node {
			return w.StartAudited(secret, harness.Using(proxy.Redis), harness.Timeout(timeout))
		})
		for _, hold := range []*redistest.Hold{first, second} {
			w.Await("New asks Redis", hold.Reached)
			time.Sleep(timeout * 6 / 10)
			harness.Equal(w, "New has returned", len(started) > 0, false)
			hold.Release()
		}
		harness.Equal(w, "it has the override", strings.Contains(harness.Receive(w, "New returns", started).Logged(), "Disabled=true"), true)
	})
}
