package wire

import (
	"cmp"
	"slices"
	"time"
)

// Each kind of request queues apart, so that a crowd of one kind holds up no other. A free connection
// goes to the first lane that can use it.
const (
	scriptLane = iota
	readLane
	largeReadLane
	laneCount
)

// Requests share a trip up to about this much, so that it fits in the timeout.
const (
	sharedKeys  = 512
	sharedBytes = 1 << 20
	// A request with more bytes than this is bulky. Its timeout may be due to its size alone.
	bulkyBytes = 256 << 10
)

// Every trip costs both ends about as much as several requests do, so a lane has only so many in flight
// that a request's wait for the next is short beside the link's own delay.
const (
	leastReads = 2
	// leastScripts is fewer, since most of a script's time is Redis's, which runs one at a time.
	leastScripts = 1
	// delayPerTrip is the delay of the link for which a lane has one more.
	delayPerTrip = 200 * time.Microsecond
	// stall is how long a lane goes without starting a trip before it starts one all the same. Those in
	// flight may be large, or on a connection that has gone silent.
	stall = 5 * time.Millisecond
)

type lane struct {
	queue       []*request
	sending     int
	least, most int           // trips at a time, whatever the link
	started     time.Duration // when its last trip did, since epoch
	// repeats says that a request costs nothing more if one for the same entry is in the trip.
	repeats bool
}

func newLanes(connections int) [laneCount]lane {
	return [laneCount]lane{
		scriptLane:    {least: leastScripts, most: connections * 3 / 4},
		readLane:      {least: leastReads, most: connections / 2},
		largeReadLane: {least: leastReads, most: 2, repeats: true},
	}
}

// waiting reports whether the lane has requests, and may have another trip.
func (l *lane) waiting() bool {
	for len(l.queue) > 0 && l.queue[0].unwanted {
		l.queue = l.queue[1:]
	}
	return len(l.queue) > 0 && l.sending < l.most
}

// take returns the requests of the next trip.
func (l *lane) take() (taken []*request) {
	l.sending, l.started = l.sending+1, time.Since(epoch)
	keys, bytes := 0, 0
	var left []*request
	taken = l.queue[:0] // it never overtakes the loop, and nothing that is left shares its part of the array
	for i, r := range l.queue {
		full := keys >= sharedKeys || len(taken) > 0 && bytes+r.bytes > sharedBytes
		if full && !l.repeats {
			left = l.queue[i:]
			break
		}
		switch {
		case r.unwanted:
			continue
		case l.repeats && slices.ContainsFunc(taken, r.repeats):
		case full:
			left = append(left, r)
			continue
		default:
			keys, bytes = keys+r.size, bytes+r.bytes
		}
		taken = append(taken, r)
	}
	if l.queue = left; left == nil && len(taken) > 1 {
		l.queue = make([]*request, 0, 2*len(taken)) // a crowd is likely to go on
	}
	return taken
}

// removeLate appends to late the requests that may wait no longer.
func (l *lane) removeLate(late []*request) []*request {
	l.queue = slices.DeleteFunc(l.queue, func(r *request) bool {
		isLate := r.late()
		if isLate {
			late = append(late, r)
		}
		return isLate
	})
	return late
}

// putBack queues requests whose connection broke to be sent again, ahead of all others. It returns
// those that may not be.
func (l *lane) putBack(requests []*request, broken *Conn) (failed []*request) {
	var again []*request
	for _, r := range requests {
		if r.brokeAgain(broken) || r.unwanted || r.late() {
			failed = append(failed, r)
		} else {
			r.firstBroke, again = cmp.Or(r.firstBroke, time.Now()), append(again, r)
		}
	}
	l.queue = append(again, l.queue...)
	return failed
}

func isBulky(requests []*request) bool {
	return slices.ContainsFunc(requests, func(r *request) bool { return r.bytes > bulkyBytes })
}

// A delay is the link's own: the shortest of the recent trips, since longer ones also waited for a
// processor at either end.
type delay struct {
	shortest, next time.Duration // of this period and the last, and of this one alone
	since          time.Duration
}

const delayPeriod = 10 * time.Second

func (d *delay) note(took, now time.Duration) {
	if now-d.since > delayPeriod {
		d.shortest, d.next, d.since = d.next, 0, now
	}
	d.next = min(cmp.Or(d.next, took), took)
	d.shortest = min(cmp.Or(d.shortest, took), took)
}

// moreTrips returns how many beyond its least a lane has in flight on this link.
func (d *delay) moreTrips() int { return int(d.shortest / delayPerTrip) }
