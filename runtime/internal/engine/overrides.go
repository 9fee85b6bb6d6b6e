package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/report"
)

// settleTime is how long after its last new cache a program is taken to have built its decorators.
const settleTime = 10 * time.Second

// undeclared holds the names in Options.Caches that no reader has had, until they are reported.
type undeclared struct {
	mu    sync.Mutex
	names map[string]bool
	seen  map[string]bool
	timer *time.Timer
}

// checkOverrides is told of the readers of each new binding.
func (e *Engine) checkOverrides(readers []*Cache) {
	e.checkRefresh(readers)
	u := &e.undeclared
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.names) == 0 {
		return
	}
	if u.timer == nil {
		u.timer, u.seen = time.AfterFunc(settleTime, e.reportUndeclared), map[string]bool{}
	}
	for _, c := range readers {
		// Only a new name puts the report off, since a program may add sources for ever.
		if name := c.reader.Policy.Name; !u.seen[name] {
			u.seen[name] = true
			delete(u.names, name)
			u.timer.Reset(settleTime)
		}
	}
}

// checkRefresh reports each reader whose refresh an override has had to lower.
func (e *Engine) checkRefresh(readers []*Cache) {
	for _, c := range readers {
		e.mu.Lock()
		p := c.resolveFed()
		live := e.applied.of(p.Name).TTL != 0
		e.mu.Unlock()
		if declared := c.reader.Policy.Refresh; p.Refresh < declared {
			what := fmt.Sprintf("Options.Caches[%q].TTL", p.Name)
			if live {
				what = "a live override's TTL"
			}
			c.Report.Error(context.Background(), report.Fault, fmt.Errorf(
				"%s of %v is not greater than the refresh of %v in %s, so that is now %v", what, p.TTL, declared, c.reader.Method, p.Refresh))
		}
	}
}

// reportUndeclared runs when the program has settled, and at Close.
func (e *Engine) reportUndeclared() {
	u := &e.undeclared
	u.mu.Lock()
	names := slices.Sorted(maps.Keys(u.names))
	if u.names = nil; u.timer != nil {
		u.timer.Stop()
	}
	u.mu.Unlock()
	for _, name := range names {
		e.reporter.Cache(name).Error(context.Background(), report.Fault, fmt.Errorf(
			"Options.Caches[%q] has had no effect, because no decorator of this manager has a cache of that name; cachegen -explain lists the names", name))
	}
}
