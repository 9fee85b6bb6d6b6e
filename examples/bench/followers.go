package main

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// A follower keeps up if it never loses its place, and is at most this far behind when the writes end.
	greatestLag = 100 * time.Millisecond
	// writtenKeys are few, so that the watched key keeps its copies until it is written itself.
	writtenKeys = 256
	watchedKey  = writtenKeys
)

// followers has one manager evict as fast as it can, from more and more goroutines, while the others follow.
func followers(l *lab) (result, error) {
	writer, _ := decorate(l, l.options(), newCachedTwoTierRepo)
	fleet := make([]contender, fleetSize-1)
	for i := range fleet {
		fleet[i] = l.twoTier()
	}
	var best, offered float64
	var bestLag time.Duration
	for _, goroutines := range []int{1, 4, 16, 64, 256} {
		drops := localDrops(fleet)
		rate, err := l.flood(writer, goroutines)
		if err != nil {
			return result{}, err
		}
		lag, err := l.lag(writer, fleet)
		if err != nil {
			return result{}, err
		}
		offered = max(offered, rate)
		if lag <= greatestLag && localDrops(fleet) == drops && rate > best {
			best, bestLag = rate, lag
		}
	}
	return result{findings: []finding{
		{fmt.Sprintf("Highest write rate that %d followers kept up with", len(fleet)), best, "/s", target{}},
		{"Their lag at that rate", bestLag.Seconds() * 1000, " ms", target{}},
		{"Highest rate that the writers reached", offered, "/s", target{}},
	}}, nil
}

func localDrops(fleet []contender) (drops uint64) {
	for _, c := range fleet {
		drops += c.manager.Health().LocalDrops
	}
	return drops
}

// flood returns the writes per second that reached the log.
func (l *lab) flood(writer twoTierRepo, goroutines int) (float64, error) {
	if err := l.admin.ConfigResetStat(l.ctx).Err(); err != nil {
		return 0, err
	}
	var group errgroup.Group
	var writes atomic.Int64
	start := time.Now()
	for range goroutines {
		group.Go(func() (err error) {
			for more := true; more && err == nil; more = time.Since(start) < 10*l.slice {
				err = writer.Delete(l.ctx, writes.Add(1)%writtenKeys)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	elapsed := time.Since(start)
	commands, err := l.server.CommandCounts()
	if err == nil && commands["del"] < writes.Load() {
		err = fmt.Errorf("%w: Redis saw %d of %d evictions", errWrongTier, commands["del"], writes.Load())
	}
	return float64(writes.Load()) / elapsed.Seconds(), err
}

// lag is the time until every follower has read all that is in the log now: each takes a copy of
// the watched key, and must then drop it for one more write.
func (l *lab) lag(writer twoTierRepo, fleet []contender) (time.Duration, error) {
	start := time.Now()
	await := func(local bool) error {
		for _, c := range fleet {
			for got := !local; got != local; time.Sleep(100 * time.Microsecond) {
				if time.Since(start) > 30*time.Second {
					return errors.New("a follower's copy of the watched key did not come and go within 30s")
				}
				hits := c.manager.Stats()["users"].LocalHits
				if err := l.oneUser(c, fromLocal).verify(watchedKey); err != nil {
					return err
				}
				got = c.manager.Stats()["users"].LocalHits > hits
			}
		}
		return nil
	}
	if err := await(true); err != nil {
		return 0, err
	}
	if err := writer.Delete(l.ctx, watchedKey); err != nil {
		return 0, err
	}
	err := await(false)
	return time.Since(start), err
}
