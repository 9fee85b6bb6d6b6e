package main

import (
	"fmt"
	"sync/atomic"
	"time"
)

// raceRedis has every side's local tier off.
func (l *lab) raceRedis(work workload, head string, goroutines int, want target) (result, error) {
	var sides []side
	for _, c := range []contender{l.redisOnly(), l.goRedisCache(false), l.rueidisAside(false)} {
		s := work(c, fromRedis)
		s.goroutines = goroutines
		sides = append(sides, s)
	}
	ts, err := l.race(append(sides, l.redisFloor(sides[0], head))...)
	if err != nil {
		return result{}, err
	}
	return result{timings: ts, findings: []finding{ts.speedup(goRedisCache, want), ts.speedup(rueidisAside, target{})}}, nil
}

func redisOne(l *lab) (result, error)   { return l.raceRedis(l.oneUser, farUserHead, 1, atLeast(1)) }
func redisCrowd(l *lab) (result, error) { return l.raceRedis(l.oneUser, farUserHead, 64, atLeast(4)) }
func redisList(l *lab) (result, error) {
	return l.raceRedis(l.hundredUsers, farListHead, 1, atLeast(2))
}

// miss reads a new key with every call. Every side has both tiers on.
func miss(l *lab) (result, error) {
	contenders := []contender{l.twoTier(), l.goRedisCache(true), l.rueidisAside(true)}
	lastIDs := make([]atomic.Int64, len(contenders))
	var sides []side
	for i, c := range contenders {
		s := l.oneUser(c, fromSource)
		call, verify := s.call, s.verify
		s.keys = l.lists // only how many to verify
		s.call = func(int64) error { return call(lastIDs[i].Add(1)) }
		s.verify = func(int64) error { return verify(lastIDs[i].Add(1)) }
		sides = append(sides, s)
	}
	ts, err := l.race(sides...)
	if err != nil {
		return result{}, err
	}

	// A miss that stored nothing would be quick.
	var misses int64
	for i := range lastIDs {
		misses += lastIDs[i].Load()
	}
	stored, err := l.admin.DBSize(l.ctx).Result()
	if err != nil {
		return result{}, err
	}
	if stored < misses {
		return result{}, fmt.Errorf("%d misses left only %d keys in Redis", misses, stored)
	}
	return result{timings: ts, findings: []finding{ts.speedup(rueidisAside, above(1)), ts.speedup(goRedisCache, target{})}}, nil
}

// missAmongHits times only the misses. A run of nothing else may take a shorter way than they do.
func missAmongHits(l *lab) (result, error) {
	const hitsBetween = 4
	contenders := []contender{l.redisOnly(), l.goRedisCache(false), l.rueidisAside(false)}
	ts, lastIDs := make(timings, len(contenders)), make([]int64, len(contenders))
	for i := range turns(l.rounds, len(contenders)) {
		c := contenders[i]
		read := l.oneUser(c, fromRedis).verify
		var took time.Duration
		var misses float64
		for began := time.Now(); misses == 0 || time.Since(began) < l.slice; misses++ {
			lastIDs[i]++
			start := time.Now()
			err := read(lastIDs[i])
			took += time.Since(start)
			for hit := 0; hit < hitsBetween && err == nil; hit++ {
				err = read(lastIDs[i])
			}
			if err != nil {
				return result{}, fmt.Errorf("%s: %w", c.name, err)
			}
		}
		if loads := c.source.reads.Load(); loads != lastIDs[i] {
			return result{}, fmt.Errorf("%w: %s loaded %d keys %d times", errWrongTier, c.name, lastIDs[i], loads)
		}
		ts[i].name, ts[i].nanos = c.name, append(ts[i].nanos, float64(took)/misses)
	}
	return result{timings: ts, findings: []finding{ts.speedup(rueidisAside, atLeast(1.5)), ts.speedup(goRedisCache, target{})}}, nil
}

func batch(l *lab) (result, error) {
	repo, c := decorate(l, l.options(), newCachedRedisRepo)
	ids := make([][]int64, l.lists)
	for id := range l.lists {
		ids[id] = idsOfList(id)
	}
	base := c.side(fromRedis, l.lists)
	base.readsPerCall = listLen
	together := listSide(base, func(id int64) ([]*User, error) { return repo.GetMany(l.ctx, ids[id]) })
	apart := listSide(base, func(id int64) (users []*User, err error) {
		users = make([]*User, listLen)
		for i := 0; i < listLen && err == nil; i++ {
			users[i], err = repo.Get(l.ctx, ids[id][i])
		}
		return users, err
	})
	apart.name = "100 single reads"
	ts, err := l.race(together, apart)
	if err != nil {
		return result{}, err
	}
	return result{timings: ts, findings: []finding{ts.speedup(apart.name, atLeast(10))}}, nil
}
