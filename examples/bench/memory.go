package main

import (
	"fmt"
	"runtime"
)

const mebibyte = 1 << 20

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // a sync.Pool lets go in two steps
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// newManagerHeap counts a manager that is connected to Redis, and one decorator.
func newManagerHeap(l *lab) (result, error) {
	opts := l.options()
	opts.LocalObjects = 0
	before := liveHeap()
	_, c := decorate(l, opts, newCachedTwoTierRepo)
	held := liveHeap() - before
	return result{findings: []finding{{"Live heap", held / mebibyte, " MiB", below(4)}}}, l.oneUser(c, fromSource).verify(0)
}

// overfilledHeap writes values whose sizes add up to many times LocalBytes. It has no Redis, which
// would only slow the filling down.
func overfilledHeap(valueSize int) func(*lab) (result, error) {
	return func(l *lab) (result, error) {
		opts := l.options()
		opts.Redis, opts.LocalBytes = nil, l.localBytes
		before := liveHeap()
		repo, c := decorate(l, opts, newCachedTwoTierRepo)
		count := int64(l.overfills*l.localBytes/valueSize + 1)
		for id := range count {
			if _, err := repo.Text(l.ctx, id, valueSize); err != nil {
				return result{}, err
			}
		}
		held := liveHeap() - before

		// A tier that kept nothing would be small.
		text, err := repo.Text(l.ctx, count-1, valueSize)
		if err := judge(err, text == textOf(count-1, valueSize)); err != nil {
			return result{}, err
		}
		if s := c.manager.Stats()["texts"]; s.Misses != uint64(count) || s.LocalHits != 1 || s.TooLarge+s.Skipped+s.Superseded > 0 {
			return result{}, fmt.Errorf("%w: %d values should have been stored, and the last one kept: %+v", errWrongTier, count, s)
		}
		what := fmt.Sprintf("Live heap over `LocalBytes` (%d MiB)", l.localBytes/mebibyte)
		return result{findings: []finding{{what, held / float64(l.localBytes), "×", below(1.5)}}}, nil
	}
}
