package decor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// batch is a BatchReader with the type of its elements.
type batch[S, A, E, V, R any] struct {
	entries *entries
	read    Read[A, V]
	each    func(*A) (*[]E, *E)
	load    func(context.Context, *Source[S], A) (R, error)
	split   func(ctx context.Context, args A, results R, yield func(E, V))
	join    func([]element[E, V]) R
	// A positional batch has place instead of split, and joinErrors if it returns []error.
	place      func(c *batchCall[S, A, E, V, R], asked int) error
	joinErrors func(elements []element[E, V], ofCall error) error
}

// An element is one of those that a batch was asked for.
type element[E, V any] struct {
	it    E
	first int // the index of the first element with the same key
	key   key.Entry
	// uncached elements are asked of the source each time, since their condition is false.
	uncached bool
	asked    bool

	outcome
	value V
}

// An outcome is what the cache or the source has said of an element.
type outcome struct {
	present, null bool
	gap           bool // the source of a positional batch gave nil, and no error
	// err is the element's own error. For a null, that is its notfound.
	err error
}

// errOr returns the error of the whole call for an element that has no answer.
func (e *outcome) errOr(ofCall error) error {
	if e.present || e.null || e.err != nil {
		return e.err
	}
	return ofCall
}

func (e *outcome) kind() entry.Kind {
	switch {
	case e.err != nil:
		return entry.NotFound
	case e.gap:
		return entry.Gap
	case !e.present:
		return entry.Absent
	case e.null:
		return entry.NilInMap
	default:
		return entry.Value
	}
}

// A batchCall is the engine.Call of a batch.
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
	answer    R
	answerErr error
	whole     bool
	// hasUncached says that the source has answered for the elements that are never cached.
	hasUncached bool
}

func (b *batch[S, A, E, V, R]) declare(p *Plan) *BatchReader[S, A, V, R] {
	r := &BatchReader[S, A, V, R]{Store: &Store[A, V]{b.entries}, load: b.load, get: b.get}
	b.entries.serve(p, r, func(src any) opener {
		return func(ctx context.Context, args any) (engine.Call, []key.Entry, error) {
			list, it := b.each(args.(*A))
			*list = []E{*it} // an entry's stored arguments hold its own element alone
			return b.opener(src.(*Source[S]))(ctx, args)
		}
	})
	return r
}

func (b *batch[S, A, E, V, R]) isNull(v V) bool { return b.entries.kindOf(&v) != entry.Value }

func (b *batch[S, A, E, V, R]) newCall(ctx context.Context, src *Source[S], args A) *batchCall[S, A, E, V, R] {
	if b.read.Receiver != nil {
		args = b.read.Receiver(args, src.Next)
	}
	c := &batchCall[S, A, E, V, R]{batch: b, ctx: ctx, src: src, args: args}
	c.list, c.it = b.each(&c.args)
	return c
}

func (b *batch[S, A, E, V, R]) opener(src *Source[S]) opener {
	return func(ctx context.Context, args any) (engine.Call, []key.Entry, error) {
		c := b.newCall(ctx, src, *args.(*A))
		err := c.index()
		keys := make([]key.Entry, len(c.elements))
		for i := range keys {
			keys[i] = c.elements[i].key
		}
		return c, keys, err
	}
}

// get returns answered false if the caller must ask the source its whole question.
func (b *batch[S, A, E, V, R]) get(ctx context.Context, src *Source[S], args A) (r R, answered bool, err error) {
	c := b.newCall(ctx, src, args)
	keys, forced := c.plan()
	switch {
	case len(keys) == 0:
		return r, false, nil
	case forced || mode.From(ctx).Force:
		err = b.entries.cache.Force(ctx, c, keys)
	default:
		err = b.entries.cache.GetMany(ctx, c, keys)
	}
	if err == nil && len(keys) < len(c.byKey) && !c.hasUncached {
		err = b.entries.cache.LoadUncached(ctx, c)
	}
	switch {
	case b.joinErrors != nil && !errors.Is(err, engine.ErrUnsplit):
		return b.join(c.elements), true, b.joinErrors(c.elements, err)
	case err == nil:
		return b.join(c.elements), true, nil
	case c.whole:
		return c.answer, true, c.answerErr
	default:
		return r, !errors.Is(err, engine.ErrUnsplit), err
	}
}

// argsFor returns the arguments that the expressions see for one element.
func (c *batchCall[S, A, E, V, R]) argsFor(it E) *A {
	*c.it = it
	return &c.args
}

// buildKey runs the key expression for one element. The caller frees the builder.
func (c *batchCall[S, A, E, V, R]) buildKey(it E) *key.Builder {
	k := key.Start(c.entries.cache.Head)
	c.read.Key(c.ctx, (*Key)(k), *c.argsFor(it))
	return k
}

// plan returns a key for each distinct element that may use the cache. It returns none if an
// expression fails.
func (c *batchCall[S, A, E, V, R]) plan() (keys []key.Entry, forced bool) {
	var err error
	panicked := report.Guard("a key, condition or force expression", func() {
		uses := func(it E) bool { return c.read.Condition == nil || c.read.Condition(c.ctx, *c.argsFor(it)) }
		if !slices.ContainsFunc(*c.list, uses) {
			return
		}
		if err = c.index(); err != nil {
			return
		}
		keys = make([]key.Entry, 0, len(c.byKey))
		for i := range c.elements {
			e := &c.elements[i]
			if e.uncached = e.first == i && !uses(e.it); e.first == i && !e.uncached {
				keys = append(keys, e.key)
				forced = forced || c.read.Force != nil && c.read.Force(c.ctx, *c.argsFor(e.it))
			}
		}
	})
	if err = cmp.Or(panicked, err); err != nil {
		c.entries.fault(c.ctx, err)
		return nil, false
	}
	return keys, forced
}

// index makes an element, with its key, of each item of the list.
func (c *batchCall[S, A, E, V, R]) index() error {
	c.elements, c.byKey = make([]element[E, V], len(*c.list)), make(map[string]int, len(*c.list))
	for i, it := range *c.list {
		e, k := &c.elements[i], c.buildKey(it)
		var err error
		e.key, err = c.entries.entry(c.ctx, k, &c.args)
		if err = cmp.Or(k.Err(), err); err == nil && k.ZeroScope() {
			err = errZeroScope
		}
		if k.Free(); err != nil {
			return err
		}
		first, seen := c.byKey[e.key.Name]
		if !seen {
			first, c.byKey[e.key.Name] = i, i
		}
		e.it, e.first, e.key.Index = it, first, i
	}
	return nil
}

func (c *batchCall[S, A, E, V, R]) Accept(k *key.Entry, content entry.Content) (_ entry.Content, ok bool) {
	if content.Kind == entry.Absent && c.joinErrors != nil {
		return content, false // it does not say whether this source would give a gap or notfound
	}
	e := &c.elements[k.Index]
	ok = c.entries.decode(c.ctx, &content, &e.value)
	e.present, e.null = ok && (content.Kind == entry.Value || content.Kind == entry.NilInMap), content.Null()
	if ok {
		e.err = nil
	}
	if content.Kind == entry.NotFound && c.joinErrors != nil {
		e.err = c.entries.notFoundError(c.ctx, c.argsFor(e.it))
	}
	return content, ok
}

// Load asks the source for the keys' elements, and for those that are never cached.
func (c *batchCall[S, A, E, V, R]) Load(ctx context.Context, keys []key.Entry) ([]engine.Result, error) {
	for i := range c.elements {
		c.elements[i].asked = c.elements[i].uncached
	}
	whole, results := *c.list, make([]engine.Result, len(keys))
	*c.list = nil // an entry's stored arguments hold its own element alone
	for i := range keys {
		e := &c.elements[keys[i].Index]
		stored, storable := c.entries.backgroundArgs(c.ctx, c.argsFor(e.it))
		e.asked, results[i] = true, engine.Result{Args: stored, Failed: !storable}
	}
	for i := range c.elements {
		if e := &c.elements[i]; e.asked {
			e.outcome = outcome{}
			*c.list = append(*c.list, e.it)
		}
	}
	narrowed := c.args
	c.each(&narrowed) // a list behind a pointer is now its own
	asked := len(*c.list)
	c.whole, *c.list = asked == len(whole), whole

	if c.answer, c.answerErr = c.load(ctx, c.src, narrowed); c.answerErr != nil && c.joinErrors == nil {
		if c.entries.isNotFound(c.ctx, &c.args, c.answerErr) {
			return nil, engine.ErrUnsplit // it may mean that one is missing, or that all are
		}
		return nil, c.answerErr
	}
	if err := c.distribute(asked); err != nil {
		if !errors.Is(err, engine.ErrUnsplit) {
			c.entries.fault(c.ctx, err)
		}
		return nil, engine.ErrUnsplit
	}
	c.hasUncached = true
	for i := range keys {
		if e, stored := &c.elements[keys[i].Index], results[i].Args; e.err != nil && !e.null {
			results[i] = engine.Result{Failed: true, Err: e.err}
		} else if !results[i].Failed {
			results[i] = c.entries.result(c.ctx, &keys[i], c.argsFor(e.it), e.kind(), &e.value, e.err)
			results[i].Args = stored
		}
	}
	return results, nil
}

// distribute gives each result in the answer to the element that it matches.
func (c *batchCall[S, A, E, V, R]) distribute(asked int) (err error) {
	if c.place != nil {
		return c.place(c, asked)
	}
	panicked := report.Guard("a match or key expression", func() {
		c.split(c.ctx, c.args, c.answer, func(it E, v V) {
			k := c.buildKey(it)
			defer k.Free()
			switch i, ok := c.byKey[k.Borrow()]; {
			case !ok || !c.elements[i].asked:
				err = errUnasked
			case c.elements[i].present:
				err = errTwice
			default:
				e := &c.elements[i]
				e.value, e.present = v, true
				e.null = c.entries.kindOf(&e.value) != entry.Value
			}
		})
	})
	return cmp.Or(panicked, err)
}

func (c *batchCall[S, A, E, V, R]) StaleIf(err error) bool {
	return c.entries.mayBeStale(c.ctx, &c.args, err)
}

// Copy saves a batch of just the keys' elements.
func (c *batchCall[S, A, E, V, R]) Copy(keys []key.Entry) engine.Copy {
	args := c.args
	list, _ := c.each(&args)
	*list = make([]E, len(keys))
	for i := range keys {
		(*list)[i] = c.elements[keys[i].Index].it
	}
	return c.entries.copyArgs(c.ctx, &args, keys, c.opener(c.src))
}

func (c *batchCall[S, A, E, V, R]) Adopt(call engine.Call) {
	other := call.(*batchCall[S, A, E, V, R])
	for _, theirs := range other.elements {
		e := &c.elements[c.byKey[theirs.key.Name]]
		e.value, e.outcome = theirs.value, theirs.outcome
	}
	c.answer, c.answerErr, c.whole = other.answer, other.answerErr, other.whole && len(other.elements) == len(c.elements)
}
