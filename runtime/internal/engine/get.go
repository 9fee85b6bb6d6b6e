package engine

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Hit is the short form of Get, for the usual case: the process has the value, and nothing else is
// to be done. It does not keep name. The caller decodes the content, and reports the hit.
func (c *Cache) Hit(name string, content *entry.Content) bool {
	table := c.settings.Load().table
	return table != nil && table.Hit(name, content)
}

// Get gives call the value of one key. It looks in the process, and then in the backend. On a miss
// it passes the gate, and then fills the entry. If that fails, a stale value may stand in.
func (c *Cache) Get(ctx context.Context, call Call, k key.Entry) error {
	r, keys := c.newRead(ctx, call), []key.Entry{k}
	var got result
	defer func() { r.finish(keys, got.answers) }()
	if r.enclosingCallHolds(keys) {
		return r.loadOnly(keys).err
	}

	if got.answers = r.lookup(keys); got.answers[0].hit() {
		return nil
	}
	seen := got.answers
	if got = r.staleWhileBackingOff(keys, seen); got.answered() {
		return nil
	}

	if r.Sync == policy.None {
		got = r.run((*read).fill, keys, seen, nil)
	} else {
		got = r.joinOrLead(keys, seen)
	}
	got = r.staleIfSourceFailed(keys, seen, got)
	return got.err
}

// fill loads missing entries and stores them: wait for room, claim, load, commit, keep a copy.
// seen is what the lookup found.
func (r *read) fill(keys []key.Entry, seen []answer) result {
	leave, err := r.waitForRoom()
	if got, ended := r.endWait(keys, seen, err); ended {
		return got
	}
	defer leave()

	// The claim looks once more, since another process may have stored the value meanwhile.
	claims, answers := r.claimMissing(keys, seen)
	if len(claims.keys) == 0 {
		return result{answers: answers}
	}
	got, values := r.load(claims)
	leave()
	got.answers = answers
	r.noteFailures(claims, got.err)

	sent := r.commit(values)
	r.keepCopies(claims.before, sent)
	got.confirmed = r.confirmed(claims.before, sent)
	r.scheduleStored(sent)
	return got
}

// lockAndFill is fill, under the key's lock if the cache has locks.
func (r *read) lockAndFill(keys []key.Entry, seen []answer) result {
	if !r.takesLocks() {
		return r.fill(keys, seen)
	}
	var appeared []answer
	lock, err := r.takeLock(keys[0].Name, func() bool {
		appeared = r.lookup(keys)
		return appeared[0].hit()
	})
	if got, ended := r.endWait(keys, seen, err); ended {
		return got
	}
	switch {
	case lock != nil:
		defer lock.Release()
		r.lock = lock
		return r.fill(keys, seen)
	case err == nil:
		return result{answers: appeared}
	default:
		return r.fillUnlocked(keys, seen)
	}
}

// fillUnlocked is fill, except under rwlock: there only the holder of the lock may store.
func (r *read) fillUnlocked(keys []key.Entry, seen []answer) result {
	if r.Sync != policy.RWLock {
		return r.fill(keys, seen)
	}
	leave, err := r.waitForRoom()
	if got, ended := r.endWait(keys, seen, err); ended {
		return got
	}
	defer leave()
	return r.loadOnly(keys)
}

// A read is one call that went beyond Hit.
type read struct {
	*settings
	engine *Engine
	cache  *Cache
	report *report.Cache

	ctx  context.Context
	mode *mode.Mode
	call Call

	began   tick
	beganAt time.Time
	// distrustsMarks says that the process may not have heard yet of a write that the read must see.
	distrustsMarks bool

	// These are set as it passes the gate.
	flight   *gate.Load // the one that it leads
	lock     *mode.Lock
	detached bool // it runs apart from its caller, under timeout
}

func (c *Cache) newRead(ctx context.Context, call Call) *read {
	r := &read{
		settings: c.settings.Load(), engine: c.engine, cache: c, report: c.Report,
		ctx: ctx, mode: mode.From(ctx), call: call,
	}
	r.distrustsMarks = r.mode.Shared != nil && (r.Shared || !r.catchUp())
	// After catching up, so that a load which this read joins was confirmed by current marks.
	r.began, r.beganAt = c.engine.tick(), time.Now()
	return r
}

// A result is how a read, or a part of one, ended.
type result struct {
	// answers says where each key's value was found. It is nil if none was.
	answers []answer
	err     error

	// began is when the source was called, or 0. content is what it gave for the first key, which
	// was still current after confirmed, unless that is 0.
	began, confirmed tick
	content          entry.Content
}

func (got *result) answered() bool { return got.answers != nil }

// finish reports one hit or miss for each key, and starts the reload of the hits that are due.
func (r *read) finish(keys []key.Entry, answers []answer) {
	var local, remote, nulls int
	var due []key.Entry
	for i, a := range answers {
		switch {
		case !a.hit():
			continue
		case a.remote:
			remote++
		default:
			local++
		}
		if a.null {
			nulls++
		}
		if a.age == entry.Due {
			due = append(due, keys[i])
		}
	}
	r.report.Count(r.ctx, report.LocalHit, local)
	r.report.Count(r.ctx, report.RemoteHit, remote)
	r.report.Count(r.ctx, report.NullHit, nulls)
	r.report.Count(r.ctx, report.Miss, len(keys)-local-remote)
	r.reloadAhead(due)
}
