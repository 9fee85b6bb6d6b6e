package engine

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// Hit is the short form of Get, for the usual case: the process has the value, and nothing else is
// to be done. It does not keep name. The caller decodes the content, and reports the hit.
func (c *Cache) Hit(name string, content *entry.Content) bool {
	table := c.settings.Load().table
	return table != nil && table.Hit(name, content)
}

// Get gives call the value of one key. It looks in the process, and then in the backend. On a miss
// it passes the gate, and then fills the entry. If that fails, a stale value may stand in.
// sampled is what Sample said.
func (c *Cache) Get(ctx context.Context, call Call, k key.Entry, sampled bool) error {
	r := c.newRead(c.About(ctx, k), call)
	keys := append(r.oneKey[:0], k)
	var got result
	defer func() { r.finish(keys, got.answers) }()
	if r.enclosingCallHolds(keys) {
		return r.loadOnly(keys).err
	}

	got.answers = r.lookup(keys)
	seen := got.answers
	if r.verifies(sampled, seen) {
		return r.verify(keys, seen)
	}
	if seen[0].hit() {
		return nil
	}
	if got = r.staleWhileBackingOff(keys, seen); got.answered() {
		return nil
	}

	got = r.miss(keys, seen)
	got = r.staleIfSourceFailed(keys, seen, got)
	return got.err
}

// miss passes the gate, which may end the read with another caller's value, and then fills the
// entry. seen is what the lookup found.
func (r *read) miss(keys []key.Entry, seen []answer) result {
	defer r.leaveGate(result{})
	if got, ended := r.joinOrLead(keys, seen); ended {
		return got
	}
	if got, ended := r.takeLock(keys, seen); ended {
		return got
	}
	if got, ended := r.waitForRoom(keys, seen); ended {
		return got
	}
	return r.run((*read).fill, keys, seen)
}

// fill loads missing entries and stores them: claim, load, commit, keep a copy.
func (r *read) fill(keys []key.Entry, seen []answer) result {
	if !r.mayStore() {
		return r.loadOnly(keys)
	}
	claims, answers := r.claimMissing(keys, seen)
	if len(claims.keys) == 0 {
		return result{answers: answers}
	}
	got, values := r.load(claims)
	got.answers = answers
	r.noteFailures(claims, &got)

	sent := r.commit(values)
	r.keepCopies(claims.before, sent)
	got.confirmed = r.confirmed(claims.before, sent)
	r.scheduleStored(sent)
	return got
}
