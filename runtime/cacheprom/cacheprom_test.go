package cacheprom

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/cachegen/cachegen/examples/manual"
	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, opts cache.Options) *cache.Manager {
	t.Helper()
	opts.Logger = slog.New(slog.DiscardHandler)
	m, err := cache.New(opts)
	must(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

// scrape returns what Prometheus would read from c, by series.
func scrape(t *testing.T, c prometheus.Collector) map[string]string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	must(t, registry.Register(c))
	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	if page.Code != http.StatusOK {
		t.Fatal(page.Body)
	}
	series := map[string]string{}
	for line := range strings.Lines(page.Body.String()) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "cachegen_"); ok {
			name, value, _ := strings.Cut(name, " ")
			series[name] = value
		}
	}
	return series
}

func expect(t *testing.T, got, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got[name] != value {
			t.Errorf("%s is %q, want %s", name, got[name], value)
		}
	}
}

// fixed collects given numbers in place of a manager's.
type fixed struct {
	collector
	Stats  cache.Stats
	Health cache.Health
}

func (f fixed) Collect(metrics chan<- prometheus.Metric) {
	out := sink(func(metric prometheus.Metric) { metrics <- metric })
	out.stats("c", f.Stats)
	out.health(f.Health)
}

// The names are what users' dashboards are written against.
var seriesOf = map[string]string{
	"Stats.LocalHits":        `reads_total{cache="c",result="local_hit"} 7`,
	"Stats.RemoteHits":       `reads_total{cache="c",result="remote_hit"} 7`,
	"Stats.Misses":           `reads_total{cache="c",result="miss"} 7`,
	"Stats.Bypasses":         `reads_total{cache="c",result="bypass"} 7`,
	"Stats.NullHits":         `null_hits_total{cache="c"} 7`,
	"Stats.StaleHits":        `stale_hits_total{cache="c"} 7`,
	"Stats.Joins":            `joins_total{cache="c"} 7`,
	"Stats.Loads":            `load_duration_seconds_count{cache="c"} 7`,
	"Stats.LoadNanos":        `load_duration_seconds_sum{cache="c"} 7e-09`,
	"Stats.LoadErrors":       `load_errors_total{cache="c"} 7`,
	"Stats.LockWaits":        `lock_wait_duration_seconds_count{cache="c"} 7`,
	"Stats.LockWaitNanos":    `lock_wait_duration_seconds_sum{cache="c"} 7e-09`,
	"Stats.Busy":             `busy_total{cache="c"} 7`,
	"Stats.Refreshes":        `refreshes_total{cache="c"} 7`,
	"Stats.RefreshErrors":    `refresh_errors_total{cache="c"} 7`,
	"Stats.Verified":         `verified_total{cache="c"} 7`,
	"Stats.Mismatches":       `mismatches_total{cache="c"} 7`,
	"Stats.Skipped":          `not_stored_total{cache="c",reason="skipped"} 7`,
	"Stats.Superseded":       `not_stored_total{cache="c",reason="superseded"} 7`,
	"Stats.TooLarge":         `not_stored_total{cache="c",reason="too_large"} 7`,
	"Stats.Unencodable":      `not_stored_total{cache="c",reason="unencodable"} 7`,
	"Stats.Evictions":        `evictions_total{cache="c"} 7`,
	"Stats.Puts":             `puts_total{cache="c"} 7`,
	"Stats.Faults":           `faults_total{cache="c"} 7`,
	"Stats.BadEntries":       `bad_entries_total{cache="c"} 7`,
	"Stats.RedisErrors":      `redis_errors_total{cache="c"} 7`,
	"Stats.LocalBytes":       `cache_local_bytes{cache="c"} 7`,
	"Health.BreakerOpen":     `breaker_open 1`,
	"Health.QueuedEvictions": `queued_evictions 7`,
	"Health.LocalBytes":      `local_bytes 7`,
	"Health.LocalObjects":    `local_objects 7`,
	"Health.BreakerOpens":    `breaker_opens_total 7`,
	"Health.LocalDrops":      `local_drops_total 7`,
	"Health.TagEvictions":    `evictions_total{cache=""} 7`,
	"Health.TagFaults":       `faults_total{cache=""} 7`,
	"Health.RedisErrors":     `redis_errors_total{cache=""} 7`,
	"Stats.FeedErrors":       `feed_errors_total{cache="c"} 7`,
	"Health.FeedErrors":      `feed_errors_total{cache=""} 7`,
	"Health.FeedDelay":       `feed_delay_seconds 7e-09`,
	"Health.FeedBacklog":     `feed_backlog 7`,
}

func TestEachFieldMovesItsOwnSeries(t *testing.T) {
	var f fixed
	for _, numbers := range []reflect.Value{reflect.ValueOf(&f.Stats).Elem(), reflect.ValueOf(&f.Health).Elem()} {
		for field, value := range numbers.Fields() {
			if value.Kind() == reflect.Bool {
				value.SetBool(true)
			} else {
				value.Set(reflect.ValueOf(7).Convert(field.Type))
			}
			got := scrape(t, f)
			value.SetZero()

			maps.DeleteFunc(got, func(_, value string) bool { return value == "0" })
			path := numbers.Type().Name() + "." + field.Name
			name, want, _ := strings.Cut(seriesOf[path], " ")
			if !maps.Equal(got, map[string]string{name: want}) {
				t.Errorf("%s gives %v, want %s", path, got, seriesOf[path])
			}
		}
	}
}

func TestPassesPromlint(t *testing.T) {
	problems, err := testutil.CollectAndLint(fixed{})
	if err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	page, err := os.ReadFile("../../docs/observability.md")
	must(t, err)
	for series := range scrape(t, fixed{}) {
		name, _, _ := strings.Cut(series, "{")
		name = strings.TrimSuffix(strings.TrimSuffix(name, "_sum"), "_count")
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("%s is missing", name)
		}
	}
}

type secretDB struct{ manual.Accounts }

func (secretDB) GetByEmail(_ context.Context, email string) (*manual.User, error) {
	if strings.HasSuffix(email, "broken") {
		return nil, errors.New("cannot read " + email)
	}
	return &manual.User{ID: 1, Email: email}, nil
}

func TestFollowsAManagerThroughAnOutage(t *testing.T) {
	server := redistest.Start(t)
	m := open(t, cache.Options{Redis: server.Client(), Prefix: "p", Timeout: 10 * time.Second})
	registry := prometheus.NewPedanticRegistry()
	must(t, registry.Register(NewCollector(m))) // before any cache is declared
	accounts, err := manual.NewCachedAccounts(secretDB{}, m)
	must(t, err)

	for _, email := range []string{"secret", "secret", "secret-broken"} {
		_, _ = accounts.GetByEmail(t.Context(), email)
	}
	expect(t, scrape(t, registry), map[string]string{
		`reads_total{cache="accountsByEmail",result="miss"}`:   "2",
		`load_duration_seconds_count{cache="accountsByEmail"}`: "2",
		`load_errors_total{cache="accountsByEmail"}`:           "1",
		`breaker_open`: "0",
	})

	server.Stop()
	if err := m.Evict(t.Context(), cache.Tag("account", "secret")); !errors.Is(err, cache.ErrUnavailable) {
		t.Fatal(err)
	}
	got := scrape(t, registry)
	expect(t, got, map[string]string{"breaker_open": "1", "queued_evictions": "1", `evictions_total{cache=""}`: "1"})
	for series := range got {
		if strings.Contains(series, "secret") {
			t.Errorf("%s quotes a key", series)
		}
	}
}

func TestTwoManagersShareARegistry(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	a, b := open(t, cache.Options{}), open(t, cache.Options{})
	must(t, prometheus.WrapRegistererWith(prometheus.Labels{"manager": "a"}, registry).Register(NewCollector(a)))
	must(t, prometheus.WrapRegistererWith(prometheus.Labels{"manager": "b"}, registry).Register(NewCollector(b)))
	must(t, b.Evict(t.Context(), cache.Tag("account", 1)))
	expect(t, scrape(t, registry), map[string]string{
		`evictions_total{cache="",manager="a"}`: "0",
		`evictions_total{cache="",manager="b"}`: "1",
	})
}
