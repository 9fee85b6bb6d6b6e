package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

const searchLimit = time.Minute

// An access is one call's read or write of one row.
type access struct {
	write   bool
	version int // or null
}

const null = -1

// register models a row with no cache. Its state is the number of its version.
func register(versions []version) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, input, _ any) (bool, any) {
			current := state.(int)
			switch a := input.(access); {
			case a.write:
				return a.version == current+1, a.version
			case a.version == null:
				return versions[current].absent, current
			default:
				return a.version == current, current
			}
		},
	}
}

// checkLinearizable verifies promise 3. Queued evictions excuse nothing here: a writer that is cut
// off after its commit is, to the others, one that has died.
func (r *run) checkLinearizable() {
	if r.databases[strict] == nil || r.ReplicaLag > 0 { // with a replica, only promise 1 is made
		return
	}
	var calls, writes []*call
	for _, c := range r.calls {
		if c.table.rwlock {
			if calls = append(calls, c); len(c.wrote) > 0 {
				writes = append(writes, c)
			}
		}
	}
	unguarded := r.unguardedWrites(calls)
	for id, versions := range r.databases[strict].rows {
		var history []porcupine.Operation
		add := func(c *call, a access) {
			history = append(history, porcupine.Operation{Input: a, Call: int64(c.start), Return: int64(c.end), Metadata: c})
		}
		for _, c := range calls {
			for _, w := range c.wrote {
				if w.id == id {
					add(c, access{write: true, version: w.version})
				}
			}
			switch i := slices.IndexFunc(c.saw, func(read reading) bool { return read.id == id }); {
			case i < 0:
			case slices.ContainsFunc(unguarded[id], func(w *call) bool { return c.overlaps(w.start, w.delivered) }):
				r.result.count(ExcusedByLostLock, 1)
			case r.revived(c, c.saw[i], writes):
				r.result.count(LeftOutByRollback, 1)
			case c.saw[i].row == nil:
				add(c, access{version: null})
			default:
				add(c, access{version: c.saw[i].row.Version})
			}
		}
		r.result.count(Linearized, len(history))
		r.linearize(id, register(versions), history)
	}
}

// unguardedWrites returns, for each row, the writes during which two callers may have held its
// lock. Until such a write's last eviction is delivered, only promise 1 holds.
func (r *run) unguardedWrites(calls []*call) map[int][]*call {
	var exposed []*call
	for _, c := range calls {
		if r.Topology != InProcess && c.end-c.start >= lockLease ||
			slices.ContainsFunc(r.saboteur.episodes, func(e episode) bool { return e.losesLocks && c.overlaps(e.from, e.to) }) ||
			slices.ContainsFunc(r.saboteur.lockLosses, func(s span) bool { return c.overlaps(s.from, s.to) }) {
			exposed = append(exposed, c)
		}
	}
	writes := map[int][]*call{}
	for _, c := range calls {
		if len(c.wrote) > 0 && slices.ContainsFunc(exposed, func(e *call) bool { return c.overlaps(e.start, e.end) }) {
			for _, w := range c.wrote {
				writes[w.id] = append(writes[w.id], c)
			}
		}
	}
	return writes
}

func (r *run) linearize(id int, model porcupine.Model, history []porcupine.Operation) {
	switch porcupine.CheckOperationsTimeout(model, history, searchLimit) {
	case porcupine.Unknown:
		r.violate(3, fmt.Sprintf("porcupine found no order for row %d within %v", id, searchLimit))
	case porcupine.Illegal:
		_, info := porcupine.CheckOperationsVerbose(model, history, searchLimit)
		r.violate(3, fmt.Sprintf("row %d is not linearizable", id), impasse(history, info.PartialLinearizations()[0])...)
	}
}

// impasse returns the last calls of the longest order that porcupine found, and the first that it left over.
func impasse(history []porcupine.Operation, orders [][]int) (calls []*call) {
	const shown = 4
	var longest []int
	for _, order := range orders {
		if len(order) > len(longest) {
			longest = order
		}
	}
	placed := map[int]bool{}
	for n, i := range longest {
		if placed[i] = true; n >= len(longest)-shown {
			calls = append(calls, history[i].Metadata.(*call))
		}
	}
	for i, op := range history {
		if !placed[i] && len(calls) < 2*shown {
			calls = append(calls, op.Metadata.(*call))
		}
	}
	return calls
}
