package decor

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// Writes collects what one call evicts and puts. A directive whose expression panics is reported
// and skipped.
type Writes engine.Write

// Write makes a call with puts or evicts, and returns its error. If a lock cannot be had, or its
// entry evicted, it returns ErrBusy, ErrUnavailable or the error of ctx instead, with no call.
func (s *Source[S]) Write(ctx context.Context, call Write) error {
	w := s.engine.NewWrite(ctx, s.space, s.tx)
	var before func()
	if call.Before != nil {
		before = func() { call.Before((*Writes)(w)) }
	}
	return w.Run(before, call.Call, func(err error) { call.After((*Writes)(w), err) }, call.Puts)
}

// Evict removes one entry of the named cache.
func (w *Writes) Evict(name string, key func(*Key)) {
	_, err := w.write().Key(name, onBuilder(key))
	w.report(name, err)
}

// EvictAll removes every entry of the named cache, or of one scope of it. scope may be nil.
func (w *Writes) EvictAll(name string, scope func(*Key)) {
	w.report(name, w.write().All(name, onBuilder(scope)))
}

// EvictTag removes every entry that is filed under a tag.
func (w *Writes) EvictTag(kind string, parts func(*Key)) {
	w.report("", w.write().Tag(kind, onBuilder(parts)))
}

// Lock locks and evicts one entry of an rwlock cache, in Write.Before. wait is its reader's Cache.Wait.
func (w *Writes) Lock(name string, wait time.Duration, key func(*Key)) {
	w.report(name, w.write().Lock(name, wait, onBuilder(key)))
}

// Try runs the condition or the loop of a directive on the named cache, or with "" on a tag.
func (w *Writes) Try(name string, f func()) {
	w.report(name, report.Guard("a condition or each expression", f))
}

func (w *Writes) write() *engine.Write { return (*engine.Write)(w) }

func (w *Writes) report(name string, err error) {
	if err != nil {
		w.write().Report(name).Error(w.write().Context(), report.Fault, err)
	}
}

func onBuilder(build func(*Key)) func(*key.Builder) {
	if build == nil {
		return nil
	}
	return func(k *key.Builder) { build((*Key)(k)) }
}
