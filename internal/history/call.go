package history

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/cachegen/cachegen/internal/history/tables"
	"github.com/cachegen/cachegen/runtime/cache"
)

// A moment is a reading of the monotonic clock, which all managers share.
type moment = time.Duration

const never moment = math.MaxInt64

var epoch = time.Now()

func now() moment { return time.Since(epoch) }

// A call is the record of one method call, or of one whole transaction.
type call struct {
	node  int
	table *table
	name  string
	args  []int

	start, end moment
	err        error
	cancelled  bool      // its context had ended when it returned
	answer     string    // how the cache answered a read, if not by a load of its own
	saw        []reading // one for each row that it read
	wrote      []change  // one for each version that it committed

	// queued says that Redis did not take its evictions. delivered is a moment by which Redis had them.
	queued    bool
	delivered moment

	// raw says that only the feed evicts for it: it passed no decorator, or its process died.
	raw bool
	// outboxID is the highest that its commit can have used.
	outboxID int64
	// committed, if set, is called by the source after its commit.
	committed func()

	write, byHand bool
	bypass        bool
	reachedSource bool // for a transaction, its last write did
	tx            *transaction
	fault         string // a wrong answer that needs no other call to show it
}

// A reading is what a read returned for one ID.
type reading struct {
	id  int
	row *tables.Row // nil for "there is none"
}

// A change is a version that a write committed.
type change struct {
	id, version int
	// owner is set if the write evicts only the values of that owner, and so no null.
	owner int
}

const anyOwner = 0

type callKey struct{}

func callOf(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

// observe notes events in the call that caused them. A reload outlives its call, but has none of these.
func observe(ctx context.Context, e cache.Event) {
	c := callOf(ctx)
	if c == nil {
		return
	}
	switch e.Kind {
	case cache.EventQueued:
		if c.write { // or it is the eviction of a mismatch, long after the read
			c.queued = true
		}
	case cache.EventLocalHit, cache.EventRemoteHit, cache.EventJoin, cache.EventStaleHit:
		c.answer += " " + string(e.Kind)
	}
}

func (c *call) overlaps(from, to moment) bool { return c.start <= to && from <= c.end }

func (c *call) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%.6f to %.6f manager %d %s.%s%v", c.start.Seconds(), c.end.Seconds(), c.node, c.table.name, c.name, c.args)
	for _, r := range c.saw {
		if r.row == nil {
			fmt.Fprintf(&b, ", read %d: none", r.id)
		} else {
			fmt.Fprintf(&b, ", read %d: v%d", r.id, r.row.Version)
		}
	}
	if c.answer != "" {
		fmt.Fprintf(&b, ", by%s", c.answer)
	}
	for _, w := range c.wrote {
		fmt.Fprintf(&b, ", wrote %d: v%d", w.id, w.version)
	}
	if c.delivered == never {
		b.WriteString(", queued")
	} else if c.queued || c.raw {
		fmt.Fprintf(&b, ", queued until %.6f", c.delivered.Seconds())
	}
	if c.err != nil {
		fmt.Fprintf(&b, ", error: %v", c.err)
	}
	return b.String()
}
