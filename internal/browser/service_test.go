package browser

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachehttp"
)

var ctx = context.WithValue(context.Background(), tenantKey{}, "acme")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type database struct {
	loads atomic.Int64
	// rise is added to each price, and nothing evicts for it.
	rise atomic.Int64
}

func (d *database) query(takes time.Duration) {
	d.loads.Add(1)
	time.Sleep(takes)
}

func (d *database) Product(_ context.Context, id int64) (*Product, error) {
	d.query(3 * time.Millisecond)
	return &Product{ID: id, Brand: id % 9, Name: "Linen shirt <img src=x>", Cents: 4900, Sizes: []string{"S", "M"}}, nil
}

func (d *database) Price(_ context.Context, id int64, _ string) (int, error) {
	d.query(6 * time.Millisecond)
	if id == 1 {
		return 4900 + int(d.rise.Load()), nil
	}
	return 4900, nil
}

func (d *database) Search(context.Context, string) ([]int64, error) {
	d.query(35 * time.Millisecond)
	return make([]int64, 200), nil
}

func (d *database) Stock(context.Context, int64) (int, error) {
	d.query(time.Millisecond)
	return 3, nil
}

func (d *database) Reviews(context.Context, int64) ([]string, error) {
	d.query(12 * time.Millisecond)
	return []string{"Fits well.", "Creases."}, nil
}

func (*database) Save(_ context.Context, p *Product) (*Product, error) { return p, nil }
func (*database) RenameBrand(context.Context, int64) error             { return nil }

// A service is a shop on a real Redis, with the page under several paths.
type service struct {
	Shop
	db      *database
	redis   *redistest.Server
	manager *cache.Manager
	url     string
}

// mounts are those where the page may do everything.
var mounts = []string{"/debug/cache/", "/plain", "/stripped/", "/stripped-whole/"}

func startService(t *testing.T, overrides map[string]cache.Override) *service {
	findBrowser(t)
	s := &service{db: &database{}, redis: redistest.Start(t)}
	s.manager = must(cache.New(cache.Options{
		Redis: s.redis.Client(), Prefix: "shop", Timeout: 10 * time.Second, Caches: overrides, Logger: slog.New(slog.DiscardHandler),
	}))
	t.Cleanup(func() { _ = s.manager.Close() }) // a test may leave Redis down
	s.Shop = must(NewCachedShop(s.db, s.manager))

	page, mux := cachehttp.Handler(s.manager, cachehttp.Options{ShowValues: true, Writable: true}), http.NewServeMux()
	mux.Handle("/debug/cache/", page)
	mux.Handle("/plain", page)
	mux.Handle("/stripped/", http.StripPrefix("/stripped", page))
	mux.Handle("/stripped-whole/", http.StripPrefix("/stripped-whole/", page))
	mux.Handle("/read-only/", cachehttp.Handler(s.manager, cachehttp.Options{}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// loads reports whether a read calls the source.
func (s *service) loads(read func()) bool {
	before := s.db.loads.Load()
	read()
	return s.db.loads.Load() > before
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
