package report

import "log/slog"

// Kind is one outcome. Package cache documents each.
type Kind uint8

// The kinds.
const (
	LocalHit Kind = iota
	RemoteHit
	NullHit
	StaleHit
	Miss
	Bypass
	Load
	LoadError
	Join
	LockWait
	Busy
	Refresh
	RefreshError
	Skipped
	Superseded
	TooLarge
	Unencodable
	Put
	Evict
	Queued
	Fault
	BadEntry
	RedisError
	BreakerOpen
	BreakerClose
	LocalDrop

	// Kinds is their number.
	Kinds
)

type description struct {
	name    string
	level   slog.Level
	message string
	// foreign marks errors of the source. Their text may quote a key or a row, so it is not logged.
	foreign bool
}

var descriptions = [Kinds]description{
	LocalHit:     {"local_hit", slog.LevelDebug, "hit in the local tier", false},
	RemoteHit:    {"remote_hit", slog.LevelDebug, "hit in Redis", false},
	NullHit:      {"null_hit", slog.LevelDebug, "hit on a null", false},
	StaleHit:     {"stale_hit", slog.LevelWarn, "the load failed; returned a stale value", true},
	Miss:         {"miss", slog.LevelDebug, "miss", false},
	Bypass:       {"bypass", slog.LevelDebug, "a read bypassed the cache", false},
	Load:         {"load", slog.LevelDebug, "called the source", false},
	LoadError:    {"load_error", slog.LevelDebug, "the source failed", true},
	Join:         {"join", slog.LevelDebug, "shared another caller's load", false},
	LockWait:     {"lock_wait", slog.LevelDebug, "waited for a lock", false},
	Busy:         {"busy", slog.LevelWarn, "gave up waiting for a lock or a load", false},
	Refresh:      {"refresh", slog.LevelDebug, "reloaded an entry", false},
	RefreshError: {"refresh_error", slog.LevelWarn, "a reload failed; the old value stays", true},
	Skipped:      {"skipped", slog.LevelDebug, "not stored: the directive or the caller's context ruled it out", false},
	Superseded:   {"superseded", slog.LevelDebug, "not stored: a write or another load came first", false},
	TooLarge:     {"too_large", slog.LevelWarn, "not stored: the value is too large", false},
	Unencodable:  {"unencodable", slog.LevelWarn, "not stored: the value would not come back whole", false},
	Put:          {"put", slog.LevelDebug, "put", false},
	Evict:        {"evict", slog.LevelDebug, "evicted", false},
	Queued:       {"queued", slog.LevelWarn, "queued evictions until Redis takes them", false},
	Fault:        {"fault", slog.LevelWarn, "a directive could not be applied as written", false},
	BadEntry:     {"bad_entry", slog.LevelWarn, "a stored entry could not be read; treated as a miss", false},
	RedisError:   {"redis_error", slog.LevelWarn, "a Redis call failed", false},
	BreakerOpen:  {"breaker_open", slog.LevelWarn, "Redis does not answer; going on without it", false},
	BreakerClose: {"breaker_close", slog.LevelInfo, "Redis answers again", false},
	LocalDrop:    {"local_drop", slog.LevelWarn, "lost our place in the log of writes; dropped the local tier", false},
}

// String returns the kind's name in events, logs and labels.
func (k Kind) String() string { return descriptions[k].name }
