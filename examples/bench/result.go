package main

import (
	"math"
	"slices"
)

// A result is what one row found.
type result struct {
	row      row
	timings  timings
	findings []finding
	cells    []cell // of the mixed workload
	table    table  // of figures that fit neither timings nor findings
}

type table struct {
	head []string
	rows [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// A timing has one sample for each round, of what one call costs.
type timing struct {
	name                 string
	reference            bool
	nanos, allocs, bytes samples
}

type timings []timing

func (ts timings) of(name string) timing {
	return ts[slices.IndexFunc(ts, func(t timing) bool { return t.name == name })]
}

// ratio is the median time of one side over that of another.
func (ts timings) ratio(over, under string) float64 {
	return ts.of(over).nanos.median() / ts.of(under).nanos.median()
}

// speedup is how many times as fast as a peer we are.
func (ts timings) speedup(peer string, target target) finding {
	return finding{"Speed over " + peer, ts.ratio(peer, ours), "×", target}
}

// allocations are rounded, because those of the harness and of background work are counted too.
func (ts timings) allocations(most float64) finding {
	return finding{"Allocations", math.Round(ts.of(ours).allocs.median()*10) / 10, "", atMost(most)}
}

type samples []float64

func (s samples) quantile(q float64) float64 {
	sorted, at := slices.Sorted(slices.Values(s)), q*float64(len(s)-1)
	low, high := sorted[int(at)], sorted[int(math.Ceil(at))]
	return low + (high-low)*(at-math.Floor(at))
}

func (s samples) median() float64 { return s.quantile(0.5) }

// spread is the distance between the quartiles, as a share of the median.
func (s samples) spread() float64 { return (s.quantile(0.75) - s.quantile(0.25)) / s.median() }

// A finding is one figure, and what it should be.
type finding struct {
	what   string
	value  float64
	unit   string
	target target
}

// The zero target is that of a figure that is only reported.
type target struct {
	relation string
	bound    float64
	met      func(value float64) bool
}

func atLeast(n float64) target { return target{"≥", n, func(v float64) bool { return v >= n }} }
func atMost(n float64) target  { return target{"≤", n, func(v float64) bool { return v <= n }} }
func above(n float64) target   { return target{">", n, func(v float64) bool { return v > n }} }
func below(n float64) target   { return target{"<", n, func(v float64) bool { return v < n }} }
