package store

import (
	"errors"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/local"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

var errTooLargeForLocal = errors.New("it does not fit a shard of the local tier; raise Options.LocalBytes")

// inProcess is the home of a cache with no Redis. The marks do the work of tokens and log alike.
type inProcess struct{ *Cache }

func (p inProcess) fetch(call *Call, slots []*Slot) {
	call.stamp = p.Store.Marks.Stamp()
	if call.SkipLocal || call.Purpose == Force {
		return
	}
	for _, slot := range slots {
		rec, now := p.find(slot)
		if call.offer(slot, rec.Value, Local) && p.Idle > 0 && rec.IdleEnd-now <= p.Idle {
			p.touch(slot.Key, now)
		}
	}
}

// find sets the age of the slot's entry, and returns it.
func (p inProcess) find(slot *Slot) (local.Record, time.Duration) {
	rec, ok := p.table.Get(slot.Key)
	now := p.Store.Now()
	slot.Age, slot.born = entry.Gone, rec.Born
	if ok && p.current(&rec) && (p.Idle == 0 || now < rec.IdleEnd) {
		slot.Age, slot.Holds = entry.Judge(now-rec.Born, rec.Life, p.keep(rec.Kind, rec.Life), p.Refresh)
	}
	return rec, now
}

// touch records a read.
func (p inProcess) touch(entryKey string, now time.Duration) {
	defer p.lock(entryKey).Unlock()
	if rec, ok := p.table.Get(entryKey); ok && rec.Fingerprint == p.Fingerprint {
		rec.IdleEnd = now + p.IdleLease()
		p.set(entryKey, rec)
	}
}

func (p inProcess) lock(entryKey string) *sync.Mutex {
	updates := &p.Store.updates
	mu := &updates[xxhash.Sum64String(entryKey)%uint64(len(updates))]
	mu.Lock()
	return mu
}

func (p inProcess) set(entryKey string, rec local.Record) bool {
	_, fresh := entry.Judge(0, rec.Life, rec.Life, p.Refresh)
	rec.Until = rec.Born + fresh
	if p.Idle > 0 {
		rec.Until = min(rec.Until, rec.IdleEnd-p.Idle)
	}
	return p.table.Set(entryKey, rec)
}

func (p inProcess) claim(call *Call, slots []*Slot) { p.fetch(call, slots) }

func (inProcess) hold(*Call, []*Slot) func() { return func() {} }

func (p inProcess) commit(call *Call, slots []*Slot) {
	if call.Purpose == Force {
		p.supersede(call, slots)
	}
	for _, slot := range slots {
		switch tick, current := p.replace(call, slot); {
		case slot.Stored:
			slot.Confirmed = tick
		case slot.Life == 0:
		case current:
			p.Report.Error(call.Ctx, report.TooLarge, errTooLargeForLocal)
		default:
			p.Report.Count(call.Ctx, report.Superseded, 1)
		}
	}
}

// replace stores the slot's value if that was still current after the returned tick.
func (p inProcess) replace(call *Call, slot *Slot) (tick Tick, current bool) {
	defer p.lock(slot.Key).Unlock()
	tick, now := p.Store.Tick(), p.Store.Now()
	rec := local.Record{
		Value: slot.Value, Fingerprint: p.Fingerprint, Stamp: call.stamp, Targets: p.targets(slot),
		Born: now, Life: slot.Life, IdleEnd: now + p.IdleLease(),
	}
	if slot.raced || !p.current(&rec) {
		return tick, false
	}
	if call.Purpose == Reload {
		old, ok := p.table.Get(slot.Key)
		if !ok || old.Born != slot.born || !p.current(&old) || p.Idle > 0 && now >= old.IdleEnd {
			return tick, false
		}
		rec.IdleEnd = old.IdleEnd
	}
	if slot.Life == 0 {
		p.table.Delete(slot.Key) // the source no longer agrees with it
	} else {
		slot.Stored = p.set(slot.Key, rec)
	}
	return tick, true
}
