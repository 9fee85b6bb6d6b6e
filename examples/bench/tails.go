package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// The tails are those of one key that two managers write hotWrites times a second, under hotReaders.
const hotWrites, hotReaders = 1000, 256

func tails(l *lab) (res result, _ error) {
	const slow, quick = 20 * time.Millisecond, time.Millisecond
	type (
		read  func(tailsRepo, context.Context, int64) (*User, error)
		write func(tailsRepo, context.Context, int64) error
	)
	for _, c := range []struct {
		sync          string
		load          time.Duration
		read          read
		write         write
		reads, writes target // in ms
	}{
		{"singleflight", slow, tailsRepo.Get, tailsRepo.Delete, target{}, target{}},
		{"lock", slow, tailsRepo.Locked, tailsRepo.DeleteLocked, atMost(92), target{}},
		{"rwlock", slow, tailsRepo.Strict, tailsRepo.DeleteStrict, atMost(222), atMost(325)},
		{"rwlock", quick, tailsRepo.Strict, tailsRepo.DeleteStrict, atMost(222), atMost(325)},
	} {
		l := l.another()
		var repos [2]tailsRepo
		for i := range repos {
			repos[i] = must(newCachedTailsRepo(&source{readTime: c.load}, l.manager(l.options())))
		}
		var readers errgroup.Group
		var stop atomic.Bool
		reads := make([]samples, hotReaders)
		for g := range reads {
			readers.Go(func() error {
				// With no pause, hits would be so many that the slow reads fell beyond the 99th percentile.
				for more := true; more; more = !stop.Load() {
					start := time.Now()
					u, err := c.read(repos[g%2], l.ctx, 1)
					if err := judge(err, isUser(u, 1)); err != nil {
						return err
					}
					reads[g] = append(reads[g], float64(time.Since(start)))
					time.Sleep(time.Millisecond)
				}
				return nil
			})
		}
		writes, err := atRate(hotWrites, 30*l.slice, func(i int64) error { return c.write(repos[i%2], l.ctx, 1) })
		stop.Store(true)
		what := fmt.Sprintf("sync=%s, %v source", c.sync, c.load)
		if err := cmp.Or(readers.Wait(), err, l.checkHealth()); err != nil {
			return result{}, fmt.Errorf("%s: %w", what, err)
		}
		res.findings = append(res.findings,
			finding{what + ": p99 of reads", slices.Concat(reads...).quantile(0.99) / 1e6, " ms", c.reads},
			finding{what + ": p99 of writes", writes.quantile(0.99) / 1e6, " ms", c.writes})
		l.close()
	}
	return res, nil
}
