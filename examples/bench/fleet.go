package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// smallFleet and largeFleet are the sizes that have targets.
	smallFleet, largeFleet = 10, 200
	// busyRate is how many writes a second keep the log busy, and so its followers paced.
	busyRate = 100
)

// A fleetRepo is what a fleet uses of a privateRepo or a tripsRepo.
type fleetRepo interface {
	getter
	Delete(ctx context.Context, id int64) error
}

// A fleet is some managers on a Redis of their own. The first is the writer.
type fleet struct {
	*lab
	repos   []fleetRepo
	sources []*source
}

// fleetCosts has Redis's time in ns, and the delays until the last manager has dropped its copy.
type fleetCosts struct {
	idle, eviction float64 // for one manager's second; for one eviction at full speed
	rate           float64 // of those evictions
	load           float64 // the share of a core, at busyRate
	quiet, busy    samples
}

// fleets runs every manager in this process, where a large fleet takes the CPU from its own writer. A
// faster writer would spread the followers' wakes over more evictions, so the costs are upper bounds.
func fleets(l *lab) (res result, _ error) {
	res.table.head = []string{
		"Managers", "Redis's CPU for an eviction", "Evictions a second, from one writer",
		"Evictions a second that would fill Redis, at least", fmt.Sprintf("Redis's load at %d a second", busyRate),
		"Last copy, quiet log: median", "Busy log: median", "Busy log: p99", "Redis's CPU for an idle manager's second",
	}
	var alone float64
	for _, size := range l.fleets {
		c, err := l.measureFleet(size, true)
		if err != nil {
			return result{}, fmt.Errorf("%d managers: %w", size, err)
		}
		alone = cmp.Or(alone, c.eviction)
		res.table.add(number(float64(size)), duration(c.eviction), number(c.rate), number(1e9/c.eviction), number(100*c.load)+"%",
			duration(c.quiet.median()), duration(c.busy.median()), duration(c.busy.quantile(0.99)), duration(c.idle))
		what := fmt.Sprintf("%d managers: ", size)
		switch {
		case size == 1: // it has no other to wait for
		case size <= smallFleet:
			res.findings = append(res.findings, finding{what + "p99 of the last copy", c.busy.quantile(0.99) / 1e6, " ms", atMost(5)})
		case size <= largeFleet:
			bare, err := l.measureFleet(size, false)
			if err != nil {
				return result{}, fmt.Errorf("%d managers with no copies: %w", size, err)
			}
			res.findings = append(res.findings,
				finding{what + "cost of an eviction over that with one", c.eviction / alone, "×", atMost(10)},
				finding{what + "delay that pacing adds", max(c.busy.median()-c.quiet.median(), 0) / 1e6, " ms", atMost(50)},
				finding{what + "cost over that with one, if they keep no copies", bare.eviction / alone, "×", target{}},
				finding{what + "Redis's CPU for an idle second of one that keeps none", bare.idle / 1000, " µs", target{}})
		}
	}
	return res, nil
}

func (l *lab) measureFleet(size int, copies bool) (c fleetCosts, err error) {
	f := &fleet{lab: l.another()}
	defer f.close()
	for range size {
		opts, src := f.options(), new(source)
		opts.LocalBytes = mebibyte
		var repo fleetRepo
		if copies {
			repo = must(newCachedPrivateRepo(src, f.manager(opts)))
		} else {
			repo = must(newCachedTripsRepo(src, f.manager(opts)))
		}
		if _, err := repo.Get(f.ctx, watchedKey); err != nil {
			return c, err
		}
		f.repos, f.sources = append(f.repos, repo), append(f.sources, src)
	}
	// l's server has no client, and shows what Redis uses by itself.
	before, start := f.redisTime()-l.redisTime(), time.Now()
	time.Sleep(20 * f.slice)
	c.idle = float64(max(f.redisTime()-l.redisTime()-before, 0)) / time.Since(start).Seconds() / float64(size)

	if copies {
		if c.quiet, err = f.delays(10*f.slice, f.slice); err != nil {
			return c, err
		}
	}
	if c.eviction, c.rate, err = f.fullSpeed(); err != nil || !copies {
		return c, cmp.Or(err, f.checkHealth())
	}
	var writer errgroup.Group
	before, start = f.redisTime(), time.Now()
	writer.Go(func() error {
		_, err := atRate(busyRate, 30*f.slice, func(i int64) error { return f.repos[0].Delete(f.ctx, i%writtenKeys) })
		return err
	})
	c.busy, err = f.delays(30*f.slice, f.slice/10)
	err = cmp.Or(writer.Wait(), err, f.checkHealth())
	c.load = float64(f.redisTime()-before) / float64(time.Since(start))
	return c, err
}

// fullSpeed returns Redis's time for each eviction of a writer that never pauses, and their rate. It
// leaves out the start, in which the followers count each other.
func (f *fleet) fullSpeed() (cost, rate float64, _ error) {
	for _, span := range []time.Duration{10 * f.slice, 30 * f.slice} {
		before, start, n := f.redisTime(), time.Now(), int64(0)
		for more := true; more; more = time.Since(start) < span {
			if err := f.repos[0].Delete(f.ctx, watchedKey+1+n); err != nil {
				return 0, 0, err
			}
			n++
		}
		cost, rate = float64(f.redisTime()-before)/float64(n), float64(n)/time.Since(start).Seconds()
	}
	return cost, rate, nil
}

// delays evicts the watched key again and again, about gap apart. Each sample runs from the return of
// the eviction until every manager has loaded the key anew, which costs no call of Redis.
func (f *fleet) delays(span, gap time.Duration) (took samples, _ error) {
	loads := make([]int64, len(f.repos))
	for began := time.Now(); len(took) == 0 || time.Since(began) < span; {
		time.Sleep(gap/2 + rand.N(gap))
		for i, repo := range f.repos {
			if _, err := repo.Get(f.ctx, watchedKey); err != nil {
				return nil, err
			}
			loads[i] = f.sources[i].reads.Load()
		}
		if err := f.repos[0].Delete(f.ctx, watchedKey); err != nil {
			return nil, err
		}
		start := time.Now()
		for i := 0; i < len(f.repos); {
			switch u, err := f.repos[i].Get(f.ctx, watchedKey); {
			case err != nil || !isUser(u, watchedKey):
				return nil, judge(err, false)
			case f.sources[i].reads.Load() > loads[i]:
				i++
			case time.Since(start) > patience:
				return nil, errors.New("a manager never dropped its copy")
			default:
				time.Sleep(50 * time.Microsecond)
			}
		}
		took = append(took, float64(time.Since(start)))
	}
	return took, nil
}
