package gate

import (
	"context"
	"time"
)

// A Limit caps how many loads run at a time. The nil Limit has no cap.
type Limit chan struct{}

// NewLimit returns a Limit of most loads, or nil for 0.
func NewLimit(most int) Limit {
	if most == 0 {
		return nil
	}
	return make(Limit, most)
}

// Enter waits for room, and reports whether it took any; then the caller must Leave. It fails with
// ErrBusy at the deadline, or with the error of ctx.
//
// The wait also ends when a call inside another load joins load, which may be nil. Or else:
//
//	first:  loads A, and has the last room
//	second: leads the flight of B, and waits for room
//	first:  A's source reads B, and waits for second
func (l Limit) Enter(ctx context.Context, deadline time.Time, load *Load) (entered bool, err error) {
	if l == nil {
		return false, nil
	}
	select {
	case l <- struct{}{}:
		return true, nil
	default:
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case l <- struct{}{}:
		return true, nil
	case <-load.Needed():
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	case <-timer.C:
		return false, ErrBusy
	}
}

// Leave gives back the room that Enter took.
func (l Limit) Leave() { <-l }
