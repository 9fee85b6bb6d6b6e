// Package cacheprom exports a manager's Stats and Health to Prometheus.
//
// It reads them when it is scraped, so it adds nothing to a call. Labels hold the names of caches
// and fixed words, never a value or a part of a key.
package cacheprom

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cachegen/cachegen/runtime/cache"
)

// NewCollector returns a collector of m's metrics, whose names start with cachegen_. To register
// several managers, give each a label with [prometheus.WrapRegistererWith].
func NewCollector(m *cache.Manager) prometheus.Collector { return collector{m} }

type collector struct{ m *cache.Manager }

// Describe lists the metrics of a blank cache, since caches may be declared after registration.
func (collector) Describe(descs chan<- *prometheus.Desc) {
	out := sink(func(metric prometheus.Metric) { descs <- metric.Desc() })
	out.stats("", cache.Stats{})
	out.health(cache.Health{})
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	out := sink(func(metric prometheus.Metric) { metrics <- metric })
	for name, s := range c.m.Stats() {
		out.stats(name, s)
	}
	out.health(c.m.Health())
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("cachegen_"+name, help, labels, nil)
}

var (
	reads         = describe("reads_total", "Keys read, by where the answer came from.", "cache", "result")
	nullHits      = describe("null_hits_total", "Hits whose answer was that there is none.", "cache")
	staleHits     = describe("stale_hits_total", "Misses answered with an expired value because the load failed.", "cache")
	joins         = describe("joins_total", "Misses answered by another caller's load.", "cache")
	loads         = describe("load_duration_seconds", "Calls of the source, for a miss or a reload.", "cache")
	loadErrors    = describe("load_errors_total", "Calls of the source that failed.", "cache")
	lockWaits     = describe("lock_wait_duration_seconds", "Waits for a lock, by readers and writers.", "cache")
	busy          = describe("busy_total", "Waits for a lock or a load that ran out.", "cache")
	refreshes     = describe("refreshes_total", "Reloads that succeeded.", "cache")
	refreshErrors = describe("refresh_errors_total", "Reloads that failed.", "cache")
	notStored     = describe("not_stored_total", "Values that were not stored, by cause.", "cache", "reason")
	puts          = describe("puts_total", "Puts that stored their value.", "cache")
	badEntries    = describe("bad_entries_total", "Stored entries that could not be decoded.", "cache")

	evictions   = describe("evictions_total", "Keys, caches and (with no cache label) tags that writes named.", "cache")
	faults      = describe("faults_total", "Directives that could not be applied; with no cache label, those on tags.", "cache")
	redisErrors = describe("redis_errors_total", "Redis calls that failed; with no cache label, those for writes and their log.", "cache")

	breakerOpen     = describe("breaker_open", "1 while Redis is not used because it does not answer.")
	breakerOpens    = describe("breaker_opens_total", "Times that the breaker opened.")
	queuedEvictions = describe("queued_evictions", "Evictions that wait for Redis.")
	localBytes      = describe("local_bytes", "Memory that the local tier has allocated.")
	localObjects    = describe("local_objects", "Immutable values in the local tier.")
	localDrops      = describe("local_drops_total", "Times that every local copy was dropped after a gap in the log of writes.")
)

type sink func(prometheus.Metric)

func (out sink) stats(name string, s cache.Stats) {
	out.counter(reads, s.LocalHits, name, string(cache.EventLocalHit))
	out.counter(reads, s.RemoteHits, name, string(cache.EventRemoteHit))
	out.counter(reads, s.Misses, name, string(cache.EventMiss))
	out.counter(reads, s.Bypasses, name, string(cache.EventBypass))
	out.counter(nullHits, s.NullHits, name)
	out.counter(staleHits, s.StaleHits, name)
	out.counter(joins, s.Joins, name)
	out.summary(loads, s.Loads, s.LoadNanos, name)
	out.counter(loadErrors, s.LoadErrors, name)
	out.summary(lockWaits, s.LockWaits, s.LockWaitNanos, name)
	out.counter(busy, s.Busy, name)
	out.counter(refreshes, s.Refreshes, name)
	out.counter(refreshErrors, s.RefreshErrors, name)
	out.counter(notStored, s.Skipped, name, string(cache.EventSkipped))
	out.counter(notStored, s.Superseded, name, string(cache.EventSuperseded))
	out.counter(notStored, s.TooLarge, name, string(cache.EventTooLarge))
	out.counter(notStored, s.Unencodable, name, string(cache.EventUnencodable))
	out.counter(puts, s.Puts, name)
	out.counter(badEntries, s.BadEntries, name)
	out.counter(evictions, s.Evictions, name)
	out.counter(faults, s.Faults, name)
	out.counter(redisErrors, s.RedisErrors, name)
}

func (out sink) health(h cache.Health) {
	// No cache has the empty name, and Prometheus reads an empty label as none.
	out.counter(evictions, h.TagEvictions, "")
	out.counter(faults, h.TagFaults, "")
	out.counter(redisErrors, h.RedisErrors, "")

	open := 0
	if h.BreakerOpen {
		open = 1
	}
	out.gauge(breakerOpen, open)
	out.counter(breakerOpens, h.BreakerOpens)
	out.gauge(queuedEvictions, h.QueuedEvictions)
	out.gauge(localBytes, h.LocalBytes)
	out.gauge(localObjects, h.LocalObjects)
	out.counter(localDrops, h.LocalDrops)
}

func (out sink) counter(desc *prometheus.Desc, n uint64, labels ...string) {
	out(prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), labels...))
}

func (out sink) gauge(desc *prometheus.Desc, n int) {
	out(prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(n)))
}

func (out sink) summary(desc *prometheus.Desc, n, nanos uint64, name string) {
	out(prometheus.MustNewConstSummary(desc, n, float64(nanos)/float64(time.Second), nil, name))
}
