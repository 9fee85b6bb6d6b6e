package engine

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/key"
)

// GetMany gives call the values of a batch, with one call of the source for all that are missing.
// A batch joins no other load and takes no lock.
func (c *Cache) GetMany(ctx context.Context, call Call, keys []key.Entry) error {
	r := c.newRead(c.About(ctx, keys...), call)
	var answers []answer
	defer func() { r.finish(keys, answers) }()
	if r.enclosingCallHolds(keys) {
		return r.loadOnly(keys).err
	}

	if answers = r.lookup(keys); r.verifies(c.Sample(), answers) {
		return r.verify(keys, answers)
	}
	rest, seen := missing(keys, answers), misses(answers)
	if len(rest) == 0 {
		return nil
	}

	got := r.staleWhileBackingOff(rest, seen)
	if !got.answered() {
		got = r.staleIfSourceFailed(rest, seen, r.missMany(rest, seen))
	}
	for i, later := 0, got.answers; len(later) > 0; i++ {
		if !answers[i].hit() {
			answers[i], later = later[0], later[1:]
		}
	}
	return got.err
}

func (r *read) missMany(keys []key.Entry, seen []answer) result {
	defer r.leaveGate(result{})
	if got, ended := r.waitForRoom(keys, seen); ended {
		return got
	}
	return r.run((*read).fill, keys, seen)
}

// LoadUncached has call ask the source for the elements of a batch that are never cached.
func (c *Cache) LoadUncached(ctx context.Context, call Call) error {
	return c.newRead(ctx, call).loadOnly(nil).err
}
