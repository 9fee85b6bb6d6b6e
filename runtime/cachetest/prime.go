package cachetest

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/mode"
)

const (
	// A round makes so many reads with the latest values, and repeats so many earlier ones.
	mostNew, mostRepeated = 96, 32

	deadline = time.Second
	// A reader that misses the deadline is left alone for so many rounds.
	restRounds = 20
)

// A probe is a read that can be made again.
type probe struct {
	reader
	ctx  context.Context
	args reflect.Value // addressable
	// own says that the test made it.
	own bool
}

func (p *probe) asPrimed() *probe {
	primed := *p
	primed.own = false
	return &primed
}

// A round is the reads before a stretch, or after it. It holds good until the watcher changes after since.
type round struct {
	*stretch
	since moment
	ctx   context.Context
	after bool
}

// mayCall reports whether the watcher may make a read that the test did not.
func (w *watcher) mayCall(c *engine.Cache) bool {
	return !w.closed && !w.spares(c) && c.Comparable() && c.Declared().Params != nil && w.resting[c] <= w.rounds
}

// prime makes the reads of a round, and judges each entry that differs from the source.
func (w *watcher) prime(r round) {
	mu.Lock()
	defer mu.Unlock()
	w.rounds++
	late := 0
	// Two readers that miss the deadline are more likely waiting for the test than slow.
	going := func() bool { return w.changed == r.since && late < 2 }
	visit := func(p *probe, isNew bool) {
		if !going() || !w.mayCall(p.cache) {
			return
		}
		all, inTime := w.read(p)
		if !inTime {
			late++
		}
		for _, found := range all {
			s := w.entries.byName[found.Key.Name]
			if s.round = w.rounds; isNew {
				w.entries.touch(s)
			}
			if going() {
				w.judgePrimed(r, p, found, s)
			}
		}
	}

	earlier := slices.Clone(w.entries.recent)
	for _, p := range w.newProbes(r.ctx) {
		visit(p, true)
	}
	repeated := 0
	for _, s := range slices.Backward(earlier) {
		if s.round != w.rounds && s.by != nil && (repeated < mostRepeated || s.before == r.stretch) {
			s.round = w.rounds
			repeated++
			visit(s.by, false)
		}
	}
}

// newProbes takes the likeliest read of each reader, then the next of each, and so on.
func (w *watcher) newProbes(ctx context.Context) (probes []*probe) {
	var lists [][]*probe
	for _, r := range w.readers {
		if w.mayCall(r.cache) {
			lists = append(lists, r.probes(ctx, w.seen))
		}
	}
	most := max(mostNew, 2*len(lists))
	for i := range mostOfAReader {
		for _, list := range lists {
			if i < len(list) && len(probes) < most {
				probes = append(probes, list[i])
			}
		}
	}
	return probes
}

// read makes a primed read, and returns what it found. It lets go of mu meanwhile.
func (w *watcher) read(p *probe) (found []engine.Comparison, inTime bool) {
	l := &look{probe: p, began: now()}
	ctx := context.WithValue(mode.With(context.WithoutCancel(p.ctx), mode.Mode{Primed: true}), lookKey{w}, l)
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()

	done := make(chan struct{})
	// On a goroutine of its own, since a source may ignore its context, and a mock may call Goexit.
	go func() {
		defer close(done)
		defer func() { _ = recover() }() // the arguments are made up
		args := p.copyOfArgs()
		reflect.ValueOf(p.cache.Method).MethodByName("Get").Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(p.source), args})
	}()
	unlocked(func() {
		select {
		case <-done:
		case <-ctx.Done():
		}
	})
	if ctx.Err() != nil {
		w.resting[p.cache] = w.rounds + restRounds
		w.logOnce("a primed call of %s took over %v, so it is left alone for a while", p.cache.Declared().Method, deadline)
		return nil, false
	}
	return l.found, true
}

// readAgain returns what a read now finds for one key.
func (w *watcher) readAgain(p *probe, name string) (_ engine.Comparison, ok bool) {
	if w.closed || w.spares(p.cache) || w.resting[p.cache] > w.rounds {
		return engine.Comparison{}, false
	}
	all, _ := w.read(p)
	if i := slices.IndexFunc(all, func(found engine.Comparison) bool { return found.Key.Name == name }); i >= 0 {
		return all[i], true
	}
	return engine.Comparison{}, false
}

type discarding struct{}

// discard drops an entry, which is no write of the test's.
func (w *watcher) discard(c *engine.Cache, name string) {
	c.Discard(context.WithValue(context.Background(), discarding{}, true), name)
}
