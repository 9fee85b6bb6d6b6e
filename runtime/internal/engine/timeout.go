package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A filler is fill, or one of its forms.
type filler func(r *read, keys []key.Entry, seen []answer) result

// run runs fill: on the caller's goroutine or, if the cache has a timeout, apart from the caller.
//
// share, if not nil, is told once what other callers may have of it. That is nothing after a panic,
// a Goexit or the end of the caller's context, so that one of them takes over.
func (r *read) run(fill filler, keys []key.Entry, seen []answer, share func(result)) result {
	if r.Timeout > 0 {
		if saved := r.call.Copy(keys); saved != nil {
			return r.await(r.detach(fill, saved, seen, share), keys, seen)
		}
	}
	var shared result
	if share != nil {
		defer func() { share(shared) }()
	}
	got := fill(r, keys, seen)
	if got.began != 0 && r.ctx.Err() == nil {
		shared = got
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

func (r *read) detach(fill filler, saved Copy, seen []answer, share func(result)) *detachedLoad {
	apart, load := *r, &detachedLoad{done: make(chan struct{})}
	apart.detached = true
	apart.ctx, load.cancel = context.WithTimeout(context.WithoutCancel(r.ctx), r.Timeout)
	var once sync.Once
	end := func(got result, call Call, panicked *report.Panic) {
		once.Do(func() {
			load.got, load.call, load.panicked = got, call, panicked
			if err := apart.ctx.Err(); share != nil {
				// An answer after the timeout may have been cut short, and Close is no failure of the source.
				if got.began == 0 || err != nil && got.err == nil || errors.Is(err, context.Canceled) {
					got = result{}
				}
				share(got)
			}
			close(load.done)
		})
	}
	// A source that ignores its context holds up nobody past the timeout.
	began := r.engine.tick()
	stop := context.AfterFunc(apart.ctx, func() { end(result{began: began, err: apart.ctx.Err()}, nil, nil) })

	go func() {
		defer load.cancel()
		defer stop()
		returned := false
		defer func() {
			if !returned { // a panic, or a Goexit
				panicked := &report.Panic{In: "the load", Value: recover()}
				r.report.Error(apart.ctx, report.Fault, panicked)
				end(result{}, nil, panicked)
			}
		}()
		call, keys, err := saved(apart.ctx)
		if err != nil {
			r.report.Error(apart.ctx, report.Fault, err)
			end(result{}, nil, nil)
		} else {
			apart.call = call
			end(fill(&apart, keys, seen), call, nil)
		}
		returned = true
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
		return r.loadOnly(keys) // the copy gave no answer
	}
	return load.got
}
