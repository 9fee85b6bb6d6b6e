// Package gate decides who may load a key: one caller in a process, or the holder of its lock.
package gate

import (
	"bytes"
	"errors"
	"runtime"
	"sync"
)

// ErrBusy says that the wait for a lock or for another caller's load ran out.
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

// Flight is one load.
type Flight[T any] struct {
	// Outcome is set by the leader, and may be read once Done is closed.
	Outcome T
	Done    chan struct{}
	// Goroutine is the leader's, if it gave one.
	Goroutine string

	key flightKey
}

// Join returns the flight for key, and whether the caller leads it. A leader must call Land.
func (t *Flights[T]) Join(key string, fingerprint uint64, goroutine string) (f *Flight[T], leads bool) {
	f = &Flight[T]{Done: make(chan struct{}), Goroutine: goroutine, key: flightKey{key, fingerprint}}
	actual, joined := t.flights.LoadOrStore(f.key, f)
	return actual.(*Flight[T]), !joined
}

// Land ends a flight. It leaves the table before its waiters wake, so that one who goes round
// again meets only a load that began after it did.
func (t *Flights[T]) Land(f *Flight[T]) {
	t.flights.Delete(f.key)
	close(f.Done)
}

// Goroutine names the calling goroutine. A method with no context has no other way to know that
// the load it would wait for is its own.
func Goroutine() string {
	buf := make([]byte, 32)
	name, _, _ := bytes.Cut(buf[:runtime.Stack(buf, false)], []byte(" ["))
	return string(name)
}
