package cachetest

import (
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/engine"
)

// entries is what a watcher knows of the entries in its manager.
type entries struct {
	byName map[string]*state
	recent []*state // oldest first, with repeats
}

type state struct {
	// by is a read that the entry answered rightly, at the moment good. late is the tags of that answer.
	by   *probe
	good moment
	late []string

	// own says that the entry would be there with no priming too. put says that a put stored it, and
	// no read has agreed with it since.
	own, put bool
	// evicted says that a write has named its key, so that only a put can make the next read a hit.
	evicted bool

	// round is the last that read it. before is the last stretch ahead of which it was read, and
	// behind says that it is out of date, with no call to blame.
	round  int
	before *stretch
	behind bool
	// behindAt, if not 0, clears the calls that came later.
	behindAt moment
}

// note records what a read that began at a moment found. p is nil if that cannot be repeated.
func (e *entries) note(p *probe, found engine.Comparison, began moment) *state {
	s := e.byName[found.Key.Name]
	if s == nil {
		s = &state{evicted: true}
		e.byName[found.Key.Name] = s
	}
	switch {
	case !found.Hit:
		*s = state{round: s.round}
	case s.evicted:
		*s = state{round: s.round, good: s.good, own: true, put: true}
	}
	if found.Difference == nil {
		s.good, s.late, s.put, s.behind, s.behindAt = began, found.Late, false, false, 0
		s.own = s.own || p != nil && p.own
		if p != nil && (p.own || s.by == nil || !s.by.own) {
			s.by = p
		}
	}
	return s
}

// touch makes s the most recent.
func (e *entries) touch(s *state) {
	const kept = 1024
	if e.recent = append(e.recent, s); len(e.recent) > 2*kept {
		e.recent = slices.Clone(e.recent[kept:])
	}
}
