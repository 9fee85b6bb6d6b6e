package engine

import (
	"time"

	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// joinOrLead lets the callers in this process share one load of a key. Unless the read has ended,
// it is to load: as the leader of a flight, or by itself.
func (r *read) joinOrLead(keys []key.Entry, seen []answer) (got result, ended bool) {
	// In the process, only the marks could confirm another caller's load.
	if r.Sync == policy.None || r.distrustsMarks && !r.Shared {
		return result{}, false
	}
	caller := r.caller()
	leader := caller
	if r.Timeout > 0 {
		leader.Goroutine = "" // the load will have one of its own
	}
	for {
		flight, leads := r.engine.flights.Join(keys[0].Name, r.Fingerprint, leader)
		if leads {
			r.flight = flight
			return result{}, false
		}

		r.freeEarlyLock() // the leader needs it
		stopWaiting, safe := caller.Await(&flight.Load)
		if !safe {
			return r.loadOnly(keys), true
		}
		if r.mode.InLoad || caller.Leads(nil) {
			flight.Need()
		}
		err := r.waitFor(flight.Done)
		if stopWaiting(); err != nil {
			r.alone = true
			return r.endWait(keys, seen, err)
		}

		switch theirs := &flight.Outcome; {
		case theirs.began != 0 && theirs.err == nil && theirs.content.Kind == 0:
			return result{}, false // the value cannot be copied, so each caller loads its own
		case r.mayTake(theirs) && theirs.err != nil && r.cache.reader.NoError:
			return r.loadOnly(keys), true // it timed out, and the method cannot say so
		case r.mayTake(theirs):
			if theirs.err == nil {
				if _, ok := r.call.Accept(&keys[0], theirs.content); !ok {
					return result{}, false
				}
			}
			r.report.Count(r.ctx, report.Join, 1)
			return result{began: theirs.began, err: theirs.err}, true
		}
		again := r.lookup(keys)
		if again[0].hit() {
			return result{answers: again}, true
		}
		seen[0].ticket = again[0].ticket
	}
}

// mayTake reports whether another caller's load is new enough for this read. It is if it began
// after we did, or if a commit that was sent after we began found no write. Otherwise:
//
//	leader: reads the old row
//	writer: updates the row, evicts, and returns
//	we:     begin, join the leader, and get the old row
func (r *read) mayTake(theirs *result) bool {
	return r.began < theirs.began || theirs.err == nil && r.began < theirs.confirmed
}

// caller says which loads this read is part of.
func (r *read) caller() gate.Caller {
	caller := gate.Caller{Inside: r.mode.Flight}
	// A chain of loads that passes a method with no context can be followed only by its goroutine.
	if r.engine.hasNoContext.Load() {
		caller.Goroutine = gate.Goroutine()
	}
	return caller
}

// waitFor waits until done is closed, for as long as the wait option and the context allow.
func (r *read) waitFor(done <-chan struct{}) error {
	r.waited = true
	timer := time.NewTimer(time.Until(r.deadline(r.Wait)))
	defer timer.Stop()
	select {
	case <-done:
		return r.ctx.Err()
	case <-r.ctx.Done():
		return r.ctx.Err()
	case <-timer.C:
		r.reportBusy()
		return gate.ErrBusy
	}
}
