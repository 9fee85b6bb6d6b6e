package behaviour

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
)

// A journal keeps what one manager reports.
type journal struct {
	mu     sync.Mutex
	counts map[counter]uint64
	log    strings.Builder
	causes strings.Builder // of the events whose errors are the cache's own
}

type counter struct {
	cache string
	kind  cache.EventKind
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.log.Write(line)
}

func (j *journal) observe(_ context.Context, e cache.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.counts[counter{e.Cache, e.Kind}] += uint64(e.Count)
	if e.Err != nil && e.Kind != cache.EventLoadError && e.Kind != cache.EventRefreshError && e.Kind != cache.EventStaleHit {
		j.causes.WriteString(e.Err.Error() + "\n")
	}
}

// seen counts the events of a kind, in all caches.
func (j *journal) seen(kind cache.EventKind) (n int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for c, count := range j.counts {
		if c.kind == kind {
			n += int(count)
		}
	}
	return n
}

func (j *journal) logged() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.log.String()
}

func (n *node) saw(kind cache.EventKind, want int) {
	n.site.Helper()
	equal(n.site, "events of the kind "+string(kind), n.seen(kind), want)
}

// audit checks that counters, events and the log agree, and that none of them quotes users' data.
func (j *journal) audit(t *testing.T, m *cache.Manager) {
	j.mu.Lock()
	defer j.mu.Unlock()
	agree := func(name string, counts map[cache.EventKind]uint64) {
		for kind, counted := range counts {
			if seen := j.counts[counter{name, kind}]; seen != counted {
				t.Errorf("cache %q counted %d of %s, and the observer saw %d", name, counted, kind, seen)
			}
		}
	}
	for name, s := range m.Stats() {
		agree(name, map[cache.EventKind]uint64{
			cache.EventLocalHit: s.LocalHits, cache.EventRemoteHit: s.RemoteHits, cache.EventMiss: s.Misses,
			cache.EventBypass: s.Bypasses, cache.EventNullHit: s.NullHits, cache.EventStaleHit: s.StaleHits,
			cache.EventJoin: s.Joins, cache.EventLoad: s.Loads, cache.EventLoadError: s.LoadErrors,
			cache.EventLockWait: s.LockWaits, cache.EventBusy: s.Busy, cache.EventRefresh: s.Refreshes,
			cache.EventRefreshError: s.RefreshErrors, cache.EventSkipped: s.Skipped,
			cache.EventSuperseded: s.Superseded, cache.EventTooLarge: s.TooLarge,
			cache.EventUnencodable: s.Unencodable, cache.EventEvict: s.Evictions, cache.EventPut: s.Puts,
			cache.EventFault: s.Faults, cache.EventBadEntry: s.BadEntries, cache.EventRedisError: s.RedisErrors,
		})
	}
	h := m.Health()
	agree("", map[cache.EventKind]uint64{
		cache.EventBreakerOpen: h.BreakerOpens, cache.EventLocalDrop: h.LocalDrops, cache.EventEvict: h.TagEvictions,
		cache.EventFault: h.TagFaults, cache.EventRedisError: h.RedisErrors,
	})
	log := j.log.String()
	for c := range j.counts {
		if !strings.Contains(log, "event="+string(c.kind)) {
			t.Errorf("no log line tells of %s", c.kind)
		}
	}
	for line := range strings.Lines(log + j.causes.String()) {
		if strings.Contains(line, secret) {
			t.Errorf("a report quotes users' data: %s", line)
		}
	}
}
