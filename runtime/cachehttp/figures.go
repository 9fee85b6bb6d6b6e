package cachehttp

import (
	"strconv"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/report"
)

// figures are counts, and what follows from them.
type figures struct {
	Reads      uint64 `json:"reads"`
	LocalHits  uint64 `json:"local_hits"`
	RemoteHits uint64 `json:"remote_hits"`
	Misses     uint64 `json:"misses"`
	Bypasses   uint64 `json:"bypasses"`
	// The ratios are of the hits and misses.
	HitRatio    float64 `json:"hit_ratio"`
	LocalRatio  float64 `json:"local_hit_ratio"`
	RemoteRatio float64 `json:"remote_hit_ratio"`

	Loads      uint64 `json:"loads"`
	LoadErrors uint64 `json:"load_errors"`
	MeanLoad   span   `json:"mean_load_seconds"`
	Saved      span   `json:"saved_seconds"`

	Verified   uint64 `json:"verified"`
	Mismatches uint64 `json:"mismatches"`
}

// figuresOf takes each hit that was not verified to have saved keyCost.
func figuresOf(c counts, keyCost time.Duration) figures {
	f := figures{
		Reads: c.reads(), LocalHits: c.local, RemoteHits: c.remote, Misses: c.misses, Bypasses: c.bypasses,
		Loads: c.loads, LoadErrors: c.loadErrors, Verified: c.verified, Mismatches: c.mismatches,
		Saved: span(min(float64(c.hits()-min(c.verified, c.hits()))*float64(keyCost), longestSaved)),
	}
	if asked := float64(c.hits() + c.misses); asked > 0 {
		f.HitRatio, f.LocalRatio, f.RemoteRatio = float64(c.hits())/asked, float64(c.local)/asked, float64(c.remote)/asked
	}
	if c.loads > 0 {
		f.MeanLoad = span(c.loadNanos / c.loads)
	}
	return f
}

// longestSaved keeps an estimate within what a Duration holds.
const longestSaved = float64(200 * 365 * 24 * time.Hour)

// keyCost is the source's mean time for one key. One load of a batch answers many.
func keyCost(c *report.Cache, total counts) time.Duration {
	keys := max(total.loads, total.misses-min(c.Total(report.Join), total.misses)+total.verified)
	if keys == 0 {
		return 0
	}
	return time.Duration(total.loadNanos / keys)
}

// Asked reports whether there is a hit ratio.
func (f figures) Asked() bool { return f.Reads > f.Bypasses }

// LocalWidth and HitWidth are the ends of the bar of the hit ratio, which is 100 wide.
func (f figures) LocalWidth() int { return int(f.LocalRatio*100 + 0.5) }
func (f figures) HitWidth() int   { return int(f.HitRatio*100 + 0.5) }

// graphs are rates for each second, at each step of a history.
type graphs struct {
	Reads series `json:"reads_per_second"`
	Hits  series `json:"hits_per_second"`
	Loads series `json:"loads_per_second"`
}

// graphsOf returns nil if nothing happened.
func graphsOf(h history, of func(sample) counts) *graphs {
	before := of(h[0])
	if before == of(h.now()) {
		return nil
	}
	steps := len(h) - 1
	g := &graphs{make(series, steps), make(series, steps), make(series, steps)}
	for i, s := range h[1:] {
		next, seconds := of(s), max(s.at-h[i].at, time.Millisecond).Seconds()
		rate := func(n uint64) float64 { return float64(int64(float64(n)/seconds*100+0.5)) / 100 }
		step := next.minus(before)
		g.Reads[i], g.Hits[i], g.Loads[i], before = rate(step.reads()), rate(step.hits()), rate(step.loads), next
	}
	return g
}

type series []float64

// Peak is the highest rate.
func (s series) Peak() (peak float64) {
	for _, rate := range s {
		peak = max(peak, rate)
	}
	return peak
}

// PeakText is Peak for people.
func (s series) PeakText() string {
	if peak := s.Peak(); peak >= 10 {
		return count(uint64(peak + 0.5))
	}
	return short(s.Peak())
}

// A graph's box, as in the templates.
const graphWidth, graphHeight = 240, 60

// Area returns the points of a polygon under s, in a box whose top is the given rate.
func (s series) Area(top float64) string {
	if len(s) == 1 {
		s = series{s[0], s[0]}
	}
	points := make([]byte, 0, 8*len(s)+16)
	add := func(x, y int) {
		points = append(strconv.AppendInt(append(strconv.AppendInt(points, int64(x), 10), ','), int64(y), 10), ' ')
	}
	add(0, graphHeight)
	for i, rate := range s {
		height := 0
		if rate > 0 {
			height = max(int(rate/top*graphHeight), 1)
		}
		add(i*graphWidth/(len(s)-1), graphHeight-height)
	}
	add(graphWidth, graphHeight)
	return string(points)
}
