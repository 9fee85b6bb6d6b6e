// Package read is what a cacheable call does when its local copy is not enough.
package read

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
)

// Loads is what the readers of one manager know of each other's loads.
type Loads struct {
	flights gate.Flights[outcome]
	Backoff gate.Backoff
}

// Method describes what a method's signature allows.
type Method struct {
	Batch, NoContext, NoError bool
}

// Reader reads one cache for one method.
type Reader struct {
	*store.Cache
	method Method
	loads  *Loads

	joins bool // callers in a process share a load
	locks bool // a load takes the key's lock
	// holderStores says that writers hold the lock too, so that nobody else may store.
	holderStores bool
	// streak is nil unless a read may begin with its claim.
	streak *streak
}

// New returns a Reader.
func New(c *store.Cache, method Method, loads *Loads) *Reader {
	rw := c.Sync == policy.RWLock
	r := &Reader{
		Cache: c, method: method, loads: loads,
		joins:        c.Sync != policy.None && !method.Batch,
		locks:        (rw || c.Sync == policy.Lock && c.Shared) && !method.Batch,
		holderStores: rw,
	}
	// Otherwise something comes between fetch and claim: a lock, the back-off, a log position, or the
	// start of a bounded wait, which a slow Redis must not use up.
	if c.Shared && !method.Batch && !r.locks && c.Stale == 0 && !c.LateTags && c.Wait == policy.Forever {
		r.streak = new(streak)
	}
	return r
}

// A read is one call in progress.
type read struct {
	*Reader
	ctx   context.Context
	mode  mode.Mode
	call  *store.Call
	began store.Tick
	// gaveUp says that the error is from waiting, and not the source's.
	gaveUp bool
	// unfetched says that Redis has not been asked yet.
	unfetched bool
}

// Read gives each slot's value to call.Caller, from the cache or from the source.
func (r *Reader) Read(ctx context.Context, m *mode.Mode, call *store.Call, slots []*store.Slot) error {
	call.Ctx, call.SkipLocal = ctx, m.InSharedLoad
	defer r.tally(ctx, slots)
	rd := read{Reader: r, ctx: ctx, call: call, began: r.Store.Tick()}

	for _, slot := range slots {
		if held, _ := m.Holds(slot.Key); held {
			return r.Load(ctx, call, slots, *m) // the enclosing call stores or evicts it
		}
	}

	missing := slots
	if r.streak != nil && call.Purpose == store.Miss {
		rd.unfetched = r.streak.cold()
		defer func() { r.streak.note(slots[0].Found == store.Nowhere && !call.Unreached) }()
	}
	if call.Purpose != store.Force && !rd.unfetched {
		r.Fetch(call, slots)
		if missing = store.Missing(slots); len(missing) == 0 {
			return nil
		}
		if err := rd.backingOff(missing); err != nil && rd.serveStale(missing, err) {
			return nil
		}
	}

	rd.mode = *m
	var err error
	if r.method.Batch {
		err = rd.fill(missing, nil)
	} else {
		err = rd.load(missing[0])
	}
	if store.Failed(err) && !rd.gaveUp && call.Purpose != store.Force && rd.serveStale(store.Missing(missing), err) {
		return nil
	}
	return err
}

// fill loads the slots, and stores them if that is allowed. lock is nil unless we have the key's.
func (rd *read) fill(slots []*store.Slot, lock *mode.Lock) error {
	m := rd.mode
	defer m.Hold(lock, store.Keys(slots)...).End()
	if rd.holderStores && lock == nil {
		return rd.Load(rd.ctx, rd.call, slots, m)
	}
	err := rd.Fill(rd.ctx, rd.call, slots, m)
	if rd.Stale > 0 && rd.ctx.Err() == nil {
		for _, slot := range slots {
			if !store.Failed(err) {
				rd.loads.Backoff.Succeeded(slot.Key)
			} else if slot.Age == entry.Stale {
				rd.loads.Backoff.Failed(slot.Key, err, rd.LongestBackoff())
			}
		}
	}
	return err
}

// backingOff returns the source's last error if every slot is stale and should not be loaded yet.
func (rd *read) backingOff(slots []*store.Slot) (err error) {
	for _, slot := range slots {
		if slot.Age != entry.Stale {
			return nil
		}
		if err = rd.loads.Backoff.Active(slot.Key); err == nil {
			return nil
		}
	}
	return err
}

// serveStale answers for a failed load, if it can for every slot. It fetches again, since an entry
// that was evicted during the load must not be returned.
func (rd *read) serveStale(slots []*store.Slot, err error) bool {
	if rd.Stale == 0 || !rd.call.Caller.StaleIf(err) {
		return false
	}
	rd.call.TakeStale = true
	rd.Fetch(rd.call, slots)
	rd.call.TakeStale = false
	served := len(store.Missing(slots)) == 0
	stale := 0
	for _, slot := range slots {
		if !served {
			slot.Found = store.Nowhere
		} else if slot.Age == entry.Stale {
			stale++
		}
	}
	if stale > 0 {
		rd.Report.Report(rd.ctx, report.Event{Kind: report.StaleHit, Count: stale, Err: err})
	}
	return served
}

// tally reports one hit or miss for each slot. A stale answer is a miss.
func (r *Reader) tally(ctx context.Context, slots []*store.Slot) {
	var found [store.Remote + 1]int
	nulls := 0
	for _, slot := range slots {
		if slot.Found == store.Nowhere || slot.Age == entry.Stale {
			found[store.Nowhere]++
			continue
		}
		found[slot.Found]++
		if slot.Value.Kind != entry.Value {
			nulls++
		}
	}
	r.Report.Count(ctx, report.LocalHit, found[store.Local])
	r.Report.Count(ctx, report.RemoteHit, found[store.Remote])
	r.Report.Count(ctx, report.NullHit, nulls)
	r.Report.Count(ctx, report.Miss, found[store.Nowhere])
}
