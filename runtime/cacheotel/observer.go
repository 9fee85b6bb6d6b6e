// Package cacheotel reports what a manager does to OpenTelemetry: as metrics, and as events on the
// span of each call.
//
// Attributes hold the names of caches and events, and the types and well-known causes of errors. They never
// hold a value, a part of a key or other text of an error. To keep several managers apart, give each a meter of its own.
package cacheotel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

const (
	cacheKey     = attribute.Key("cachegen.cache")
	eventKey     = attribute.Key("cachegen.event")
	countKey     = attribute.Key("cachegen.count")
	durationKey  = attribute.Key("cachegen.duration")
	errorTypeKey = attribute.Key("error.type")
)

// The SDK's own boundaries are for milliseconds.
var boundaries = []float64{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}

// NewObserver returns a func for [cache.Options.Observer]. It counts every event in
// cachegen.events, and records the time of loads, reloads and lock waits in cachegen.duration.
//
// If the call's context has a span that is recording, it also adds an event to that, such as
// cachegen.miss. It starts no span and sets no status. For span events alone, pass a no-op meter.
func NewObserver(meter metric.Meter) (func(context.Context, cache.Event), error) {
	events, eventsErr := meter.Int64Counter("cachegen.events",
		metric.WithUnit("{event}"), metric.WithDescription("Outcomes of reads, loads and writes."))
	durations, durationsErr := meter.Float64Histogram("cachegen.duration",
		metric.WithUnit("s"), metric.WithDescription("Time of loads, reloads and lock waits."),
		metric.WithExplicitBucketBoundaries(boundaries...))
	if err := errors.Join(eventsErr, durationsErr); err != nil {
		return nil, fmt.Errorf("cacheotel: %w", err)
	}
	return (&observer{events: events, durations: durations}).observe, nil
}

type observer struct {
	events    metric.Int64Counter
	durations metric.Float64Histogram
	series    sync.Map // seriesID → *series
}

type seriesID struct {
	cache string
	kind  cache.EventKind
}

// series holds its attributes ready, so that a hit does not allocate them.
type series struct {
	add    []metric.AddOption
	record []metric.RecordOption
	timed  bool
}

func (o *observer) observe(ctx context.Context, e cache.Event) {
	s := o.seriesOf(e)
	o.events.Add(ctx, int64(e.Count), s.add...)
	if s.timed {
		o.durations.Record(ctx, e.Duration.Seconds(), s.record...)
	}
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.AddEvent("cachegen."+string(e.Kind), trace.WithAttributes(s.details(e)...))
	}
}

func (o *observer) seriesOf(e cache.Event) *series {
	id := seriesID{e.Cache, e.Kind}
	if s, ok := o.series.Load(id); ok {
		return s.(*series)
	}
	attrs := metric.WithAttributes(append(named(e), eventKey.String(string(e.Kind)))...)
	s := &series{add: []metric.AddOption{attrs}, record: []metric.RecordOption{attrs}, timed: timed(e.Kind)}
	o.series.Store(id, s)
	return s
}

// timed goes by the kind, since a coarse clock may time a load as zero.
func timed(kind cache.EventKind) bool {
	for _, about := range report.Kinds {
		if about.Name == string(kind) {
			return about.Timed
		}
	}
	return false
}

func named(e cache.Event) []attribute.KeyValue {
	if e.Cache == "" {
		return nil
	}
	return []attribute.KeyValue{cacheKey.String(e.Cache)}
}

func (s *series) details(e cache.Event) []attribute.KeyValue {
	attrs := append(named(e), countKey.Int(e.Count))
	if s.timed {
		attrs = append(attrs, durationKey.Float64(e.Duration.Seconds()))
	}
	if e.Err != nil {
		attrs = append(attrs, errorTypeKey.String(errorType(e.Err)))
	}
	return attrs
}

// errorType is what the log says of an error without LogKeys, since its text may quote a key or a row.
func errorType(err error) string {
	causes, _ := report.Causes(err)
	return cmp.Or(strings.Join(causes, ": "), "_OTHER") // OpenTelemetry's word for an error of no known class
}
