package wire

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// mapInterval is how often the slots of a healthy Cluster are read. Redirects cover the time between.
	mapInterval = 10 * time.Second
	// samples is how many keys stand for all slots. The client tells who has a slot only by key.
	samples = 2048
)

var errUnmapped = &failure{"the Cluster's slots were not known within Options.Timeout", spared}

// masterOf returns the master that has key. Until the slots are first known it waits, for a timeout.
func (c *Client) masterOf(ctx context.Context, key string) (*master, error) {
	if c.cluster == nil {
		return c.only, nil
	}
	if !c.isMapped.Load() {
		if err := c.awaitMap(ctx); err != nil {
			return nil, err
		}
	}
	node, err := c.nodeOf(key, c.uncovered.Load())
	if err != nil {
		Signal(c.remap)
		return nil, &failure{c.failure("cluster", err).text, spared} // a slot with no master
	}
	m, added := c.masterAt(node)
	if added {
		c.spawn(m.watch)
		Signal(c.remap)
	}
	return m, nil
}

// nodeOf returns the node that has key. Redis 8 lists no slots for a master that has failed, and for
// such a slot go-redis names some master at random. So if wary is true, it is asked several times.
func (c *Client) nodeOf(key string, wary bool) (*redis.Client, error) {
	const repeats = 20
	node, err := c.cluster.MasterForKey(c.life, key)
	for i := 0; wary && err == nil && i < repeats; i++ {
		if again, _ := c.cluster.MasterForKey(c.life, key); again != node {
			return nil, errors.New("a slot has no master")
		}
	}
	return node, err
}

// masterAt returns the master of a node. The caller starts the watcher of one that was added.
func (c *Client) masterAt(node *redis.Client) (_ *master, added bool) {
	if m, ok := c.masters.Load(node); ok {
		return m.(*master), false
	}
	made := c.newMaster(c.cluster.settingsOf(node))
	m, known := c.masters.LoadOrStore(node, made)
	if known {
		made.end()
	}
	return m.(*master), !known
}

func (c *Client) awaitMap(ctx context.Context) error {
	if cause := c.unmapped.Load(); cause != nil {
		return cause
	}
	var deadline <-chan struct{}
	if c.endsSoon(ctx) {
		deadline = ctx.Done()
	}
	select {
	case <-c.mapped:
		return nil
	case <-c.mapFailed:
	case <-deadline:
		return ctx.Err()
	case <-c.life.Done():
		return errClosed
	case <-c.sharedTimeout().Done():
		c.setUnmapped(errUnmapped)
	}
	return errUnmapped
}

// setUnmapped opens and closes the breaker of a Cluster whose masters have never been known.
func (c *Client) setUnmapped(cause *failure) {
	c.mu.Lock()
	if c.isMapped.Load() {
		c.mu.Unlock()
		return
	}
	was := c.unmapped.Swap(cause)
	if cause == nil {
		c.isMapped.Store(true)
		close(c.mapped)
	} else if was == nil {
		close(c.mapFailed)
	}
	c.mu.Unlock()
	switch {
	case was == nil && cause != nil:
		c.config.Breaker(cause)
	case was != nil && cause == nil:
		c.config.Breaker(nil)
	}
}

// watchCluster keeps up with which masters there are.
func (c *Client) watchCluster() {
	for {
		ctx, cancel := context.WithTimeout(c.life, connectBudget)
		// This is the one call that reloads the slots and waits for them.
		err := c.cluster.ForEachMaster(ctx, func(context.Context, *redis.Client) error { return nil })
		cancel()
		if c.life.Err() != nil {
			return
		}
		if err != nil {
			c.setUnmapped(&failure{c.failure("cluster", err).text, spared})
		} else {
			c.survey()
		}

		rest := mapInterval
		if c.given.ClusterSlots != nil {
			rest = sentinelInterval // this is how a Sentinel client looks, and its servers send no MOVED
		}
		if c.BreakerOpen() {
			rest = RetryInterval
		}
		if !Sleep(c.life, RetryInterval, nil) || !Sleep(c.life, rest-RetryInterval, c.remap) {
			return
		}
	}
}

// survey gives each master that has slots its marker, and retires the others.
func (c *Client) survey() {
	markers := map[*redis.Client]string{}
	var uncovered error
	for sample := range samples {
		// The first sample that falls to a master names its marker, so all processes agree on that.
		tag := strconv.Itoa(sample)
		if node, err := c.nodeOf(tag, true); err != nil {
			uncovered = err
		} else if markers[node] == "" {
			markers[node] = c.config.Space.Marker(tag)
		}
	}
	var added []*master
	for node, marker := range markers {
		m, isNew := c.masterAt(node)
		if m.marker.Store(&marker); isNew {
			added = append(added, m)
		}
	}
	c.uncovered.Store(uncovered != nil)
	c.setUnmapped(nil)
	for _, m := range added {
		c.spawn(m.watch)
	}

	c.unclosed += c.retireMasters(markers)
	if uncovered != nil && c.unclosed == 0 {
		c.unclosed++
		c.config.Breaker(c.failure("cluster", uncovered))
	}
	for ; uncovered == nil && c.unclosed > 0; c.unclosed-- {
		c.config.Breaker(nil)
	}
}

// retireMasters ends those that have lost their slots, and returns how many had an open breaker. Such
// a server may be a master again later, with older data, so its connections must not stay. One that is
// up and never had a marker does stay: it has a few slots that no sample falls in.
func (c *Client) retireMasters(markers map[*redis.Client]string) (down int) {
	c.masters.Range(func(node, value any) bool {
		m := value.(*master)
		if markers[node.(*redis.Client)] == "" && (m.marker.Swap(nil) != nil || m.down.Load() != nil) {
			if c.masters.Delete(node); m.retire() {
				down++
			}
		}
		return true
	})
	return down
}

// MarkerOf returns the key of the marker on the master that has key, or "" if that is not known.
func (c *Client) MarkerOf(ctx context.Context, key string) string {
	if m, _ := c.masterOf(ctx, key); m != nil {
		if marker := m.marker.Load(); marker != nil {
			return *marker
		}
	}
	return ""
}

// Markers returns the key of one marker for each master of a Cluster.
func (c *Client) Markers() (keys []string) {
	c.masters.Range(func(_, m any) bool {
		if marker := m.(*master).marker.Load(); marker != nil {
			keys = append(keys, *marker)
		}
		return true
	})
	return keys
}
