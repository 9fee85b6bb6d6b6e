package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// redisCost reports what a call makes Redis do and keep. Commands inside scripts count, and so do
// those with which one manager follows the log.
func redisCost(l *lab) (result, error) {
	repo, c := decorate(l, l.options(), newCachedTwoTierRepo)
	read := l.oneUser(c, fromSource).verify
	put := func(id int64) error {
		u, err := repo.Save(l.ctx, new(userOf(id)))
		return judge(err, isUser(u, id))
	}
	evict := func(id int64) error { return repo.Delete(l.ctx, id) }
	calls := l.users / 10

	var res result
	for _, step := range []struct {
		name string
		call func(id int64) error
	}{{"a miss", read}, {"a put", put}, {"an evict", evict}} {
		findings, err := l.traffic(step.name, calls, step.call)
		if err != nil {
			return result{}, fmt.Errorf("%s: %w", step.name, err)
		}
		res.findings = append(res.findings, findings...)
	}
	if s, n := c.manager.Stats()["users"], uint64(calls); s.Misses != n || s.Puts != n || s.Evictions != 2*n {
		return result{}, fmt.Errorf("%w: there were %d each of misses, puts and evicts: %+v", errWrongTier, n, s)
	}

	id := l.users - 1
	for _, verify := range []func(int64) error{read, l.oneUser(l.goRedisCache(false), fromSource).verify} {
		if err := verify(id); err != nil {
			return result{}, err
		}
	}
	const log = prefix + ":#log"
	pipe := l.admin.Pipeline()
	entry, peerEntry := pipe.MemoryUsage(l.ctx, keyOf(userHead, id)), pipe.MemoryUsage(l.ctx, keyOf(onceHead, id))
	logBytes, records := pipe.MemoryUsage(l.ctx, log, 0), pipe.XLen(l.ctx, log)
	if _, err := pipe.Exec(l.ctx); err != nil {
		return result{}, fmt.Errorf("MEMORY USAGE: %w", err)
	}
	res.findings = append(res.findings,
		finding{"Memory of one user's entry", float64(entry.Val()), " B", target{}},
		finding{"The same in " + goRedisCache, float64(peerEntry.Val()), " B", target{}},
		finding{"Memory of one write in the log", float64(logBytes.Val()) / float64(records.Val()), " B", target{}},
	)
	return res, nil
}

// traffic returns the commands and the bytes that Redis gets for one call, on average.
func (l *lab) traffic(name string, calls int64, call func(id int64) error) ([]finding, error) {
	if err := l.admin.ConfigResetStat(l.ctx).Err(); err != nil {
		return nil, err
	}
	for id := range calls {
		if err := call(id); err != nil {
			return nil, err
		}
	}
	received, err := l.redisStat("total_net_input_bytes")
	if err != nil {
		return nil, err
	}
	counts, err := l.server.CommandCounts()
	if err != nil {
		return nil, err
	}
	var total float64
	var parts []string
	for _, command := range slices.Sorted(maps.Keys(counts)) {
		// What is rarer is a handshake, or this measuring.
		if each := float64(counts[command]) / float64(calls); each >= 0.05 {
			total += each
			parts = append(parts, fmt.Sprintf("%.2g %s", each, strings.ToUpper(command)))
		}
	}
	return []finding{
		{fmt.Sprintf("Commands for %s (%s)", name, strings.Join(parts, ", ")), total, "", target{}},
		{"Sent for " + name, float64(received) / float64(calls), " B", target{}},
	}, nil
}
