package history

import (
	"context"
	"slices"
	"time"

	"github.com/cachegen/cachegen/internal/history/tables"
	"github.com/cachegen/cachegen/runtime/cache"
)

// grace is how long Verify gives a write to evict an entry that differs.
const grace = time.Second

// A mismatch is one that a manager reported, and the read that found it.
type mismatch struct {
	read *call
	at   moment
	text string
}

func (n *node) noteMismatch(ctx context.Context, e cache.Event) {
	if e.Kind == cache.EventMismatch {
		n.eventsMu.Lock()
		defer n.eventsMu.Unlock()
		n.mismatches = append(n.mismatches, mismatch{callOf(ctx), now(), e.Err.Error()})
	}
}

func (n *node) reported() []mismatch {
	n.eventsMu.Lock()
	defer n.eventsMu.Unlock()
	return slices.Clone(n.mismatches)
}

// forgetful is the plain table with the evict of Update removed.
type forgetful struct {
	tables.Plain
	source *source
}

func (f forgetful) Update(ctx context.Context, ids []int) error { return f.source.Update(ctx, ids) }

// finish updates every row between reads. No write follows, so what that leaves behind outlives the grace.
func (w *caller) finish() {
	read := func() {
		for range 50 {
			w.record(plain, func(ctx context.Context, c *call) { w.readBatch(ctx, c, w.repos[plain].(batchReader)) })
		}
	}
	read()
	w.record(plain, func(ctx context.Context, c *call) {
		c.write, c.name, c.args = true, "Update", everyID()
		c.err = w.repos[plain].Update(ctx, c.args)
	})
	read()
}

// awaitMismatches lets the last differences wait out their grace.
func (r *run) awaitMismatches() {
	time.Sleep(grace + grace/4)
	if r.Forgetful {
		ctx, cancel := context.WithTimeout(context.Background(), r.Recovery)
		defer cancel()
		await(ctx, func() bool { return len(r.nodes[0].reported()) > 0 })
	}
}

// checkMismatches verifies that a limit explains each mismatch: every write here evicts what it changes.
func (r *run) checkMismatches() {
	for _, n := range r.nodes {
		for _, m := range n.reported() {
			c := m.read
			late := func(w *call) bool {
				return w.table == c.table && w.start <= c.end && w.delivered >= c.start+grace &&
					slices.ContainsFunc(w.wrote, func(v change) bool { return slices.Contains(c.args, v.id) })
			}
			lost := func(b rollback) bool { return b.kept <= m.at && c.start <= b.healed }
			if slices.ContainsFunc(r.calls, late) || slices.ContainsFunc(r.saboteur.rollbacks, lost) {
				r.result.count(ExcusedMismatches, 1)
				continue
			}
			r.result.count(UnexplainedMismatches, 1)
			r.violate(1, "Verify reported a mismatch that no limit explains: "+m.text, c)
		}
	}
}
