package main

import (
	"fmt"
)

func (l *lab) raceLocal(work workload, head string) (timings, error) {
	us := work(l.twoTier(), fromLocal)
	shared := work(l.sturdyc(), fromLocal)
	shared.name, shared.reference = sturdy+" (shared value)", true
	return l.race(us, work(l.goRedisCache(true), fromLocal), work(l.rueidisAside(true), fromLocal), shared, l.bigcacheFloor(us, head))
}

func localOne(l *lab) (result, error) {
	ts, err := l.raceLocal(l.oneUser, userHead)
	if err != nil {
		return result{}, err
	}
	return result{timings: ts, findings: []finding{
		ts.speedup(goRedisCache, atLeast(5)),
		ts.speedup(rueidisAside, atLeast(8)),
		{"Time over a " + bareBigcache, ts.ratio(ours, bareBigcache), "×", atMost(3)},
		ts.allocations(4),
	}}, nil
}

func localList(l *lab) (result, error) {
	ts, err := l.raceLocal(l.hundredUsers, listHead)
	if err != nil {
		return result{}, err
	}
	return result{timings: ts, findings: []finding{ts.speedup(goRedisCache, atLeast(12))}}, nil
}

func immutableHit(l *lab) (result, error) {
	ts, err := l.race(l.oneUser(l.immutable(), fromLocal), l.oneUser(l.sturdyc(), fromLocal))
	if err != nil {
		return result{}, err
	}
	return result{timings: ts, findings: []finding{ts.speedup(sturdy, atLeast(2)), ts.allocations(0)}}, nil
}

func hotKeyOnCores(l *lab) (result, error) {
	s := l.oneUser(l.immutable(), fromLocal)
	s.keys = 1
	return l.raceCores(s, atLeast(1.5))
}

func copiesOnCores(l *lab) (result, error) {
	return l.raceCores(l.oneUser(l.twoTier(), fromLocal), target{})
}

// raceCores sets GOMAXPROCS as well as the goroutines, or the garbage of one core would be collected on another.
func (l *lab) raceCores(s side, want target) (result, error) {
	one, two := s, s
	one.name, one.cores, one.goroutines = ours+", 1 core", 1, 1
	two.name, two.cores, two.goroutines = ours+", 2 cores", 2, 2
	ts, err := l.race(one, two)
	if err != nil {
		return result{}, err
	}
	return result{timings: ts, findings: []finding{{"Throughput on 2 cores over 1", ts.ratio(one.name, two.name), "×", want}}}, nil
}

// largeTable has no Redis on either side, since a million misses through it would take minutes.
func largeTable(l *lab) (result, error) {
	filled := func(entries int64) side {
		opts := l.options()
		opts.Redis, opts.LocalBytes = nil, 1<<30
		_, c := decorate(l, opts, newCachedTwoTierRepo)
		s := l.oneUser(c, fromLocal)
		s.name, s.keys = fmt.Sprintf("%s, %s entries", ours, number(float64(entries))), entries
		return s
	}
	small, large := filled(l.users), filled(l.manyUsers)
	ts, err := l.race(small, large)
	if err != nil {
		return result{}, err
	}
	return result{timings: ts, findings: []finding{{"Time in the large table over the small", ts.ratio(large.name, small.name), "×", atMost(3)}}}, nil
}

func passThrough(l *lab) (result, error) {
	repo, c := decorate(l, l.options(), newCachedTwoTierRepo)
	through := func(name string, next twoTierRepo) side {
		s := c.side(passedThrough, l.users)
		s.name = name
		s.call = func(id int64) error {
			exists, err := next.Exists(l.ctx, id)
			return judge(err, exists == (id%2 == 0))
		}
		s.verify = s.call
		return s
	}
	ts, err := l.race(through(ours, repo), through("no decorator", c.source))
	if err != nil {
		return result{}, err
	}
	return result{timings: ts, findings: []finding{ts.allocations(0)}}, nil
}
