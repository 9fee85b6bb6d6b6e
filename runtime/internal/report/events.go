package report

import "log/slog"

// The table of events, in the order of the docs. To add one, add its row and run
//
//	go generate ./runtime/cache
//
// which writes its public constant, its field of Stats and its line of docs/observability.md.
// Logs, Manager.Stats and the adapters read the row as the program runs.
var (
	LocalHit = declare(Description{
		Heading:  "Each key that is read is exactly one of these.",
		Name:     "local_hit",
		Meaning:  "A key was found in the process.",
		Level:    slog.LevelDebug,
		Message:  "hit in the local tier",
		Field:    "LocalHits",
		FieldDoc: "Each key that is read is one of these. A batch that bypasses the cache counts once.",
		Metric:   "reads_total",
		Label:    "result",
		Help:     "Keys read, by where the answer came from.",
	})
	RemoteHit = declare(Description{
		Name:    "remote_hit",
		Meaning: "It was found in Redis.",
		Level:   slog.LevelDebug,
		Message: "hit in Redis",
		Field:   "RemoteHits",
		Metric:  "reads_total",
		Label:   "result",
	})
	Miss = declare(Description{
		Name:    "miss",
		Meaning: "It was found in neither.",
		Level:   slog.LevelDebug,
		Message: "miss",
		Field:   "Misses",
		Metric:  "reads_total",
		Label:   "result",
	})
	Bypass = declare(Description{
		Name:    "bypass",
		Doc:     "is a call that went straight to the source.",
		Meaning: "The call went straight to the source: `condition`, a transaction, `Disabled`, a fault.",
		Level:   slog.LevelDebug,
		Message: "a read bypassed the cache",
		Field:   "Bypasses",
		Metric:  "reads_total",
		Label:   "result",
	})
	NullHit = declare(Description{
		Heading:  "These say more about a read.",
		Name:     "null_hit",
		Doc:      `follows a hit whose value was "there is none".`,
		Meaning:  `A hit said "there is none".`,
		Level:    slog.LevelDebug,
		Message:  "hit on a null",
		Field:    "NullHits",
		FieldDoc: "NullHits are among the hits. StaleHits and Joins are among the misses.",
		Metric:   "null_hits_total",
		Help:     "Hits whose answer was that there is none.",
	})
	StaleHit = declare(Description{
		Name:    "stale_hit",
		Doc:     "is a miss that was answered with an expired value, because the load failed or the caller's wait or deadline ran out.",
		Meaning: "A miss was answered with an expired value, because the load failed or the caller's wait or deadline ran out.",
		Level:   slog.LevelWarn,
		Message: "the load failed or took too long; returned a stale value",
		Foreign: true,
		Field:   "StaleHits",
		Metric:  "stale_hits_total",
		Help:    "Misses answered with an expired value because the load failed or took too long.",
	})
	Join = declare(Description{
		Name:    "join",
		Doc:     "is a miss that was answered by another caller's load.",
		Meaning: "A miss was answered by another caller's load.",
		Level:   slog.LevelDebug,
		Message: "shared another caller's load",
		Field:   "Joins",
		Metric:  "joins_total",
		Help:    "Misses answered by another caller's load.",
	})
	Load = declare(Description{
		Name:       "load",
		Timed:      true,
		Doc:        "is a call of the source, for a miss, a reload or a verified hit.",
		Meaning:    "The source was called, for a miss, a reload or a verified hit.",
		Level:      slog.LevelDebug,
		Message:    "called the source",
		Field:      "Loads",
		NanosField: "LoadNanos",
		FieldDoc:   "Loads counts calls of the source, and LoadNanos is their total time.",
		Metric:     "load_duration_seconds",
		Help:       "Calls of the source, for a miss or a reload.",
	})
	LoadError = declare(Description{
		Name:    "load_error",
		Doc:     `follows a load that failed. "There is none" is no failure.`,
		Meaning: `A load failed. "There is none" is no failure.`,
		Level:   slog.LevelDebug,
		Message: "the source failed",
		Foreign: true,
		Field:   "LoadErrors",
		Metric:  "load_errors_total",
		Help:    "Calls of the source that failed.",
	})
	LockWait = declare(Description{
		Name:       "lock_wait",
		Timed:      true,
		Doc:        "is a wait for a lock, by a reader or a writer.",
		Meaning:    "A reader or a writer waited for a lock.",
		Level:      slog.LevelDebug,
		Message:    "waited for a lock",
		Field:      "LockWaits",
		NanosField: "LockWaitNanos",
		FieldDoc:   "LockWaitNanos is the total time of the LockWaits.",
		Metric:     "lock_wait_duration_seconds",
		Help:       "Waits for a lock, by readers and writers.",
	})
	Busy = declare(Description{
		Name:     "busy",
		Doc:      "is a wait that ran out: for a lock, for a load, or for a turn under Options.MaxLoads.",
		Meaning:  "A wait ran out: for a lock, for a load, or for a turn under `Options.MaxLoads`.",
		Level:    slog.LevelWarn,
		Message:  "gave up waiting for a lock or a load",
		Field:    "Busy",
		FieldDoc: "Busy counts waits that ran out.",
		Metric:   "busy_total",
		Help:     "Waits for a lock, a load or a turn to load that ran out.",
	})
	Refresh = declare(Description{
		Name:     "refresh",
		Timed:    true,
		Doc:      "is a reload that succeeded.",
		Meaning:  "A reload succeeded.",
		Level:    slog.LevelDebug,
		Message:  "reloaded an entry",
		Field:    "Refreshes",
		FieldDoc: "Reloads that succeeded, and that failed.",
		Metric:   "refreshes_total",
		Help:     "Reloads that succeeded.",
	})
	RefreshError = declare(Description{
		Name:    "refresh_error",
		Doc:     "is a reload that failed, panicked or ran out of time.",
		Meaning: "A reload failed, and the old value stays.",
		Level:   slog.LevelWarn,
		Message: "a reload failed; the old value stays",
		Foreign: true,
		Field:   "RefreshErrors",
		Metric:  "refresh_errors_total",
		Help:    "Reloads that failed.",
	})
	Verified = declare(Description{
		Heading:  "These come of Options.Verify.",
		Name:     "verified",
		Doc:      "follows a hit that was answered from the source, and compared with it.",
		Meaning:  "A hit was answered from the source, and compared with it.",
		Level:    slog.LevelDebug,
		Message:  "compared a hit with the source",
		Field:    "Verified",
		FieldDoc: "Verified are among the hits. Mismatches are the entries that differed, and that no write evicted.",
		Metric:   "verified_total",
		Help:     "Hits that were answered from the source, and compared with it.",
	})
	Mismatch = declare(Description{
		Name:    "mismatch",
		Doc:     "is an entry that differed from the source, and was still valid a second later. It has been evicted.",
		Meaning: "An entry differed from the source, and was still valid a second later. It has been evicted.",
		Level:   slog.LevelWarn,
		Message: "an entry differed from the source and no write evicted it; look for a missing evict",
		Field:   "Mismatches",
		Metric:  "mismatches_total",
		Help:    "Entries that differed from the source, and that no write evicted.",
	})
	Skipped = declare(Description{
		Heading:  "These say why a value was not stored.",
		Name:     "skipped",
		Doc:      "is due to unless, null=off, a ttl of zero or less, or the end of the caller's context.",
		Meaning:  "Not stored: `unless`, `null=off`, a `ttl` of zero, or the caller's context ended.",
		Level:    slog.LevelDebug,
		Message:  "not stored: the directive or the caller's context ruled it out",
		Field:    "Skipped",
		FieldDoc: "Values that were not stored, by cause.",
		Metric:   "not_stored_total",
		Label:    "reason",
		Help:     "Values that were not stored, by cause.",
	})
	Superseded = declare(Description{
		Name:    "superseded",
		Doc:     "is due to a write, or another load, that came first.",
		Meaning: "Not stored: a write or another load came first.",
		Level:   slog.LevelDebug,
		Message: "not stored: a write or another load came first",
		Field:   "Superseded",
		Metric:  "not_stored_total",
		Label:   "reason",
	})
	TooLarge = declare(Description{
		Name:    "too_large",
		Doc:     "is due to Options.MaxValueBytes or, with no Redis, to Options.LocalBytes; or to over 1,000 tags.",
		Meaning: "Not stored: over `MaxValueBytes` or, with no Redis, too big for the local tier; or it has over 1,000 tags.",
		Level:   slog.LevelWarn,
		Message: "not stored: the value is too large",
		Field:   "TooLarge",
		Metric:  "not_stored_total",
		Label:   "reason",
	})
	Unencodable = declare(Description{
		Name:    "unencodable",
		Doc:     "is a value that would not come back whole.",
		Meaning: "Not stored: it would not come back whole.",
		Level:   slog.LevelWarn,
		Message: "not stored: the value would not come back whole",
		Field:   "Unencodable",
		Metric:  "not_stored_total",
		Label:   "reason",
	})
	Evict = declare(Description{
		Heading:  "These concern writes.",
		Name:     "evict",
		Doc:      "is a key, tag or cache that a write named. A put evicts its key first.",
		Meaning:  "A write named a key, tag or cache. A put evicts its key first.",
		Level:    slog.LevelDebug,
		Message:  "evicted",
		Field:    "Evictions",
		FieldDoc: "What writes named, and what they stored.",
		Metric:   "evictions_total",
		Help:     "Keys, caches and (with no cache label) tags that writes named.",
	})
	Put = declare(Description{
		Name:    "put",
		Doc:     "is a put that stored its value.",
		Meaning: "A put stored its value.",
		Level:   slog.LevelDebug,
		Message: "put",
		Field:   "Puts",
		Metric:  "puts_total",
		Help:    "Puts that stored their value.",
	})
	Queued = declare(Description{
		Name:    "queued",
		Doc:     "is evictions that Redis did not take, and that wait for it.",
		Meaning: "Evictions wait for Redis.",
		Level:   slog.LevelWarn,
		Message: "queued evictions until Redis takes them",
	})
	Fault = declare(Description{
		Heading:  "These are trouble that did not fail a call.",
		Name:     "fault",
		Doc:      "is an expression, Observer or Logger that panicked, a key that could not be made, a zero scope, a batch whose answer did not match its question, an eviction that fits no reader, a transaction that was never ended, or an override that cannot hold.",
		Meaning:  "An expression, the observer or the logger panicked, a key could not be made, a scope was zero, a batch's answer did not match, an eviction fitted no reader, a `WithTx` was never ended, or an override named no cache or could not hold.",
		Level:    slog.LevelWarn,
		Message:  "found a mistake in a directive, an override or a call",
		Field:    "Faults",
		FieldDoc: "Trouble that did not fail a call.",
		Metric:   "faults_total",
		Help:     "Mistakes in directives, overrides and calls, and panics of the observer or logger; with no cache label, those of no one cache.",
	})
	BadEntry = declare(Description{
		Name:    "bad_entry",
		Doc:     "is a stored entry that could not be decoded, and was taken as a miss.",
		Meaning: "A stored entry could not be decoded, and was a miss.",
		Level:   slog.LevelWarn,
		Message: "a stored entry could not be read; treated as a miss",
		Field:   "BadEntries",
		Metric:  "bad_entries_total",
		Help:    "Stored entries that could not be decoded.",
	})
	RedisError = declare(Description{
		Name:     "redis_error",
		Doc:      "is a Redis call that failed, or that an open breaker spared.",
		Meaning:  "A Redis call failed, or an open breaker spared it.",
		Level:    slog.LevelWarn,
		Message:  "a Redis call failed",
		Field:    "RedisErrors",
		FieldDoc: "RedisErrors counts those of this cache's reads, stores and locks. Health has the rest.",
		Metric:   "redis_errors_total",
		Help:     "Redis calls that failed; with no cache label, those for writes and their log.",
	})
	FeedError = declare(Description{
		Name:     "feed_error",
		Doc:      "is a failure to read an outbox, or a second in which no feed served a cache that has a reads option.",
		Meaning:  "An outbox could not be read, or no feed serves a `reads` cache. That is reported each second.",
		Level:    slog.LevelWarn,
		Message:  "the database's changes are not being evicted",
		Field:    "FeedErrors",
		FieldDoc: "FeedErrors counts the seconds in which no feed served a reader. Health has the failures of the feeds.",
		Metric:   "feed_errors_total",
		Help:     "Seconds in which no feed served a reader; with no cache label, failures to read an outbox.",
	})
	BreakerOpen = declare(Description{
		Name:    "breaker_open",
		Doc:     "begins a time in which one Redis master is not used.",
		Meaning: "The manager stopped using a Redis master. Each master has its own breaker.",
		Level:   slog.LevelWarn,
		Message: "a Redis master does not answer; going on without it",
	})
	BreakerClose = declare(Description{
		Name:    "breaker_close",
		Doc:     "ends it.",
		Meaning: "It started to use that master again.",
		Level:   slog.LevelInfo,
		Message: "a Redis master answers again",
	})
	LocalDrop = declare(Description{
		Name:    "local_drop",
		Doc:     "is the loss of every local copy, after a gap in the log of writes.",
		Meaning: "Every local copy was dropped, after a gap in the log of writes.",
		Level:   slog.LevelWarn,
		Message: "lost our place in the log of writes; dropped the local tier",
	})
)
