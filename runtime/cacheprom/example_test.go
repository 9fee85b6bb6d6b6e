package cacheprom_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cachegen/cachegen/examples/manual"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cacheprom"
)

type database struct{ manual.UserRepo }

func (database) Get(_ context.Context, id int64) (*manual.User, error) {
	return &manual.User{ID: id}, nil
}

func ExampleNewCollector() {
	m, err := cache.New(cache.Options{})
	if err != nil {
		log.Fatal(err)
	}
	repo, err := manual.NewCachedUserRepo(database{}, m)
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(cacheprom.NewCollector(m))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	for range 3 {
		_, _ = repo.Get(context.Background(), 42)
	}

	page := httptest.NewRecorder()
	mux.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if strings.HasPrefix(line, "cachegen_reads_total") {
			fmt.Print(line)
		}
	}
	// Output:
	// cachegen_reads_total{cache="users",result="bypass"} 0
	// cachegen_reads_total{cache="users",result="local_hit"} 2
	// cachegen_reads_total{cache="users",result="miss"} 1
	// cachegen_reads_total{cache="users",result="remote_hit"} 0
}
