package main

import (
	"errors"
	"fmt"

	"github.com/cachegen/cachegen/runtime/cache"
)

// A tier is where a side's answers must come from.
type tier string

const (
	fromLocal  tier = "the local tier"
	fromRedis  tier = "Redis"
	fromSource tier = "the source"
	// passedThrough is the source, with no cache involved.
	passedThrough tier = "the source alone"
)

// A side is one thing to time.
type side struct {
	name string
	// reference marks a side that does less than the row asks, and is shown for scale.
	reference bool

	// call is timed, so it checks little of its result. verify does the same work and checks all of it.
	call, verify func(id int64) error
	keys         int64 // ids are below this
	readsPerCall int64
	goroutines   int
	cores        int // 0 leaves GOMAXPROCS alone

	from    tier
	source  *source
	manager *cache.Manager // nil for a peer
}

var (
	errWrongResult = errors.New("wrong result")
	errWrongTier   = errors.New("wrong tier")
)

func judge(err error, right bool) error {
	if err == nil && !right {
		return errWrongResult
	}
	return err
}

// traces are the counts that tell where answers came from.
type traces struct {
	sourceReads            int64
	redisReads, redisFound int64 // GET and MGET commands, and keys that Redis found
	local, remote, misses  int64 // by our Stats
}

func (l *lab) traces(s side) (traces, error) {
	commands, err := l.server.CommandCounts()
	if err != nil {
		return traces{}, err
	}
	t := traces{sourceReads: s.source.reads.Load(), redisReads: commands["get"] + commands["mget"]}
	if s.manager != nil {
		for _, stats := range s.manager.Stats() {
			t.local += int64(stats.LocalHits)
			t.remote += int64(stats.RemoteHits)
			t.misses += int64(stats.Misses)
		}
	}
	t.redisFound, err = l.redisStat("keyspace_hits")
	return t, err
}

func (t traces) since(old traces) traces {
	return traces{
		t.sourceReads - old.sourceReads, t.redisReads - old.redisReads, t.redisFound - old.redisFound,
		t.local - old.local, t.remote - old.remote, t.misses - old.misses,
	}
}

// audit runs work, which returns how many calls it made, and fails unless the side's tier answered all of them.
func (l *lab) audit(s side, work func() (calls int64, err error)) error {
	before, err := l.traces(s)
	if err != nil {
		return err
	}
	calls, err := work()
	if err != nil {
		return err
	}
	after, err := l.traces(s)
	if err != nil {
		return err
	}
	t, reads, peer := after.since(before), calls*s.readsPerCall, s.manager == nil
	var right bool
	switch s.from {
	case fromLocal:
		right = t.sourceReads == 0 && t.redisReads == 0 && (peer || t.local == reads)
	case fromRedis:
		right = t.sourceReads == 0 && t.redisReads > 0 && t.redisFound >= reads && (peer || t.remote == reads)
	case fromSource:
		right = t.sourceReads == reads && t.redisReads >= reads && (peer || t.misses == reads)
	case passedThrough:
		right = t.sourceReads == reads && t.redisReads == 0 && t.local+t.remote+t.misses == 0
	}
	if !right {
		return fmt.Errorf("%w: %d reads should have come from %s, but the counts are %+v", errWrongTier, reads, s.from, t)
	}
	return nil
}
