package store

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A read that begins between the count and the queueing would copy the old value from Redis.
func TestAnEvictionIsQueuedBeforeItIsCounted(t *testing.T) {
	proxy := redistest.StartProxy(t, redistest.Start(t).Addr)
	proxy.Refuse(true)
	space := key.NewSpace("p")
	conn, err := remote.Open(proxy.Client(), space, time.Second)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	s, err := New(Config{Reporter: report.New(slog.New(slog.DiscardHandler), nil), LocalBytes: local.MinBytes, LocalObjects: 1})
	if err != nil {
		t.Fatal(err)
	}
	s.Connect(conn)

	queued := 0
	_, err = s.invalidate(t.Context(), s.NewWrite(), []key.Target{space.All("users", "")}, func() { queued = s.Outbox.Len() })
	if !errors.Is(err, remote.ErrUnavailable) || queued != 1 {
		t.Fatalf("got %v, with %d queued at the count; want ErrUnavailable and 1", err, queued)
	}
}
