package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/runtime/cache"
)

// A Violation is a broken promise.
type Violation struct {
	Round   Round
	Promise int
	Text    string
	// Evidence is the offending calls, and the faults around them.
	Evidence []string
}

func (v Violation) String() string {
	return fmt.Sprintf("%v: promise %d: %s\n\t%s", v.Round, v.Promise, v.Text, strings.Join(v.Evidence, "\n\t"))
}

// A Count names something that was counted, to show that a check had work to do.
type Count string

// A read is counted once for each row. It is held to a promise only if an earlier write ruled out a
// version that it could otherwise have returned.
const (
	Calls Count = "calls"

	HeldToOwnWrite    Count = "promise 1: reads held to a write of their own manager"
	HeldWithoutCopies Count = "promise 1: reads under local=off held to another manager's write"
	ExcusedByQueue    Count = "promise 1, 2: older values excused, as the writer's evictions were queued"
	ExcusedByRollback Count = "promise 1, 2: older values excused, as Redis had lost evictions and that was not yet noticed"
	HeldByLog         Count = "promise 2: reads held to another's write, as their manager had followed the log"
	HeldByAge         Count = "promise 2: reads held to another's write only by the age of a copy"
	ExcusedByLag      Count = "promise 2: older values excused, as the log was not yet known to be followed"
	Linearized        Count = "promise 3: reads and writes given to porcupine"
	ExcusedByLostLock Count = "promise 3: reads left out, as they met a write whose lock may have been lost"
	LeftOutByRollback Count = "promise 3: reads left out, as Redis had lost evictions and that was not yet noticed"
	RefusedWrites     Count = "promise 3: writes refused before the source"
	CallsDuringFaults Count = "promise 4: calls during a fault"
	QueuedWrites      Count = "promise 4: writes whose evictions were queued"
	HeldByFeed        Count = "promise 5: reads held to a write that only the feed evicted"
	ExcusedByOutbox   Count = "promise 5: older values excused, as the write was not yet known to have left the outbox"

	ReplicaReads   Count = "replica: loads that it answered"
	SavedByPrimary Count = "replica: loads sent to the primary while it was behind"

	Verified              Count = "verify: hits compared with the source"
	ExcusedMismatches     Count = "verify: mismatches excused, as a write's evictions were late, queued or lost"
	UnexplainedMismatches Count = "verify: mismatches that no limit explains"

	LocalHits          Count = "runtime: local hits"
	RemoteHits         Count = "runtime: remote hits"
	HitsWithoutAMaster Count = "runtime: remote hits while a master was down"
	NullHits           Count = "runtime: null hits"
	StaleHits          Count = "runtime: stale answers"
	Joins              Count = "runtime: joined loads"
	Reloads            Count = "runtime: reloads"
	Puts               Count = "runtime: puts stored"
	Superseded         Count = "runtime: values not stored, as a write came first"
	LocalDrops         Count = "runtime: drops of a local tier"
	BreakerOpens       Count = "runtime: openings of a breaker"

	FaultsRun        Count = "faults"
	Rollbacks        Count = "faults: times that Redis may have lost evictions"
	RollbacksNoticed Count = "faults: times that Redis may have lost evictions, and a manager noticed once that was over"
	PollersKilled    Count = "faults: pollers killed"
	KeysEvicted      Count = "faults: keys evicted by maxmemory"
)

// Result is what one or more rounds found.
type Result struct {
	Violations []Violation
	Counts     map[Count]int
}

// Add adds other to r.
func (r *Result) Add(other Result) {
	r.Violations = append(r.Violations, other.Violations...)
	for name, n := range other.Counts {
		r.count(name, n)
	}
}

func (r *Result) count(name Count, n int) {
	if r.Counts == nil {
		r.Counts = map[Count]int{}
	}
	r.Counts[name] += n
}

// String lists the first violations, and the counts.
func (r Result) String() string {
	var b strings.Builder
	for _, v := range r.Violations[:min(len(r.Violations), 10)] {
		fmt.Fprintln(&b, v)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Counts)) {
		fmt.Fprintf(&b, "%9d %s\n", r.Counts[name], name)
	}
	fmt.Fprintf(&b, "%9d violations", len(r.Violations))
	return b.String()
}

func (r *run) check() {
	r.checkOrder()
	r.checkLinearizable()
	r.checkErrors()
	r.checkRecovery()
	r.checkOutbox()
	r.checkMismatches()

	count := func(name Count, n uint64) { r.result.count(name, int(n)) }
	for _, n := range r.nodes {
		stats := n.manager.Stats()
		delete(stats, "beacons")
		for _, s := range stats {
			count(LocalHits, s.LocalHits)
			count(RemoteHits, s.RemoteHits)
			count(NullHits, s.NullHits)
			count(StaleHits, s.StaleHits)
			count(Verified, s.Verified)
			count(Joins, s.Joins)
			count(Reloads, s.Refreshes)
			count(Puts, s.Puts)
			count(Superseded, s.Superseded)
		}
		count(LocalDrops, n.manager.Health().LocalDrops)
		count(BreakerOpens, n.manager.Health().BreakerOpens)
	}
	for _, c := range r.calls {
		during := func(down span) bool { return down.from <= c.start && c.end <= down.to }
		if strings.Contains(c.answer, string(cache.EventRemoteHit)) && slices.ContainsFunc(r.saboteur.masterDown, during) {
			count(HitsWithoutAMaster, 1)
		}
	}
	for _, db := range r.databases {
		db.mu.Lock() // a reload may still run
		r.result.count(ReplicaReads, db.replicaReads)
		r.result.count(SavedByPrimary, db.savedByPrimary)
		db.mu.Unlock()
	}
	r.result.count(PollersKilled, r.saboteur.pollersKilled)
	r.result.count(Rollbacks, len(r.saboteur.rollbacks))
	r.result.count(RollbacksNoticed, r.saboteur.noticed)
	r.result.count(Calls, len(r.calls))
	r.result.count(FaultsRun, len(r.saboteur.episodes))
	r.result.count(KeysEvicted, r.saboteur.keysEvicted)
}

func (r *run) violate(promise int, text string, calls ...*call) {
	v := Violation{Round: r.Round, Promise: promise, Text: text}
	from, to := never, moment(0)
	for _, c := range calls {
		v.Evidence = append(v.Evidence, c.String())
		from, to = min(from, c.start), max(to, c.end)
	}
	for _, e := range r.saboteur.episodes {
		if e.from <= to && from <= e.to+2*redisTimeout {
			v.Evidence = append(v.Evidence, fmt.Sprintf("%.6f to %.6f fault: %s", e.from.Seconds(), e.to.Seconds(), e.name))
		}
	}
	for _, b := range r.saboteur.rollbacks {
		if b.kept <= to && from <= b.healed {
			v.Evidence = append(v.Evidence, fmt.Sprintf("%.6f to %.6f evictions may be lost, excused until %.6f", b.kept.Seconds(), b.loss.to.Seconds(), b.healed.Seconds()))
		}
	}
	r.result.Violations = append(r.result.Violations, v)
}
