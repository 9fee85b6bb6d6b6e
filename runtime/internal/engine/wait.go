package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// takesLocks reports whether a load needs the key's lock. With no Redis, a flight is lock enough
// among readers.
func (r *read) takesLocks() bool {
	return r.Sync == policy.RWLock || r.Sync == policy.Lock && r.Shared
}

// takeLock returns no lock and no error once unneeded, which may be nil, is true.
func (r *read) takeLock(name string, unneeded func() bool) (*mode.Lock, error) {
	release, err := r.engine.locks.Acquire(r.ctx, gate.Request{
		Key: name, Deadline: r.beganAt.Add(r.Wait), Report: r.report, Unneeded: unneeded,
	})
	if release == nil {
		return nil, err
	}
	return mode.NewLock(release), nil
}

// waitForRoom waits until one more load fits under the cache's MaxLoads and the manager's. leave is
// never nil, and may be called twice. A load inside a load does not wait: the outer one has room,
// and cannot end without it.
func (r *read) waitForRoom() (leave func(), err error) {
	limits := [...]gate.Limit{r.engine.limits[r.Name], r.engine.limit}
	if limits[0] == nil && limits[1] == nil || r.mode.InLoad || r.caller().Leads(r.flight) {
		return func() {}, nil
	}
	var entered []gate.Limit
	leave = sync.OnceFunc(func() {
		for _, limit := range entered {
			limit.Leave()
		}
	})
	for _, limit := range limits {
		ok, err := limit.Enter(r.ctx, r.beganAt.Add(r.WaitForRoom()), r.flight)
		if errors.Is(err, gate.ErrBusy) {
			r.report.Count(r.ctx, report.Busy, 1)
		}
		if err != nil {
			leave()
			return leave, err
		}
		if ok {
			entered = append(entered, limit)
		}
	}
	return leave, nil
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
