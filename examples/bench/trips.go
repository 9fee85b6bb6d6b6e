package main

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// roundTrips counts those that a caller waits for, by timing calls on a link so slow that nothing else shows.
func roundTrips(l *lab) (res result, _ error) {
	roundTrip := l.slice / 5
	opts := l.options()
	opts.Redis = l.client(&redis.Options{Addr: l.away(roundTrip)})
	src, m := new(source), l.manager(opts)
	repo := must(newCachedTripsRepo(src, m))
	checked := func(id int64) func(*User, error) error {
		return func(u *User, err error) error { return judge(err, isUser(u, id)) }
	}
	hit := func(int64) error { return checked(0)(repo.Get(l.ctx, 0)) }

	// Each call has a new key and comes after a hit, since a run of misses takes a shorter way.
	var lastID atomic.Int64
	median := func(call func(id int64) error) (float64, error) {
		var took samples
		for range l.rounds {
			if err := hit(0); err != nil {
				return 0, err
			}
			start := time.Now()
			if err := call(lastID.Add(1)); err != nil {
				return 0, err
			}
			took = append(took, float64(time.Since(start)))
		}
		return took.median(), nil
	}
	lone, err := median(hit)
	if err != nil {
		return result{}, err
	}

	var group errgroup.Group
	crowd := make(samples, 8)
	for i := range crowd {
		group.Go(func() (err error) {
			time.Sleep(roundTrip * time.Duration(i) / time.Duration(len(crowd))) // out of step with each other
			crowd[i], err = median(hit)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return result{}, err
	}
	res.findings = append(res.findings, finding{"A Redis hit among 8 readers", math.Round(crowd.median() / lone), "", atMost(1)})

	for _, c := range []struct {
		name string
		goal float64
		call func(id int64) error
	}{
		{"A miss among hits", 2, func(id int64) error { return checked(id)(repo.Get(l.ctx, id)) }},
		{"A miss with a tag from the result", 3, func(id int64) error { return checked(id)(repo.Tagged(l.ctx, id)) }},
		{"An evict", 1, func(id int64) error { return repo.Delete(l.ctx, id) }},
		{"A put whose key is known before the call", 2, func(id int64) error { return checked(id)(repo.Save(l.ctx, new(userOf(id)))) }},
		{"A put whose key is in the result", 3, func(id int64) error { return checked(id)(repo.Create(l.ctx, id)) }},
		{"A miss under rwlock", 2, func(id int64) error { return checked(id)(repo.Strict(l.ctx, id)) }},
		{"An evict under rwlock", 2, func(id int64) error { return repo.DeleteStrict(l.ctx, id) }},
	} {
		took, err := median(c.call)
		if err != nil {
			return result{}, fmt.Errorf("%s: %w", c.name, err)
		}
		res.findings = append(res.findings, finding{c.name, math.Round(took / lone), "", atMost(c.goal)})
	}
	// A call that stored nothing would be quick.
	if loads, puts, n := src.reads.Load(), m.Stats()["near"].Puts, l.rounds; loads != int64(1+3*n) || puts != uint64(2*n) {
		return result{}, fmt.Errorf("%w: %d loads and %d puts in %d rounds", errWrongTier, loads, puts, n)
	}
	return res, l.checkHealth()
}
