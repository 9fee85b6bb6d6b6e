package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/remote"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// slotsPerTrip keeps each round trip of a large batch within the timeout.
const slotsPerTrip = 1024

var errQueued = fmt.Errorf("%w: it is not read until it has taken the queued evictions", remote.ErrUnavailable)

// inRedis is the home of a cache whose entries all processes share. Each may keep copies.
type inRedis struct{ *Cache }

// A view is what Redis held for some slots: their entries, and the tokens of their fences.
type view struct {
	entries []remote.Entry
	fences  fenceSet
	tokens  []string
	timed   bool // entries have their lifetimes
}

// fenceSet lists fences, each once where there are enough for that to matter.
type fenceSet struct {
	keys  []string
	index map[string]int
}

func fencesOf(slots []*Slot, of func(*Slot) []string) fenceSet {
	if len(slots) == 1 && len(of(slots[0])) <= 16 {
		return fenceSet{keys: of(slots[0])}
	}
	set := fenceSet{index: map[string]int{}}
	for _, slot := range slots {
		for _, fence := range of(slot) {
			if _, ok := set.index[fence]; !ok {
				set.index[fence] = len(set.keys)
				set.keys = append(set.keys, fence)
			}
		}
	}
	return set
}

func known(s *Slot) []string { return s.Fences }
func late(s *Slot) []string  { return s.Late }
func every(s *Slot) []string { return slices.Concat(s.Fences, s.Late) }

// pick runs together the tokens of some fences of the set. A missing one leaves the result short.
func (set fenceSet) pick(tokens, fences []string) string {
	if set.index == nil {
		return strings.Join(tokens, "")
	}
	if len(fences) == 1 {
		return tokens[set.index[fences[0]]]
	}
	var picked strings.Builder
	for _, fence := range fences {
		picked.WriteString(tokens[set.index[fence]])
	}
	return picked.String()
}

// begin stamps the call, finds local copies, and returns the slots that need Redis.
func (r inRedis) begin(call *Call, slots []*Slot) []*Slot {
	call.stamp, call.at, call.claimed = r.Store.Marks.Stamp(), r.Store.Now(), false
	for _, slot := range slots {
		slot.Age, slot.Late = entry.Gone, nil
	}
	if r.table == nil || call.SkipLocal || call.Purpose != Miss {
		return slots
	}
	for _, slot := range slots {
		if value := (local.Value{}); r.Hit(slot.Key, &value) {
			slot.Age = entry.Fresh
			call.offer(slot, value, Local)
		}
	}
	return Missing(slots)
}

// inTrips runs trip on the slots, some at a time, and reports whether all of that worked.
func (r inRedis) inTrips(call *Call, slots []*Slot, trip func(*Call, []*Slot) error) bool {
	for len(slots) > 0 {
		err := r.Store.Conn.Down()
		if err == nil && r.Store.Outbox.Len() > 0 {
			err = errQueued // Redis may still hold what this process has evicted
		}
		n := min(len(slots), slotsPerTrip)
		if err == nil {
			err = trip(call, slots[:n])
		}
		if err != nil {
			r.Report.Error(call.Ctx, report.RedisError, err)
			return false
		}
		slots = slots[n:]
	}
	return true
}

func (r inRedis) fetch(call *Call, slots []*Slot) {
	r.inTrips(call, r.begin(call, slots), r.fetchSome)
}

func (r inRedis) fetchSome(call *Call, slots []*Slot) error {
	if r.Idle > 0 { // only a script can record the read
		return r.exchange(call, slots, r.fenceLife(r.IdleLease(), false), func(s *Slot) remote.Step {
			return remote.Peek(s.Key, r.IdleLease())
		})
	}
	v := view{fences: fencesOf(slots, known), timed: r.Local > 0 || r.Refresh > 0 || r.Stale > 0}
	keys, timed := make([]string, 0, len(slots)+len(v.fences.keys)), 0
	for _, slot := range slots {
		keys = append(keys, slot.Key)
	}
	if v.timed {
		timed = len(slots)
	}
	values, err := r.Store.Conn.Get(append(keys, v.fences.keys...), timed)
	if err != nil {
		return err
	}
	v.entries, v.tokens = values, raws(values[len(slots):])
	return r.judge(call, slots, &v)
}

func raws(values []remote.Entry) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.Raw
	}
	return texts
}

// fenceLife asks for fences that outlive an entry.
func (inRedis) fenceLife(entryLife time.Duration, install bool) remote.Fences {
	return remote.Fences{Life: entryLife + time.Second, Install: install}
}

func (r inRedis) claim(call *Call, slots []*Slot) {
	slots = r.begin(call, slots)
	fences := r.fenceLife(remote.ClaimLife, call.Purpose != Reload)
	step := func(s *Slot) remote.Step {
		switch call.Purpose {
		case Force:
			return remote.Seize(s.Key)
		case Reload:
			return remote.Peek(s.Key, 0)
		default:
			return remote.Claim(s.Key, r.IdleLease())
		}
	}
	call.claimed = r.inTrips(call, slots, func(call *Call, slots []*Slot) (err error) {
		if r.LateTags && call.since == (remote.Position{}) {
			if call.since, err = r.Store.Conn.Position(); err != nil {
				return err
			}
		}
		return r.exchange(call, slots, fences, step)
	})
	call.Unreached = !call.claimed
}

func (r inRedis) exchange(call *Call, slots []*Slot, fences remote.Fences, step func(*Slot) remote.Step) error {
	v := view{fences: fencesOf(slots, known), timed: true}
	fences.Keys = v.fences.keys
	results, tokens, err := r.Store.Conn.Exchange(steps(slots, step), fences)
	if err != nil {
		return err
	}
	v.entries, v.tokens = make([]remote.Entry, len(slots)), tokens
	for i, result := range results {
		v.entries[i] = result.Entry
	}
	return r.judge(call, slots, &v)
}

func steps(slots []*Slot, step func(*Slot) remote.Step) []remote.Step {
	all := make([]remote.Step, len(slots))
	for i, slot := range slots {
		all[i] = step(slot)
	}
	return all
}

// judge notes each slot's tokens, and offers the entries whose fences still have the tokens that
// they recorded.
func (r inRedis) judge(call *Call, slots []*Slot, v *view) error {
	type candidate struct {
		entry.Entry
		left time.Duration
	}
	var tagged []*Slot
	var candidates []candidate
	for i, slot := range slots {
		found := v.entries[i]
		slot.token, slot.tokens = entry.Token(found.Raw), v.fences.pick(v.tokens, slot.Fences)
		e, ok := r.parse(call, slot, found.Raw)
		if !v.timed {
			found.Left = e.Keep
		}
		switch {
		case !ok:
		case len(e.Late) == 0:
			r.offerEntry(call, slot, &e, found.Left)
		default:
			slot.Late = e.Late
			tagged, candidates = append(tagged, slot), append(candidates, candidate{e, found.Left})
		}
	}
	if len(tagged) == 0 {
		return nil
	}

	fences := fencesOf(tagged, late)
	tokens, err := r.lateTokens(fences.keys)
	for i, slot := range tagged {
		if c := &candidates[i]; err == nil && c.Tokens[len(slot.tokens):] == fences.pick(tokens, slot.Late) {
			r.offerEntry(call, slot, &c.Entry, c.left)
		}
		slot.Late = nil
	}
	return err
}

func (r inRedis) lateTokens(keys []string) ([]string, error) {
	if r.Idle == 0 {
		values, err := r.Store.Conn.Get(keys, 0)
		return raws(values), err
	}
	fences := r.fenceLife(r.IdleLease(), false)
	fences.Keys = keys
	_, tokens, err := r.Store.Conn.Exchange(nil, fences)
	return tokens, err
}

// parse returns the entry if it is this reader's, and its known fences are unchanged.
func (r inRedis) parse(call *Call, slot *Slot, raw string) (e entry.Entry, ok bool) {
	if raw == "" {
		return e, false
	}
	e, err := entry.Parse(slot.Key, raw)
	if errors.Is(err, entry.ErrCorrupt) {
		r.Report.Error(call.Ctx, report.BadEntry, err)
	}
	return e, err == nil && e.Fingerprint == r.Fingerprint &&
		e.Life <= max(r.TTL, time.Millisecond) && // or it was stored before the ttl was lowered
		len(slot.tokens) == len(slot.Fences)*entry.TokenLen && strings.HasPrefix(e.Tokens, slot.tokens) &&
		len(e.Tokens) == len(slot.tokens)+len(e.Late)*entry.TokenLen
}

func (r inRedis) offerEntry(call *Call, slot *Slot, e *entry.Entry, left time.Duration) {
	keep := min(e.Keep, r.keep(e.Kind, e.Life))
	slot.Age, slot.Holds = entry.Judge(max(e.Keep-left, 0), e.Life, keep, r.Refresh)
	if call.offer(slot, local.Value{Kind: e.Kind, Payload: e.Payload}, Remote) {
		r.copy(call, slot, call.at)
	}
}

// copy keeps a local copy of a value that was current at the given time. A local hit does nothing
// but return, so the copy ends when the entry falls due, or needs a read recorded.
func (r inRedis) copy(call *Call, slot *Slot, at time.Duration) {
	if r.table == nil || slot.Age == entry.Stale {
		return
	}
	life := min(r.Local, slot.Holds)
	if slot.Age == entry.Due {
		life = min(life, r.Refresh/8) // look again soon for the reloaded value
	}
	if r.Idle > 0 {
		life = min(life, r.IdleSlack())
	}
	rec := local.Record{Value: slot.Value, Fingerprint: r.Fingerprint, Stamp: call.stamp, Targets: r.targets(slot), Until: at + life}
	if r.current(&rec) {
		r.table.Set(slot.Key, rec) // a value that does not fit stays in Redis only
	}
}

func (r inRedis) hold(call *Call, slots []*Slot) func() {
	if !call.claimed {
		return func() {}
	}
	return gate.Every(remote.ClaimLife/3, func() bool {
		fences := r.fenceLife(remote.ClaimLife, false)
		fences.Keys = fencesOf(slots, known).keys
		// If this fails, the worst is that the value is not stored.
		_, _, _ = r.Store.Conn.Exchange(steps(slots, func(s *Slot) remote.Step { return remote.Hold(s.Key) }), fences)
		return true
	})
}
