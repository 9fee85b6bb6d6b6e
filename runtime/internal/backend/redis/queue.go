package redis

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// queueLimit is the number of targets past which keys collapse into their cache and tags into their kind.
const queueLimit = 10_000

// mostRepeats ends the repeating of writes, or the queue of a busy process would never empty. Each
// delivery mends one more level of caches that load from each other.
const mostRepeats = 8

var errQueued = fmt.Errorf("%w: an entry is not read there until its queued eviction is delivered", backend.ErrUnavailable)

// A queue holds the evictions that Redis has not acknowledged, each target once. Redis may still have
// what they name, so this process takes nothing of that from there.
type queue struct {
	length atomic.Int64
	// deliveries counts the times that targets have left.
	deliveries atomic.Uint64

	mu     sync.RWMutex
	serial uint64
	queued map[string]queued // by name
	// caches holds the widest target of each that is queued, while later writes are to be repeated.
	caches map[key.Target]bool
	// repeats counts the deliveries since a write last failed.
	repeats int
}

type queued struct {
	target key.Target
	serial uint64 // of its latest add
}

func (q *queue) len() int { return int(q.length.Load()) }

// add queues targets that Redis has not taken.
func (q *queue) add(targets []key.Target) { q.push(targets, false) }

// addAgain queues targets that Redis has taken.
func (q *queue) addAgain(targets []key.Target) { q.push(targets, true) }

func (q *queue) push(targets []key.Target, taken bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queued == nil {
		q.queued, q.caches = map[string]queued{}, map[key.Target]bool{}
	}
	if q.serial++; !taken {
		q.repeats = 0
	}
	for _, target := range targets {
		if _, covered := q.queued[target.Parent]; covered {
			target = target.Widen()
		}
		q.queued[target.Name], q.caches[target.Widen()] = queued{target, q.serial}, true
		if len(q.queued) > queueLimit && target.Parent != "" {
			q.collapse()
		}
	}
	q.length.Store(int64(len(q.queued)))
}

func (q *queue) collapse() {
	wide := map[string]queued{}
	for _, entry := range q.queued {
		wide[entry.target.Widen().Name] = queued{entry.target.Widen(), q.serial}
	}
	q.queued = wide
}

// deliver passes what is queued to send and, if that succeeds, forgets it. A target that is added
// again meanwhile stays: send may have deleted it before that later write.
func (q *queue) deliver(send func([]key.Target) error) error {
	q.mu.RLock()
	serial, targets := q.serial, make([]key.Target, 0, len(q.queued))
	for _, entry := range q.queued {
		targets = append(targets, entry.target)
	}
	q.mu.RUnlock()
	if len(targets) == 0 {
		return nil
	}

	err := send(targets)

	q.mu.Lock()
	defer q.mu.Unlock()
	if err == nil {
		q.deliveries.Add(1) // before the length, which bars reads first
		maps.DeleteFunc(q.queued, func(_ string, entry queued) bool { return entry.serial <= serial })
		if q.repeats++; len(q.queued) == 0 || q.repeats >= mostRepeats {
			clear(q.caches)
		}
	} else if len(targets) > queueLimit/10 && !wire.Spared(err) {
		q.collapse() // over a slow link, so many might never get through
	}
	q.length.Store(int64(len(q.queued)))
	return err
}

// A watch is begun before Redis is asked, and consulted after. The queue alone would not do:
//
//	writer:   queues the eviction, and returns
//	reader:   gets the old value from Redis
//	delivery: deletes it, and empties the queue
//	reader:   finds the queue empty, and returns the old value
type watch struct {
	queue      *queue
	deliveries uint64
}

func (q *queue) watch() watch { return watch{q, q.deliveries.Load()} }

// bars reports whether an eviction of the entry may have been queued at any time since the watch
// began. late is the fences that its value gave.
func (w watch) bars(k *key.Entry, late []string) (barred bool) {
	q := w.queue
	if q.len() > 0 {
		q.mu.RLock()
		defer q.mu.RUnlock()
		k.Targets(late, func(name string) {
			_, queued := q.queued[name]
			barred = barred || queued
		})
	}
	return barred || q.deliveries.Load() != w.deliveries
}

// holdsOtherCaches reports whether the targets and those that are queued may be of more than one cache.
// Tags and rows may be of any.
func (q *queue) holdsOtherCaches(space key.Space, targets []key.Target) bool {
	if q.len() == 0 {
		return false
	}
	q.mu.RLock()
	defer q.mu.RUnlock()
	return len(q.caches) > 0 && slices.ContainsFunc(targets, func(t key.Target) bool {
		return len(q.caches) > 1 || !q.caches[t.Widen()] || space.FamilyOf(t.Name) != ""
	})
}
