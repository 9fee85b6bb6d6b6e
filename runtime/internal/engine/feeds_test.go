package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

const (
	notice = 10*time.Second - time.Millisecond
	local  = 2 * time.Second
)

func TestAServedReaderKeepsItsTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service()
		s.follow(&serving)
		w.expect(s, "at first", 0)
		w.bank.balance.Add(1)
		time.Sleep(time.Minute)
		w.expect(s, "a minute later", 0)
		harness.Equal(w, "reports", s.Count(cache.EventFeedError), 0)
	})
}

func TestAReaderNoticesThatNoFeedServesIt(t *testing.T) {
	for words, status := range map[string]*engine.FeedStatus{
		"has fallen silent":              nil,
		"no trigger watches accounts.id": {Watched: map[string][]string{"accounts": {"", "name"}}},
		"run it again":                   {Watched: serving.Watched, Broken: map[string]string{"accounts": "run it again"}},
		"6s late, with 70 rows":          {Watched: serving.Watched, DelayMillis: 6000, Backlog: 70},
	} {
		t.Run(words, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, harness.Deployment{})
				var log bytes.Buffer
				s := w.service(func(o *cache.Options) { o.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
				f := s.follow(&serving)
				time.Sleep(30*time.Second + time.Millisecond) // just after it has spoken
				w.expect(s, "at first", 0)
				f.status.Store(status)
				w.bank.balance.Add(1)

				time.Sleep(notice)
				harness.Equal(w, "reported", w.reported(s, words), true)
				w.expect(s, "once it has noticed", 1)
				w.bank.balance.Add(1)
				harness.Equal(w, "with local=off", harness.Must(s.ExactBalance(bg, 1)), 2)
				time.Sleep(local)
				down := errors.New("down")
				w.Is(harness.ErrorOf(s.Balance(harness.Failing(bg, down), 1)), down)
				time.Sleep(local) // for the back-off
				w.expect(s, "after local", 2)

				f.status.Store(&serving)
				time.Sleep(3 * time.Second)
				reports := s.Count(cache.EventFeedError)
				w.expect(s, "once it is back", 2)
				w.bank.balance.Add(1)
				time.Sleep(time.Minute)
				w.expect(s, "with its whole ttl", 2)
				harness.Equal(w, "reports", s.Count(cache.EventFeedError), reports)
				w.Check(s.Close())
				harness.Equal(w, "lines on its return", strings.Count(log.String(), `a feed serves the reader again" cache=balances`), 1)
			})
		})
	}
}

func TestAReaderNoticesThatNoFeedEverStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service()
		w.expect(s, "at first", 0)
		w.bank.balance.Add(1)
		time.Sleep(notice)
		w.expect(s, "later", 1)
		harness.Equal(w, "reported", w.reported(s, "Accounts.Balance keeps values for at most 2s, since no feed"), true)
		harness.Equal(w, "with local=off", w.reported(s, "Accounts.ExactBalance keeps no values, since no feed"), true)
	})
}

// The page gives the age of a trouble, which must not be that of its first report.
func TestAMissingFeedIsReportedForAsLongAsItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service()
		s.follow(&engine.FeedStatus{Broken: map[string]string{"accounts": "gone"}})
		time.Sleep(time.Hour + time.Millisecond)
		last := s.engine.Reporter().Cache("balances").Recent()[0]
		harness.Equal(w, "the age of the last report", time.Since(last.Time), time.Millisecond)
	})
}

func TestALoadFromBeforeTheNoticeGetsTheShortLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service(func(o *cache.Options) { o.MaxLoads = 1 })
		time.Sleep(6 * time.Second)
		// The second read has its settings, and waits for room until the feed is missed.
		first := harness.Spawn(func() error {
			return harness.ErrorOf(s.Balance(harness.Meanwhile(func() { time.Sleep(4 * time.Second) }), 2))
		})
		synctest.Wait()
		w.Check(errors.Join(harness.ErrorOf(s.Balance(bg, 1)), <-first))
		w.bank.balance.Add(1)
		time.Sleep(local)
		harness.Equal(w, "the balance", harness.Must(s.Balance(bg, 1)), 1)
	})
}

func TestHealthGivesTheDelayAndTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service()
		f := s.follow(&engine.FeedStatus{Watched: serving.Watched, DelayMillis: 250, Backlog: 70})
		s.follow(&engine.FeedStatus{Name: "other", DelayMillis: 100, Backlog: 5})
		synctest.Wait()
		harness.Equal(w, "the delay", s.Health().FeedDelay, 250*time.Millisecond)
		harness.Equal(w, "the backlog", s.Health().FeedBacklog, 75)

		f.status.Store(nil)
		time.Sleep(time.Minute)
		harness.Equal(w, "the delay of a silent feed", s.Health().FeedDelay, time.Minute+250*time.Millisecond)
	})
}

func TestEntriesInRedisGoWhenTheTriggersAreBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	s, poller := w.service(), w.Start()
	w.Check(harness.ErrorOf(s.ExactBalance(bg, 1)))
	f := (&service{engine: (*engine.Engine)(poller.Manager)}).follow(&engine.FeedStatus{Broken: map[string]string{"accounts": "gone"}})
	w.bank.balance.Add(1)
	w.Eventually("the reader notices", func() bool { return harness.Must(s.ExactBalance(bg, 1)) == 1 })

	f.status.Store(&serving)
	w.Eventually("the reader caches again", func() bool {
		before := w.bank.Loads()
		harness.Equal(w, "the balance", harness.Must(s.ExactBalance(bg, 1)), 1)
		return w.bank.Loads() == before
	})
}

func TestAnOutageOfRedisShortensOnlyEntriesInTheProcess(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	s := w.service(harness.Using(proxy.Redis))
	w.service().follow(&serving)
	w.expect(s, "at first", 0)
	w.bank.balance.Add(1)

	proxy.Disconnect()
	w.Eventually("the reader notices", func() bool { return harness.Must(s.OwnBalance(bg, 1)) == 1 })
	proxy.Reconnect()
	w.Eventually("the entry in Redis is used again", func() bool { return harness.Must(s.ExactBalance(bg, 1)) == 0 })
	harness.Equal(w, "reports of the other caches", s.Stats()["balances"].FeedErrors, 0)
}

func TestAFrozenStatusOpens(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	text := strings.TrimSpace(string(harness.Must(os.ReadFile("testdata/status-v1.json"))))
	ends := float64(time.Now().Add(time.Hour).UnixMilli())
	later := strings.NewReplacer(`"v":1`, `"v":2`, "1200", "9").Replace(text)
	w.Check(w.Redis.ZAdd(bg, w.Key("#feeds"), redis.Z{Score: ends, Member: text}, redis.Z{Score: ends + 1, Member: later}).Err())
	s := w.service()
	w.Eventually("the status is read", func() bool { return w.reported(s, "the trigger is disabled") })
	harness.Equal(w, "the delay", s.Health().FeedDelay, 30*time.Millisecond)
	harness.Equal(w, "the backlog", s.Health().FeedBacklog, 1200)
}

func TestAWriterAppliesTheRowThatThePollerHasJustTaken(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	s, poller := w.service(harness.Using(proxy.Redis)), w.service()
	poller.follow(&serving)
	s.follow(nil).drain = func() error {
		row := poller.engine.Space().Row(key.Column{Table: "accounts", Name: "id"}, new("1"))
		return poller.engine.EvictRows(bg, []key.Target{row})
	}
	w.expect(s, "at first", 0)
	deaf := proxy.Hold(redistest.Containing("xread"))
	defer deaf.Release()
	w.Await("the follower is stopped", deaf.Reached)

	w.Check(s.Deposit(bg, 1))
	w.expect(s, "after the write", 1)
}

func TestAWriteWhoseOutboxCannotBeReadEvictsTheTables(t *testing.T) {
	everywhere := harness.Deployments{"process": harness.NoRedis, "standalone": harness.Standalone}
	everywhere.Run(t, func(t *testing.T, d harness.Deployment) {
		w := newWorld(t, d)
		s := w.service()
		w.expect(s, "at first", 0)
		w.Check(s.Deposit(bg, 1))
		w.expect(s, "with no feed", 1)
		w.Mentions(errors.New(strings.Join(s.Errors(cache.EventFault), "")), "call cachesql.Follow")

		s.follow(&serving).drain = func() error { return errors.New("the database is down") }
		w.Check(s.Deposit(bg, 1))
		w.expect(s, "with a feed that fails", 2)
		harness.Equal(w, "reported", w.reported(s, "the database is down"), true)
	})
}

func TestTheFeedsOfTwoDatabasesMayHaveOneName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service()
		s.follow(&engine.FeedStatus{Watched: serving.Watched, Backlog: 70})
		time.Sleep(time.Millisecond)
		orders := s.follow(&engine.FeedStatus{Watched: map[string][]string{"orders": {"id"}}, Backlog: 5})
		time.Sleep(time.Minute)
		harness.Equal(w, "reports", s.Count(cache.EventFeedError), 0)
		harness.Equal(w, "the backlog", s.Health().FeedBacklog, 75)

		orders.status.Store(nil)
		time.Sleep(time.Minute)
		harness.Equal(w, "the delay, once a feed that no reader needs has gone", s.Health().FeedDelay, 0)
	})
}

// A Cluster whose master of that key is down does the same.
func TestAReaderThatStillHitsInRedisNeedsTheStatus(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	w.Check(w.Redis.Set(bg, w.Key("#feeds"), "no sorted set", time.Hour).Err())
	s := w.service()
	w.expect(s, "at first", 0)
	w.bank.balance.Add(1)
	w.Eventually("the reader notices", func() bool { return harness.Must(s.ExactBalance(bg, 1)) == 1 })
}

func TestAnOverrideLiesUnderAMissingFeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service()
		time.Sleep(notice)
		lasts := func(when string, life time.Duration) {
			t.Helper()
			was := harness.Must(s.OwnBalance(bg, 1))
			w.bank.balance.Add(1)
			time.Sleep(life * 8 / 10)
			harness.Equal(w, "near the end "+when, harness.Must(s.OwnBalance(bg, 1)), was)
			time.Sleep(life * 2 / 10)
			harness.Equal(w, "at the end "+when, harness.Must(s.OwnBalance(bg, 1)), was+1)
		}
		w.Check(s.Override(bg, "ownBalances", cache.Override{TTL: 10 * time.Minute}))
		lasts("with no feed", local)
		w.Check(s.Override(bg, "ownBalances", cache.Override{TTL: 10 * time.Minute, LocalTTL: local / 2}))
		lasts("with a lower local", local/2)
		s.follow(&serving)
		time.Sleep(3 * time.Second)
		lasts("with a feed", 10*time.Minute)
	})
}

func TestATTLThatWasRaisedWithNoFeedIsPublished(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	s := w.service()
	f := s.follow(&engine.FeedStatus{Broken: map[string]string{"accounts": "gone"}})
	w.Eventually("the reader notices", func() bool { return w.reported(s, "Accounts.Balance keeps values") })
	w.Check(s.Override(bg, "balances", cache.Override{TTL: 100 * time.Hour}))
	f.status.Store(&serving)
	w.Eventually("a shape outlasts the entries", func() bool {
		last := harness.Must(w.Redis.ZRevRangeWithScores(bg, w.ShapesKey(), 0, -1).Result())
		return slices.ContainsFunc(last, func(z redis.Z) bool {
			return strings.Contains(fmt.Sprint(z.Member), "balances") && time.Until(time.UnixMilli(int64(z.Score))) > 99*time.Hour
		})
	})
}

func TestAWriteEvictsTheTablesThatHaveNoTriggers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, harness.Deployment{})
		s := w.service()
		s.follow(&engine.FeedStatus{Broken: map[string]string{"accounts": "gone"}})
		time.Sleep(notice)
		w.expect(s, "at first", 0)
		w.Check(s.Deposit(bg, 1))
		w.expect(s, "after the write", 1)
	})
}

func TestAWriteAfterCloseEvictsOnlyWhatTheOutboxHolds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	closed, other := w.service(), w.service()
	closed.follow(nil)
	other.follow(&serving)
	harness.Equal(w, "at first", harness.Must(other.ExactBalance(bg, 1)), 0)
	w.Check(closed.Close())
	w.Check(closed.Deposit(bg, 2))
	harness.Equal(w, "another account", harness.Must(other.ExactBalance(bg, 1)), 0)
}

func TestAWriterThatCannotReadTheLogDropsOnlyItsOwnCopies(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	proxy := w.StartProxy()
	s := w.service(harness.Using(proxy.Redis))
	s.follow(&serving)
	w.expect(s, "at first", 0)
	proxy.Disconnect()
	w.Check(s.Deposit(bg, 1))
	w.expect(s, "after the write", 1)
	harness.Equal(w, "evictions for Redis", s.Health().QueuedEvictions, 0)
}
