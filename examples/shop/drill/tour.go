package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cachegen/cachegen/examples/shop/store"
	"github.com/cachegen/cachegen/internal/redistest"
)

const (
	strollers = 4
	// strollPause makes up to 200 requests a second in all.
	strollPause = 20 * time.Millisecond
)

// tour keeps one instance under light traffic until ctx ends. Its Redis and database end with it.
func tour(ctx context.Context, out io.Writer) error {
	redis, err := redistest.Launch()
	if err != nil {
		return err
	}
	defer redis.Close()
	dir, err := os.MkdirTemp("", "shop-tour-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "shop.db")
	db, err := store.Open(context.WithoutCancel(ctx), path)
	if err != nil {
		return err
	}
	defer db.Close()
	in, err := startInstance("-db="+path, "-redis="+redis.Addr)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "The cache's page: %s/debug/cache/\nThe shop:         %[1]s/sales/1/goods\nIts database:     %s\nCtrl-C ends it.\n", in.url, path)

	l := &load{
		db: db.SQL(), ledger: newLedger(), instances: []*instance{in}, pause: strollPause,
		client: &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: strollers}},
	}
	l.phase.Store(&phase{unrecorded: true})
	tasks, running := errgroup.WithContext(ctx)
	for i := range strollers {
		tasks.Go(func() error { l.shop(running, uint64(i)); return nil })
	}
	tasks.Go(func() error { return l.raisePrices(running) })
	err = tasks.Wait()
	l.client.CloseIdleConnections()
	if stopped := in.stop(); err != nil {
		return errors.Join(err, stopped)
	}
	return nil // Ctrl-C reaches the instance and Redis too, so how they ended says nothing
}
