package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// The mixed workload is the headline: reads and writes of Zipf keys that all start in Redis, from two
// processes, over a source that takes sourceTime for either.
const sourceTime = time.Millisecond

var (
	writeShares = []int{1, 10, 50} // in percent
	crowds      = []int{64, 256}   // goroutines, in both processes together
)

// mixedGoals are our throughput over a peer's, by the share of writes. They hold on both links.
var mixedGoals = []struct {
	us, peer string
	goal     map[int]float64
}{
	{oursEvict, onceEvict, map[int]float64{1: 4, 10: 2, 50: 1}},
	{oursEvict, asideEvict, map[int]float64{1: 1.5, 10: 1.3, 50: 1}},
	{oursPut, oncePut, map[int]float64{1: 3, 10: 1.2, 50: 0.7}},
}

// A cell has one sample for each round, of one team under one load.
type cell struct {
	team                    string
	writes, goroutines      int
	rate, p99, loads, redis samples // calls a second; in ns; in 1,000 calls; Redis's ns for a call
}

// mixed runs the workload with Redis the given round trip away.
func mixed(roundTrip time.Duration) func(*lab) (result, error) {
	return func(l *lab) (res result, _ error) {
		teams, err := l.teams(roundTrip)
		if err != nil {
			return result{}, err
		}
		keys := newZipf(l.zipfKeys)
		for _, writes := range writeShares {
			for _, goroutines := range crowds {
				cells := make([]cell, len(teams))
				for i, t := range teams {
					cells[i] = cell{team: t.name, writes: writes, goroutines: goroutines}
				}
				for i := range turns(l.longRounds(), len(teams)) {
					if err := teams[i].play(keys, &cells[i]); err != nil {
						return result{}, fmt.Errorf("%s: %w", teams[i].name, err)
					}
				}
				res.cells = append(res.cells, cells...)
			}
		}
		for _, t := range teams {
			if err := t.checkWrites(); err != nil {
				return result{}, fmt.Errorf("%s: %w", t.name, err)
			}
		}
		res.table = mixedTable(res.cells)
		for _, g := range mixedGoals {
			for _, writes := range writeShares {
				what := fmt.Sprintf("%d%% writes: %s over %s", writes, g.us, g.peer)
				ratio := meanRate(res.cells, g.us, writes) / meanRate(res.cells, g.peer, writes)
				res.findings = append(res.findings, finding{what, ratio, "×", atLeast(g.goal[writes])})
			}
		}
		return res, nil
	}
}

// meanRate is the geometric mean of a team's throughput in each of the crowds.
func meanRate(cells []cell, team string, writes int) float64 {
	product, n := 1.0, 0.0
	for _, c := range cells {
		if c.team == team && c.writes == writes {
			product, n = product*c.rate.median(), n+1
		}
	}
	return math.Pow(product, 1/n)
}

// play adds one sample to c. The first calls, which open connections and fill queues, do not count.
func (t *team) play(keys zipf, c *cell) error {
	runtime.GC() // so that no team pays for another's garbage
	var (
		group          errgroup.Group
		counting, stop atomic.Bool
		took           = make([]samples, c.goroutines)
	)
	pprof.Do(t.ctx, pprof.Labels("side", t.name), func(context.Context) {
		for g := range c.goroutines {
			group.Go(func() error {
				p, random := t.processes[g%len(t.processes)], rand.New(rand.NewPCG(uint64(g), uint64(t.plays)))
				// Each makes at least one call that counts, however slow the machine is.
				for !stop.Load() || len(took[g]) == 0 {
					id, call := keys.pick(random), p.read
					if random.IntN(100) < c.writes {
						call = p.write
					}
					start := time.Now()
					if err := call(id); err != nil {
						return fmt.Errorf("key %d: %w", id, err)
					}
					if counting.Load() {
						took[g] = append(took[g], float64(time.Since(start)))
					}
				}
				return nil
			})
		}
	})
	time.Sleep(t.slice)
	redisBefore, loadsBefore, start := t.redisTime(), t.source.reads.Load(), time.Now()
	counting.Store(true)
	time.Sleep(4 * t.slice)
	stop.Store(true)
	if err := group.Wait(); err != nil {
		return err
	}
	elapsed, all := time.Since(start), slices.Concat(took...)
	calls := float64(len(all))
	c.rate, c.p99 = append(c.rate, calls/elapsed.Seconds()), append(c.p99, all.quantile(0.99))
	c.loads = append(c.loads, 1000*float64(t.source.reads.Load()-loadsBefore)/calls)
	c.redis = append(c.redis, float64(t.redisTime()-redisBefore)/calls)
	t.plays++
	return nil
}

// A zipf picks the key of rank n with a weight of 1/n. The one in math/rand needs an exponent above 1.
type zipf struct{ weightUpTo []float64 }

func newZipf(keys int) zipf {
	z, total := zipf{make([]float64, keys)}, 0.0
	for i := range keys {
		total += 1 / float64(i+1)
		z.weightUpTo[i] = total
	}
	return z
}

func (z zipf) pick(random *rand.Rand) int64 {
	i, _ := slices.BinarySearch(z.weightUpTo, random.Float64()*z.weightUpTo[len(z.weightUpTo)-1])
	return int64(i)
}

func mixedTable(cells []cell) table {
	t := table{head: []string{"Writes", "Goroutines", "Cache", "Calls a second", "Spread", "p99", "Redis's CPU a call", "Loads in 1,000 calls"}}
	for _, c := range cells {
		t.add(fmt.Sprint(c.writes, "%"), fmt.Sprint(c.goroutines), c.team, number(c.rate.median()), fmt.Sprintf("%.0f%%", 100*c.rate.spread()),
			duration(c.p99.median()), duration(c.redis.median()), number(c.loads.median()))
	}
	return t
}
