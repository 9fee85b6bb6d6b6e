package cache

import "time"

//go:generate go run generate.go

// An Event is one outcome, for Options.Observer.
type Event struct {
	// Cache is the name of the cache, or "" for what concerns a tag or the whole manager.
	Cache string
	Kind  EventKind
	// Count is how many keys it concerns: 1, except for a batch and for queued evictions.
	Count int
	// Duration is set for EventLoad, EventRefresh and EventLockWait.
	Duration time.Duration
	// Err is the cause, where there is one. For EventLoadError, EventRefreshError and
	// EventStaleHit it may be the source's own error, whose text may quote a key or a row. The text
	// of any other holds no value and no part of a key.
	Err error
}

// EventKind names an outcome. Later releases may add kinds.
type EventKind string
