// Package app wires one instance of the shop together.
package app

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/cachegen/cachegen/examples/shop/store"
	"github.com/cachegen/cachegen/examples/shop/web"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachehttp"
	"github.com/cachegen/cachegen/runtime/cacheprom"
	"github.com/cachegen/cachegen/runtime/cachesql"
)

// Run serves until ctx ends. Once it listens, it prints its URL to out.
func Run(ctx context.Context, args []string, out io.Writer) (err error) {
	opts := cache.Options{Prefix: "shop"}
	flags := flag.NewFlagSet("shop", flag.ExitOnError)
	addr := flags.String("addr", "127.0.0.1:8080", "the `address` to listen on")
	path := flags.String("db", "shop.db", "the SQLite `file`; a new one gets sample data")
	redisAddr := flags.String("redis", "", "the `address` of Redis, which several instances need")
	flags.DurationVar(&opts.Timeout, "redis-timeout", 250*time.Millisecond, "the limit on one Redis call")
	flags.BoolVar(&opts.Disabled, "no-cache", false, "answer every read from the database")
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -h", flags.Arg(0))
	}

	db, err := store.Open(ctx, *path)
	if err != nil {
		return err
	}
	defer db.Close()

	if *redisAddr != "" {
		opts.Redis = redis.NewClient(&redis.Options{Addr: *redisAddr})
		defer opts.Redis.Close()
	}
	m, err := cache.New(opts)
	if err != nil {
		return err
	}
	// Close runs before the database closes, since reloads and the feed use that. Its error means lost evictions.
	defer func() { err = errors.Join(err, m.Close()) }()

	if err := db.InstallTriggers(ctx); err != nil {
		return fmt.Errorf("install the triggers: %w", err)
	}
	if err := cachesql.Follow(ctx, m, db.SQL(), cachesql.Options{Dialect: cachesql.SQLite}); err != nil {
		return err
	}
	catalog, err := store.NewCachedCatalog(db, m)
	if err != nil {
		return err
	}
	inventory, err := store.NewCachedInventory(db, m)
	if err != nil {
		return err
	}
	mux := web.New(catalog, inventory)
	mux.Handle("GET /metrics", metrics(db, m))

	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		return err
	}
	// The page has no login, so it is served only where no other machine can reach it.
	if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		mux.Handle("/debug/cache/", cachehttp.Handler(m, cachehttp.Options{ShowValues: true, Writable: true}))
	}
	fmt.Fprintf(out, "serving on http://%s\n", listener.Addr())
	return serve(ctx, listener, mux)
}

func metrics(db *store.DB, m *cache.Manager) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(cacheprom.NewCollector(m), prometheus.NewCounterFunc(
		prometheus.CounterOpts{Name: "shop_db_queries_total", Help: "Queries and transactions, without the feed's."},
		func() float64 { return float64(db.Queries()) }))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	tasks.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
		defer cancel()
		return server.Shutdown(grace)
	})
	return tasks.Wait()
}
