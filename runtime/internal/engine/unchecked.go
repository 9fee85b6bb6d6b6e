package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

const (
	// refetchInterval is how often a process that uses the published shapes reads them all again.
	refetchInterval = time.Minute
	// recheckInterval is how often it tries to, while evictions wait to be checked.
	recheckInterval = 100 * time.Millisecond
	// mostUnchecked is how many different evictions may wait for that. Past it, one with no scope
	// evicts in every scope.
	mostUnchecked = 10_000
)

// unchecked holds the doubts that were carried out as written, because Redis did not give the shapes.
type unchecked struct {
	started sync.Once
	wake    chan struct{}

	mu     sync.Mutex
	doubts map[eviction]*doubt
}

// add reports whether there was room.
func (u *unchecked) add(d *doubt) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	old := u.doubts[d.eviction]
	if old == nil && len(u.doubts) >= mostUnchecked && d.wholeScope == "" { // nothing wider could stand for a whole scope
		return false
	}
	if u.doubts == nil {
		u.doubts = map[eviction]*doubt{}
	}
	// A new one each time, so that a check which began before this write does not count for it.
	fresh := &doubt{eviction: d.eviction}
	fresh.paired.Store(d.paired.Load() && (old == nil || old.paired.Load()))
	u.doubts[d.eviction] = fresh
	select {
	case u.wake <- struct{}{}:
	default:
	}
	return true
}

func (u *unchecked) waiting() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.doubts) > 0
}

func (u *unchecked) all() []*doubt {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Collect(maps.Values(u.doubts))
}

func (u *unchecked) remove(checked []*doubt) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, d := range checked {
		if u.doubts[d.eviction] == d {
			delete(u.doubts, d.eviction)
		}
	}
}

// followShapes keeps the catalog current until Close, and checks the doubts that wait for it.
func (e *Engine) followShapes() {
	timer := time.NewTimer(refetchInterval)
	defer timer.Stop()
	for {
		wake := e.unchecked.wake
		if e.unchecked.waiting() {
			wake = nil
			timer.Reset(recheckInterval)
		}
		select {
		case <-e.life.Done():
			return
		case <-wake:
		case <-timer.C:
			_ = e.recheck(e.life) // what fails stays unchecked, or is queued
			timer.Reset(refetchInterval)
		}
	}
}

// recheck reads the shapes, and evicts what the unchecked doubts have missed.
func (e *Engine) recheck(ctx context.Context) error {
	doubts := e.unchecked.all()
	if err := e.catalog.fetch(ctx, e.redis, true); err != nil {
		return err
	}
	defer e.unchecked.remove(doubts)
	missed := map[key.Target]bool{}
	for _, d := range doubts {
		e.resolve(ctx, d, missed)
	}
	if len(missed) == 0 {
		return nil
	}
	// Not evict, which no deadline ends: Close has one.
	_, err := e.invalidate(ctx, slices.Collect(maps.Keys(missed)), tickets{})
	return err
}
