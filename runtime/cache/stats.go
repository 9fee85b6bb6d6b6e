package cache

import (
	"reflect"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Stats returns the counters of each cache that has been declared or written to.
func (m *Manager) Stats() map[string]Stats {
	all := map[string]Stats{}
	for name, c := range m.engine().Reporter().Caches {
		s := countEvents(c)
		// A field that counts no event is set here, and declared in the template in generate.go.
		s.LocalBytes = m.engine().Local().SizeOf(name)
		all[name] = s
	}
	return all
}

// countEvents fills the fields that the table of events names.
func countEvents(c *report.Cache) Stats {
	var s Stats
	fields := reflect.ValueOf(&s).Elem()
	for kind, about := range report.Kinds {
		if about.Field != "" {
			fields.FieldByName(about.Field).SetUint(c.Total(kind))
		}
		if about.NanosField != "" {
			fields.FieldByName(about.NanosField).SetUint(c.Nanos(kind))
		}
	}
	return s
}

// Health is the state of a manager, and the counts that belong to no one cache.
type Health struct {
	// BreakerOpen says that Redis, or a master of a Cluster, is not being used, because it does not answer.
	BreakerOpen bool
	// QueuedEvictions wait for Redis. Until they are delivered, this process does not read
	// their entries there.
	QueuedEvictions int
	// LocalBytes is what the local tier has allocated, and LocalObjects how many immutable values it holds.
	LocalBytes, LocalObjects int

	// FeedDelay is how long the oldest change has waited in an outbox, or how long a feed has been silent.
	// FeedBacklog is how many wait. Every process that follows a feed or has a reads cache knows them.
	FeedDelay   time.Duration
	FeedBacklog int

	BreakerOpens, LocalDrops uint64
	// TagEvictions and TagFaults are Stats.Evictions and Stats.Faults for tags, which span caches.
	// TagFaults also counts the panics of the Observer or the Logger over what concerns no one cache.
	TagEvictions, TagFaults uint64
	// RedisErrors counts those of evictions and of following the log.
	RedisErrors uint64
	// FeedErrors counts the failures to read an outbox.
	FeedErrors uint64
}

// Health returns the manager's present state.
func (m *Manager) Health() Health {
	e := m.engine()
	c := e.Reporter().Manager
	breakerOpen, queued := e.RedisHealth()
	bytes, objects := e.Local().Size()
	delay, backlog := e.FeedHealth()
	return Health{
		BreakerOpen: breakerOpen, QueuedEvictions: queued, LocalBytes: bytes, LocalObjects: objects,
		BreakerOpens: c.Total(report.BreakerOpen), LocalDrops: c.Total(report.LocalDrop),
		TagEvictions: c.Total(report.Evict), TagFaults: c.Total(report.Fault),
		RedisErrors: c.Total(report.RedisError),
		FeedDelay:   delay, FeedBacklog: backlog, FeedErrors: c.Total(report.FeedError),
	}
}
