package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A filler loads and stores: it is fill, replace or loadAndCompare.
type filler func(r *read, keys []key.Entry, seen []answer) result

// run runs fill, and then leaves the gate. If the cache has a timeout, that happens apart from the caller.
func (r *read) run(fill filler, keys []key.Entry, seen []answer) result {
	if r.Timeout > 0 {
		if load := r.detach(fill, keys, seen); load != nil {
			return r.await(load, keys, seen)
		}
	}
	got := fill(r, keys, seen)
	// After a panic, or the end of our context, those who joined get nothing, and one of them takes over.
	if r.ctx.Err() == nil {
		r.leaveGate(got)
	}
	return got
}

// A detachedLoad runs on a goroutine of its own, with a copy of the arguments.
type detachedLoad struct {
	cancel context.CancelFunc
	done   chan struct{}

	// These may be read once done is closed. call is nil if the source has not returned.
	got      result
	call     Call
	panicked *report.Panic
}

// detach starts fill, and hands it the read's pass. It returns nil if the arguments cannot be copied.
func (r *read) detach(fill filler, keys []key.Entry, seen []answer) *detachedLoad {
	saved := r.call.Copy(keys)
	if saved == nil {
		return nil
	}
	apart, load := *r, &detachedLoad{done: make(chan struct{})}
	apart.ctx, load.cancel = context.WithTimeout(context.WithoutCancel(r.ctx), r.Timeout)
	var err error
	if apart.call, keys, err = saved(apart.ctx); err != nil {
		load.cancel()
		r.report.Error(r.ctx, report.Fault, err)
		return nil
	}
	apart.detached, r.pass = true, pass{}

	ctx, flight := apart.ctx, apart.flight
	var once sync.Once
	end := func(got result, call Call, panicked *report.Panic) {
		once.Do(func() {
			load.got, load.call, load.panicked = got, call, panicked
			if errors.Is(ctx.Err(), context.Canceled) { // Close is no failure of the source
				got = result{}
			}
			if flight != nil {
				r.engine.flights.Finish(flight, got)
			}
			close(load.done)
		})
	}
	// A source that ignores its context holds up nobody past the timeout.
	began := r.engine.tick()
	giveUp := func() { end(result{began: began, err: ctx.Err()}, nil, nil) }
	stop := context.AfterFunc(ctx, giveUp)

	go func() {
		var got result
		var returned Call
		defer func() {
			var panicked *report.Panic
			if returned == nil { // a panic, or a Goexit
				panicked = &report.Panic{In: "the load", Value: recover()}
				r.report.Error(ctx, report.Fault, panicked)
			}
			apart.flight = nil // end finishes it
			apart.leaveGate(result{})
			if ctx.Err() != nil {
				giveUp() // the answer may have been cut short
			} else {
				end(got, returned, panicked)
			}
			stop()
			load.cancel()
		}()
		got, returned = fill(&apart, keys, seen), apart.call
	}()
	return load
}

// await waits for the read's own detached load. If the caller leaves first, the load goes on until
// it ends or the manager is closed.
func (r *read) await(load *detachedLoad, keys []key.Entry, seen []answer) result {
	err := r.waitFor(load.done)
	got, left := r.endWait(keys, seen, err)
	if !left && errors.Is(err, gate.ErrBusy) {
		// busy=load: ours is the load to wait for.
		select {
		case <-load.done:
		case <-r.ctx.Done():
			got, left = r.endWait(keys, seen, r.ctx.Err())
		}
	}
	if left {
		r.engine.spawn(func() {
			defer context.AfterFunc(r.engine.life, load.cancel)()
			<-load.done
		})
		return got
	}

	<-load.done
	switch {
	case load.panicked != nil && load.panicked.Value != nil:
		panic(load.panicked.Value) // as the source would have, with no cache
	case load.call != nil:
		r.call.Adopt(load.call)
	case load.got.err == nil || r.cache.reader.NoError:
		return r.loadOnly(keys) // there is no answer, and no error that the method could return
	}
	return load.got
}
