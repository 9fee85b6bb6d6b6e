package web_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/examples/shop/store"
	"github.com/cachegen/cachegen/examples/shop/web"
	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openDB(t *testing.T) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "a shop?.db"))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	must(t, db.InstallTriggers(t.Context()))
	return db
}

type instance struct {
	t *testing.T
	m *cache.Manager
	h http.Handler
}

// start makes an instance. redis may be nil, and it then follows no feed.
func start(t *testing.T, redis *redistest.Server, catalog store.Catalog, db *store.DB) instance {
	t.Helper()
	opts := cache.Options{Prefix: "shop", Timeout: 10 * time.Second, Logger: slog.New(slog.DiscardHandler)}
	// Only an eviction ends these copies, however slow the machine.
	opts.Caches = map[string]cache.Override{"goods": {LocalTTL: time.Minute}, "items": {LocalTTL: time.Minute}}
	if redis != nil {
		opts.Redis = redis.Client()
	}
	m, err := cache.New(opts)
	must(t, err)
	t.Cleanup(func() { _ = m.Close() })
	if redis != nil {
		must(t, cachesql.Follow(t.Context(), m, db.SQL(), cachesql.Options{Dialect: cachesql.SQLite}))
	}
	catalog, err = store.NewCachedCatalog(catalog, m)
	must(t, err)
	inventory, err := store.NewCachedInventory(db, m)
	must(t, err)
	return instance{t, m, web.New(catalog, inventory)}
}

func (in instance) send(request string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	in.h.ServeHTTP(w, httptest.NewRequest(method, path, nil))
	return w
}

func (in instance) expect(request string, status int, text string) http.Header {
	in.t.Helper()
	w := in.send(request)
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		in.t.Errorf("%s: got %d %s, want %d %s", request, w.Code, w.Body, status, text)
	}
	return w.Header()
}

func TestWhatIsCached(t *testing.T) {
	t.Parallel()
	db, redis := openDB(t), redistest.Start(t)
	a, b := start(t, redis, db, db), start(t, redis, db, db)
	for _, c := range []struct {
		request string
		status  int
		text    string
		queries uint64 // for two requests to each instance
	}{
		{"GET /sales", 200, "Kitchen hour", 1},
		{"GET /sales?page=2", 200, "[]", 4},
		{"GET /sales/1", 200, "Midnight deals", 1},
		{"GET /sales/1/goods", 200, `"Item 20"`, 1},
		{"GET /sales/1/goods?page=2", 200, `"Item 21"`, 4},
		{"GET /sales/9/goods", 404, "not found", 1},
		{"GET /items/2", 200, `"price":1002`, 1},
		{"GET /items/999", 404, "not found", 1},
		{"GET /items/1/stock", 200, `"left":10`, 2},
		{"POST /items/1/orders?units=11", 409, "sold out", 0},
		{"POST /items/999/orders", 404, "not found", 1},
		{"POST /items/1/orders?units=-1", 400, "units must be", 0},
		{"PUT /items/1/price/0", 400, "cents must be", 0},
		{"PUT /items/999/price/5", 404, "not found", 4},
		{"GET /items/x", 400, "id must be", 0},
	} {
		before := db.Queries()
		for _, in := range []instance{a, a, b, b} {
			in.expect(c.request, c.status, c.text)
		}
		if got := db.Queries() - before; got != c.queries {
			t.Errorf("%s: %d queries, want %d", c.request, got, c.queries)
		}
	}
	if s := b.m.Stats()["goods"]; s.RemoteHits != 1 || s.LocalHits != 1 {
		t.Errorf("want a hit in each tier, got %+v", s)
	}
}

// slowItems holds each load of an item until release is closed.
type slowItems struct {
	store.Catalog
	entered, release chan struct{}
}

func (s slowItems) Item(ctx context.Context, id int64) (*store.Item, error) {
	s.entered <- struct{}{}
	<-s.release
	return s.Catalog.Item(ctx, id)
}

func TestAHotItemIsLoadedOnce(t *testing.T) {
	t.Parallel()
	db, redis := openDB(t), redistest.Start(t)
	slow := slowItems{db, make(chan struct{}, 10), make(chan struct{})}
	a, b := start(t, redis, slow, db), start(t, redis, slow, db)
	release := sync.OnceFunc(func() { close(slow.release) })
	defer time.AfterFunc(20*time.Second, release).Stop() // a second load fails the test, and does not hang it

	var first sync.WaitGroup
	first.Go(func() { a.expect("GET /items/1", 200, "Item 1") })
	<-slow.entered
	if b.expect("GET /items/1", 503, "try again later").Get("Retry-After") != "1" {
		t.Error("no Retry-After")
	}
	release()
	first.Wait()
	b.expect("GET /items/1", 200, "Item 1")
	if n := len(slow.entered); n > 0 {
		t.Errorf("%d more loads", n)
	}
}

// With no Redis the instances share no lock, and each has an old idea of the stock.
func TestTheDatabaseAloneStopsOverselling(t *testing.T) {
	t.Parallel()
	db := openDB(t)
	var sold atomic.Int64
	var crowd []instance
	for range 8 {
		in := start(t, nil, db, db)
		in.expect("GET /items/1/stock", 200, `"left":10`)
		crowd = append(crowd, in)
	}
	var buyers sync.WaitGroup
	for _, in := range crowd {
		buyers.Go(func() {
			if w := in.send("POST /items/1/orders?units=3"); w.Code == http.StatusCreated {
				sold.Add(3)
			} else if w.Code != http.StatusConflict {
				t.Error(w.Code, w.Body)
			}
		})
	}
	buyers.Wait()
	if taken, err := db.Sold(t.Context(), 1); sold.Load() != 9 || taken != 9 {
		t.Errorf("sold %d of 10, and took %d from stock: %v", sold.Load(), taken, err)
	}
}

func TestOrdersShowAtOnceAndPauseWithoutRedis(t *testing.T) {
	t.Parallel()
	db, redis := openDB(t), redistest.Start(t)
	a, b := start(t, redis, db, db), start(t, redis, db, db)
	b.expect("GET /items/1/stock", 200, `"left":10`)
	a.expect("POST /items/1/orders?units=3", 201, `"price":1001,"left":7`)
	b.expect("GET /items/1/stock", 200, `"left":7`)

	redis.Stop()
	if a.expect("POST /items/1/orders", 503, "paused").Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	b.expect("GET /items/1/stock", 200, `"left":7`)
	b.expect("GET /items/2", 200, "Item 2")
}

func TestBestSellersReloadWithNoCaller(t *testing.T) {
	t.Parallel()
	db := openDB(t)
	a := start(t, redistest.Start(t), db, db)
	a.expect("POST /items/7/orders?units=2", 201, "")
	a.expect("GET /bestsellers", 200, `"sold":2`)
	a.expect("POST /items/7/orders", 201, "")
	before := a.m.Stats()["bestSellers"]
	for deadline := time.Now().Add(30 * time.Second); a.m.Stats()["bestSellers"].Refreshes == before.Refreshes; {
		if time.Now().After(deadline) {
			t.Fatal("no reload")
		}
		time.Sleep(20 * time.Millisecond)
	}
	a.expect("GET /bestsellers", 200, `"sold":3`)
	if s := a.m.Stats()["bestSellers"]; s.Misses != 1 {
		t.Errorf("a caller waited for the reload: %+v", s)
	}
}

func TestANewPriceShowsAtOnce(t *testing.T) {
	t.Parallel()
	db, redis := openDB(t), redistest.Start(t)
	start(t, redis, db, db) // the poller
	a := start(t, redis, db, db)
	for _, cents := range []string{"499", "599", "699"} {
		a.expect("PUT /items/1/price/"+cents, 200, `"price":`+cents)
		a.expect("GET /items/1", 200, `"price":`+cents)
		a.expect("GET /sales/1/goods", 200, `"price":`+cents)
	}
}

func TestAnOrderLeavesTheCatalogCached(t *testing.T) {
	t.Parallel()
	db := openDB(t)
	a := start(t, redistest.Start(t), db, db)
	a.expect("GET /sales/1/goods", 200, "Item 1")
	a.expect("POST /items/1/orders", 201, "")
	a.expect("PUT /items/150/price/5", 200, "") // in another sale; it drains the outbox
	a.expect("GET /sales/1/goods", 200, "Item 1")
	if s := a.m.Stats()["goods"]; s.Misses != 1 {
		t.Errorf("the goods were evicted: %+v", s)
	}
}

func TestPlainSQLReachesTheCache(t *testing.T) {
	t.Parallel()
	db, redis := openDB(t), redistest.Start(t)
	start(t, redis, db, db) // the poller
	a := start(t, redis, db, db)
	for _, c := range []struct{ sql, path, want string }{
		{"UPDATE items SET price = 777 WHERE id = 1", "/items/1", `"price":777`},
		{"UPDATE items SET price = 888 WHERE id = 1", "/sales/1/goods", `"price":888`},
		{"UPDATE items SET supply = 55 WHERE id = 1", "/items/1/stock", `"left":55`},
		{"UPDATE items SET sale_id = 2 WHERE id = 2", "/sales/1/goods", `"Item 21"`},
		{"UPDATE items SET sale_id = 3 WHERE id = 3", "/sales/3/goods", `"Item 3"`},
		{"INSERT INTO items VALUES (500, 1, 'New', 1, 1)", "/items/500", "New"},
		{"DELETE FROM items WHERE id = 500", "/items/500", "not found"},
		{"INSERT INTO sales VALUES (4, 'Spring')", "/sales/4", "Spring"},
		{"UPDATE sales SET name = 'Summer' WHERE id = 4", "/sales", "Summer"},
		{"DELETE FROM sales WHERE id = 4", "/sales/4", "not found"},
	} {
		shows := func() bool { return strings.Contains(a.send("GET "+c.path).Body.String(), c.want) }
		if shows() {
			t.Fatalf("%s shows %s too soon", c.path, c.want)
		}
		_, err := db.SQL().Exec(c.sql)
		must(t, err)
		// The deadline is short of the 30 s for which "not found" is kept.
		for deadline := time.Now().Add(20 * time.Second); !shows(); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s does not show %s", c.path, c.sql)
			}
		}
	}
}
