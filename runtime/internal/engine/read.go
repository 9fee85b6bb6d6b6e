package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// A read is one call that went beyond Hit.
type read struct {
	*settings
	engine *Engine
	cache  *Cache
	report *report.Cache

	ctx  context.Context
	mode *mode.Mode
	call Call

	// oneKey saves a single read an allocation.
	oneKey [1]key.Entry

	began tick
	// waitsFrom is when it first came to a wait, and ranOut says that a wait has been reported as busy.
	waitsFrom time.Time
	ranOut    bool
	// lookedAt is from before its lookup.
	lookedAt moment
	// lookedAfter is how many values the process had stored before its last lookup, and waited says that
	// it has waited at the gate since.
	lookedAfter uint64
	waited      bool
	// distrustsMarks says that the process may not have heard yet of a write that the read must see.
	distrustsMarks bool

	pass
	// alone says that it has given up on the gate, and loads beside whoever holds that.
	alone bool
	// detached says that it runs apart from its caller, under timeout.
	detached bool
}

func (c *Cache) newRead(ctx context.Context, call Call) *read {
	c.engine.awaitPublished(ctx)
	r := &read{
		settings: c.settings.Load(), engine: c.engine, cache: c, report: c.Report,
		ctx: ctx, mode: mode.From(ctx), call: call,
	}
	if r.mode.Nested != nil {
		r.mode.Nested.Store(true)
	}
	if r.table != nil || r.Verify > 0 {
		c.engine.follow(ctx)
	}
	r.distrustsMarks = r.mode.Shared != nil && (r.Shared || !r.catchUp())
	// After catching up, so that a load which this read joins was confirmed by current marks.
	r.began = c.engine.tick()
	return r
}

// A result is how a read, or a part of one, ended.
type result struct {
	// answers says where each key's value was found. It is nil if none was.
	answers []answer
	err     error
	// failed has, by key, the errors of a load that failed only for some.
	failed map[string]error

	// began is when the source was called, or 0. content is what it gave for the first key, which
	// was still current after confirmed, unless that is 0.
	began, confirmed tick
	content          entry.Content
}

func (got *result) answered() bool { return got.answers != nil }

// errFor returns the error of the load, for one of its keys.
func (got *result) errFor(k *key.Entry) error { return cmp.Or(got.err, got.failed[k.Name]) }

// withoutFailed drops the values of the keys for which the source failed.
func (got *result) withoutFailed(values []backend.Loaded) []backend.Loaded {
	return slices.DeleteFunc(values, func(v backend.Loaded) bool { return got.failed[v.Key.Name] != nil })
}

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
		if a.content.Null() {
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
