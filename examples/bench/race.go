package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// stride is a prime, so a walk visits every key, in an order that defeats the processor's prefetch.
const stride = 7919

// race warms the sides, times them in turns, and verifies them again.
func (l *lab) race(sides ...side) (timings, error) {
	all := make(timings, len(sides))
	for i, s := range sides {
		all[i] = timing{name: s.name, reference: s.reference}
		if err := l.warm(s); err != nil {
			return nil, fmt.Errorf("warming %s: %w", s.name, err)
		}
	}
	for i := range turns(l.rounds, len(sides)) {
		s := sides[i]
		if err := l.audit(s, func() (int64, error) { return l.timeSlice(s, &all[i]) }); err != nil {
			return nil, fmt.Errorf("timing %s: %w", s.name, err)
		}
	}
	for _, s := range sides {
		if err := l.audit(s, s.verifyAll); err != nil {
			return nil, fmt.Errorf("after timing %s: %w", s.name, err)
		}
	}
	return all, nil
}

// turns yields each of n sides once in every round. Each round starts with another.
func turns(rounds, n int) func(yield func(side int) bool) {
	return func(yield func(int) bool) {
		for turn := range rounds * n {
			if !yield((turn + turn/n) % n) {
				return
			}
		}
	}
}

// warm reads every key until all come from the right tier. rueidisaside needs a second read to keep a copy.
func (l *lab) warm(s side) (err error) {
	for range 5 {
		if err = l.audit(s, s.verifyAll); !errors.Is(err, errWrongTier) {
			break
		}
	}
	return err
}

func (s side) verifyAll() (calls int64, err error) {
	const workers = 8
	var group errgroup.Group
	for first := range int64(workers) {
		group.Go(func() error {
			for id := first; id < s.keys; id += workers {
				if err := s.verify(id); err != nil {
					return fmt.Errorf("key %d: %w", id, err)
				}
			}
			return nil
		})
	}
	return s.keys, group.Wait()
}

// timeSlice adds one sample to t: the time that passed, over the calls of all goroutines.
func (l *lab) timeSlice(s side, t *timing) (int64, error) {
	if s.cores > 0 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(s.cores))
	}
	runtime.GC() // so that no side pays for another's garbage
	var (
		before, after runtime.MemStats
		group         errgroup.Group
		stop          atomic.Bool
		calls         atomic.Int64
	)
	runtime.ReadMemStats(&before)
	start := time.Now()
	pprof.Do(l.ctx, pprof.Labels("side", s.name), func(context.Context) {
		for worker := range s.goroutines {
			group.Go(func() error {
				n, err := s.walk(int64(worker), &stop)
				calls.Add(n)
				return err
			})
		}
	})
	time.Sleep(l.slice)
	stop.Store(true)
	err := group.Wait()
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	if err != nil {
		return 0, err
	}
	n := float64(calls.Load())
	t.nanos = append(t.nanos, float64(elapsed)/n)
	t.allocs = append(t.allocs, float64(after.Mallocs-before.Mallocs)/n)
	t.bytes = append(t.bytes, float64(after.TotalAlloc-before.TotalAlloc)/n)
	return calls.Load(), nil
}

// walk calls until stop, and at least once. Each goroutine has keys of its own, if there are
// enough, so that no cache can answer two calls with one read.
func (s side) walk(worker int64, stop *atomic.Bool) (calls int64, err error) {
	span := max(s.keys/int64(s.goroutines), 1)
	first, step := worker*span%s.keys, stride%span
	for at := int64(0); ; {
		if err := s.call(first + at); err != nil {
			return calls, fmt.Errorf("key %d: %w", first+at, err)
		}
		if calls++; stop.Load() {
			return calls, nil
		}
		if at += step; at >= span {
			at -= span
		}
	}
}
