package main

import (
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// slowPuts shows whether the cost of a put grows with the writes that are made during its call.
func slowPuts(l *lab) (res result, _ error) {
	method := l.slice
	for _, rate := range []int{2000, 5000} {
		l := l.another()
		opts := l.options()
		opts.Timeout = 0 // the default, so that the breaker can open
		m := l.manager(opts)
		repo := must(newCachedTripsRepo(&source{writeTime: method}, m))
		for _, c := range []struct {
			name string
			puts bool
			call func(id int64) (*User, error)
		}{
			{"evicts", false, func(id int64) (*User, error) { return nil, repo.Delete(l.ctx, id) }},
			{"puts of a known key", true, func(id int64) (*User, error) { return repo.Save(l.ctx, new(userOf(id))) }},
			{"puts of a key in the result", true, func(id int64) (*User, error) { return repo.Create(l.ctx, id) }},
		} {
			puts, redisBefore := m.Stats()["near"].Puts, l.redisTime()
			took, err := atRate(rate, 12*method, func(id int64) error {
				u, err := c.call(id)
				return judge(err, !c.puts || isUser(u, id))
			})
			if err != nil {
				return result{}, fmt.Errorf("%s: %w", c.name, err)
			}
			what, calls := fmt.Sprintf("%s %s a second", number(float64(rate)), c.name), float64(len(took))
			res.findings = append(res.findings,
				finding{what + ": median", took.median() / 1e6, " ms", atMost(1.15 * method.Seconds() * 1000)},
				finding{what + ": Redis's CPU for each", float64(l.redisTime()-redisBefore) / calls / 1000, " µs", target{}})
			if c.puts {
				res.findings = append(res.findings, finding{what + ": stored", 100 * float64(m.Stats()["near"].Puts-puts) / calls, "%", atLeast(98)})
			}
		}
		what := fmt.Sprintf("Openings of the breaker at %s a second", number(float64(rate)))
		res.findings = append(res.findings, finding{what, float64(m.Health().BreakerOpens), "", atMost(0)})
	}
	return res, nil
}

// atRate starts calls on time, however many are still running, and returns the ns that each took.
func atRate(perSecond int, span time.Duration, call func(i int64) error) (samples, error) {
	var group errgroup.Group
	gap, began := time.Second/time.Duration(perSecond), time.Now()
	took := make(samples, max(span/gap, 1))
	for i := range took {
		time.Sleep(time.Until(began.Add(time.Duration(i) * gap)))
		group.Go(func() error {
			start := time.Now()
			err := call(int64(i))
			took[i] = float64(time.Since(start))
			return err
		})
	}
	return took, group.Wait()
}
