package engine

import (
	"context"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// Force gives call the source's values for the keys, and stores them over whatever is there.
func (c *Cache) Force(ctx context.Context, call Call, keys []key.Entry) error {
	r := c.newRead(ctx, call)
	defer r.finish(keys, nil)
	switch {
	case r.enclosingCallHolds(keys):
		return r.loadOnly(keys).err
	case r.Sync != policy.RWLock:
		return r.run((*read).replace, keys, nil, nil).err
	case c.reader.Batch:
		return r.run((*read).fillUnlocked, keys, nil, nil).err
	default:
		return r.run((*read).lockAndReplace, keys, nil, nil).err
	}
}

func (r *read) lockAndReplace(keys []key.Entry, _ []answer) result {
	lock, err := r.takeLock(keys[0].Name, nil)
	if got, ended := r.endWait(keys, nil, err); ended {
		return got
	}
	if lock == nil {
		return r.fillUnlocked(keys, nil)
	}
	defer lock.Release()
	r.lock = lock
	return r.replace(keys, nil)
}

// replace is fill for entries that may be there.
func (r *read) replace(keys []key.Entry, _ []answer) result {
	leave, err := r.waitForRoom()
	if got, ended := r.endWait(keys, nil, err); ended {
		return got
	}
	defer leave()

	claims := r.claim(keys, backend.Replace)
	got, values := r.load(claims)
	leave()
	r.noteFailures(claims, got.err)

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
