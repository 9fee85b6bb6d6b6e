package refresh

import (
	"cmp"
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
)

// A Builder returns the caller that reloads the slots, once it has completed them. It runs on the
// reload's goroutine.
type Builder func(ctx context.Context, slots []*store.Slot) (store.Caller, error)

// leaseOf is how long others wait before they take over from a process that died while reloading.
func leaseOf(c *store.Cache) time.Duration {
	return min(max(c.Refresh/2, 300*time.Millisecond), c.Store.LockLease)
}

func (p *Pool) reload(ctx context.Context, c *store.Cache, build Builder, slots []*store.Slot) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()

	call := &store.Call{Ctx: ctx, Purpose: store.Reload}
	var unbuilt error
	panicked := report.Guard("a key expression", func() { call.Caller, unbuilt = build(ctx, slots) })
	if err := cmp.Or(panicked, unbuilt); err != nil {
		c.Report.Error(ctx, report.Fault, err)
		if c.Schedule != nil {
			c.Schedule.Drop(ctx, slots) // another try would fail in the same way
		}
		return
	}

	slots, endLease := lease(ctx, c, slots)
	if len(slots) == 0 {
		return
	}
	began := time.Now()
	var err error = &report.Panic{In: "the reload"} // stays if the source calls Goexit
	defer func() {
		if v := recover(); v != nil {
			err = &report.Panic{In: "the reload", Value: v}
		}
		switch {
		case p.ctx.Err() != nil:
			endLease(0)
		case err != nil:
			c.Report.Error(ctx, report.RefreshError, err)
			p.retryLater(ctx, c, slots, err, endLease)
		default:
			p.scheduleNext(ctx, c, call, slots)
			endLease(0)
			if call.Began != 0 {
				c.Report.Report(ctx, report.Event{Kind: report.Refresh, Count: 1, Duration: time.Since(began)})
			}
		}
	}()
	// The mode starts afresh: the call that set this off has ended, with all that it held.
	var m mode.Mode
	defer m.Hold(nil, store.Keys(slots)...).End()
	if err = c.Fill(ctx, call, slots, m); !store.Failed(err) {
		err = ctx.Err()
	}
}

// lease returns the slots that no other process is reloading. The func ends our right to them,
// after a time in which nobody else has it either.
func lease(ctx context.Context, c *store.Cache, slots []*store.Slot) (ours []*store.Slot, end func(after time.Duration)) {
	if !c.Shared {
		return slots, func(time.Duration) {}
	}
	owner := remote.Nonce()
	extend := func(slots []*store.Slot, life time.Duration) []bool {
		held, err := c.Store.Conn.Lease(store.Keys(slots), owner, life)
		if err != nil {
			c.Report.Error(ctx, report.RedisError, err)
		}
		return held
	}
	for i, held := range extend(slots, leaseOf(c)) {
		if held {
			ours = append(ours, slots[i])
		}
	}
	if len(ours) == 0 {
		return nil, nil
	}
	stop := gate.Every(leaseOf(c)/3, func() bool {
		extend(ours, leaseOf(c))
		return ctx.Err() == nil
	})
	return ours, func(after time.Duration) {
		stop()
		extend(ours, after)
	}
}

func (p *Pool) retryLater(ctx context.Context, c *store.Cache, slots []*store.Slot, err error, endLease func(time.Duration)) {
	var wait time.Duration
	for _, slot := range slots {
		wait = max(wait, p.backoff.Failed(slot.Key, err, c.LongestBackoff()))
	}
	endLease(wait)
	if c.Schedule != nil {
		c.Schedule.Add(ctx, slots, wait)
	}
}

func (p *Pool) scheduleNext(ctx context.Context, c *store.Cache, call *store.Call, slots []*store.Slot) {
	if call.Unreached {
		return
	}
	var stored, gone []*store.Slot
	for _, slot := range slots {
		p.backoff.Succeeded(slot.Key)
		switch {
		case c.Schedule == nil:
		case slot.Stored:
			stored = append(stored, slot)
		case slot.Loaded && slot.Life > 0: // a write came first, and has done its own scheduling
		case slot.Age == entry.Fresh: // another has reloaded it
			c.Schedule.Add(ctx, []*store.Slot{slot}, slot.Holds)
		default:
			gone = append(gone, slot)
		}
	}
	if c.Schedule != nil {
		c.Schedule.Add(ctx, stored, c.Refresh)
		c.Schedule.Drop(ctx, gone)
	}
}
