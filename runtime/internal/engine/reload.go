package engine

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// workers is how many reloads one manager runs at a time.
const workers = 64

// reloadAhead reloads due entries behind the caller, with the values of its context. If every worker
// is busy it does nothing, and a later hit asks again.
func (r *read) reloadAhead(due []key.Entry) {
	e := r.engine
	due = slices.DeleteFunc(due, func(k key.Entry) bool {
		_, running := e.reloading.Load(k.Name)
		return running || e.backoff.Active(k.Name) != nil
	})
	if len(due) == 0 || e.watcher != nil {
		return
	}
	// Copied now: once we return, the caller may change them.
	if saved := r.call.Copy(due); saved != nil && e.workers.TryAcquire(1) {
		entries := make([]backend.Scheduled, len(due))
		for i := range due {
			entries[i].Name = due[i].Name
		}
		r.cache.startReload(context.WithoutCancel(r.ctx), saved, entries)
	}
}

// startReload uses a worker that the caller has acquired.
func (c *Cache) startReload(ctx context.Context, saved Copy, entries []backend.Scheduled) {
	e := c.engine
	entries = slices.DeleteFunc(entries, func(s backend.Scheduled) bool {
		_, running := e.reloading.LoadOrStore(s.Name, nil)
		return running
	})
	if len(entries) == 0 {
		e.workers.Release(1)
		return
	}
	e.spawn(func() {
		defer func() {
			for _, s := range entries {
				e.reloading.Delete(s.Name)
			}
			e.workers.Release(1)
		}()
		// The mode starts afresh: the call that set this off has ended, with all that it held.
		r := c.newRead(mode.With(ctx, mode.Mode{}), nil)
		limit := e.config.RefreshTimeout
		if r.Timeout > 0 {
			limit = min(limit, r.Timeout)
		}
		var cancel context.CancelFunc
		r.ctx, cancel = context.WithTimeout(r.ctx, limit)
		defer cancel()
		defer context.AfterFunc(e.life, cancel)()
		r.reloadUnderLease(saved, entries)
	})
}

// reloadUnderLease reloads the entries that no other process is reloading, and reports how it went.
func (r *read) reloadUnderLease(saved Copy, entries []backend.Scheduled) {
	began := time.Now()
	call, keys, err := saved(r.ctx)
	if err != nil {
		r.report.Error(r.ctx, report.Fault, err)
		r.unschedule(entries) // another try would fail in the same way
		return
	}
	r.call, r.ctx = call, r.cache.About(r.ctx, keys...)
	entries, endLease := r.lease(entries)
	if len(entries) == 0 {
		return
	}
	byName := map[string]backend.Scheduled{}
	for _, s := range entries {
		byName[s.Name] = s
	}
	keys = slices.DeleteFunc(keys, func(k key.Entry) bool { return byName[k.Name].Name == "" })

	got := result{err: &report.Panic{In: "the reload"}} // stays if the source calls Goexit
	defer func() {
		if v := recover(); v != nil {
			got.err = &report.Panic{In: "the reload", Value: v}
		}
		switch {
		case r.engine.life.Err() != nil:
			endLease(0)
		case got.err != nil:
			r.report.Error(r.ctx, report.RefreshError, got.err)
			if got.failed != nil {
				entries = slices.DeleteFunc(slices.Clone(entries), func(s backend.Scheduled) bool { return got.failed[s.Name] == nil })
			}
			var wait time.Duration
			for _, s := range entries {
				wait = max(wait, r.engine.backoff.Failed(s.Name, got.err, r.LongestBackoff()))
			}
			endLease(wait)
			r.retryAfter(entries, wait)
		default:
			endLease(0)
			if got.began != 0 {
				r.report.Report(r.ctx, report.Event{Kind: report.Refresh, Count: 1, Duration: time.Since(began)})
			}
		}
	}()
	got = r.reload(keys, byName)
}

// reload is fill for entries that are due. It is no read of them, and brings back none that has gone.
func (r *read) reload(keys []key.Entry, scheduled map[string]backend.Scheduled) (got result) {
	defer r.leaveRoom()
	if err := r.enterRoom(); err != nil {
		return result{err: err}
	}

	all := r.claim(keys, backend.Reload)
	claims := all.only(func(i int) bool { return all.found[i].Age == entry.Due || all.found[i].Age == entry.Stale })
	var values []backend.Loaded
	if len(claims.keys) > 0 {
		got, values = r.load(claims)
	}
	if !sourceFailed(got.err) {
		got.err = r.ctx.Err()
	}
	if got.err != nil {
		return got
	}

	sent := r.commit(values)
	r.keepReloaded(claims.before, sent)
	answered := all.only(func(i int) bool { return got.failed[all.keys[i].Name] == nil })
	for i := range answered.keys {
		if answered.found[i].Err == nil {
			r.engine.backoff.Succeeded(answered.keys[i].Name)
		}
	}
	r.scheduleReloaded(answered, sent, scheduled)
	for i := range claims.keys {
		got.err = got.errFor(&claims.keys[i]) // the first
	}
	return got
}

// keepReloaded is keepCopies for a reload, which leaves a copy only of what Redis has.
func (r *read) keepReloaded(before moment, s sent) {
	if r.Idle == 0 {
		s.outcomes = slices.Clone(s.outcomes)
		for i := range s.outcomes {
			s.outcomes[i].Err = nil
		}
		r.keepCopies(before, s)
	} else if table := r.copies(); table != nil {
		for i := range s.values {
			table.Delete(s.values[i].Key.Name) // a copy would take reads that nobody records
		}
	}
}

// leaseLife is how long others wait before they take over from a process that died while reloading.
func (c *Cache) leaseLife() time.Duration {
	return min(max(c.settings.Load().Refresh/2, 300*time.Millisecond), c.engine.config.LockLease)
}

// lease returns the entries that no other process is reloading. The func ends our right to them,
// after a time in which nobody else has it either.
func (r *read) lease(entries []backend.Scheduled) (ours []backend.Scheduled, end func(after time.Duration)) {
	owner, life := rand.Text(), r.cache.leaseLife()
	extend := func(entries []backend.Scheduled, life time.Duration) []bool {
		names := make([]string, len(entries))
		for i, s := range entries {
			names[i] = s.Name
		}
		held, err := r.cache.home.Lease(context.WithoutCancel(r.ctx), names, owner, life)
		r.reportRedis(err)
		return held
	}
	for i, held := range extend(entries, life) {
		if held {
			ours = append(ours, entries[i])
		}
	}
	if len(ours) == 0 {
		return nil, nil
	}
	stop := gate.Every(life/3, func() bool {
		extend(ours, life)
		return r.ctx.Err() == nil
	})
	return ours, func(after time.Duration) {
		stop()
		extend(ours, after)
	}
}
