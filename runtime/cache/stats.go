package cache

import "github.com/cachegen/cachegen/runtime/internal/report"

// Stats counts the events of one cache since the manager was made. EventKind explains each.
type Stats struct {
	// Each key that is read is one of these. A batch that bypasses the cache counts once.
	LocalHits, RemoteHits, Misses, Bypasses uint64
	// NullHits are among the hits. StaleHits and Joins are among the misses.
	NullHits, StaleHits, Joins uint64

	// Loads counts calls of the source, and LoadNanos is their total time.
	Loads, LoadErrors, LoadNanos uint64
	// LockWaitNanos is the total time of the LockWaits. Busy counts waits that ran out.
	LockWaits, LockWaitNanos, Busy uint64
	Refreshes, RefreshErrors       uint64

	// Values that were not stored, by cause.
	Skipped, Superseded, TooLarge, Unencodable uint64

	Evictions, Puts uint64

	Faults, BadEntries uint64
	// RedisErrors counts those of this cache's reads, stores and locks. Health has the rest.
	RedisErrors uint64
}

// Stats returns the counters of each cache that has been declared or written to.
func (m *Manager) Stats() map[string]Stats {
	all := map[string]Stats{}
	for name, c := range m.engine().Store().Reporter.Caches {
		all[name] = Stats{
			LocalHits: c.Total(report.LocalHit), RemoteHits: c.Total(report.RemoteHit),
			Misses: c.Total(report.Miss), Bypasses: c.Total(report.Bypass),
			NullHits: c.Total(report.NullHit), StaleHits: c.Total(report.StaleHit), Joins: c.Total(report.Join),
			Loads: c.Total(report.Load), LoadErrors: c.Total(report.LoadError), LoadNanos: c.Nanos(report.Load),
			LockWaits: c.Total(report.LockWait), LockWaitNanos: c.Nanos(report.LockWait), Busy: c.Total(report.Busy),
			Refreshes: c.Total(report.Refresh), RefreshErrors: c.Total(report.RefreshError),
			Skipped: c.Total(report.Skipped), Superseded: c.Total(report.Superseded),
			TooLarge: c.Total(report.TooLarge), Unencodable: c.Total(report.Unencodable),
			Evictions: c.Total(report.Evict), Puts: c.Total(report.Put),
			Faults: c.Total(report.Fault), BadEntries: c.Total(report.BadEntry), RedisErrors: c.Total(report.RedisError),
		}
	}
	return all
}

// Health is the state of a manager, and the counts that belong to no one cache.
type Health struct {
	// BreakerOpen says that Redis is not being used, because it does not answer.
	BreakerOpen bool
	// QueuedEvictions wait for Redis. Until they are delivered, this process does not read it.
	QueuedEvictions int
	// LocalBytes is what the local tier has allocated, and LocalObjects how many immutable values it holds.
	LocalBytes, LocalObjects int

	BreakerOpens, LocalDrops uint64
	// TagEvictions and TagFaults are Stats.Evictions and Stats.Faults for tags, which span caches.
	TagEvictions, TagFaults uint64
	// RedisErrors counts those of evictions and of following the log.
	RedisErrors uint64
}

// Health returns the manager's present state.
func (m *Manager) Health() Health {
	s := m.engine().Store()
	c := s.Reporter.Manager
	return Health{
		BreakerOpen: s.Conn != nil && s.Conn.Down() != nil, QueuedEvictions: s.Outbox.Len(),
		LocalBytes: s.Bytes.Size(), LocalObjects: s.Objects.Len(),
		BreakerOpens: c.Total(report.BreakerOpen), LocalDrops: c.Total(report.LocalDrop),
		TagEvictions: c.Total(report.Evict), TagFaults: c.Total(report.Fault),
		RedisErrors: c.Total(report.RedisError),
	}
}
