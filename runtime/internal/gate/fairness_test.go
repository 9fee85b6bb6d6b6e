package gate

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/report"
)

// uncontested is a Locker that no other process uses, and its Lock.
type uncontested struct{}

func (u uncontested) TryLock(context.Context, string, time.Duration, time.Duration) (Lock, error) {
	return u, nil
}
func (uncontested) LeaveLine(string) {}
func (uncontested) Renew() bool      { return true }
func (uncontested) Release()         {}

func TestAProcessStandsBackAfterALongRunWithALock(t *testing.T) {
	locks := NewLocks(uncontested{}, time.Minute)
	request := Request{Key: "p:a", Deadline: time.Now().Add(time.Minute), Report: report.New(slog.New(slog.DiscardHandler), nil).Manager}
	queue := locks.enter(request.Key) // as if callers never stopped queueing
	held, err := locks.Acquire(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	queue.since = queue.since.Add(-2 * longestRun)

	var next sync.WaitGroup
	var taken atomic.Pointer[time.Time]
	next.Go(func() {
		if held, err := locks.Acquire(t.Context(), request); err == nil {
			taken.Store(new(time.Now()))
			held.Release()
		}
	})
	freed := time.Now()
	held.Release()
	next.Wait()
	if at := taken.Load(); at == nil || at.Sub(freed) < longestPoll {
		t.Errorf("the lock was freed at %v, and taken again at %v: too soon for another process's poll", freed, at)
	}
}
