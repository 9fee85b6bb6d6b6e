package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// errPanicked is what directives see as the error of a call that did not return.
var errPanicked = errors.New("the call panicked")

// Write is one call of a method with puts or evicts.
type Write struct {
	ctx    context.Context
	engine *Engine
	space  key.Space
	tx     *mode.Tx

	targets map[key.Target]bool
	puts    map[string]put          // by key
	wanted  map[string]gate.Request // the locks to take, by key
	held    locks
	// withLock is how many targets Redis evicted when it gave the last lock, and ticket dates from then.
	withLock int
	ticket   backend.Ticket

	doubts  map[eviction]*doubt
	inScope []eviction // those that have a scope

	byHand, rows, succeeded, canPut bool
}

// NewWrite begins a write. bound is the transaction of the decorator, or nil.
func (e *Engine) NewWrite(ctx context.Context, space key.Space, bound *mode.Tx) *Write {
	tx := mode.From(ctx).Tx
	if bound.Open() && !tx.Inside(bound) {
		tx = bound
	}
	return &Write{ctx: ctx, engine: e, space: space, tx: tx, targets: map[key.Target]bool{}}
}

// Run calls before, call and after, and carries out what the first and last of them name.
// It returns call's error, or why a lock kept it from calling.
func (w *Write) Run(before func(), call func(context.Context) error, after func(error), puts bool) (err error) {
	ctx := w.ctx
	noteWrite(ctx)
	if watcher := w.engine.watcher; watcher != nil {
		defer watcher.Call(ctx, w.tx, "", nil)()
	}
	defer w.noteWriter(call)
	defer func() { w.held.release() }()
	if before != nil {
		before()
		if err := w.lockAndEvict(); err != nil {
			return err
		}
		m := *mode.From(ctx)
		for name, lock := range w.held {
			defer m.Hold(lock, name).End()
		}
		ctx = mode.With(ctx, m)
	}

	var own tickets
	if puts = puts && !w.tx.Open(); puts {
		own = w.engine.claimAny(ctx, w.ticket)
	}
	if own.redis != nil {
		// As in a load, what the source reads from other caches lives on in the value.
		m := *mode.From(ctx)
		m.Shared = new(mode.SharedLoad)
		ctx = mode.With(ctx, m)
	}
	// Deferred one by one, so that the evictions outlive a panic or a Goexit in either.
	err = errPanicked
	defer w.finish(own)
	defer func() {
		w.succeeded = err == nil
		// A source whose context ended may have cut its result short.
		w.canPut = puts && w.succeeded && w.ctx.Err() == nil
		after(err)
	}()
	return call(ctx)
}

// lockAndEvict does what comes before the call. It fails only for a writer that needs a lock.
func (w *Write) lockAndEvict() error {
	if len(w.wanted) == 0 {
		if !w.tx.Open() {
			_ = w.Flush()
		}
		return nil
	}
	if err := w.lock(); err != nil {
		return err
	}
	// With the entries gone and the locks held, our death cannot leave an old value behind.
	return w.Flush()
}

// finish evicts and puts, or leaves that to the transaction. Trouble is reported, and never fails the call.
func (w *Write) finish(own tickets) {
	if w.rows {
		w.evictRows()
	}
	if len(w.targets) > 0 && !w.recordTargets() {
		w.engine.check(w.ctx, w.allDoubts(), w.targets)
		w.evictAndPut(own)
	}
}

// Flush evicts now what has been named. It stays named, since the call may change the arguments
// that named it. An error says that Redis does not have it yet.
func (w *Write) Flush() error {
	w.recordTargets()
	w.engine.check(w.ctx, w.allDoubts(), w.targets)
	sent := w.ticket != nil && w.withLock == len(w.targets)
	if !sent {
		w.ticket = nil // to a put, this write would be a rival
	}
	_, err := w.engine.evict(w.ctx, w.targets, tickets{sent: sent})
	w.withLock = 0
	return err
}

// tickets holds one from each backend. Either may be nil.
type tickets struct {
	redis, memory backend.Ticket
	// puts is what Redis is to store under its ticket, together with the eviction.
	puts []backend.Put
	// unlock holds the locks that Redis may free after that.
	unlock []gate.Lock
	// sent says that Redis has the eviction already.
	sent bool
}

// evict removes the targets from every tier as one write, which does not void the ticket for
// memory that it returns. An error says that Redis does not have the write yet.
func (e *Engine) evict(ctx context.Context, named map[key.Target]bool, own tickets) (_ tickets, err error) {
	if len(named) == 0 {
		return own, nil
	}
	targets := slices.AppendSeq(make([]key.Target, 0, len(named)), maps.Keys(named))
	// No deadline of the caller's ends this wait: other processes must see the write once it returns.
	own, err = e.invalidate(context.WithoutCancel(ctx), targets, own)
	if e.watcher != nil {
		e.watcher.Evicted(ctx, targets)
	}
	if err != nil {
		e.reporter.Manager.Error(ctx, report.RedisError, err)
		if !e.closed.Load() {
			e.reporter.Manager.Count(ctx, report.Queued, len(targets))
		}
	}
	return own, err
}

// invalidate is the step of evict in each backend.
//
// Redis comes first: it has deleted the targets, or has queued them and so answers for none. In the
// other order:
//
//	writer: voids the local copy
//	reader: begins, and copies the old value from Redis
//	writer: deletes it in Redis
//
// and the reader's copy looks newer than the write.
func (e *Engine) invalidate(ctx context.Context, targets []key.Target, own tickets) (_ tickets, err error) {
	e.lag.noteTargets(targets)
	if e.redis != nil {
		e.evicted.note(targets)
		defer e.unmarked.marked(e.unmarked.add())
		if !own.sent {
			err = e.redis.Write(ctx, backend.Write{Targets: targets, Ticket: own.redis, Puts: own.puts, Unlock: own.unlock})
		}
	}
	own.memory, _ = e.memory.Invalidate(ctx, targets, own.memory) // never fails
	return own, err
}
