package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
)

// audit checks that counters, events and the log agree, and that none of them quotes users' data.
// An event reaches the three in turn, and Close does not wait for one that is on its way.
func (r *Recorder) audit(tb testing.TB, m *cache.Manager, secret string) {
	var faults []string
	poll(func() bool {
		faults = r.faults(m, secret)
		return len(faults) == 0
	})
	for _, fault := range faults {
		tb.Error(fault)
	}
}

func (r *Recorder) faults(m *cache.Manager, secret string) (faults []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	agree := func(name string, counts map[cache.EventKind]uint64) {
		for kind, counted := range counts {
			if seen := r.counts[counter{name, kind}]; seen != counted {
				faults = append(faults, fmt.Sprintf("cache %q counted %d of %s, and the observer saw %d", name, counted, kind, seen))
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
	log := r.log.String()
	for c := range r.counts {
		if !strings.Contains(log, "event="+string(c.kind)) {
			faults = append(faults, fmt.Sprintf("no log line tells of %s", c.kind))
		}
	}
	reports := slices.Collect(strings.Lines(log))
	for kind, texts := range r.errors {
		// These three carry the source's own error.
		if kind != cache.EventLoadError && kind != cache.EventRefreshError && kind != cache.EventStaleHit {
			reports = append(reports, texts...)
		}
	}
	for _, line := range reports {
		if strings.Contains(line, secret) {
			faults = append(faults, fmt.Sprintf("a report quotes users' data: %s", line))
		}
	}
	return faults
}
