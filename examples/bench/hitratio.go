package main

import (
	"fmt"
	"math"
	"math/rand/v2"
)

const fleetSize = 4

// exactTiers models local tiers in which a write drops the copies of its key at once, and no others.
type exactTiers struct {
	holds       map[int64][fleetSize]bool
	reads, hits uint64
}

func (e *exactTiers) read(process int, id int64) {
	holders := e.holds[id]
	if e.reads++; holders[process] {
		e.hits++
	}
	holders[process] = true
	e.holds[id] = holders
}

func (e *exactTiers) write(id int64) { delete(e.holds, id) }

// hitRatio gives the managers and the model the same calls, in the same order, from cold.
func hitRatio(l *lab) (result, error) {
	var repos [fleetSize]twoTierRepo
	var fleet [fleetSize]contender
	for i := range fleet {
		repos[i], fleet[i] = decorate(l, l.options(), newCachedTwoTierRepo)
	}
	model := exactTiers{holds: map[int64][fleetSize]bool{}}
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.01, 1, uint64(l.zipfKeys-1))
	for range l.zipfCalls {
		process, id := random.IntN(fleetSize), int64(zipf.Uint64())
		var err error
		if random.IntN(100) == 0 {
			model.write(id)
			err = repos[process].Delete(l.ctx, id)
		} else {
			model.read(process, id)
			u, readErr := repos[process].Get(l.ctx, id)
			err = judge(readErr, isUser(u, id))
		}
		if err != nil {
			return result{}, fmt.Errorf("key %d: %w", id, err)
		}
	}

	var hits, reads uint64
	for _, c := range fleet {
		stats := c.manager.Stats()["users"]
		hits, reads = hits+stats.LocalHits, reads+stats.LocalHits+stats.RemoteHits+stats.Misses
		if loads := c.source.reads.Load(); loads != int64(stats.Misses) {
			return result{}, fmt.Errorf("%w: the source was read %d times: %+v", errWrongTier, loads, stats)
		}
	}
	if reads != model.reads {
		return result{}, fmt.Errorf("%w: Stats counts %d of %d reads", errWrongTier, reads, model.reads)
	}
	got, exact := 100*float64(hits)/float64(reads), 100*float64(model.hits)/float64(reads)
	return result{findings: []finding{
		{"Local hit ratio", got, "%", target{}},
		{"With exact invalidation", exact, "%", target{}},
		{"Difference", math.Abs(exact - got), " points", atMost(3)},
	}}, nil
}
