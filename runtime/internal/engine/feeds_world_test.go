package engine_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
)

func TestMain(m *testing.M) { harness.Main(m, 8) }

var bg = context.Background()

// A bank has one balance for every account.
type bank struct {
	harness.Source
	balance atomic.Int64
}

func (b *bank) Balance(ctx context.Context, _ int64) (n int64, err error) {
	err = b.Load(ctx, func() { n = b.balance.Load() })
	return n, err
}

func (b *bank) OwnBalance(ctx context.Context, id int64) (int64, error)   { return b.Balance(ctx, id) }
func (b *bank) ExactBalance(ctx context.Context, id int64) (int64, error) { return b.Balance(ctx, id) }

func (b *bank) Deposit(ctx context.Context, _ int64) error {
	return b.Write(ctx, func() { b.balance.Add(1) })
}

type world struct {
	*harness.World
	bank *bank
}

func newWorld(t *testing.T, d harness.Deployment) *world { return &world{harness.New(t, d), &bank{}} }

type service struct {
	*harness.Node
	Accounts
	engine *engine.Engine
}

func (w *world) service(options ...harness.Option) *service {
	n := w.Start(append(options, func(o *cache.Options) { o.LocalTTL = local })...)
	return &service{n, harness.Must(NewCachedAccounts(w.bank, n.Manager)), (*engine.Engine)(n.Manager)}
}

type getter = func(context.Context, int64) (int64, error)

func (s *service) getters() map[string]getter {
	return map[string]getter{"Balance": s.Balance, "OwnBalance": s.OwnBalance, "ExactBalance": s.ExactBalance}
}

// expect fails unless each reader gives the balance.
func (w *world) expect(s *service, when string, balance int64) {
	w.Helper()
	for name, get := range s.getters() {
		harness.Equal(w, name+" "+when, harness.Must(get(bg, 1)), balance)
	}
}

func (w *world) reported(s *service, words string) bool {
	return strings.Contains(strings.Join(s.Errors(cache.EventFeedError), "\n"), words)
}

var serving = engine.FeedStatus{Watched: map[string][]string{"accounts": {"id"}}}

// A feed says what the test tells it to, and evicts nothing.
type feed struct {
	status atomic.Pointer[engine.FeedStatus] // nil: it is silent
	drain  func() error
}

func (f *feed) Drain(context.Context) error { return f.drain() }

func (s *service) follow(status *engine.FeedStatus) *feed {
	f := &feed{drain: func() error { return nil }}
	f.status.Store(status)
	s.engine.AddFeed(s.engine.Space(), f, func(life context.Context) {
		for life.Err() == nil {
			if status := f.status.Load(); status != nil {
				_ = s.engine.PostFeed(life, s.engine.Space(), *status) // a test may have stopped Redis
			}
			select {
			case <-life.Done():
			case <-time.After(time.Second):
			}
		}
	})
	return f
}
