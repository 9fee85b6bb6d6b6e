package decor_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/decor"
)

func TestAReloadThroughTwoDecoratorsReachesTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := manager(t, cache.Options{})
		var version atomic.Int64
		read := decor.Read[int, int64]{Cache: decor.Cache{Name: "a", TTL: time.Minute, Refresh: 10 * time.Second}}
		inner := decorate(t, m, read, func(context.Context, int) (int64, error) { return version.Add(1), nil })
		outer := decorate(t, m, read, inner.get)

		outer.value(t, 1)
		time.Sleep(11 * time.Second)
		outer.value(t, 1)
		synctest.Wait()
		if got := outer.value(t, 1); got != 2 {
			t.Errorf("after a reload the version is %d", got)
		}
	})
}

func TestAnInnerStaleAnswerIsNotStoredAsFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := manager(t, cache.Options{})
		version, failure := int64(1), error(nil)
		read := decor.Read[int, int64]{Cache: decor.Cache{Name: "a", TTL: time.Minute, Stale: time.Hour}}
		inner := decorate(t, m, read, func(context.Context, int) (int64, error) { return version, failure })
		outer := decorate(t, m, read, inner.get)

		outer.value(t, 1)
		time.Sleep(2 * time.Minute)
		failure = errors.New("down")
		stale := outer.value(t, 1)
		version, failure = 2, nil
		if fresh := outer.value(t, 1); stale != 1 || fresh != 2 {
			t.Errorf("got %d while the source was down, and %d after", stale, fresh)
		}
	})
}

// A long write is several records, which a follower counts one by one. If it meets the outer key
// first, it fills that from its old copy of the inner one, so the outer must be named again.
func TestALongWriteToTwoCachesNamesEachTargetTwice(t *testing.T) {
	client := redistest.Start(t).Client()
	m := manager(t, cache.Options{Redis: client, Prefix: "p", Timeout: 10 * time.Second})
	var targets []cache.Target
	for i := range 100 {
		targets = append(targets, cache.Key("inner", i), cache.Key("outer", i))
	}
	if err := m.Evict(t.Context(), targets...); err != nil {
		t.Fatal(err)
	}

	var names []string
	for _, record := range client.XRange(t.Context(), "p:#log", "-", "+").Val() {
		names = append(names, strings.Fields(record.Values["t"].(string))...)
	}
	last := map[string]bool{}
	for _, name := range names[min(len(targets), len(names)):] {
		last[name] = true
	}
	if len(last) != len(targets) {
		t.Errorf("%d of %d targets are named after all have been named once", len(last), len(targets))
	}
}

type readingHandler struct {
	slog.Handler
	read func(context.Context)
}

func (*readingHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h *readingHandler) Handle(ctx context.Context, _ slog.Record) error {
	h.read(ctx)
	return nil
}

func TestALogHandlerMayReadACache(t *testing.T) {
	handler := &readingHandler{Handler: slog.DiscardHandler, read: func(context.Context) {}}
	m := manager(t, cache.Options{Logger: slog.New(handler)})
	flags := decorate(t, m, decor.Read[int, int64]{Cache: decor.Cache{Name: "a"}}, func(context.Context, int) (int64, error) { return 1, nil })
	flags.value(t, 1)

	handler.read = func(ctx context.Context) { _, _ = flags.get(ctx, 1) }
	flags.value(t, 1) // the first hit is logged, and the handler's own hit must not wait for that
	if hits := m.Stats()["a"].LocalHits; hits != 2 {
		t.Errorf("%d hits", hits)
	}
}
