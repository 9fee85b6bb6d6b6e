package cache

import "time"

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
	// EventStaleHit it is the source's own error, whose text may quote a key or a row. The text of
	// any other holds no value and no part of a key.
	Err error
}

// EventKind names an outcome. Later releases may add kinds.
type EventKind string

// Each key that is read is exactly one of these.
const (
	EventLocalHit  EventKind = "local_hit"
	EventRemoteHit EventKind = "remote_hit"
	EventMiss      EventKind = "miss"
	// EventBypass is a call that went straight to the source.
	EventBypass EventKind = "bypass"
)

// These say more about a read.
const (
	// EventNullHit follows a hit whose value was "there is none".
	EventNullHit EventKind = "null_hit"
	// EventStaleHit is a miss that was answered with an expired value, because the load failed.
	EventStaleHit EventKind = "stale_hit"
	// EventLoad is a call of the source, for a miss or a reload.
	EventLoad EventKind = "load"
	// EventLoadError follows a load that failed. "There is none" is no failure.
	EventLoadError EventKind = "load_error"
	// EventJoin is a miss that was answered by another caller's load.
	EventJoin EventKind = "join"
	// EventLockWait is a wait for a lock, by a reader or a writer.
	EventLockWait EventKind = "lock_wait"
	// EventBusy is a wait for a lock or a load that ran out.
	EventBusy EventKind = "busy"
	// EventRefresh is a reload that succeeded.
	EventRefresh EventKind = "refresh"
	// EventRefreshError is a reload that failed, panicked or ran out of time.
	EventRefreshError EventKind = "refresh_error"
)

// These say why a value was not stored.
const (
	// EventSkipped is due to unless, null=off, a ttl of zero or less, or the end of the caller's context.
	EventSkipped EventKind = "skipped"
	// EventSuperseded is due to a write, or another load, that came first.
	EventSuperseded EventKind = "superseded"
	// EventTooLarge is due to Options.MaxValueBytes or, with no Redis, to Options.LocalBytes.
	EventTooLarge EventKind = "too_large"
	// EventUnencodable is a value that would not come back whole.
	EventUnencodable EventKind = "unencodable"
)

// These concern writes.
const (
	// EventEvict is a key, tag or cache that a write named. A put evicts its key first.
	EventEvict EventKind = "evict"
	// EventPut is a put that stored its value.
	EventPut EventKind = "put"
	// EventQueued is evictions that Redis did not take, and that wait for it.
	EventQueued EventKind = "queued"
)

// These are trouble that did not fail a call.
const (
	// EventFault is an expression that panicked, a key that could not be made, a zero scope, or a
	// batch whose answer did not match its question.
	EventFault EventKind = "fault"
	// EventBadEntry is a stored entry that could not be decoded, and was taken as a miss.
	EventBadEntry EventKind = "bad_entry"
	// EventRedisError is a Redis call that failed, or that the open breaker spared.
	EventRedisError EventKind = "redis_error"
	// EventBreakerOpen begins a time in which Redis is not used.
	EventBreakerOpen EventKind = "breaker_open"
	// EventBreakerClose ends it.
	EventBreakerClose EventKind = "breaker_close"
	// EventLocalDrop is the loss of every local copy, after a gap in the log of writes.
	EventLocalDrop EventKind = "local_drop"
)
