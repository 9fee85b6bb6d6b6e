package redis

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend/redis/wire"
)

// A wake costs Redis far more than a record does. So a follower pauses after it has read some, and
// the longer the more followers there are. A write that comes after a quiet time is read at once.
const (
	smallFleet       = 10
	shortestPause    = time.Millisecond
	pausePerFollower = 250 * time.Microsecond // beyond those of a small fleet
	longestPause     = 48 * time.Millisecond
	// mostCounted is the number of followers at which the pause is longest.
	mostCounted = smallFleet + int((longestPause-shortestPause)/pausePerFollower)
)

// Followers count each other only while the log is busy, so a quiet fleet pays nothing for that.
const (
	// The log is busy if it has woken a follower busyWakes times within busyTime. That is long, since an
	// unpaced fleet can slow Redis down until wakes are few.
	busyWakes = 16
	busyTime  = 4 * time.Second
	// recountAfter is how often a count that has not changed is made again.
	recountAfter = 2 * time.Second
	// countLife is how long a follower is counted, and how long it goes by its own count.
	countLife = 5 * time.Second
	// mostPerWrite is how many records a small write logs, on a Cluster.
	mostPerWrite = 2
)

// A pace is what one follower knows of how busy the log is, and of how many follow it.
type pace struct {
	wakes int // since began
	began time.Time
	last  time.Time // wake

	followers int
	counted   time.Time
	steady    bool // the last two counts were equal
}

// woke notes a read that brought records, and reports whether the followers should be counted now.
func (p *pace) woke(now time.Time) (count bool) {
	if now.Sub(p.began) > busyTime {
		p.wakes, p.began = 0, now
	}
	if p.wakes++; p.wakes < busyWakes {
		return false
	}
	p.wakes, p.began = 0, now
	// When a quiet log turns busy, the first to count finds nobody else yet.
	return !p.steady || now.Sub(p.counted) > recountAfter
}

func (p *pace) noteCount(followers int, now time.Time) {
	p.steady = followers == p.followers && now.Sub(p.counted) < countLife
	p.followers, p.counted = followers, now
}

// pause returns the longest time to leave between a read that brought records and the next.
func (p *pace) pause(now time.Time) time.Duration {
	if now.Sub(p.counted) > countLife {
		return shortestPause
	}
	return min(shortestPause+time.Duration(max(p.followers-smallFleet, 0))*pausePerFollower, longestPause)
}

// keepPace comes after a read that brought records. It reports whether the next is likely to find more.
func (s *store) keepPace(ctx context.Context, conn *wire.Conn, records uint64) (busy bool, _ error) {
	p, now := &s.follower.pace, time.Now()
	if p.woke(now) {
		// The member is a stored format: a version, and the process.
		op := wire.NewOp(s.Space.Followers(), "count", "1 "+s.origin, wire.Millis(countLife), mostCounted)
		reply := conn.RunScripts(ctx, [][]wire.Op{{op}})[0]
		if reply.Err != nil && !wire.Refused(reply.Err) {
			return false, reply.Err
		}
		p.noteCount(reply.Int(), now) // after a refusal, as if it were alone
	}
	pause := p.pause(now)
	busy, p.last = records > mostPerWrite || pause > shortestPause && now.Sub(p.last) < pause*3/2, now
	// Up to an eighth less, so that a fleet which one write woke does not stay in step.
	wire.Sleep(s.life, pause-rand.N(pause/8)-time.Since(now), nil)
	return busy, nil
}
