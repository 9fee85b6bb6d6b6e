package read

import (
	"errors"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
)

// outcome is what a leader leaves for its waiters. The zero value sends them round again.
type outcome struct {
	// A caller that began before either tick may take the value; before the first, the error.
	began, confirmed store.Tick
	value            local.Value
	err              error
	// private marks a value that cannot be copied, so each caller must load its own.
	private bool
}

// load gets one missing value, through the gate that the cache's sync option chose.
func (rd *read) load(slot *store.Slot) error {
	slots := []*store.Slot{slot}
	deadline := time.Now().Add(rd.Wait)
	if rd.call.Purpose == store.Force && !rd.holderStores {
		return rd.fill(slots, nil)
	}
	// An in-process entry is confirmed only by the marks, which a caller in a shared load distrusts.
	if !rd.joins || rd.call.Purpose == store.Force || rd.call.SkipLocal && !rd.Shared {
		return rd.lockAndFill(slots, deadline)
	}

	var goroutine string
	if rd.method.NoContext {
		goroutine = gate.Goroutine()
	}
	for {
		flight, leads := rd.loads.flights.Join(slot.Key, rd.Fingerprint, goroutine)
		if leads {
			return rd.lead(flight, slots, deadline)
		}
		if rd.unfetched { // an entry may be there, which is better than a wait
			rd.unfetched = false
			if rd.Fetch(rd.call, slots); slot.Found != store.Nowhere {
				return nil
			}
		}
		if goroutine != "" && goroutine == flight.Goroutine {
			return rd.Load(rd.ctx, rd.call, slots, rd.mode)
		}
		if err := rd.await(flight, deadline); err != nil {
			return rd.giveUp(slots, err)
		}

		switch o := &flight.Outcome; {
		case o.private:
			return rd.lockAndFill(slots, deadline)
		case o.err != nil && rd.began < o.began:
			rd.Report.Count(rd.ctx, report.Join, 1)
			return o.err
		case o.err == nil && rd.began < max(o.began, o.confirmed):
			if slot.Value = o.value; !rd.call.Caller.Accept(slot) {
				return rd.lockAndFill(slots, deadline)
			}
			rd.Report.Count(rd.ctx, report.Join, 1)
			return nil
		}

		// That load may have read the source before a write that returned before we began.
		if rd.Fetch(rd.call, slots); slot.Found != store.Nowhere {
			return nil
		}
	}
}

// lead loads for the flight. After a panic, a Goexit or the end of our context it leaves no
// outcome, so a waiter takes over.
func (rd *read) lead(flight *gate.Flight[outcome], slots []*store.Slot, deadline time.Time) error {
	defer rd.loads.flights.Land(flight)
	err := rd.lockAndFill(slots, deadline)
	if slot := slots[0]; rd.call.Began != 0 && rd.ctx.Err() == nil {
		flight.Outcome = outcome{
			began: rd.call.Began, confirmed: slot.Confirmed, value: slot.Value, err: err,
			private: err == nil && !slot.Loaded,
		}
	}
	return err
}

func (rd *read) await(flight *gate.Flight[outcome], deadline time.Time) error {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-flight.Done:
		return rd.ctx.Err()
	case <-rd.ctx.Done():
		return rd.ctx.Err()
	case <-timer.C:
		rd.Report.Count(rd.ctx, report.Busy, 1)
		return gate.ErrBusy
	}
}

func (rd *read) lockAndFill(slots []*store.Slot, deadline time.Time) error {
	if !rd.locks {
		return rd.fill(slots, nil)
	}
	request := gate.Request{Key: slots[0].Key, Deadline: deadline, Report: rd.Report}
	if rd.call.Purpose != store.Force {
		request.Moot = func() bool {
			rd.Fetch(rd.call, slots)
			return slots[0].Found != store.Nowhere
		}
	}
	release, err := rd.Store.Locks.Acquire(rd.ctx, request)
	if err != nil {
		return rd.giveUp(slots, err)
	}
	if release == nil {
		return nil
	}
	lock := mode.NewLock(release)
	defer lock.Release()
	return rd.fill(slots, lock)
}

// giveUp ends a wait: with its error where the method may return that, or else with a load.
func (rd *read) giveUp(slots []*store.Slot, err error) error {
	if !rd.method.NoError && (rd.BusyFail || errors.Is(err, rd.ctx.Err())) {
		rd.gaveUp = true
		return err
	}
	return rd.fill(slots, nil)
}
