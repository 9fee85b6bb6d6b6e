package history

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cachegen/cachegen/internal/history/tables"
	"github.com/cachegen/cachegen/runtime/cache"
)

// callsPerPhase is how long the callers of a round keep to one table and one share of writes.
const callsPerPhase = 200

// A caller makes one random call after another on the node in a seat.
type caller struct {
	*node
	seat   *seat
	tables []*table
	random *rand.Rand
	spares func(*table) bool // says which tables to leave unwritten
	calls  []*call
}

// next makes the call with the given serial number in its round.
func (w *caller) next(serial int) {
	w.seat.mu.RLock()
	defer w.seat.mu.RUnlock()
	w.node = w.seat.node

	phase := serial / callsPerPhase
	t := w.tables[phase%len(w.tables)]
	if w.random.IntN(10) == 0 {
		t = w.tables[w.random.IntN(len(w.tables))]
	}
	// Many writes make races. Few let values live to be reloaded, to go stale and to be copied.
	lap := phase / len(w.tables)
	writePercent := [...]int{30, 3, 12}[(phase%len(w.tables)+lap)%3]
	if w.spares(t) {
		writePercent = 0
	}

	c := &call{node: w.index, table: t}
	ctx := context.WithValue(context.Background(), callKey{}, c)
	if w.random.IntN(30) == 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, time.Duration(w.random.IntN(2000))*time.Microsecond)
		defer cancel()
	}

	c.start = now()
	switch kind := w.random.IntN(8); {
	case w.random.IntN(100) >= writePercent:
		w.read(ctx, c, w.repos[t])
	case t.fed && (kind > 4 || lap%2 == 1): // an evict rows would do the poller's work, so every other lap has none
		w.writeRaw(ctx, c)
	case kind == 0:
		w.transact(ctx, c)
	case kind == 1 && !t.rwlock && !t.fed: // Manager.Evict takes no lock
		w.writeByHand(ctx, c)
	default:
		w.write(ctx, c, w.repos[t], w.repos[t])
	}
	if c.cancelled = ctx.Err() != nil; c.cancelled {
		c.saw, c.fault = nil, "" // the source may have cut its answer short
	}
	if w.dead.Load() {
		c.saw, c.fault, c.err, c.write, c.raw = nil, "", nil, false, len(c.wrote) > 0 // only its commit is left
	}
	w.returned(c)
	w.calls = append(w.calls, c)
}

// record makes one call that is not chosen at random.
func (w *caller) record(t *table, do func(context.Context, *call)) {
	c := &call{node: w.index, table: t, start: now()}
	do(context.WithValue(context.Background(), callKey{}, c), c)
	w.returned(c)
	w.calls = append(w.calls, c)
}

func (w *caller) someIDs() []int {
	return w.random.Perm(rowsPerTable)[:1+w.random.IntN(rowsPerTable-1)]
}

func (w *caller) read(ctx context.Context, c *call, r repo) {
	switch n := w.random.IntN(50); {
	case n == 0 && !w.spares(c.table):
		ctx, c.name = cache.WithForce(ctx), "forced "
	case n == 1:
		ctx, c.name, c.bypass = cache.WithBypass(ctx), "bypassing ", true
	}
	if list, ok := r.(listReader); ok && w.random.IntN(3) == 0 {
		w.readList(ctx, c, list, w.random.IntN(lists))
		return
	}
	get, name, other := r.Get, "Get", w.random.IntN(5) == 0
	if batch, ok := r.(batchReader); ok && other {
		w.readBatch(ctx, c, batch)
		return
	}
	if inner, ok := r.(innerReader); ok && other {
		get, name = inner.Inner, "Inner"
	}
	w.readOne(ctx, c, name, get, w.random.IntN(rowsPerTable))
}

func (w *caller) readOne(ctx context.Context, c *call, name string, get func(context.Context, int) (*tables.Row, error), id int) {
	c.name, c.args = c.name+name, []int{id}
	row, err := get(ctx, id)
	if absent := errors.Is(err, tables.ErrAbsent); err != nil && !absent {
		c.err = err
	} else if c.saw = []reading{{id, row}}; row == nil && absent != c.table.notFound {
		c.fault = "a null came back in another form"
	}
}

func (w *caller) readBatch(ctx context.Context, c *call, r batchReader) {
	c.name, c.args = c.name+"GetMany", w.someIDs()
	rows, err := r.GetMany(ctx, slices.Clone(c.args))
	c.sawList(c.args, rows, err)
}

// sawList records the answer to a call for the rows with these IDs, in their order.
func (c *call) sawList(ids []int, rows []*tables.Row, err error) {
	if c.err = err; err != nil {
		return
	}
	for _, id := range ids {
		found := reading{id: id}
		if len(rows) > 0 && rows[0].ID == id {
			found.row, rows = rows[0], rows[1:]
		}
		c.saw = append(c.saw, found)
	}
	if len(rows) > 0 {
		c.fault = "a call returned rows out of order, or not asked for"
	}
}

// write calls on r one of the writes that like has. It returns what the directives of that write evict.
func (w *caller) write(ctx context.Context, c *call, r, like repo) []cache.Target {
	c.write, c.reachedSource = true, false
	_, shelved := like.(shelfWriter)
	_, owned := like.(ownerWriter)
	_, whole := like.(allWriter)
	switch kind := w.random.IntN(10); {
	case kind < 2 && shelved:
		shelf := w.random.IntN(tables.Shelves)
		c.name, c.args, c.err = "UpdateShelf", []int{shelf}, r.(shelfWriter).UpdateShelf(ctx, shelf)
		return []cache.Target{c.table.shelfTarget(shelf)}
	case kind >= 1 && kind < 3 && owned:
		owner := 1 + w.random.IntN(owners)
		c.name, c.args, c.err = "UpdateOwner", []int{owner}, r.(ownerWriter).UpdateOwner(ctx, owner)
		return []cache.Target{c.table.ownerTarget(owner)}
	case kind == 3 && whole:
		c.name, c.args, c.err = "UpdateAll", nil, r.(allWriter).UpdateAll(ctx)
		return c.table.allTargets()
	case kind < 6:
		c.name, c.args = "Update", w.someIDs()
		c.err = r.Update(ctx, c.args)
	default:
		c.name, c.args = "Save", []int{w.random.IntN(rowsPerTable)}
		_, c.err = r.Save(ctx, c.args[0])
	}
	return c.table.keyTargets(c.args)
}

// writeByHand goes round the decorator, and then evicts as a change feed would.
func (w *caller) writeByHand(ctx context.Context, c *call) {
	targets := w.write(ctx, c, w.sources[c.table], w.repos[c.table])
	c.name, c.byHand, c.err = "Manager.Evict after "+c.name, true, w.manager.Evict(ctx, targets...)
}

// transact makes some writes, with a read after each, and then commits or rolls back.
func (w *caller) transact(ctx context.Context, c *call) {
	txCtx, end := cache.WithTx(ctx)
	defer end()
	c.tx = new(transaction)
	r, s := w.repos[c.table], w.sources[c.table]
	if w.random.IntN(2) == 0 {
		ctx = txCtx
	} else if r, c.err = c.table.decorate(s, w.manager, cache.ForTx(txCtx)); c.err != nil {
		return
	}

	steps := "transaction:"
	defer func() { c.name, c.args = steps, nil }()
	for range 1 + w.random.IntN(3) {
		w.write(ctx, c, r, r)
		if steps += fmt.Sprint(" ", c.name, c.args); c.err != nil {
			return
		}
		id := w.random.IntN(rowsPerTable)
		if row, _ := r.Get(ctx, id); c.tx.wrote(id) && (row == nil || row.Version != uncommitted) {
			c.fault = "a transaction did not read its own write"
		}
	}
	s.dawdle()
	if w.random.IntN(5) > 0 {
		s.db.commit(c, c.tx.statements...)
	}
	s.dawdle()
}
