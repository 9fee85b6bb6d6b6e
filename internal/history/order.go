package history

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"
)

// A floor is the least version of a row that may be read after a moment, and the write that set it.
type floor struct {
	after   moment
	version int
	by      *call
}

// A view selects the writes to one row that evict the values of one owner, or of any.
type view struct {
	table     *table
	id, owner int
	// of is a node, for its own writes from their return, or one of the constants below.
	of int
}

const (
	allReturned  = -1 // every write, from its return
	allDelivered = -2 // every write, from when Redis had its evictions
)

// floors holds, for each view, floors that rise with time.
type floors map[view][]floor

func floorsOf(calls []*call) floors {
	all := floors{}
	for _, c := range calls {
		for _, w := range c.wrote {
			add := func(of int, after moment) {
				v := view{c.table, w.id, w.owner, of}
				all[v] = append(all[v], floor{after, w.version, c})
			}
			if !c.raw {
				add(c.node, c.end)
			}
			add(allReturned, c.end)
			add(allDelivered, c.delivered)
		}
	}
	for v, list := range all {
		slices.SortFunc(list, func(a, b floor) int { return cmp.Compare(a.after, b.after) })
		rising := list[:1]
		for _, f := range list[1:] {
			if f.version > rising[len(rising)-1].version {
				rising = append(rising, f)
			}
		}
		all[v] = rising
	}
	return all
}

// at returns the highest floor that the writes before a moment set for a reading.
func (all floors) at(t *table, read reading, of int, before moment) (highest floor) {
	owners := []int{anyOwner}
	if read.row != nil {
		owners = append(owners, read.row.Owner)
	}
	for _, owner := range owners {
		list := all[view{t, read.id, owner, of}]
		if n := sort.Search(len(list), func(i int) bool { return list[i].after >= before }); n > 0 && list[n-1].version > highest.version {
			highest = list[n-1]
		}
	}
	return highest
}

// versionOf returns the version that a call read, or false if the source never had it by the end of
// the call. A null has no number, so it is given the benefit of the newest that it could be.
func (r *run) versionOf(c *call, read reading) (int, bool) {
	versions := r.databases[c.table].rows[read.id]
	versions = versions[:sort.Search(len(versions), func(i int) bool { return versions[i].committed > c.end })]
	if row := read.row; row != nil {
		return row.Version, row.ID == read.id && row.Version >= 0 && row.Version < len(versions) &&
			!versions[row.Version].absent && versions[row.Version].owner == row.Owner
	}
	for number, v := range slices.Backward(versions) {
		if v.absent {
			return number, true
		}
	}
	return 0, false
}

// followed returns a moment up to which the node had followed the log, before another.
func (n *node) followed(before moment) moment {
	if i := sort.Search(len(n.sightings), func(i int) bool { return n.sightings[i].seen >= before }); i > 0 {
		return n.sightings[i-1].sent
	}
	return 0
}

// copyLives returns, for each table, how long after a write a copy of the older value may be served.
func (r *run) copyLives() map[*table]time.Duration {
	lives := map[*table]time.Duration{}
	for _, c := range r.calls {
		life := c.table.copyLife
		if c.table.fromStore {
			life += c.end - c.start // this may be the load that began before the write
		}
		lives[c.table] = max(lives[c.table], life)
	}
	return lives
}

// checkOrder verifies promises 1, 2 and 5: no read returns a version below a floor that binds it.
func (r *run) checkOrder() {
	all, lives := floorsOf(r.calls), r.copyLives()
	for _, c := range r.calls {
		if c.fault != "" {
			r.violate(1, c.fault, c)
		}
		for _, read := range c.saw {
			r.checkReading(c, read, all, lives[c.table])
		}
	}
}

func (r *run) checkReading(c *call, read reading, all floors, copyLife time.Duration) {
	version, ok := r.versionOf(c, read)
	if !ok {
		r.violate(1, fmt.Sprintf("row %d was read as it was never committed", read.id), c)
		return
	}
	binding := all
	if survivors := r.survivors(c, copyLife); survivors != nil {
		binding = survivors
	}
	at := func(of int, before moment) floor { return binding.at(c.table, read, of, before) }

	// Each rule is counted only where it asks more than those before it.
	type rule struct {
		floor
		promise int
		held    Count
		text    string
	}
	delivered := at(allDelivered, c.start)
	rules := []rule{{at(c.node, c.start), 1, HeldToOwnWrite, "a write of the same manager had returned"}}
	if copyLife == 0 {
		rules = append(rules, rule{delivered, 1, HeldWithoutCopies, "a write had returned, and the cache keeps no local copies"})
	} else {
		rules = append(rules,
			rule{at(allDelivered, r.nodes[c.node].followed(c.start)), 2, HeldByLog, "the manager had followed the log past a write"},
			rule{at(allDelivered, c.start-copyLife), 2, HeldByAge, "a write was older than a local copy may be"})
	}
	asked := 0
	for _, rule := range rules {
		if rule.version <= asked {
			continue
		}
		if asked = rule.version; rule.by.raw {
			rule.promise, rule.held, rule.text = 5, HeldByFeed, "its write had left the outbox, and no copy could be left"
		}
		if r.result.count(rule.held, 1); version < asked {
			r.violate(rule.promise, fmt.Sprintf("row %d was read at v%d, not v%d, after %s", read.id, version, asked, rule.text), rule.by, c)
			return
		}
	}
	switch {
	case version < delivered.version:
		r.result.count(ExcusedByLag, 1)
	case version < at(allReturned, c.start).version && c.table.fed:
		r.result.count(ExcusedByOutbox, 1)
	case version < at(allReturned, c.start).version:
		r.result.count(ExcusedByQueue, 1)
	case version < all.at(c.table, read, allReturned, c.start).version:
		r.result.count(ExcusedByRollback, 1)
	}
}
