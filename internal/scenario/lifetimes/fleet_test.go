package lifetimes

import (
	"flag"
	"math"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

var full = flag.Bool("full", false, "run the fleet at full size, and check bounds on time that a busy machine would miss")

const (
	fleetPeriod = time.Second
	fleetIdle   = 3 * time.Second
)

// newFleet starts the processes, and says how many rows they should read.
func newFleet(t *testing.T) (f *fleet, rows int) {
	processes, rows := 4, 1000
	if !*full {
		t.Parallel()
		processes, rows = 3, 20
	}
	f = &fleet{world: newWorld(t, harness.Standalone(t))}
	for range processes {
		f.start()
	}
	return f, rows
}

// bound logs a time, and checks it only under -full.
func (f *fleet) bound(what string, took, limit time.Duration) {
	f.Helper()
	f.Logf("%s: %v (limit %v)", what, took.Round(time.Millisecond), limit)
	if *full && took > limit {
		f.Error("that is too long")
	}
}

// awaitReloads returns how long after a time every row had been reloaded.
func (f *fleet) awaitReloads(after time.Time, rows int) (longest time.Duration) {
	f.Helper()
	f.Eventually("a reload of every row", func() bool {
		time.Sleep(fleetPeriod / 10)
		return len(f.since(after, "reload")) == rows
	})
	for _, loads := range f.since(after, "reload") {
		longest = max(longest, loads[0].at.Sub(after))
	}
	return longest
}

func TestFleetLoadsEachRowOncePerPeriod(t *testing.T) {
	f, rows := newFleet(t)
	periods := 3
	if *full {
		periods = 10
	}
	f.order(f.children[0], "get", rows)
	began, reads := time.Now(), 0
	end := began.Add(time.Duration(periods) * fleetPeriod)
	for i := 0; time.Now().Before(end); i++ {
		f.order(f.children[i%len(f.children)], "get", rows)
		reads += rows
		time.Sleep(fleetPeriod / 4)
	}
	f.awaitReloads(end, rows)

	fewest, most, total := math.MaxInt, 0, 0
	byChild := map[*child]int{}
	for _, loads := range f.since(began, "reload") {
		n := 0
		for _, l := range loads {
			if l.at.Before(end) {
				n++
				byChild[l.by]++
			}
		}
		fewest, most, total = min(fewest, n), max(most, n), total+n
	}
	waits := len(f.since(began, "miss"))
	t.Logf("%d rows, %d periods: %d reloads by %d processes, %d to %d a row; in %d reads, %d rows waited for the source",
		rows, periods, total, len(byChild), fewest, most, reads, waits)
	if waits > 0 || total > rows*(periods+1) {
		t.Error("a read waited, or rows were loaded too often")
	}
	if *full && (fewest < periods*9/10 || most > periods*11/10) {
		t.Error("a row was not loaded once per period, within 10%")
	}
}

func TestFleetOutlivesKilledProcesses(t *testing.T) {
	f, rows := newFleet(t)
	maker, victim := f.children[0], f.children[1]
	f.order(maker, "get", rows)
	maker.kill()
	killed := time.Now()
	f.bound("from the maker's death until every row is reloaded", f.awaitReloads(killed, rows), 2*fleetPeriod)

	// With the others gone, the victim is sure to be the one who takes the next rows.
	for _, c := range f.children[2:] {
		c.kill()
	}
	f.order(victim, "hang", 0)
	f.Eventually("a reload to hang", func() bool { return len(f.since(killed, "hung")) > 0 })
	f.start()
	f.start()
	victim.kill()
	f.bound("from a death mid-reload until every row is reloaded", f.awaitReloads(time.Now(), rows), 2*fleetPeriod)
	t.Logf("it died with %d reloads in progress", len(f.since(killed, "hung")))

	f.order(f.children[len(f.children)-1], "get", rows)
	if waits := len(f.since(killed, "miss")); waits > 0 {
		t.Errorf("%d reads waited for the source", waits)
	}
}

func TestFleetStopsWhenReadsStop(t *testing.T) {
	f, rows := newFleet(t)
	for _, c := range f.children {
		f.order(c, "fading", rows)
	}
	stopped := time.Now()
	f.Eventually("the entries and their schedule to leave Redis", func() bool {
		time.Sleep(fleetPeriod / 10)
		return len(f.keys("passing:*"))+len(f.keys("#due:*"))+len(f.keys("#reload:*")) == 0
	})
	gone := time.Now()
	f.bound("from the last read until the keys have left", gone.Sub(stopped), fleetIdle+2*fleetPeriod)
	time.Sleep(2 * fleetPeriod)

	var last time.Duration
	for _, loads := range f.since(stopped, "reload") {
		last = max(last, loads[len(loads)-1].at.Sub(stopped))
	}
	f.bound("from the last read until the last load", last, fleetIdle+fleetPeriod)
	if last == 0 || stopped.Add(last).After(gone) {
		t.Error("nothing was reloaded, or something was after the entries had left")
	}
}
