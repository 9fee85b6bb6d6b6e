package store

import (
	"errors"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

func (r inRedis) commit(call *Call, slots []*Slot) {
	if call.Purpose == Put {
		// A put keeps no local copy: a rival's record in the log may be counted before ours.
		if call.since != (remote.Position{}) {
			r.inTrips(call, slots, r.commitSome)
		}
		return
	}
	if call.Purpose == Miss {
		// An answer that must not be stored is committed only to delete a value that it outdates.
		slots = slices.DeleteFunc(slices.Clone(slots), func(s *Slot) bool { return s.Life == 0 && s.Age != entry.Stale })
	}
	sent := r.Store.Now()
	reached := call.claimed && r.inTrips(call, slots, r.commitSome)
	if call.Purpose == Force {
		r.supersede(call, slots)
	}
	for _, slot := range slots {
		slot.Age, slot.Holds = entry.Judge(0, slot.Life, slot.Life, r.Refresh)
		switch {
		case r.table == nil:
		case slot.Life == 0, slot.raced:
			r.table.Delete(slot.Key)
		case call.Purpose == Reload && r.Idle > 0:
			r.table.Delete(slot.Key) // a reload is no read, so its copy would take reads unrecorded
		case slot.Confirmed != 0:
			r.copy(call, slot, sent)
		case !reached && call.Purpose != Reload:
			r.copy(call, slot, call.at) // while Redis is away, the local tier still spares the source
		}
	}
}

func (r inRedis) commitSome(call *Call, slots []*Slot) error {
	if call.Purpose == Put || r.LateTags {
		var err error
		if slots, err = r.claimLate(call, slots); err != nil || len(slots) == 0 {
			return err
		}
	}
	var longest time.Duration
	commits := steps(slots, func(slot *Slot) remote.Step {
		if slot.Life == 0 {
			return remote.Commit(slot.Key, slot.token, "", 0, 0, false)
		}
		e := entry.Entry{
			Kind: slot.Value.Kind, Fingerprint: r.Fingerprint, Life: slot.Life, Keep: r.keep(slot.Value.Kind, slot.Life),
			Tokens: slot.tokens, Late: slot.Late, Job: r.Job, Args: slot.Args, Payload: slot.Value.Payload,
		}
		longest = max(longest, e.Keep)
		return remote.Commit(slot.Key, slot.token, e.Format(slot.Key, slot.WholeKey), e.Keep, r.IdleLease(), call.Purpose == Reload)
	})
	if r.Idle > 0 {
		longest = min(longest, r.IdleLease())
	}
	set, fences := fencesOf(slots, every), r.fenceLife(longest, false)
	fences.Keys = set.keys

	// The tick comes before the send. A reply that arrives after a caller began proves nothing to it.
	tick := r.Store.Tick()
	results, tokens, err := r.Store.Conn.Exchange(commits, fences)
	if err != nil {
		return err
	}
	superseded := 0
	for i, slot := range slots {
		if slot.Life == 0 {
			continue
		}
		slot.Stored = results[i].Committed && set.pick(tokens, every(slot)) == slot.tokens
		if !slot.Stored {
			superseded++
		} else if r.Store.Marks.Untouched(r.targets(slot), call.stamp) {
			slot.Confirmed = tick
		}
	}
	r.Report.Count(call.Ctx, report.Superseded, superseded)
	return nil
}

// claimLate takes the tokens that could not be taken before the call, and returns the slots that
// no other write has touched since then. The order matters: a write that the log does not show yet
// is still to delete, and so will change one of these tokens.
func (r inRedis) claimLate(call *Call, slots []*Slot) ([]*Slot, error) {
	of, seizes := late, []remote.Step(nil)
	if call.Purpose == Put {
		of, seizes = every, steps(slots, func(s *Slot) remote.Step { return remote.Seize(s.Key) })
	}
	set, fences := fencesOf(slots, of), r.fenceLife(remote.ClaimLife, true)
	if fences.Keys = set.keys; len(set.keys) == 0 {
		return slots, nil
	}
	results, tokens, err := r.Store.Conn.Exchange(seizes, fences)
	if err != nil {
		return nil, err
	}
	for i, slot := range slots {
		slot.tokens += set.pick(tokens, of(slot))
		if call.Purpose == Put {
			slot.token = entry.Token(results[i].Raw)
		}
	}

	touched, err := r.touchedSince(call)
	if err != nil {
		return nil, err
	}
	clean := slices.DeleteFunc(slices.Clone(slots), func(s *Slot) bool {
		return touched(s.Key) || slices.ContainsFunc(every(s), touched)
	})
	r.Report.Count(call.Ctx, report.Superseded, len(slots)-len(clean))
	return clean, nil
}

// touchedSince returns a test of whether another write may have removed a key since the call began.
func (r inRedis) touchedSince(call *Call) (func(redisKey string) bool, error) {
	records, err := r.Store.Conn.Since(call.since)
	everything := errors.Is(err, remote.ErrGap)
	if err != nil && !everything {
		return nil, err
	}
	written := map[string]bool{}
	for _, record := range records {
		everything = everything || record.Unknown
		if record.Write != call.write {
			for _, name := range record.Names() {
				written[name] = true
			}
		}
	}
	return func(redisKey string) bool { return everything || written[key.NameOf(redisKey)] }, nil
}
