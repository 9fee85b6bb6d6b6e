// Package outbox is the bounded queue of evictions that Redis has not acknowledged.
package outbox

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

// Limit is the number of targets past which keys collapse into their cache and tags into their kind.
const Limit = 10_000

// Outbox holds each queued target once.
type Outbox struct {
	length atomic.Int64
	added  chan struct{}

	mu     sync.Mutex
	serial uint64
	queued map[key.Target]uint64 // the serial of its latest Add
}

// New returns an empty Outbox.
func New() *Outbox {
	return &Outbox{added: make(chan struct{}, 1), queued: map[key.Target]uint64{}}
}

// Len returns the number of queued targets.
func (o *Outbox) Len() int { return int(o.length.Load()) }

// Added receives after an Add.
func (o *Outbox) Added() <-chan struct{} { return o.added }

// Add queues the targets.
func (o *Outbox) Add(targets []key.Target) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.serial++
	for _, target := range targets {
		if _, covered := o.queued[target.Widen()]; covered {
			target = target.Widen()
		}
		o.queued[target] = o.serial
		if len(o.queued) > Limit && target.Parent != "" {
			o.collapse()
		}
	}
	o.length.Store(int64(len(o.queued)))
	select {
	case o.added <- struct{}{}:
	default:
	}
}

func (o *Outbox) collapse() {
	wide := map[key.Target]uint64{}
	for target := range o.queued {
		wide[target.Widen()] = o.serial
	}
	o.queued = wide
}

// Deliver passes what is queued to send and, if that succeeds, forgets it. A target that is added
// again meanwhile stays: send may have deleted it before that later write.
func (o *Outbox) Deliver(send func([]key.Target) error) error {
	o.mu.Lock()
	serial, targets := o.serial, slices.Collect(maps.Keys(o.queued))
	o.mu.Unlock()

	err := send(targets)

	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		maps.DeleteFunc(o.queued, func(_ key.Target, added uint64) bool { return added <= serial })
	} else if len(targets) > Limit/10 {
		o.collapse() // over a slow link, so many might never get through
	}
	o.length.Store(int64(len(o.queued)))
	return err
}
