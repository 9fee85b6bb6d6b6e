package redis

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
)

const (
	// shortTail is a number of records that is cheaper to read again than to start an index for.
	shortTail = 8
	// longTail is a number of records that costs Redis more to read than a claim does.
	longTail = 32
	// claimFirstFor is how long a cache's misses claim, once a commit has had to read more than that.
	claimFirstFor = 5 * time.Second
)

// late is what the process keeps for the commits that take tokens after their source was called. They
// must find no write in the log from before that call to its end.
type late struct {
	logKey string
	endKey []string // the one, as an Op takes it
	// endUnknown says that a lookup found no end key, so the next claim is to set it.
	endUnknown atomic.Bool

	// read indexes what commits have read of the log. The follower may be late, or not following.
	read   recent
	rounds roundsOf[stretch]

	tokens knownTokens
	claims sync.Map // the name of a cache → the time.Time until which its misses claim
}

// A stretch is the log from one record to its end, as some commits read it together.
type stretch struct {
	from  position
	index recent
}

// claimFirst is for a cache whose loads see so many writes go by that open tickets do not pay.
func (l *late) claimFirst(c *backend.Cache) {
	if !c.LateTags { // or it would read the log all the same
		l.claims.Store(c.Name, time.Now().Add(claimFirstFor))
	}
}

func (l *late) claimsFirst(c *backend.Cache) bool {
	until, ok := l.claims.Load(c.Name)
	return ok && time.Now().Before(until.(time.Time))
}

// indexed goes from since through as much of the log as the process has, and returns where that ends.
func (s *store) indexed(since position, own string, visit func(touched func(redisKey string) bool)) position {
	since, _ = s.follower.recent.pass(since, own, visit)
	since, _ = s.late.read.pass(since, own, visit)
	return since
}

// passIndexes drops the commits that the process knows to have been raced. For the rest, the log is
// still to be read after from.
func (s *store) passIndexes(commits []commit) (from position, rest []commit) {
	if len(commits) == 0 {
		return from, nil
	}
	t := &commits[0].ticket
	from = s.indexed(t.since, t.write, func(touched func(string) bool) { commits = without(commits, touched) })
	return from, commits
}

func without(commits []commit, touched func(redisKey string) bool) []commit {
	return slices.DeleteFunc(commits, func(c commit) bool { return c.touchedBy(touched) })
}

// noteTail indexes what a script read after from, and returns how many records that is.
func (s *store) noteTail(from position, tail string) int {
	if tail == "" {
		return 0
	}
	records := parseTail(tail)
	s.late.read.extend(from, records, shortTail)
	return len(records)
}

// unraced reads the log to its end, and returns the commits that no other write has touched.
func (s *store) unraced(ctx context.Context, commits []commit) []commit {
	from, commits := s.passIndexes(commits)
	if len(commits) == 0 {
		return nil
	}
	own := commits[0].ticket.write
	pass := func(read *stretch) (found bool) {
		_, found = read.index.pass(from, own, func(touched func(string) bool) { commits = without(commits, touched) })
		return found
	}

	shared, err := s.late.rounds.join(ctx, func(next *stretch) {
		if next.from.id == "" || compareIDs(from.id, next.from.id) < 0 {
			next.from = from
		}
	}, func(next *stretch) error { return s.readStretch(context.Background(), next) })
	if err == nil && pass(shared) {
		return commits
	}
	if err == nil && shared.from != from { // the log has lost another's start, but perhaps not ours
		alone := &stretch{from: from}
		if err = s.readStretch(ctx, alone); err == nil && pass(alone) {
			return commits
		}
	}
	for i := range commits {
		commits[i].outcome.Err = err
	}
	return nil
}

// readStretch leaves the index empty if the log has a gap.
func (s *store) readStretch(ctx context.Context, read *stretch) error {
	records, err := s.readLog(ctx, s.wire, read.from)
	if errors.Is(err, errGap) {
		return nil
	} else if err != nil {
		return err
	}
	read.index.unbounded = true
	read.index.reset(read.from)
	read.index.extend(read.from, records, 0)
	s.late.read.extend(read.from, records, shortTail)
	return nil
}
