// Package refresh reloads entries behind their callers, and on schedule.
package refresh

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/store"
)

// Workers is how many reloads one manager runs at a time.
const Workers = 64

// Pool runs the reloads of one manager.
type Pool struct {
	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	timeout time.Duration
	backoff *gate.Backoff
	workers *semaphore.Weighted
	running sync.Map // the keys being reloaded

	mu         sync.Mutex // orders Go before Close
	goroutines sync.WaitGroup
}

// NewPool returns a Pool whose reloads each end after timeout.
func NewPool(timeout time.Duration, backoff *gate.Backoff) *Pool {
	ctx, cancel := context.WithCancel(context.Background())
	return &Pool{ctx: ctx, cancel: cancel, timeout: timeout, backoff: backoff, workers: semaphore.NewWeighted(Workers)}
}

// Close cancels the reloads and the schedulers, and returns a func that waits for them.
func (p *Pool) Close() (wait func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cancel()
	return p.goroutines.Wait
}

func (p *Pool) spawn(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() == nil {
		p.goroutines.Go(f)
	}
}

// Due returns the slots of a finished read that were hits and should now be reloaded.
func (p *Pool) Due(slots []*store.Slot) (due []*store.Slot) {
	for _, slot := range slots {
		if slot.Found == store.Nowhere || slot.Age != entry.Due {
			continue
		}
		if _, running := p.running.Load(slot.Key); !running && p.backoff.Active(slot.Key) == nil {
			due = append(due, slot)
		}
	}
	return due
}

// Ahead reloads the slots behind the caller, with the values of ctx. If every worker is busy it
// does nothing, and a later hit asks again.
func (p *Pool) Ahead(ctx context.Context, c *store.Cache, build Builder, slots []*store.Slot) {
	if p.workers.TryAcquire(1) {
		p.start(context.WithoutCancel(ctx), c, build, slots)
	}
}

// start uses a worker that the caller has acquired.
func (p *Pool) start(ctx context.Context, c *store.Cache, build Builder, slots []*store.Slot) {
	var ours []*store.Slot
	for _, slot := range slots {
		if _, running := p.running.LoadOrStore(slot.Key, nil); !running {
			ours = append(ours, slot)
		}
	}
	if len(ours) == 0 {
		p.workers.Release(1)
		return
	}
	p.spawn(func() {
		defer func() {
			for _, slot := range ours {
				p.running.Delete(slot.Key)
			}
			p.workers.Release(1)
		}()
		p.reload(ctx, c, build, ours)
	})
}
