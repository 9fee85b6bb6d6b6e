package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Live overrides are made here. notices.go has their stored form, spread.go carries them between
// processes, and apply.go puts them in force.

// deliveryTimeouts is how many of Options.Timeout a caller waits for a delivery. Each step of that has a
// timeout of its own, but a hook that is called from one may be the very caller.
const deliveryTimeouts = 8

// live is what an engine knows of live overrides.
type live struct {
	wake chan struct{}

	mu sync.Mutex
	// known is all that Redis is known to have had.
	known overrides
	// pending is what was changed here, and Redis does not have yet. The oldest comes first.
	pending []*change
}

// A change is one call of Override or OverrideFields.
type change struct {
	name   string
	fields cells
	// made is its time on the tier's clock, and floor that of the last change known by then, on Redis's.
	made  time.Duration
	floor int64
	// stamp is zero until Redis has told the time.
	stamp stamp
	// waiters are each told how the next try to deliver it went. Its caller is one, until that returns.
	waiters []chan error
	awaited bool
}

func (c *change) stamped(s stamp) cells {
	fields := cells{}
	for field, value := range c.fields {
		value.stamp = s
		fields[field] = value
	}
	return fields
}

// wanted returns the overrides that should be in force here. A change that has no stamp yet counts as the last.
func (l *live) wanted() overrides {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := l.known
	for i, c := range l.pending {
		s := c.stamp
		if s.At == 0 {
			s.At = math.MaxInt64 - int64(len(l.pending)-i)
		}
		all = all.with(c.name, c.stamped(s))
	}
	return all
}

// Overrides returns the live overrides that are in force in this process, by name. "" is every cache.
func (e *Engine) Overrides() map[string]policy.Override {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := map[string]policy.Override{}
	for name, fields := range e.applied {
		if o := fields.override(); o != (policy.Override{}) {
			all[name] = o
		}
	}
	return all
}

// Undelivered returns the names whose live overrides have a change that only this process has so far.
func (e *Engine) Undelivered() (names []string) {
	e.live.mu.Lock()
	defer e.live.mu.Unlock()
	for _, c := range e.live.pending {
		names = append(names, c.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Override is cache.Manager.Override.
func (e *Engine) Override(ctx context.Context, name string, o policy.Override) error {
	return e.OverrideFields(ctx, name, o, slices.Collect(maps.Keys(cellsOf(o)))...)
}

// OverrideFields is Override for some fields of o. The others keep their values, even those that
// another process is changing, or that this one has not heard of.
func (e *Engine) OverrideFields(ctx context.Context, name string, o policy.Override, fields ...Field) error {
	if err := key.CheckName(name); err != nil && name != "" {
		return fmt.Errorf("cachegen: Override: %w", err)
	}
	if err := o.Check("cachegen: Override."); err != nil {
		return err
	}
	if e.closed.Load() {
		return errors.New("cachegen: Override: the manager is closed")
	}
	c := &change{name: name, fields: cellsOf(o), made: e.tier.Now()}
	maps.DeleteFunc(c.fields, func(field Field, _ cell) bool { return !slices.Contains(fields, field) })

	if e.redis == nil {
		e.live.mu.Lock()
		e.live.known = e.live.known.with(name, c.stamped(stamp{At: e.live.known.latest() + 1}))
		e.live.mu.Unlock()
		e.applyOverrides(ctx)
		e.checkName(ctx, c, e.ownShapes())
		return nil
	}

	outcome := e.live.add(c)
	defer e.live.abandon(c)
	e.applyOverrides(ctx) // first, since Redis may be what is wrong
	if err := e.awaitDelivery(ctx, outcome, deliveryTimeouts*e.config.Timeout); err != nil {
		return fmt.Errorf("cachegen: only this process has the override so far, and goes on trying to send it: %w", err)
	}
	return nil
}

// add makes c pending, and returns the outcome of the next try to deliver it.
func (l *live) add(c *change) <-chan error {
	l.mu.Lock()
	defer l.mu.Unlock()
	outcome := make(chan error, 1)
	c.floor, c.waiters, c.awaited = l.known.latest(), []chan error{outcome}, true
	// A caller that tries again and again must not make the list grow.
	if n := len(l.pending); n > 0 {
		last := l.pending[n-1]
		if last.name == c.name && maps.EqualFunc(last.fields, c.fields, func(a, b cell) bool { return a.Value == b.Value }) {
			c.floor, l.pending = max(c.floor, last.stamp.At), l.pending[:n-1]
			if last.awaited {
				c.waiters = append(c.waiters, last.waiters...)
			}
		}
	}
	l.pending = append(slices.Clip(l.pending), c)
	return outcome
}

func (l *live) abandon(c *change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.awaited = false
}

// stampAll gives each change its place among those of other processes. now is Redis's time, and here is
// the tier's. No clock of a process is compared with another: each only measures how long a change waited.
//
// A change whose caller is still waiting comes after all that is known. One that was held up takes the
// time of its call. Or else:
//
//	we:      turn a cache on, with no way to Redis
//	another: turns it off, a minute later
//	we:      reach Redis, and turn it on everywhere
func (l *live) stampAll(changes []*change, now int64, here time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var previous int64
	for _, c := range changes {
		if c.stamp.At == 0 {
			if c.awaited {
				c.floor = l.known.latest()
			}
			c.stamp = stamp{At: max(now-(here-c.made).Milliseconds(), c.floor+1, previous+1), By: rand.Text()[:8]}
		}
		previous = c.stamp.At
	}
}

// awaitDelivery returns nil, or an error that is ErrUnavailable.
func (e *Engine) awaitDelivery(ctx context.Context, outcome <-chan error, limit time.Duration) error {
	e.live.hurry()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	var err error
	select {
	case err = <-outcome:
	case <-ctx.Done():
		err = ctx.Err()
	case <-e.life.Done():
		err = backend.ErrUnavailable
	case <-timer.C:
		err = backend.ErrUnavailable
	}
	if err != nil && !errors.Is(err, backend.ErrUnavailable) {
		return fmt.Errorf("%w: %w", backend.ErrUnavailable, err)
	}
	return err
}

func (l *live) hurry() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// deliverAtClose gives the pending changes a last try.
func (e *Engine) deliverAtClose(ctx context.Context) error {
	outcome := make(chan error, 1)
	e.live.mu.Lock()
	n := len(e.live.pending)
	if n > 0 {
		e.live.pending[n-1].waiters = append(e.live.pending[n-1].waiters, outcome)
	}
	e.live.mu.Unlock()
	if n > 0 {
		_ = e.awaitDelivery(ctx, outcome, closeGrace/2) // it tells only of the last
	}
	if left := e.Undelivered(); len(left) > 0 {
		return fmt.Errorf("%w: the overrides of %q were not delivered, so no other process has them", backend.ErrUnavailable, left)
	}
	return nil
}

// checkName reports an override that no known reader would follow. It holds all the same, since the
// cache may be about to be deployed.
func (e *Engine) checkName(ctx context.Context, c *change, shapes []backend.Shape) {
	named := func(s backend.Shape) bool { return s.Cache == c.name }
	if c.name == "" || c.fields.override() == (policy.Override{}) || slices.ContainsFunc(shapes, named) {
		return
	}
	e.reporter.Cache(c.name).Error(ctx, report.Fault, fmt.Errorf(
		"an override names cache %q, which no process is known to have, so it has no effect yet; cachegen -explain lists the names, and a zero Override removes it", c.name))
}
