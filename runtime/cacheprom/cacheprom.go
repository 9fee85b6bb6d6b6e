// Package cacheprom exports a manager's Stats and Health to Prometheus.
//
// It reads them when it is scraped, so it adds nothing to a call. Labels hold the names of caches
// and fixed words, never a value or a part of a key.
package cacheprom

import (
	"reflect"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/report"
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

// ofEvent holds the metric of each event that Stats counts.
var ofEvent = describeEvents()

func describeEvents() map[report.Kind]*prometheus.Desc {
	byKind, byName := map[report.Kind]*prometheus.Desc{}, map[string]*prometheus.Desc{}
	for kind, about := range report.Kinds {
		if about.Metric == "" {
			continue
		}
		if byName[about.Metric] == nil {
			labels := []string{"cache"}
			if about.Label != "" {
				labels = append(labels, about.Label)
			}
			byName[about.Metric] = describe(about.Metric, about.Help, labels...)
		}
		byKind[kind] = byName[about.Metric]
	}
	return byKind
}

var (
	breakerOpen     = describe("breaker_open", "1 while a Redis master is not used because it does not answer.")
	breakerOpens    = describe("breaker_opens_total", "Times that a breaker opened.")
	queuedEvictions = describe("queued_evictions", "Evictions that wait for Redis.")
	localBytes      = describe("local_bytes", "Memory that the local tier has allocated.")
	cacheLocalBytes = describe("cache_local_bytes", "About how much of the local tier a cache takes up.", "cache")
	localObjects    = describe("local_objects", "Immutable values in the local tier.")
	feedDelay       = describe("feed_delay_seconds", "How long the oldest change has waited in an outbox, or a feed has been silent.")
	feedBacklog     = describe("feed_backlog", "Changes that wait in the outboxes.")
	localDrops      = describe("local_drops_total", "Times that every local copy was dropped after a gap in the log of writes.")
)

type sink func(prometheus.Metric)

func (out sink) stats(name string, s cache.Stats) {
	fields := reflect.ValueOf(s)
	for kind, about := range report.Kinds {
		if about.Metric == "" {
			continue
		}
		labels := []string{name}
		if about.Label != "" {
			labels = append(labels, about.Name)
		}
		n := fields.FieldByName(about.Field).Uint()
		if about.NanosField != "" {
			out.summary(ofEvent[kind], n, fields.FieldByName(about.NanosField).Uint(), labels...)
		} else {
			out.counter(ofEvent[kind], n, labels...)
		}
	}
	out.gauge(cacheLocalBytes, s.LocalBytes, name)
}

func (out sink) health(h cache.Health) {
	// No cache has the empty name, and Prometheus reads an empty label as none.
	out.counter(ofEvent[report.Evict], h.TagEvictions, "")
	out.counter(ofEvent[report.Fault], h.TagFaults, "")
	out.counter(ofEvent[report.RedisError], h.RedisErrors, "")
	out.counter(ofEvent[report.FeedError], h.FeedErrors, "")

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
	out(prometheus.MustNewConstMetric(feedDelay, prometheus.GaugeValue, h.FeedDelay.Seconds()))
	out.gauge(feedBacklog, h.FeedBacklog)
}

func (out sink) counter(desc *prometheus.Desc, n uint64, labels ...string) {
	out(prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), labels...))
}

func (out sink) gauge(desc *prometheus.Desc, n int, labels ...string) {
	out(prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(n), labels...))
}

func (out sink) summary(desc *prometheus.Desc, n, nanos uint64, labels ...string) {
	out(prometheus.MustNewConstSummary(desc, n, float64(nanos)/float64(time.Second), nil, labels...))
}
