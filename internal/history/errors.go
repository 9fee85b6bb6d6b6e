package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cachegen/cachegen/runtime/cache"
)

// checkErrors verifies that every error is the source's, the caller's own, or one that is promised.
func (r *run) checkErrors() {
	for _, c := range r.calls {
		if slices.ContainsFunc(r.saboteur.episodes, func(e episode) bool { return c.overlaps(e.from, e.to) }) {
			r.result.count(CallsDuringFaults, 1)
		}
		var failed failure
		unavailable := errors.Is(c.err, cache.ErrUnavailable)
		switch {
		case c.byHand:
			if unavailable != c.queued || c.err != nil && !unavailable {
				r.violate(4, "Manager.Evict must return ErrUnavailable if it queues, and else nil", c)
			}
		case c.err == nil:
			if c.write && !c.reachedSource {
				r.violate(4, "a write succeeded without the source", c)
			}
		case errors.As(c.err, &failed):
			if failed.at < c.start {
				r.violate(4, "a call was given an error from before it began", c)
			}
		case c.cancelled && errors.Is(c.err, context.DeadlineExceeded):
		case c.write && c.table.rwlock && (unavailable || errors.Is(c.err, cache.ErrBusy)):
			if r.result.count(RefusedWrites, 1); c.reachedSource {
				r.violate(3, "a write that was refused had called the source", c)
			}
		default:
			r.violate(4, "trouble in the cache failed a call", c)
		}
	}
}

// checkRecovery verifies that, with no more calls, every queue was emptied and the log was followed.
func (r *run) checkRecovery() {
	for _, c := range r.calls {
		if c.queued {
			r.result.count(QueuedWrites, 1)
		}
	}
	for _, n := range r.nodes {
		if n.dead.Load() {
			continue
		}
		if len(n.pending) > 0 {
			r.violate(4, fmt.Sprintf("manager %d still had evictions queued %v after the last fault", n.index, r.Recovery), n.pending[0])
		}
		if r.Topology != InProcess && n.followed(never) < r.ended {
			r.violate(2, fmt.Sprintf("manager %d had not caught up with the log %v after the last fault", n.index, r.Recovery))
		}
	}
}
