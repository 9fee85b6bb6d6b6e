package cachetest

import (
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/engine"
)

// watchers are those of the tests that are running.
var watchers = map[*watcher]bool{}

// neighbours is what a watcher knows of the others. Parallel tests may share a database, and each
// evicts only in its own manager. In production that would have reached this entry too.
type neighbours struct {
	evictedElsewhere map[string]moment // by target
	// lastCompany is when another watcher was last closed, and lastQuiet when this one's last stretch ended.
	lastCompany, lastQuiet moment
	// unsettled findings wait for the writes that others had in flight.
	unsettled []finding
}

// A finding is a failure of the test, unless a neighbour's write explains it.
type finding struct {
	site site
	// id is the same for findings that have one cure.
	id    string
	lines []string

	found   engine.Comparison
	was     state
	at      moment
	waitFor []*watcher
}

func (w *watcher) join() {
	mu.Lock()
	defer mu.Unlock()
	watchers[w] = true
}

func (w *watcher) part() {
	delete(watchers, w)
	for other := range watchers {
		other.lastCompany = now()
	}
}

func (w *watcher) aloneSince(m moment) bool { return len(watchers) == 1 && w.lastCompany < m }

func (w *watcher) tellNeighbours(target string, at moment) {
	for other := range watchers {
		if other != w {
			other.evictedElsewhere[target] = at
		}
	}
}

// report fails the test, once the neighbours' writes have ended without evicting the entry.
func (w *watcher) report(f finding) {
	f.at = now()
	for other := range watchers {
		if other != w && !other.quiet() {
			f.waitFor = append(f.waitFor, other)
		}
	}
	w.unsettled = append(w.unsettled, f)
	w.reportSettled()
}

func (w *watcher) reportSettled() {
	w.unsettled = slices.DeleteFunc(w.unsettled, func(f finding) bool {
		excused := false
		f.found.Key.Targets(slices.Concat(f.was.late, f.found.Late), func(name string) {
			excused = excused || w.evictedElsewhere[name] > f.was.good
		})
		if excused {
			return true
		}
		if slices.ContainsFunc(f.waitFor, func(other *watcher) bool { return !other.closed && other.lastQuiet < f.at }) {
			return false
		}
		w.fail(f)
		return true
	})
}

// awaitNeighbours gives their writes a last while to end. What is still unsettled then is dropped.
func (w *watcher) awaitNeighbours() {
	const longest, step = 2 * time.Second, 2 * time.Millisecond
	for waited := time.Duration(0); waited < longest; waited += step {
		if w.reportSettled(); len(w.unsettled) == 0 {
			return
		}
		// No channel: the neighbour may be in another bubble of testing/synctest.
		unlocked(func() { time.Sleep(step) })
	}
	w.unsettled = nil
}
