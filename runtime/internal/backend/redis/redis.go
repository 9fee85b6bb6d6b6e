// Package redis is the backend of caches whose entries all processes share. It has the steps of the
// protocol, the log of writes and the queue of evictions. docs/contributing/architecture.md says why they are safe.
package redis

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Config is what a backend needs besides the user's client.
type Config struct {
	Space   key.Space
	Timeout time.Duration
	// Sharded is cache.Options.Sharded.
	Sharded bool
	// Report gets what concerns no one cache.
	Report *report.Cache
}

type store struct {
	Config
	wire     *wire.Client
	listener backend.Listener

	queue    queue
	follower follower
	history  *history
	sizes    sync.Map // the name of a cache → its *size
	orphans  orphans
	late     late

	publisher publisher

	// origin starts the name of each of our writes.
	origin string
	writes atomic.Uint64
	// layoutKnown says that we know whether the address is sharded.
	layoutKnown atomic.Bool

	life      context.Context // ends at Close
	end       context.CancelFunc
	loops     sync.WaitGroup
	contacted chan struct{} // closed when the log's master has first answered, or failed
	contact   func()
	// These wake the delivery of the queue: at once, and unless it has only just failed.
	recovered, troubled chan struct{}
}

// New returns a backend on the servers that client reaches. It does not contact them before Start.
func New(client goredis.UniversalClient, config Config) (backend.Shared, error) {
	s := &store{
		Config: config, history: newHistory(), origin: wire.Nonce() + ".", contacted: make(chan struct{}),
		recovered: make(chan struct{}, 1), troubled: make(chan struct{}, 1),
	}
	s.publisher.wake, s.follower.wanted = make(chan struct{}, 1), make(chan struct{}, 1)
	s.late.logKey, s.late.endKey = config.Space.Log(), []string{config.Space.End()}
	var err error
	s.wire, err = wire.New(client, wire.Config{
		Space: config.Space, Timeout: config.Timeout, Greet: s.greet, Breaker: s.breakerChanged,
		Reached: func() { wire.Signal(s.recovered) },
	})
	if err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.contact = sync.OnceFunc(func() { close(s.contacted) })
	s.layoutKnown.Store(config.Sharded || s.wire.IsCluster())
	return s, nil
}

// Start waits for a place in the log, since local copies that are made before then are thrown away.
func (s *store) Start(listener backend.Listener) {
	s.listener = republisher{listener, &s.publisher}
	s.wire.Start()
	s.loops.Go(s.follow)
	s.loops.Go(s.deliverQueue)
	s.loops.Go(s.watchMarkers)
	s.loops.Go(s.keepPublished)
	wire.Sleep(s.life, s.Timeout, s.contacted)
}

// greet runs on each new connection before any call does. The server may not be the one that we last
// spoke to, so nothing is read from it until we know whether it has lost writes.
func (s *store) greet(ctx context.Context, conn *wire.Conn) error {
	steps := []func(context.Context, *wire.Conn) error{s.findLayout, s.checkHistory, s.catchUpOnLog}
	for _, step := range steps {
		if err := step(ctx, conn); wire.Refused(err) {
			s.Report.Error(ctx, report.RedisError, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *store) breakerChanged(cause error) {
	if cause != nil {
		s.Report.Error(s.life, report.BreakerOpen, cause)
		s.contact()
		return
	}
	s.publisher.republish()
	s.Report.Count(s.life, report.BreakerClose, 1)
	wire.Signal(s.recovered)
}

func (s *store) Health() (breakerOpen bool, queued int) { return s.wire.BreakerOpen(), s.queue.len() }

func (s *store) Close(ctx context.Context) error {
	s.end()
	var work sync.WaitGroup
	work.Go(func() {
		s.wire.Close(ctx)
		_ = s.deliver(ctx) // what is left is counted below
		s.releaseOrphans(ctx)
	})
	work.Go(s.loops.Wait)
	done := make(chan struct{})
	go func() {
		work.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	if n := s.queue.len(); n > 0 {
		return fmt.Errorf("%w: %d queued evictions were not delivered, so other processes may serve old values until those expire", backend.ErrUnavailable, n)
	}
	return nil
}

// newWrite names a write for the log.
func (s *store) newWrite() string { return s.origin + strconv.FormatUint(s.writes.Add(1), 36) }
