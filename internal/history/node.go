package history

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/internal/history/tables"
	"github.com/cachegen/cachegen/runtime/cache"
)

const pollInterval = time.Millisecond

// A node stands for one process: a manager, and a decorator for each table.
type node struct {
	index   int
	manager *cache.Manager
	sources map[*table]*source
	repos   map[*table]repo
	link    *link // nil with no feed
	dead    atomic.Bool

	mu      sync.Mutex
	pending []*call // those whose evictions are not yet known to be delivered

	sightings []sighting

	eventsMu   sync.Mutex
	drops      []moment // of its local tier
	mismatches []mismatch
}

func newNode(index int, opts cache.Options, databases map[*table]*database) (*node, error) {
	opts.Logger = slog.New(slog.DiscardHandler)
	n := &node{index: index, sources: map[*table]*source{}, repos: map[*table]repo{}}
	if next := opts.Observer; next != nil {
		opts.Observer = func(ctx context.Context, e cache.Event) {
			n.noteDrop(e)
			n.noteMismatch(ctx, e)
			next(ctx, e)
		}
	}
	m, err := cache.New(opts)
	if err != nil {
		return nil, err
	}
	n.manager = m
	for t, db := range databases {
		s := &source{table: t, db: db}
		r, err := t.decorate(s, m)
		if err != nil {
			return nil, errors.Join(err, m.Close())
		}
		s.inner, _ = r.(innerReader)
		n.sources[t], n.repos[t] = s, r
	}
	return n, nil
}

func (n *node) noteDrop(e cache.Event) {
	if e.Kind == cache.EventLocalDrop {
		n.eventsMu.Lock()
		defer n.eventsMu.Unlock()
		n.drops = append(n.drops, now())
	}
}

// noticed returns the first drop of the node's local tier after a moment, or never. That is how a
// manager tells that it has found older data.
func (n *node) noticed(after moment) moment {
	n.eventsMu.Lock()
	defer n.eventsMu.Unlock()
	if i, _ := slices.BinarySearch(n.drops, after); i < len(n.drops) {
		return n.drops[i]
	}
	return never
}

// returned notes the end of a call.
func (n *node) returned(c *call) {
	if c.end = now(); !c.queued && !c.raw {
		c.delivered = c.end
		return
	}
	if c.delivered = never; c.table.fed {
		n.link.file.leave(c)
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pending = append(n.pending, c)
}

// noteDeliveries ends the excuse of each queued write, if the queue is seen empty after it returned.
// It reports whether the queue was empty.
func (n *node) noteDeliveries() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.manager.Health().QueuedEvictions > 0 {
		return false
	}
	for _, c := range n.pending {
		c.delivered = now()
	}
	n.pending = nil
	return true
}

// A sighting says that a node, by the moment seen, had followed the log past the moment sent.
type sighting struct{ sent, seen moment }

type loadCounter struct {
	loads int
	// brief says that the last value is kept only for ReplicaLag.
	brief bool
}

func (c *loadCounter) Loads(ctx context.Context, _, _ int) int {
	c.loads++
	c.brief = cache.RecentlyWritten(ctx)
	return c.loads
}

// followBeacons measures how far the node has followed the log, with no appeal to speed. The node
// caches a beacon, and another manager evicts it. The log is in order, so once the beacon is gone,
// so is every copy that a write had evicted before the beacon was made.
//
// Where Redis may lose an eviction, resend says to repeat one that does not arrive. A later record
// proves no less.
//
// It returns after a beacon that was sent once last was closed, when ctx ends, or when the node dies.
func (n *node) followBeacons(ctx context.Context, sender *cache.Manager, resend bool, last <-chan struct{}) error {
	counter := new(loadCounter)
	beacons, err := tables.NewCachedBeacons(counter, n.manager)
	if err != nil {
		return err
	}
	background := context.Background() // a read whose context has ended stores nothing
	for serial, final := 0, false; !final; {
		select {
		case <-last:
			final = true
		case <-time.After(3 * pollInterval):
		}
		var sent moment
		var loads int
		// A brief beacon would go by itself, and prove nothing.
		if !await(ctx, func() bool {
			serial++
			sent, loads = now(), beacons.Loads(background, n.index, serial)
			return !counter.brief || n.dead.Load()
		}) {
			return nil
		}
		due := sent
		if !await(ctx, func() bool {
			if now() >= due {
				_ = sender.Evict(ctx, cache.Key("beacons", n.index, serial)) // if it is queued, we wait the longer
				if due = never; resend {
					due = now() + 2*redisTimeout
				}
			}
			return beacons.Loads(background, n.index, serial) != loads || n.dead.Load()
		}) || n.dead.Load() {
			return nil
		}
		n.sightings = append(n.sightings, sighting{sent, now()})
	}
	return nil
}

// await polls until done, and reports false if ctx ended first.
func await(ctx context.Context, done func() bool) bool {
	for !done() {
		if ctx.Err() != nil {
			return false
		}
		time.Sleep(pollInterval)
	}
	return true
}
