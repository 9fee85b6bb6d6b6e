package decor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
	"github.com/cachegen/cachegen/runtime/internal/store"
)

// batch is a BatchReader with the type of its elements.
type batch[S, A, E, V, R any] struct {
	*Store[A, V]
	each  func(*A) (*[]E, *E)
	load  func(context.Context, *Source[S], A) (R, error)
	split func(ctx context.Context, args A, results R, yield func(E, V))
	join  func([]element[E, V]) R
}

// An element is one of those that a batch was asked for.
type element[E, V any] struct {
	it    E
	first int // the index of the first element with the same key
	slot  store.Slot
	// uncached elements are asked of the source each time, since their condition is false.
	uncached bool
	asked    bool

	present, null bool
	value         V
}

// A batchCall is one call of a batch.
type batchCall[S, A, E, V, R any] struct {
	*batch[S, A, E, V, R]
	ctx context.Context
	src *Source[S]

	args     A
	list     *[]E // in args
	it       *E   // in args
	elements []element[E, V]
	byKey    map[string]int

	// What the source returned, and whether it was asked the caller's very question.
	loaded, whole bool
	answer        R
	answerErr     error
}

func (b *batch[S, A, E, V, R]) declare(p *Plan) *BatchReader[S, A, V, R] {
	inBackground(p, b.Store, func(ctx context.Context, src *Source[S], args A) (store.Caller, error) {
		c := b.newCall(ctx, src, args)
		*c.list = []E{*c.it}
		return c, c.index()
	})
	return &BatchReader[S, A, V, R]{Store: b.Store, load: b.load, get: b.get}
}

func (b *batch[S, A, E, V, R]) isNull(v V) bool { return b.kindOf(v) != entry.Value }

func (b *batch[S, A, E, V, R]) newCall(ctx context.Context, src *Source[S], args A) *batchCall[S, A, E, V, R] {
	c := &batchCall[S, A, E, V, R]{batch: b, ctx: ctx, src: src, args: args}
	c.list, c.it = b.each(&c.args)
	return c
}

// get returns answered false if the caller must ask the source its whole question.
func (b *batch[S, A, E, V, R]) get(ctx context.Context, src *Source[S], args A) (r R, answered bool, err error) {
	c, m := b.newCall(ctx, src, args), mode.From(ctx)
	slots, forced := c.plan()
	if len(slots) == 0 {
		return r, false, nil
	}
	call := store.Call{Caller: c}
	if forced || m.Force {
		call.Purpose = store.Force
	}
	err = b.cache.Read(ctx, m, &call, slots)
	if err == nil && len(slots) < len(c.byKey) && (!c.loaded || c.answerErr != nil) {
		err = b.cache.Load(ctx, &call, nil, *m)
	}
	if err != nil {
		if c.whole {
			return c.answer, true, c.answerErr
		}
		return r, !errors.Is(err, store.ErrUnsplit), err
	}
	if due := b.reloads.Due(slots); len(due) > 0 {
		c.reloadAhead(due)
	}
	return b.join(c.elements), true, nil
}

// argsFor returns the arguments that the expressions see for one element.
func (c *batchCall[S, A, E, V, R]) argsFor(it E) A {
	*c.it = it
	return c.args
}

// spell runs the key expression for one element. The caller frees the builder.
func (c *batchCall[S, A, E, V, R]) spell(it E) *key.Builder {
	k := key.Start(c.cache.Head)
	c.read.Key(c.ctx, (*Key)(k), c.argsFor(it))
	return k
}

// plan returns a slot for each distinct element that may use the cache. It returns none if an
// expression fails.
func (c *batchCall[S, A, E, V, R]) plan() (slots []*store.Slot, forced bool) {
	var err error
	panicked := report.Guard("a key, condition or force expression", func() {
		uses := func(it E) bool { return c.read.Condition == nil || c.read.Condition(c.ctx, c.argsFor(it)) }
		if !slices.ContainsFunc(*c.list, uses) {
			return
		}
		if err = c.index(); err != nil {
			return
		}
		slots = make([]*store.Slot, 0, len(c.byKey))
		for i := range c.elements {
			e := &c.elements[i]
			if e.uncached = e.first == i && !uses(e.it); e.first == i && !e.uncached {
				slots = append(slots, &e.slot)
				forced = forced || c.read.Force != nil && c.read.Force(c.ctx, c.argsFor(e.it))
			}
		}
	})
	if err = cmp.Or(panicked, err); err != nil {
		c.fault(c.ctx, err)
		return nil, false
	}
	return slots, forced
}

// index makes an element, with its key, of each item of the list.
func (c *batchCall[S, A, E, V, R]) index() error {
	c.elements, c.byKey = make([]element[E, V], len(*c.list)), make(map[string]int, len(*c.list))
	for i, it := range *c.list {
		e, k := &c.elements[i], c.spell(it)
		err := cmp.Or(k.Err(), c.describe(c.ctx, &e.slot, k, c.args))
		if err == nil && k.ZeroScope() {
			err = errZeroScope
		}
		if k.Free(); err != nil {
			return err
		}
		first, seen := c.byKey[e.slot.Key]
		if !seen {
			first, c.byKey[e.slot.Key] = i, i
		}
		e.it, e.first, e.slot.Index = it, first, i
	}
	return nil
}

func (c *batchCall[S, A, E, V, R]) Accept(slot *store.Slot) (ok bool) {
	e, kind := &c.elements[slot.Index], slot.Value.Kind
	e.value, ok = c.decode(c.ctx, &slot.Value)
	e.present, e.null = ok && (kind == entry.Value || kind == entry.NilInMap), kind != entry.Value
	return ok
}

// Load asks the source for the slots' elements, and for those that are never cached.
func (c *batchCall[S, A, E, V, R]) Load(ctx context.Context, slots []*store.Slot) error {
	for i := range c.elements {
		c.elements[i].asked = c.elements[i].uncached
	}
	whole := *c.list
	*c.list = nil // an entry's stored arguments hold its own element alone
	storable := make([]*store.Slot, 0, len(slots))
	for _, slot := range slots {
		e := &c.elements[slot.Index]
		if e.asked = true; c.keepArgs(c.ctx, slot, c.argsFor(e.it)) {
			storable = append(storable, slot)
		}
	}
	for i := range c.elements {
		if e := &c.elements[i]; e.asked {
			e.present, e.null = false, false
			*c.list = append(*c.list, e.it)
		}
	}
	narrowed := c.args
	c.loaded, c.whole = true, len(*c.list) == len(whole)
	*c.list = whole

	if c.answer, c.answerErr = c.load(ctx, c.src, narrowed); c.answerErr != nil {
		if c.isNotFound(c.ctx, c.args, c.answerErr) {
			return store.ErrUnsplit // it may mean that one is missing, or that all are
		}
		return c.answerErr
	}
	if err := c.distribute(); err != nil {
		c.fault(c.ctx, err)
		return store.ErrUnsplit
	}
	for _, slot := range storable {
		e := &c.elements[slot.Index]
		res := result[V]{kind: entry.Value, value: e.value}
		if !e.present {
			res.kind = entry.Absent
		} else if e.null {
			res.kind = entry.NilInMap
		}
		c.record(c.ctx, slot, c.argsFor(e.it), res)
	}
	return nil
}

// distribute gives each result in the answer to the element that it matches.
func (c *batchCall[S, A, E, V, R]) distribute() (err error) {
	panicked := report.Guard("a match or key expression", func() {
		c.split(c.ctx, c.args, c.answer, func(it E, v V) {
			k := c.spell(it)
			defer k.Free()
			switch i, ok := c.byKey[k.Borrow()]; {
			case !ok || !c.elements[i].asked:
				err = errUnasked
			case c.elements[i].present:
				err = errTwice
			default:
				e := &c.elements[i]
				e.value, e.present, e.null = v, true, c.isNull(v)
			}
		})
	})
	return cmp.Or(panicked, err)
}

func (c *batchCall[S, A, E, V, R]) StaleIf(err error) bool {
	return c.staleIf(c.ctx, c.args, err)
}

func (c *batchCall[S, A, E, V, R]) reloadAhead(due []*store.Slot) {
	*c.list = nil
	slots, its := make([]*store.Slot, len(due)), make([]E, len(due))
	for i, found := range due {
		its[i] = c.elements[found.Index].it
		slots[i] = &store.Slot{Key: found.Key, WholeKey: found.WholeKey, Scope: found.Scope, Fences: found.Fences, Index: i}
		c.keepArgs(c.ctx, slots[i], c.argsFor(its[i]))
	}
	*c.list = its
	copied, err := c.encodeArgs(c.args)
	if err != nil {
		c.reportUnencodable(c.ctx, err)
		return
	}
	b, src := c.batch, c.src
	b.reloads.Ahead(c.ctx, b.cache.Cache, func(ctx context.Context, _ []*store.Slot) (store.Caller, error) {
		args, err := b.args.Decode(copied)
		if err != nil {
			return nil, err
		}
		reload := b.newCall(ctx, src, args)
		if err := reload.index(); err != nil {
			return nil, err
		}
		if !slices.EqualFunc(reload.elements, slots, func(e element[E, V], s *store.Slot) bool { return e.slot.Key == s.Key }) {
			return nil, errOtherKey
		}
		return reload, nil
	}, slots)
}
