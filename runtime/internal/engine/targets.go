package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/gate"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/policy"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

var errZeroScope = errors.New("a write has a zero scope, so it evicts in every scope")

// Context returns the context of the call.
func (w *Write) Context() context.Context { return w.ctx }

// In changes the space of the targets that are named next.
func (w *Write) In(space key.Space) { w.space = space }

// ByHand says that the write is a call of Manager.Evict.
func (w *Write) ByHand() { w.byHand = true }

// Report returns the counters of a cache, or those of the manager for "".
func (w *Write) Report(name string) *report.Cache {
	if name == "" {
		return w.engine.reporter.Manager
	}
	return w.engine.reporter.Cache(name)
}

// BuildKey runs a directive's key expression. The caller frees the builder, which is nil on an error.
func BuildKey(head string, build func(*key.Builder)) (*key.Builder, error) {
	k := key.Start(head)
	var panicked error
	if build != nil {
		panicked = report.Guard("a key expression", func() { build(k) })
	}
	if err := cmp.Or(panicked, k.Err()); err != nil {
		k.Free()
		return nil, err
	}
	return k, nil
}

// Entry names the entry that k holds, and returns its key. With a zero scope it names the whole
// cache instead, and returns "".
func (w *Write) Entry(name string, k *key.Builder) string {
	all := w.space.All(name, "")
	if k.ZeroScope() {
		w.Report(name).Error(w.ctx, report.Fault, errZeroScope)
		w.add(name, all)
		return ""
	}
	entryKey := k.Key()
	w.add(name, key.Target{Name: entryKey, Parent: all.Name})
	return entryKey
}

func (w *Write) add(name string, target key.Target) {
	if !w.targets[target] {
		w.targets[target] = true
		w.Report(name).Count(w.ctx, report.Evict, 1)
	}
}

// Key names one entry, as Entry does.
func (w *Write) Key(name string, build func(*key.Builder)) (entryKey string, err error) {
	k, err := BuildKey(w.space.Head(name), build)
	if err != nil {
		return "", err
	}
	defer k.Free()
	if entryKey = w.Entry(name, k); entryKey != "" {
		w.note(w.evictionOf(family{name: name}, w.space.Head(name), k, w.space.All(name, "")))
	}
	return entryKey, nil
}

// evictionOf returns the eviction that k holds after head.
func (w *Write) evictionOf(id family, head string, k *key.Builder, everyScope key.Target) eviction {
	id.source = w.space.Source()
	scope := k.Scope()
	return eviction{family: id, parts: k.Whole()[len(head)+len(scope):], scoped: scope != "", byHand: w.byHand, everyScope: everyScope}
}

// All names a cache, or the scope of it that build gives.
func (w *Write) All(name string, build func(*key.Builder)) error {
	k, err := BuildKey("", build)
	if err != nil {
		return err
	}
	defer k.Free()
	if k.ZeroScope() {
		w.Entry(name, k)
	} else {
		w.add(name, w.space.All(name, k.Scope()))
		v := w.evictionOf(family{name: name}, "", k, w.space.All(name, ""))
		v.whole = true
		w.note(v)
	}
	return nil
}

// Tag names a tag.
func (w *Write) Tag(kind string, build func(*key.Builder)) error {
	k, err := BuildKey(w.space.TagHead(kind), build)
	if err != nil {
		return err
	}
	defer k.Free()
	all := w.space.Kind(kind)
	if k.ZeroScope() {
		w.Report("").Error(w.ctx, report.Fault, errZeroScope)
		w.add("", all)
	} else {
		w.add("", key.Target{Name: k.Key(), Parent: all.Name})
		w.note(w.evictionOf(family{name: kind, tag: true}, w.space.TagHead(kind), k, all))
	}
	return nil
}

// Lock names an entry that is locked and evicted before the call.
func (w *Write) Lock(name string, wait time.Duration, build func(*key.Builder)) error {
	entryKey, err := w.Key(name, build)
	if entryKey != "" {
		if w.wanted == nil {
			w.wanted = map[string]gate.Request{}
		}
		w.wanted[entryKey] = gate.Request{Key: entryKey, Deadline: time.Now().Add(policy.RWLock.Wait(wait)), Report: w.Report(name)}
	}
	return err
}

// Succeeded reports whether the call returned no error.
func (w *Write) Succeeded() bool { return w.succeeded }
