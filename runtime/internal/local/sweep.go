package local

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// shortestRest is the least time between two sweeps that only free objects.
const shortestRest = 500 * time.Millisecond

// Times that a sweep can be asked for, besides those on the clock.
const (
	atOnce     time.Duration = 0
	whenRested time.Duration = 1
	never      time.Duration = math.MaxInt64
)

// A sweeper removes dead records: all that a full page of marks voids, so that the page can go, and
// objects that were evicted or have expired, so that the collector can free them. Dead bytes need
// no sweep, since bigcache writes over them.
type sweeper struct {
	asked atomic.Int64 // the earliest time for which a sweep was asked, or never

	mu       sync.Mutex
	timer    *time.Timer
	restEnds time.Duration
	closed   atomic.Bool

	running sync.Mutex
}

func (s *sweeper) due() time.Duration       { return time.Duration(s.asked.Load()) }
func (s *sweeper) setDue(due time.Duration) { s.asked.Store(int64(due)) }

// sweepObjectsSoon follows a write, which may have voided some.
func (t *Tier) sweepObjectsSoon() {
	if t.sweeper.due() > whenRested && t.objects.cache.EstimatedSize() > 0 {
		t.sweepBy(whenRested)
	}
}

// sweepBy asks for a sweep at the given time, or later if the sweeper has not rested by then.
func (t *Tier) sweepBy(due time.Duration) {
	s := &t.sweeper
	if due >= s.due() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if due >= s.due() || s.closed.Load() {
		return
	}
	s.setDue(due)
	if due != atOnce {
		due = max(due, s.restEnds)
	}
	if s.timer == nil {
		s.timer = time.AfterFunc(due-t.Now(), t.sweep)
	} else {
		s.timer.Reset(due - t.Now())
	}
}

func (t *Tier) sweep() {
	s := &t.sweeper
	s.running.Lock()
	defer s.running.Unlock()
	began := t.Now()
	s.mu.Lock()
	s.setDue(never)
	s.restEnds = began + shortestRest
	s.mu.Unlock()

	unswept, newest := t.marks.fullPages()
	// Wait for the records that are being stored. Without that:
	//
	//	reader:  checks its record, and finds no mark
	//	writer:  marks its target, and fills the page
	//	sweeper: does not meet the record, and lets the page go
	//	reader:  stores the record, which nothing voids now
	for i := range t.stripes {
		t.stripes[i].Lock()
		t.stripes[i].Unlock() //nolint:staticcheck // the wait is the point
	}
	nextEnd := t.sweepObjects(unswept)
	s.mu.Lock()
	s.restEnds = max(s.restEnds, began+20*(t.Now()-began))
	s.mu.Unlock()

	if newest != unswept {
		t.sweepBytes(t.common, unswept)
		for _, share := range t.shares {
			t.sweepBytes(share, unswept)
		}
		if !s.closed.Load() {
			t.marks.swept(newest)
		}
	}
	t.sweepBy(nextEnd)
}

// sweepObjects returns when the next of those that are left ends.
func (t *Tier) sweepObjects(unswept *page) (nextEnd time.Duration) {
	nextEnd, now := never, t.Now()
	for _, obj := range t.objects.cache.All() {
		if now < obj.record.End && t.currentObject(obj, unswept) {
			nextEnd = min(nextEnd, obj.record.End)
			continue
		}
		stripe := t.stripe(obj.digest.high)
		stripe.Lock()
		if !obj.removed() { // or a new one has taken its place
			t.objects.cache.Invalidate(obj.digest)
		}
		stripe.Unlock()
	}
	t.objects.cache.CleanUp()
	return nextEnd
}

func (t *Tier) sweepBytes(b *bytes, unswept *page) {
	for name, rec := range b.all {
		if t.sweeper.closed.Load() {
			return
		}
		if t.current(rec, unswept) {
			continue
		}
		stripe := t.stripeOf(name)
		stripe.Lock()
		if b.read(name, rec) && !t.current(rec, unswept) { // or a new one has taken its place
			b.delete(name)
		}
		stripe.Unlock()
	}
}

// Close stops the sweeps, and frees the objects. Nothing may be read from the tier afterwards.
func (t *Tier) Close() {
	s := &t.sweeper
	s.mu.Lock()
	s.closed.Store(true)
	if s.timer != nil {
		s.timer.Stop()
	}
	s.mu.Unlock()
	s.running.Lock()
	defer s.running.Unlock()
	t.objects.cache.InvalidateAll()
}
