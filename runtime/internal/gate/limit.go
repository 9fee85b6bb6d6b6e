package gate

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// A Limit caps how many loads run at a time. The nil Limit has no cap.
type Limit struct {
	mu         sync.Mutex
	most, used int
	waiting    list.List // of channels, each closed when its waiter has been given room
}

// NewLimit returns a Limit of most loads, or nil for 0.
func NewLimit(most int) *Limit {
	if most == 0 {
		return nil
	}
	return &Limit{most: most}
}

// Resize changes the cap, and 0 lifts it. The loads that have room keep it, and count under the new cap.
func (l *Limit) Resize(most int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.most = most
	l.admit()
}

func (l *Limit) hasRoom() bool { return l.most == 0 || l.used < l.most }

// admit gives what room there is to those who have waited longest.
func (l *Limit) admit() {
	for l.waiting.Len() > 0 && l.hasRoom() {
		l.used++
		close(l.waiting.Remove(l.waiting.Front()).(chan struct{}))
	}
}

// Enter waits for room, and reports whether it took any; then the caller must Leave. It fails with
// ErrBusy at the deadline, or with the error of ctx.
//
// The wait also ends when a call inside another load joins load, which may be nil. Or else:
//
//	first:  loads A, and has the last room
//	second: leads the flight of B, and waits for room
//	first:  A's source reads B, and waits for second
func (l *Limit) Enter(ctx context.Context, deadline time.Time, load *Load) (entered bool, err error) {
	if l == nil {
		return false, nil
	}
	l.mu.Lock()
	if l.hasRoom() {
		l.used++
		l.mu.Unlock()
		return true, nil
	}
	admitted := make(chan struct{})
	place := l.waiting.PushBack(admitted)
	l.mu.Unlock()

	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-admitted:
		return true, nil
	case <-load.Needed():
	case <-ctx.Done():
		err = ctx.Err()
	case <-timer.C:
		err = ErrBusy
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-admitted: // as the wait ended
		l.used--
		l.admit()
	default:
		l.waiting.Remove(place)
	}
	return false, err
}

// TryEnter is Enter with no wait.
func (l *Limit) TryEnter() (entered bool) {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if entered = l.hasRoom(); entered {
		l.used++
	}
	return entered
}

// Leave gives back the room that Enter took.
func (l *Limit) Leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used--
	l.admit()
}
