package harness

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Source counts the calls of a test's source, and lets the test fail or hold them. A fixture's
// source embeds one, and passes each read through Load and each write through Write.
type Source struct {
	// AfterLoad runs when a load has its rows, and AfterWrite when a write has committed.
	AfterLoad, AfterWrite Hook

	loads, writes atomic.Int64

	mu   sync.Mutex
	byID map[int64]int
}

// Load counts a load, and one of each of the ids, and then runs query and the hooks. The count comes
// first so that a load which is counted after a change is sure to see that change.
func (s *Source) Load(ctx context.Context, query func(), ids ...int64) error {
	s.loads.Add(1)
	s.mu.Lock()
	if s.byID == nil {
		s.byID = map[int64]int{}
	}
	for _, id := range ids {
		s.byID[id]++
	}
	s.mu.Unlock()
	query()
	return finish(ctx, &s.AfterLoad)
}

// Write counts a write, and then runs commit and the hooks.
func (s *Source) Write(ctx context.Context, commit func()) error {
	s.writes.Add(1)
	commit()
	return finish(ctx, &s.AfterWrite)
}

// CountLoad counts a load that runs no hook, and returns its number.
func (s *Source) CountLoad() int64 { return s.loads.Add(1) }

// Loads returns how many loads have begun. A batch counts once.
func (s *Source) Loads() int64 { return s.loads.Load() }

// LoadsOf returns how many loads of one row have begun.
func (s *Source) LoadsOf(id int64) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byID[id]
}

// Writes returns how many writes have begun.
func (s *Source) Writes() int64 { return s.writes.Load() }

type (
	duringKey  struct{}
	failureKey struct{}
)

// During returns a context whose call runs f once in the source, after its query or its commit.
// Unlike a [Hook], it leaves other calls alone.
func During(ctx context.Context, f func(context.Context)) context.Context {
	var ran atomic.Bool
	return context.WithValue(ctx, duringKey{}, func(ctx context.Context) {
		if !ran.Swap(true) {
			f(ctx)
		}
	})
}

// Meanwhile is [During] on a new context, for work that is no part of the call.
func Meanwhile(f func()) context.Context {
	return During(context.Background(), func(context.Context) { f() })
}

// Failing returns a context whose calls of the source fail with err, after their query or commit.
func Failing(ctx context.Context, err error) context.Context {
	return context.WithValue(ctx, failureKey{}, err)
}

func finish(ctx context.Context, hook *Hook) error {
	if f, ok := ctx.Value(duringKey{}).(func(context.Context)); ok {
		f(ctx)
	}
	if err, ok := ctx.Value(failureKey{}).(error); ok {
		return err
	}
	return hook.run(ctx)
}
