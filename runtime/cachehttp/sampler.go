package cachehttp

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

const (
	sampleEvery = 5 * time.Second
	window      = 5 * time.Minute
)

// counts are the counters of one cache that the page follows over time.
type counts struct {
	local, remote, misses, bypasses uint64
	loads, loadNanos, loadErrors    uint64
	verified, mismatches            uint64
}

func countsOf(c *report.Cache) counts {
	return counts{
		c.Total(report.LocalHit), c.Total(report.RemoteHit), c.Total(report.Miss), c.Total(report.Bypass),
		c.Total(report.Load), c.Nanos(report.Load), c.Total(report.LoadError),
		c.Total(report.Verified), c.Total(report.Mismatch),
	}
}

func (c counts) with(d counts, op func(a, b uint64) uint64) counts {
	return counts{
		op(c.local, d.local), op(c.remote, d.remote), op(c.misses, d.misses), op(c.bypasses, d.bypasses),
		op(c.loads, d.loads), op(c.loadNanos, d.loadNanos), op(c.loadErrors, d.loadErrors),
		op(c.verified, d.verified), op(c.mismatches, d.mismatches),
	}
}

func (c counts) plus(d counts) counts  { return c.with(d, func(a, b uint64) uint64 { return a + b }) }
func (c counts) minus(d counts) counts { return c.with(d, func(a, b uint64) uint64 { return a - b }) }
func (c counts) hits() uint64          { return c.local + c.remote }
func (c counts) reads() uint64         { return c.hits() + c.misses + c.bypasses }

// A sample holds the counts of every cache at one time of the manager's life. It never changes.
type sample struct {
	at     time.Duration
	caches map[string]counts
	all    counts
}

func takeSample(e *engine.Engine) sample {
	s := sample{at: e.Uptime(), caches: map[string]counts{}}
	for name, c := range e.Reporter().Caches {
		if n := countsOf(c); n != (counts{}) {
			s.caches[name], s.all = n, s.all.plus(n)
		}
	}
	return s
}

// A sampler keeps the samples of the last window, for all the handlers of one manager.
type sampler struct {
	engine *engine.Engine

	mu sync.Mutex
	// samples starts with the manager's own start, so that no read is left out at first.
	samples []sample
}

// samplers holds that of each engine, until the engine is closed.
var samplers sync.Map

func samplerOf(e *engine.Engine) *sampler {
	known, ok := samplers.LoadOrStore(e, &sampler{engine: e, samples: []sample{{}}})
	s := known.(*sampler)
	if !ok && !e.Background(s.run) {
		samplers.Delete(e)
	}
	return s
}

func (s *sampler) run(life context.Context) {
	defer samplers.Delete(s.engine)
	ticks := time.NewTicker(sampleEvery)
	defer ticks.Stop()
	for {
		select {
		case <-life.Done():
			return
		case <-ticks.C:
		}
		next := takeSample(s.engine)
		s.mu.Lock()
		s.samples = append(s.samples, next)
		if next.at-s.samples[0].at > window-sampleEvery/2 && len(s.samples) > 2 {
			s.samples = slices.Delete(s.samples, 0, 1)
		}
		s.mu.Unlock()
	}
}

// A history is samples, oldest first. The last is of the present.
type history []sample

func (s *sampler) history() history {
	s.mu.Lock()
	past := slices.Clone(s.samples)
	s.mu.Unlock()
	// A very short last step would make a spike in the graphs.
	now := takeSample(s.engine)
	if last := len(past) - 1; last > 0 && now.at-past[last].at < sampleEvery/2 {
		past = past[:last]
	}
	return append(past, now)
}

func (h history) now() sample { return h[len(h)-1] }

func (h history) length() time.Duration { return h.now().at - h[0].at }

// recent returns the counts of a cache within the history.
func (h history) recent(name string) counts { return h.now().caches[name].minus(h[0].caches[name]) }
