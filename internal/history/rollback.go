package history

import "slices"

// A span is the time from one moment to another.
type span struct{ from, to moment }

// A rollback is a time when Redis lost evictions that it had acknowledged, by a failover or a restart
// from older data. The promises excuse the values that those evictions had ended, and only until a
// process notices:
//
//	kept     Redis is sure to keep what it had by now
//	loss     from the first moment at which it may serve older data, to the last at which it may
//	         take an eviction and lose it: a kill, or all the time that there are two masters
//	healed   a manager has noticed and its evictions are delivered, or the time for that is up
type rollback struct {
	kept   moment
	loss   span
	healed moment
}

// mayLose reports whether Redis may have lost a write's evictions.
func (b rollback) mayLose(write *call) bool {
	return write.start <= b.loss.to && b.kept <= write.delivered
}

// exposes reports whether a read on node n may get a value that the rollback brought back.
func (b rollback) exposes(read *call, n *node, copyLife moment) bool {
	switch {
	case read.end < b.loss.from, n.noticed(b.loss.to) < read.start:
		return false
	case read.start <= b.healed:
		return true
	default: // a copy of such a value ends as after any other manager's write
		return read.start-copyLife <= b.healed && n.followed(read.start) <= b.healed
	}
}

// survivors returns the floors of the writes that were not lost in the rollbacks which expose a
// read, or nil if none exposes it.
func (r *run) survivors(read *call, copyLife moment) floors {
	first, end := 0, 0
	for i, b := range r.saboteur.rollbacks {
		if b.exposes(read, r.nodes[read.node], copyLife) {
			if end == 0 {
				first = i
			}
			end = i + 1
		}
	}
	if end == 0 {
		return nil
	}
	key := [2]int{first, end}
	if r.surviving[key] == nil {
		if r.surviving == nil {
			r.surviving = map[[2]int]floors{}
		}
		r.surviving[key] = floorsOf(slices.DeleteFunc(slices.Clone(r.calls), func(write *call) bool {
			return slices.ContainsFunc(r.saboteur.rollbacks[first:end], func(b rollback) bool { return b.mayLose(write) })
		}))
	}
	return r.surviving[key]
}

// revived reports whether a reading with no local tier may be of a value that a rollback brought back.
func (r *run) revived(c *call, read reading, writes []*call) bool {
	lost := 0 // the newest version of the row whose eviction may have been lost
	for _, b := range r.saboteur.rollbacks {
		if !b.exposes(c, r.nodes[c.node], 0) {
			continue
		}
		for _, write := range writes {
			for _, w := range write.wrote {
				if w.id == read.id && write.start <= c.end && b.mayLose(write) {
					lost = max(lost, w.version)
				}
			}
		}
	}
	if read.row == nil { // a null has no version
		return lost > 0 && !r.databases[c.table].rows[read.id][lost].absent
	}
	return read.row.Version < lost
}
