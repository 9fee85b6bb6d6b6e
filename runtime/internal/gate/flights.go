// Package gate decides who may load a key: one caller in a process, the holder of its lock, and no
// more at a time than MaxLoads.
package gate

import (
	"errors"
	"sync"
)

// ErrBusy says that the wait for a lock, for another caller's load or for room under MaxLoads ran out.
var ErrBusy = errors.New("cachegen: busy: gave up waiting for a lock or a load")

// Flights holds the loads in progress. x/sync's singleflight will not do: its waiters cannot
// leave, or else the load outlives its caller, and a panic reaches the wrong goroutine.
type Flights[T any] struct {
	flights sync.Map // flightKey → *Flight[T]
}

type flightKey struct {
	key         string
	fingerprint uint64
}

// Flight is one load that other callers may join.
type Flight[T any] struct {
	Load
	// Outcome may be read once Done is closed.
	Outcome T
	Done    chan struct{}

	key flightKey
}

// Join returns the flight for key, and whether the caller leads it. A leader must call Finish.
func (t *Flights[T]) Join(key string, fingerprint uint64, caller Caller) (f *Flight[T], leads bool) {
	f = &Flight[T]{Load: Load{leader: caller}, Done: make(chan struct{}), key: flightKey{key, fingerprint}}
	actual, joined := t.flights.LoadOrStore(f.key, f)
	if !joined {
		f.begin(caller.Goroutine)
	}
	return actual.(*Flight[T]), !joined
}

// Finish ends a flight. It leaves the table before its waiters wake, so that one who tries again
// meets only a load that began after it did.
func (t *Flights[T]) Finish(f *Flight[T], outcome T) {
	f.Outcome = outcome
	t.flights.Delete(f.key)
	f.end(f.leader.Goroutine)
	close(f.Done)
}
