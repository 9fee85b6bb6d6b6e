package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

const (
	// overridePoll is how often a process asks whether the board has changed. That is one ZSCORE.
	overridePoll = 500 * time.Millisecond
	// overrideLife is how long an override outlives the last process. It is renewed once it is a day old.
	overrideLife    = 30 * 24 * time.Hour
	overrideRenewal = 24 * time.Hour
	// overrideReread is how often the board is read though it has not changed, to see what needs that.
	overrideReread = time.Hour
)

// A spreader keeps the board of overrides in step with what this process knows. It has one goroutine.
type spreader struct {
	*Engine
	key     string
	edition string
	// reread is when the board is to be read whatever its edition. It is zero for never.
	reread time.Time
}

// startSpreading waits for the overrides that Redis has, unless timeout is 0. That takes several calls,
// and the first that times out ends it.
func (e *Engine) startSpreading(timeout time.Duration) {
	s, tried := &spreader{Engine: e, key: e.space.Overrides()}, make(chan struct{})
	e.spawn(func() {
		s.step()
		close(tried)
		ticks := time.NewTicker(overridePoll)
		defer ticks.Stop()
		for {
			select {
			case <-e.life.Done():
				return
			case <-ticks.C:
			case <-e.live.wake:
			}
			s.step()
		}
	})
	timer := time.NewTimer(deliveryTimeouts * timeout)
	defer timer.Stop()
	select {
	case <-tried:
	case <-timer.C:
	}
}

// step does what there is to do. What fails is tried again by the next, and shows in the breaker.
func (s *spreader) step() {
	l := &s.live
	l.mu.Lock()
	changes := l.pending
	l.mu.Unlock()
	if len(changes) == 0 && (s.reread.IsZero() || time.Now().Before(s.reread)) {
		if changed, err := s.redis.Changed(s.life, s.key, s.edition); err != nil || !changed {
			return
		}
	}

	held := map[*change]error{}
	err := s.exchange(changes, held)
	s.applyOverrides(s.life)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range changes {
		for _, waiter := range c.waiters {
			select {
			case waiter <- cmp.Or(err, held[c]):
			default: // it waits for two changes that are alike
			}
		}
		c.waiters = nil
	}
}

// exchange learns what the board has, and posts what it lacks. See prepare for held.
func (s *spreader) exchange(changes []*change, held map[*change]error) error {
	l := &s.live
	// Until the board is seen to be whole. Its edition would not do:
	//
	//	we:    find no board after a flush, and post what we know
	//	Redis: is flushed again
	//	we:    find no board, as before
	s.reread = time.Now()
	notices, edition, err := s.redis.Posted(s.life, s.key, "")
	if err != nil {
		return err
	}
	l.mu.Lock()
	known := overrides{}
	maps.Copy(known, l.known)
	for _, notice := range notices {
		if stored, ok := parseNotice(notice.Text); ok {
			known[stored.Cache] = known[stored.Cache].merged(stored.Fields)
		}
	}
	l.known = known
	l.mu.Unlock()

	var shapes []backend.Shape
	if len(changes) > 0 {
		if known, shapes, err = s.prepare(known, changes, held); err != nil {
			return err
		}
		changes = slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return held[c] != nil })
	}
	missing, outdated := compareBoard(known, notices)
	if len(missing) > 0 {
		if err := s.redis.Post(s.life, s.key, missing); err != nil {
			return err
		}
	} else {
		s.edition, s.reread = edition, time.Now().Add(overrideReread)
	}
	l.mu.Lock()
	l.known = known
	l.pending = slices.DeleteFunc(slices.Clone(l.pending), func(c *change) bool { return slices.Contains(changes, c) })
	l.mu.Unlock()

	for _, c := range changes {
		s.checkName(s.life, c, shapes)
	}
	if len(outdated) > 0 {
		_ = s.redis.Withdraw(s.life, s.key, outdated) // they only take room, and the next reader tries again
	}
	return nil
}

// compareBoard returns the notices that the board needs in order to say all that is known, and those
// that it then has no more use for.
func compareBoard(known overrides, board []backend.Notice) (missing []backend.Notice, outdated []string) {
	whole := map[string]bool{}
	for _, notice := range board {
		switch stored, ok := parseNotice(notice.Text); {
		case !ok:
		case !stored.Fields.same(known[stored.Cache]):
			outdated = append(outdated, notice.Text)
		case notice.Life > overrideLife-overrideRenewal:
			whole[stored.Cache] = true
		}
	}
	for name, fields := range known {
		if !whole[name] {
			missing = append(missing, backend.Notice{Text: fields.notice(name), Life: overrideLife})
		}
	}
	return missing, outdated
}

// prepare stamps the changes, and evicts each cache that they turn on or take out of shadow in any
// process. It returns the overrides with the changes, and the shapes of all readers.
//
// A change whose eviction fails is left out, and has its error in held. The others go on: turning a cache
// off must not wait for a master that is down.
func (s *spreader) prepare(known overrides, changes []*change, held map[*change]error) (overrides, []backend.Shape, error) {
	shapes, _, err := s.redis.Published(s.life, "")
	if err != nil {
		return nil, nil, err
	}
	published := map[string]bool{}
	for _, shape := range shapes {
		published[shape.Cache] = true
	}
	shapes = append(shapes, s.ownShapes()...)
	now, err := s.redis.Now(s.life, s.key)
	if err != nil {
		return nil, nil, err
	}
	s.live.stampAll(changes, now.UnixMilli(), s.tier.Now())

	var failure error
	for _, c := range changes {
		after, readers := known.with(c.name, c.stamped(c.stamp)), shapes
		if c.name != "" { // a process of the first release publishes no shape
			readers = append(slices.Clip(shapes), s.config.Settings.shapeOf(c.name))
		}
		if targets := s.newlyTrusted(known, after, readers); len(targets) > 0 {
			if failure == nil { // or each would wait for the same master
				failure = s.evictCaches(s.life, targets)
			}
			if failure != nil {
				held[c] = failure
				continue
			}
			// If Redis has lost a cache's shapes, it may have sources that we missed. Its readers then evict it.
			names := slices.Compact(slices.Sorted(maps.Values(targets)))
			names = slices.DeleteFunc(names, func(name string) bool { return !published[name] })
			after = after.with(c.name, cells{evictedField: {stamp: c.stamp, Caches: names}})
		}
		known = after
	}
	return known, shapes, nil
}

// newlyTrusted returns each cache that a change of the overrides turns on for some reader, or takes out
// of shadow. It has a target for every source, and each comes with the name of its cache.
func (s *spreader) newlyTrusted(before, after overrides, readers []backend.Shape) map[key.Target]string {
	trusted := map[string]bool{}
	for _, r := range readers {
		options := policy.Override{Disabled: r.Off}
		if r.Shadow {
			options.Verify = 1
		}
		if after.of(r.Cache).Over(options).Trusts(before.of(r.Cache).Over(options)) {
			trusted[r.Cache] = true
		}
	}
	targets := map[key.Target]string{}
	for _, r := range readers {
		if trusted[r.Cache] {
			targets[s.space.Of(r.Source).All(r.Cache, "")] = r.Cache
		}
	}
	return targets
}
