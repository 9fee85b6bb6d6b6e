package gate

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

func TestAProcessStandsBackAfterALongRunWithALock(t *testing.T) {
	conn, err := remote.Open(redistest.Start(t).Client(), key.NewSpace("p"), 10*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	locks := NewLocks(conn, time.Minute)
	request := Request{Key: "p:a", Deadline: time.Now().Add(time.Minute), Report: report.New(slog.New(slog.DiscardHandler), nil).Manager}
	queue := locks.enter(request.Key) // as if callers never stopped queueing
	release, err := locks.Acquire(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	queue.since = queue.since.Add(-2 * longestRun)

	var next sync.WaitGroup
	var taken atomic.Pointer[time.Time]
	next.Go(func() {
		if release, err := locks.Acquire(t.Context(), request); err == nil {
			taken.Store(new(time.Now()))
			release()
		}
	})
	freed := time.Now()
	release()
	next.Wait()
	if at := taken.Load(); at == nil || at.Sub(freed) < longestPoll {
		t.Errorf("the lock was freed at %v, and taken again at %v: too soon for another process's poll", freed, at)
	}
}
