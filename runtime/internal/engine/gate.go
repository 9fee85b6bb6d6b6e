package engine

import (
	"context"
	"errors"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A pass is what a read holds of the gate. Each part is zero unless it has that.
type pass struct {
	flight *gate.Flight[result] // the one that it leads
	lock   *mode.Lock
	// early is a lock that came with the lookup, before the read had its turn in this process.
	early gate.Lock
	room  []*gate.Limit
}

// led returns the load of the flight that the read leads, or nil.
func (p *pass) led() *gate.Load {
	if p.flight == nil {
		return nil
	}
	return &p.flight.Load
}

// leaveGate gives up the read's pass. shared is for those who joined its flight, and its zero value
// has them try again.
func (r *read) leaveGate(shared result) {
	r.leaveRoom()
	r.freeEarlyLock()
	if r.lock != nil {
		r.lock.Release()
	}
	if r.flight != nil {
		r.engine.flights.Finish(r.flight, shared)
	}
	r.pass = pass{}
}

// ask looks in the backend. Under rwlock a miss takes the lock in the same round trip, if nobody wants it.
func (r *read) ask(keys []key.Entry) (found []backend.Found) {
	if r.Sync != policy.RWLock || !r.Shared || r.cache.reader.Batch || r.shadow() || r.engine.locks.Wanted(keys[0].Name) {
		return r.cache.home.Lookup(r.ctx, &r.Cache, keys)
	}
	found, r.early = r.engine.redis.LookupOrLock(r.ctx, &r.Cache, keys, r.engine.config.LockLease)
	return found
}

func (r *read) freeEarlyLock() {
	if r.early != nil {
		r.early.Release()
		r.early = nil
	}
}

// takeLock takes the key's lock, if the cache has locks. With no Redis, a flight is lock enough among
// readers. While it waits, the entry may appear: that ends the read, unless seen is nil.
func (r *read) takeLock(keys []key.Entry, seen []answer) (got result, ended bool) {
	if locks := r.Sync == policy.RWLock || r.Sync == policy.Lock && r.Shared; !locks || r.alone {
		return result{}, false
	}
	var again []answer
	request := gate.Request{Key: keys[0].Name, Deadline: r.deadline(r.Wait), Report: r.report, Taken: r.early}
	r.early = nil
	if seen != nil {
		request.Unneeded = func() bool {
			again = r.lookup(keys)
			return again[0].hit()
		}
	}
	held, err := r.engine.locks.Acquire(r.ctx, request)
	r.waited = r.waited || held == nil || request.Taken == nil || held.Shared != request.Taken
	switch {
	case err != nil:
		r.ranOut = r.ranOut || errors.Is(err, gate.ErrBusy) // Acquire has reported that
		return r.endWait(keys, seen, err)
	case held == nil:
		return result{answers: again}, true
	}
	r.lock = mode.NewLock(held)
	return result{}, false
}

// mayStore is false under rwlock for a read without the lock, since a writer may have that.
func (r *read) mayStore() bool { return r.Sync != policy.RWLock || r.lock != nil }

// waitForRoom waits until one more load fits under MaxLoads.
func (r *read) waitForRoom(keys []key.Entry, seen []answer) (got result, ended bool) {
	if err := r.enterRoom(); err != nil {
		return r.endWait(keys, seen, err)
	}
	return result{}, false
}

func (r *read) enterRoom() error {
	err := r.enterRoomWithin(r.WaitForRoom())
	if errors.Is(err, gate.ErrBusy) {
		r.reportBusy()
	}
	return err
}

// enterRoomWithin takes room under the cache's cap and the manager's. A load inside a load does not:
// the outer one has room, and cannot end without it.
func (r *read) enterRoomWithin(wait time.Duration) error {
	limits := [...]*gate.Limit{r.loads, r.engine.limit}
	if limits[0] == nil && limits[1] == nil {
		return nil
	}
	led := r.led()
	if r.mode.InLoad || r.caller().Leads(led) {
		return nil
	}
	for _, limit := range limits {
		if limit.TryEnter() {
			r.room = append(r.room, limit)
			continue
		}
		r.waited = r.waited || limit != nil
		entered, err := limit.Enter(r.ctx, r.deadline(wait), led)
		if err != nil {
			r.leaveRoom()
			return err
		}
		if entered {
			r.room = append(r.room, limit)
		}
	}
	return nil
}

func (r *read) leaveRoom() {
	for _, limit := range r.room {
		limit.Leave()
	}
	r.room = nil
}

// deadline returns when a wait runs out. All the waits of a read count from its first, and not from
// before its lookup: a slow Redis must not use them up.
func (r *read) deadline(wait time.Duration) time.Time {
	if r.waitsFrom.IsZero() {
		r.waitsFrom = time.Now()
	}
	return r.waitsFrom.Add(wait)
}

// reportBusy reports the first wait that runs out. Those after it have no time left.
func (r *read) reportBusy() {
	if !r.ranOut {
		r.ranOut = true
		r.report.Count(r.ctx, report.Busy, 1)
	}
}

// endWait decides what follows a wait that ended in err. A wait that ran out is answered with a
// stale value, if there is one. Otherwise the read ends with the error, where the method may return
// that. If it is not ended, it goes on to load.
func (r *read) endWait(keys []key.Entry, seen []answer, err error) (got result, ended bool) {
	if err == nil {
		return result{}, false
	}
	if errors.Is(err, gate.ErrBusy) || errors.Is(err, context.DeadlineExceeded) {
		if got = r.stale(keys, seen, err); got.answered() {
			return got, true
		}
	}
	if !r.cache.reader.NoError && (r.BusyFail || errors.Is(err, r.ctx.Err())) {
		return result{err: err}, true
	}
	return result{}, false
}
