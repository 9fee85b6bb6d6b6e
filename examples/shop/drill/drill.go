package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cachegen/cachegen/examples/shop/store"
	"github.com/cachegen/cachegen/internal/redistest"
)

// patience bounds a request, and the wait for the instances to see Redis again.
const patience = 30 * time.Second

type plan struct {
	phase, grace, redisTimeout time.Duration
	shoppers                   int
	// requests is the least that a phase has, however slow the machine.
	requests int
}

// A step is one phase. begin is called, and end awaited, while the load runs on.
type step struct {
	name       string
	outage     bool
	begin, end func(context.Context, *load) error
}

func (p plan) run(ctx context.Context) (*result, error) {
	redis, err := redistest.Launch()
	if err != nil {
		return nil, err
	}
	defer redis.Close()

	var r result
	args := []string{"-redis=" + redis.Addr, "-redis-timeout=" + p.redisTimeout.String()}
	if err := p.round(ctx, &r, append(args, "-no-cache"), step{name: "cache off"}); err != nil {
		return nil, err
	}
	return &r, p.round(ctx, &r, args,
		step{name: "cache on"},
		step{
			name: "Redis down", outage: true,
			begin: func(context.Context, *load) error { redis.Stop(); return nil },
			end: func(ctx context.Context, l *load) error {
				if err := redis.Restart(); err != nil {
					return err
				}
				return await(ctx, "the instances to use Redis again", func() (bool, error) {
					n, err := sum(l.client, l.instances, "cachegen_breaker_open", "cachegen_queued_evictions")
					return n == 0, err
				})
			},
		},
		step{name: "Redis back"})
}

// round takes two instances on a new database through the steps, and adds what it saw to r.
func (p plan) round(ctx context.Context, r *result, args []string, steps ...step) (err error) {
	dir, err := os.MkdirTemp("", "shop-drill-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "shop.db")
	db, err := store.Open(ctx, path)
	if err != nil {
		return err
	}
	defer db.Close()

	l := &load{
		grace: p.grace, db: db.SQL(), ledger: newLedger(),
		client: &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: p.shoppers + 1}},
	}
	for range 2 {
		in, startErr := startInstance(append(args, "-db="+path)...)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, in.stop()) }()
		l.instances = append(l.instances, in)
	}
	defer l.client.CloseIdleConnections()

	phases := make([]*phase, len(steps))
	for i, s := range steps {
		phases[i] = &phase{name: s.name, outage: s.outage}
	}
	l.phase.Store(phases[0])
	running, stop := context.WithCancel(ctx)
	defer stop()
	tasks, running := errgroup.WithContext(running)
	for i := range p.shoppers {
		tasks.Go(func() error { l.shop(running, uint64(i)); return nil })
	}
	tasks.Go(func() error { return l.raisePrices(running) })
	tasks.Go(func() error {
		defer stop()
		for i, s := range steps {
			if err := p.take(running, l, s, phases[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err := tasks.Wait(); err != nil {
		return err
	}

	books, err := l.ledger.audit(ctx, l.db)
	r.phases, r.books = append(r.phases, phases...), append(r.books, books)
	return err
}

func (p plan) take(ctx context.Context, l *load, s step, ph *phase) error {
	before, err := sum(l.client, l.instances, "shop_db_queries_total")
	if err != nil {
		return err
	}
	began := time.Now()
	l.phase.Store(ph)
	if s.begin != nil {
		if err := s.begin(ctx, l); err != nil {
			return err
		}
	}
	if err := sleep(ctx, p.phase); err != nil {
		return err
	}
	if err := await(ctx, "enough requests", func() (bool, error) { return ph.requests() >= p.requests, nil }); err != nil {
		return err
	}
	if s.end != nil {
		if err := s.end(ctx, l); err != nil {
			return err
		}
	}
	after, err := sum(l.client, l.instances, "shop_db_queries_total")
	ph.took, ph.queries = time.Since(began), after-before
	return err
}

func await(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("gave up waiting for "+what))
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
