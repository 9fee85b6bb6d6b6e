package engine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/keypart"
	"github.com/cachegen/cachegen/runtime/internal/mode"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// Placement is what decorator options choose.
type Placement struct {
	space key.Space
	tx    *mode.Tx
	err   error
}

// Place returns the placement of a decorator with no options.
func (e *Engine) Place() Placement { return Placement{space: e.space} }

// From moves the decorator to a source of its own.
func (p *Placement) From(source string) { p.space = p.space.From(source) }

// Named moves it to an instantiation of a generic interface.
func (p *Placement) Named(name string) { p.space = p.space.Named(name) }

// Within binds the decorator to a transaction.
func (p *Placement) Within(tx *mode.Tx) { p.tx = tx }

// Fail makes the decorator's constructor fail.
func (p *Placement) Fail(err error) { p.err = err }

// Result returns what the options chose.
func (p *Placement) Result() (key.Space, *mode.Tx, error) { return p.space, p.tx, p.err }

type bindingKey struct {
	caches reflect.Type
	space  key.Space
}

// A Binding is the caches of one interface for one source.
type Binding struct {
	Caches  any
	Readers []*Cache
	// Background holds a func for each background cache, to be given the source that reloads it.
	Background []func(source any)
	Started    sync.Once
}

// A Plan collects the readers of one interface.
type Plan struct {
	engine  *Engine
	space   key.Space
	readers []*Cache
	binding Binding
	errs    []error
}

// Reader is what a generated reader declares.
type Reader struct {
	Policy policy.Policy // not resolved
	Method string
	Batch  bool
	// NoContext says that the method takes no context, and NoError that it can return no error of ours.
	NoContext, NoError bool
	// Params names the parameters in Args. It is nil in a file of the first release, which lacks Writes too.
	Params           []string
	Writes, Eventual bool
	Args, Value      reflect.Type
	// Decode is nil if values are never encoded.
	Decode      func(payload string) (any, error)
	Layout      string
	Codec       string
	Parts       []any // constants, or nil
	Fingerprint uint64
	Job         uint64
	// Reads is what its reads options name, and LateReads those of them that use the result.
	Reads, LateReads []key.Column
}

// Bind returns the binding of the given type of caches, which declare makes on first use.
func (e *Engine) Bind(caches reflect.Type, space key.Space, declare func(*Plan) any) (*Binding, error) {
	id := bindingKey{caches, space}
	if b, ok := e.bindings.Load(id); ok {
		return b.(*Binding), nil
	}
	// Outside the lock, since a codec expression is users' code.
	p := &Plan{engine: e, space: space}
	p.binding.Caches = declare(p)

	b, err := e.adopt(id, p)
	if b == &p.binding {
		e.checkOverrides(p.readers) // outside the lock too, since it calls the hooks
		e.expectFeeds(space, p.readers)
	}
	return b, err
}

// adopt makes the plan's readers those of the engine, unless another plan for id came first.
func (e *Engine) adopt(id bindingKey, p *Plan) (*Binding, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if b, ok := e.bindings.Load(id); ok {
		return b.(*Binding), nil
	}
	for _, c := range p.readers {
		for _, other := range e.readers[c.Head] {
			if err := c.conflict(other); err != nil {
				p.Fail(c.reader.Method, err)
				break
			}
		}
	}
	if err := errors.Join(p.errs...); err != nil {
		return nil, err
	}
	for _, c := range p.readers {
		c.configure()
		e.readers[c.Head] = append(e.readers[c.Head], c)
	}
	e.publish(p.readers)
	p.binding.Readers = p.readers
	e.bindings.Store(id, &p.binding)
	return &p.binding, nil
}

// Engine returns the engine that the plan is for.
func (p *Plan) Engine() *Engine { return p.engine }

// Fail makes the constructor fail.
func (p *Plan) Fail(method string, err error) {
	p.errs = append(p.errs, fmt.Errorf("cachegen: %s: %w", method, err))
}

// OnStart has start called with the first source that is built outside a transaction.
func (p *Plan) OnStart(start func(source any)) {
	p.binding.Background = append(p.binding.Background, start)
}

// Declare resolves a reader's settings.
func (p *Plan) Declare(r Reader) *Cache {
	e, name := p.engine, r.Policy.Name
	r.Policy.Shared = r.Policy.Shared && e.redis != nil
	c := &Cache{
		Head: p.space.Head(name), Report: e.reporter.Cache(name),
		engine: e, reader: r, all: p.space.All(name, ""), home: e.memory,
	}
	c.allKeys = c.all.Keys()
	c.writes.Store(r.Writes)
	// No live override counts here, so that one can neither stop a program nor hide its mistake.
	var err error
	if c.configured, err = r.Policy.Resolve(e.config.Settings.Defaults, e.config.Settings.Overrides[name]); err != nil {
		p.Fail(r.Method, err)
	}
	c.settings.Store(&settings{Cache: backend.Cache{Policy: c.configured, Space: p.space}}) // until it is adopted
	if r.Policy.Immutable && e.config.Local.Shares[name] > 0 {
		p.Fail(r.Method, fmt.Errorf("Options.Caches[%q].LocalBytes has no effect on an immutable cache; remove it, and use Options.LocalObjects", name))
	}
	if r.Policy.Shared {
		c.home = e.redis
	} else {
		e.follow(e.life) // a put may keep an entry here before any read
	}
	if r.NoContext {
		e.hasNoContext.Store(true)
	}
	p.readers = append(p.readers, c)
	return c
}

func (c *Cache) conflict(with *Cache) error {
	ours, other := &c.reader, &with.reader
	if ours.Policy.Scoped != other.Policy.Scoped || !slices.EqualFunc(ours.Parts, other.Parts, couldBeEqual) {
		return nil
	}
	const advice = "give one of them another name, or build one with cache.ForSource"
	if ours.Value != other.Value {
		return fmt.Errorf("cache %q holds %v here and %v in %s, under keys that could be equal; %s",
			ours.Policy.Name, ours.Value, other.Value, other.Method, advice)
	}
	if setting := c.configured.Differs(&with.configured); setting != "" || ours.Codec != other.Codec {
		if setting == "" {
			setting = "codec"
		}
		return fmt.Errorf("cache %q has another %s in %s, under keys that could be equal; make the settings agree, %s",
			ours.Policy.Name, setting, other.Method, advice)
	}
	return nil
}

func couldBeEqual(a, b any) bool {
	if a == nil || b == nil {
		return true
	}
	textA, _ := keypart.AppendAny(nil, a) // a constant always has a text
	textB, _ := keypart.AppendAny(nil, b)
	return string(textA) == string(textB)
}
