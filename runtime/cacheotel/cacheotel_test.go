package cacheotel_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/cachegen/cachegen/examples/manual"
	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cacheotel"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// secretDB quotes its keys in values and errors, and takes a quarter of a second.
type secretDB struct{ manual.Accounts }

func (secretDB) GetByEmail(_ context.Context, email string) (*manual.User, error) {
	time.Sleep(250 * time.Millisecond)
	if strings.HasSuffix(email, "broken") {
		return nil, errors.New("cannot read " + email)
	}
	return &manual.User{ID: 1, Email: email}, nil
}

func (secretDB) GetMany(context.Context, []int64) ([]*manual.User, error) {
	time.Sleep(250 * time.Millisecond)
	return nil, nil
}

type rig struct {
	reader   *sdkmetric.ManualReader
	meter    metric.Meter
	observer func(context.Context, cache.Event)
}

func newRig(t *testing.T) rig {
	t.Helper()
	reader := sdkmetric.NewManualReader()
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter("test")
	observer, err := cacheotel.NewObserver(meter)
	must(t, err)
	return rig{reader, meter, observer}
}

func (r rig) open(t *testing.T, opts cache.Options) *cache.Manager {
	t.Helper()
	opts.Observer, opts.Logger = r.observer, slog.New(slog.DiscardHandler)
	m, err := cache.New(opts)
	must(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

// work is a miss, a hit, a failed load, a batch and the eviction of a tag.
func (r rig) work(ctx context.Context, t *testing.T) {
	t.Helper()
	m := r.open(t, cache.Options{})
	accounts, err := manual.NewCachedAccounts(secretDB{}, m)
	must(t, err)
	for _, email := range []string{"secret", "secret", "secret-broken"} {
		_, _ = accounts.GetByEmail(ctx, email)
	}
	_, err = accounts.GetMany(ctx, []int64{1, 2, 3})
	must(t, err)
	must(t, m.Evict(ctx, cache.Tag("account", "secret")))
}

func spell(name string, attrs attribute.Set) string {
	return strings.TrimSpace(name + " " + attrs.Encoded(attribute.DefaultEncoder()))
}

// collect returns each series' value, which for a histogram is its sum.
func (r rig) collect(t *testing.T) map[string]float64 {
	t.Helper()
	var all metricdata.ResourceMetrics
	must(t, r.reader.Collect(t.Context(), &all))
	series := map[string]float64{}
	for _, scope := range all.ScopeMetrics {
		for _, m := range scope.Metrics {
			var points []metricdata.DataPoint[int64]
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				points = data.DataPoints
			case metricdata.Gauge[int64]:
				points = data.DataPoints
			case metricdata.Gauge[float64]:
				for _, p := range data.DataPoints {
					series[spell(m.Name, p.Attributes)] = p.Value
				}
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					series[spell(m.Name, p.Attributes)] = p.Sum
				}
			default:
				t.Fatalf("%s is a %T", m.Name, data)
			}
			for _, p := range points {
				series[spell(m.Name, p.Attributes)] = float64(p.Value)
			}
		}
	}
	return series
}

// This test and the next compare everything, so nothing of a key or an error's text can be there.
func TestMetricsCountEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.work(t.Context(), t)
		want := map[string]float64{
			"cachegen.events cachegen.cache=accountsByEmail,cachegen.event=miss":       2,
			"cachegen.events cachegen.cache=accountsByEmail,cachegen.event=local_hit":  1,
			"cachegen.events cachegen.cache=accountsByEmail,cachegen.event=load":       2,
			"cachegen.events cachegen.cache=accountsByEmail,cachegen.event=load_error": 1,
			"cachegen.duration cachegen.cache=accountsByEmail,cachegen.event=load":     0.5,
			"cachegen.events cachegen.cache=accounts,cachegen.event=miss":              3,
			"cachegen.events cachegen.cache=accounts,cachegen.event=load":              1,
			"cachegen.duration cachegen.cache=accounts,cachegen.event=load":            0.25,
			"cachegen.events cachegen.event=evict":                                     1,
		}
		if got := r.collect(t); !maps.Equal(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	})
}

func TestOutcomesAreOnTheCallersSpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		observer, err := cacheotel.NewObserver(noop.Meter{})
		must(t, err)
		spans := tracetest.NewSpanRecorder()
		tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test")
		ctx, span := tracer.Start(t.Context(), "request")
		rig{observer: observer}.work(ctx, t)
		span.End()

		if n := len(spans.Started()); n != 1 {
			t.Fatalf("%d spans were started", n)
		}
		ended := spans.Ended()[0]
		if ended.Status().Code != codes.Unset || len(ended.Attributes()) > 0 {
			t.Errorf("the span has the status %v and the attributes %v", ended.Status(), ended.Attributes())
		}
		var got []string
		for _, e := range ended.Events() {
			got = append(got, spell(e.Name, attribute.NewSet(e.Attributes...)))
		}
		want := []string{
			"cachegen.load cachegen.cache=accountsByEmail,cachegen.count=1,cachegen.duration=0.25",
			"cachegen.miss cachegen.cache=accountsByEmail,cachegen.count=1",
			"cachegen.local_hit cachegen.cache=accountsByEmail,cachegen.count=1",
			"cachegen.load cachegen.cache=accountsByEmail,cachegen.count=1,cachegen.duration=0.25",
			"cachegen.load_error cachegen.cache=accountsByEmail,cachegen.count=1,error.type=_OTHER",
			"cachegen.miss cachegen.cache=accountsByEmail,cachegen.count=1",
			"cachegen.load cachegen.cache=accounts,cachegen.count=1,cachegen.duration=0.25",
			"cachegen.miss cachegen.cache=accounts,cachegen.count=3",
			"cachegen.evict cachegen.count=1",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestConcurrentEventsAreAllTimed(t *testing.T) {
	r := newRig(t)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for _, kind := range []cache.EventKind{cache.EventRefresh, cache.EventLockWait} {
				r.observer(t.Context(), cache.Event{Cache: "c", Kind: kind, Count: 1, Duration: time.Second})
			}
		})
	}
	callers.Wait()
	want := map[string]float64{
		"cachegen.events cachegen.cache=c,cachegen.event=refresh":     8,
		"cachegen.duration cachegen.cache=c,cachegen.event=refresh":   8,
		"cachegen.events cachegen.cache=c,cachegen.event=lock_wait":   8,
		"cachegen.duration cachegen.cache=c,cachegen.event=lock_wait": 8,
	}
	if got := r.collect(t); !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestGaugesFollowAnOutage(t *testing.T) {
	r, server := newRig(t), redistest.Start(t)
	m := r.open(t, cache.Options{Redis: server.Client(), Prefix: "p", Timeout: 10 * time.Second})
	registration, err := cacheotel.RegisterHealth(r.meter, m)
	must(t, err)
	expect := func(open, queued float64) {
		t.Helper()
		got := r.collect(t)
		for name, want := range map[string]float64{
			"cachegen.breaker.open": open, "cachegen.queued_evictions": queued,
			"cachegen.local.size": float64(m.Health().LocalBytes), "cachegen.local.objects": 0, "cachegen.feed.delay": 0, "cachegen.feed.backlog": 0,
		} {
			if value, ok := got[name]; !ok || value != want {
				t.Errorf("want %s=%v in %v", name, want, got)
			}
		}
	}
	expect(0, 0)

	server.Stop()
	if err := m.Evict(t.Context(), cache.Key("users", 1), cache.Key("users", 2)); !errors.Is(err, cache.ErrUnavailable) {
		t.Fatal(err)
	}
	expect(1, 2)

	must(t, registration.Unregister())
	if _, ok := r.collect(t)["cachegen.breaker.open"]; ok {
		t.Error("the gauges outlive their registration")
	}
}

func TestAHitWithNoSpanAllocatesNothing(t *testing.T) {
	observer, err := cacheotel.NewObserver(noop.Meter{})
	must(t, err)
	ctx, hit := t.Context(), cache.Event{Cache: "users", Kind: cache.EventLocalHit, Count: 1}
	if n := testing.AllocsPerRun(100, func() { observer(ctx, hit) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkLocalHit(b *testing.B) {
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())).Meter("bench")
	observer, err := cacheotel.NewObserver(meter)
	if err != nil {
		b.Fatal(err)
	}
	for name, opts := range map[string]cache.Options{"plain": {}, "observed": {Observer: observer}} {
		b.Run(name, func(b *testing.B) {
			m, err := cache.New(opts)
			if err != nil {
				b.Fatal(err)
			}
			defer m.Close()
			repo, err := manual.NewCachedUserRepo(database{}, m)
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				_, _ = repo.Get(b.Context(), 42)
			}
		})
	}
}
