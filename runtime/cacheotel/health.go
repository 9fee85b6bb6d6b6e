package cacheotel

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/metric"

	"github.com/cachegen/cachegen/runtime/cache"
)

// RegisterHealth reports the state in m.Health as the gauges cachegen.breaker.open,
// cachegen.queued_evictions, cachegen.local.size, cachegen.local.objects, cachegen.feed.delay and cachegen.feed.backlog.
// The meter keeps m alive until the registration is unregistered.
func RegisterHealth(meter metric.Meter, m *cache.Manager) (metric.Registration, error) {
	var errs []error
	gauge := func(name, unit, description string) metric.Int64ObservableGauge {
		g, err := meter.Int64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description))
		errs = append(errs, err)
		return g
	}
	var (
		breaker = gauge("cachegen.breaker.open", "{breaker}", "1 while Redis is not used because it does not answer.")
		queued  = gauge("cachegen.queued_evictions", "{eviction}", "Evictions that wait for Redis.")
		size    = gauge("cachegen.local.size", "By", "Memory that the local tier has allocated.")
		objects = gauge("cachegen.local.objects", "{object}", "Immutable values in the local tier.")
		backlog = gauge("cachegen.feed.backlog", "{row}", "Changes that wait in the outboxes.")
	)
	delay, err := meter.Float64ObservableGauge("cachegen.feed.delay", metric.WithUnit("s"),
		metric.WithDescription("How long the oldest change has waited in an outbox, or a feed has been silent."))
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, fmt.Errorf("cacheotel: %w", err)
	}
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		h := m.Health()
		var open int64
		if h.BreakerOpen {
			open = 1
		}
		o.ObserveInt64(breaker, open)
		o.ObserveInt64(queued, int64(h.QueuedEvictions))
		o.ObserveInt64(size, int64(h.LocalBytes))
		o.ObserveInt64(objects, int64(h.LocalObjects))
		o.ObserveInt64(backlog, int64(h.FeedBacklog))
		o.ObserveFloat64(delay, h.FeedDelay.Seconds())
		return nil
	}, breaker, queued, size, objects, backlog, delay)
}
