package engine

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// Force gives call the source's values for the keys, and stores them over whatever is there.
func (c *Cache) Force(ctx context.Context, call Call, keys []key.Entry) error {
	r := c.newRead(c.About(ctx, keys...), call)
	defer r.finish(keys, nil)
	if r.enclosingCallHolds(keys) || r.mode.Primed {
		return r.loadOnly(keys).err
	}

	defer r.leaveGate(result{})
	if r.Sync == policy.RWLock && !c.reader.Batch {
		if got, ended := r.takeLock(keys, nil); ended {
			return got.err
		}
	}
	if got, ended := r.waitForRoom(keys, nil); ended {
		return got.err
	}
	return r.run((*read).replace, keys, nil).err
}

// replace is fill for entries that may be there.
func (r *read) replace(keys []key.Entry, _ []answer) result {
	if !r.mayStore() {
		return r.loadOnly(keys)
	}
	claims := r.claim(keys, backend.Replace)
	got, values := r.load(claims)
	r.noteFailures(claims, &got)

	sent := r.commit(values)
	if values != nil && r.Shared {
		// In this process it counts as a write. Or else:
		//
		//	reader: reads the old value from Redis
		//	we:     commit, keep our copy, and return
		//	reader: keeps its copy in the place of ours
		claims.before.stamp = r.engine.tier.Evict(key.Names(keys), claims.before.stamp)
	}
	r.keepCopies(claims.before, sent)
	r.scheduleStored(sent)
	return got
}
