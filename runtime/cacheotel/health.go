package cacheotel

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/metric"

	"github.com/cachegen/cachegen/runtime/cache"
)

// RegisterHealth reports the state in m.Health as the gauges cachegen.breaker.open,
// cachegen.queued_evictions, cachegen.local.size and cachegen.local.objects.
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
	)
	if err := errors.Join(errs...); err != nil {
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
		return nil
	}, breaker, queued, size, objects)
}
