package cachetest

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/mode"
)

// mu guards every watcher, since parallel tests may share a database. No source is called under it.
var mu sync.Mutex

// A moment orders what happens in all watchers.
type moment uint64

var clock moment

func now() moment {
	clock++
	return clock
}

// A watcher follows the calls through one manager. It judges an entry only from a read that met no
// write, and holds up no call: when another begins, it stops checking until that has ended too.
type watcher struct {
	t testing.TB
	options
	// output guards said, and is held beside mu to set closed. A fault may be logged under mu or not.
	output sync.Mutex
	said   map[string]bool
	closed bool

	readers []reader
	seen    []value // oldest first
	calls   []*call // the latest that have ended
	entries entries
	rounds  int
	// resting holds, for a reader that missed its deadline, the round in which it is primed again.
	resting map[*engine.Cache]int

	// active counts the calls in flight that are no reads, and changed is when one last began or ended.
	active  int
	changed moment
	txs     map[*mode.Tx]bool
	stretch *stretch

	neighbours
}

// A reader is a cacheable method, and the decorator through which it is primed.
type reader struct {
	cache  *engine.Cache
	source any
}

// A stretch is the time from one quiet moment to the next: one call, a transaction, or calls that overlap.
type stretch struct {
	began   moment
	calls   []*call
	evicted map[string]bool
}

// mostCalls bounds the calls that can be blamed. The latest are kept.
const mostCalls = 64

// A call is one that is not a read.
type call struct {
	ctx    context.Context
	site   site
	method string // "Repo.Rename"
	text   string // with its arguments
	values []value
	ended  moment
}

func newWatcher(t testing.TB) *watcher {
	return &watcher{
		t: t, said: map[string]bool{}, resting: map[*engine.Cache]int{}, txs: map[*mode.Tx]bool{},
		entries: entries{byName: map[string]*state{}}, neighbours: neighbours{evictedElsewhere: map[string]moment{}},
	}
}

// Bound implements engine.Watcher.
func (w *watcher) Bound(readers []*engine.Cache, source any, tx *mode.Tx) {
	mu.Lock()
	defer mu.Unlock()
	if w.enter(tx); tx != nil {
		return // its connection ends with the transaction
	}
	for _, c := range readers {
		if c.Method != nil && !slices.ContainsFunc(w.readers, func(r reader) bool { return r.cache == c }) {
			w.readers = append(w.readers, reader{c, source})
		}
	}
}

// Call implements engine.Watcher.
func (w *watcher) Call(ctx context.Context, tx *mode.Tx, signature string, args []any) func(...any) {
	if ctx == nil {
		ctx = context.Background() // a method with no directive may never look at it
	}
	m := mode.From(ctx)
	if signature != "" && (m.InLoad || m.Primed) {
		return func(...any) {} // part of a read; if it evicts, that is announced by itself
	}
	var c *call
	method, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	names := strings.Split(params, ", ")
	if signature != "" {
		c = &call{ctx: ctx, site: here(), method: method, text: showCall(method, args), values: valuesOfArgs(names, args)}
	}

	mu.Lock()
	w.enter(tx, m.Tx)
	first := w.quiet()
	w.active++
	if w.changed = now(); w.stretch == nil {
		w.stretch = &stretch{began: w.changed, evicted: map[string]bool{}}
	}
	s, changed := w.stretch, w.changed
	if c != nil {
		s.calls = append(s.calls[max(len(s.calls)-mostCalls+1, 0):], c)
		w.remember(c.values)
	}
	mu.Unlock()
	if first && c != nil {
		w.prime(round{stretch: s, since: changed, ctx: ctx})
	}

	return func(results ...any) {
		var later []value
		if c != nil {
			later = append(valuesOfArgs(names, args), valuesOfResults(results)...) // it may have filled in an argument
		}
		mu.Lock()
		if w.changed = now(); c != nil {
			c.values, c.ended = append(c.values, later...), w.changed
			w.calls = append(w.calls[max(len(w.calls)-mostCalls+1, 0):], c)
			w.remember(later)
		}
		mu.Unlock()
		w.leave()
	}
}

// leave ends a call or a transaction. The last to end checks the stretch, and again if calls came
// and went meanwhile.
func (w *watcher) leave() {
	mu.Lock()
	defer mu.Unlock()
	for tries, checked := 3, moment(0); tries > 0 && checked != w.changed && w.active == 1 && !w.inTx(); tries-- {
		s := w.stretch
		if s == nil || len(s.calls) == 0 {
			break
		}
		checked = w.changed
		r := round{stretch: s, since: checked, ctx: s.calls[len(s.calls)-1].ctx, after: true}
		unlocked(func() { w.prime(r) })
	}
	if w.active--; w.quiet() {
		w.stretch, w.lastQuiet = nil, now()
	}
	w.reportSettled()
}

func unlocked(f func()) {
	mu.Unlock()
	defer mu.Lock()
	f()
}

// enter notes open transactions. A manager learns of one only from a call in it.
func (w *watcher) enter(txs ...*mode.Tx) {
	for _, tx := range txs {
		if !tx.Open() || w.txs[tx] {
			continue
		}
		w.txs[tx], w.changed = true, now()
		tx.AfterEnd(func() {
			mu.Lock()
			w.active++
			w.changed = now()
			mu.Unlock()
			w.leave()
		})
	}
}

func (w *watcher) inTx() bool {
	for tx := range w.txs {
		if !tx.Open() {
			delete(w.txs, tx)
		}
	}
	return len(w.txs) > 0
}

func (w *watcher) quiet() bool { return w.active == 0 && !w.inTx() }

// Evicted implements engine.Watcher.
func (w *watcher) Evicted(ctx context.Context, targets []key.Target) {
	if ctx.Value(discarding{}) != nil {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	at := now()
	for _, target := range targets {
		if w.stretch != nil {
			w.stretch.evicted[target.Name] = true
		}
		if s := w.entries.byName[target.Name]; s != nil {
			s.evicted = true
		}
		w.tellNeighbours(target.Name, at)
	}
}

// A look is one read, in its context.
type look struct {
	probe *probe
	began moment
	quiet bool
	site  site
	// found collects what a primed read finds.
	found []engine.Comparison
}

type lookKey struct{ *watcher }

// Read implements engine.Watcher.
func (w *watcher) Read(ctx context.Context, c *engine.Cache, source any, tx *mode.Tx, args any) context.Context {
	m := mode.From(ctx)
	if m.Primed {
		return ctx
	}
	copied := reflect.New(c.Declared().Args).Elem()
	if args != nil {
		copied.Set(reflect.ValueOf(args))
	}
	p := &probe{reader: reader{c, source}, ctx: ctx, args: copied, own: true}
	for _, param := range p.params() {
		param.v.Set(clone(param.v))
	}
	l, values := &look{probe: p, site: here()}, p.values()

	mu.Lock()
	defer mu.Unlock()
	w.enter(tx, m.Tx)
	w.remember(values)
	l.began, l.quiet = now(), w.quiet()
	return context.WithValue(ctx, lookKey{w}, l)
}

// Compared implements engine.Watcher.
func (w *watcher) Compared(ctx context.Context, c *engine.Cache, found engine.Comparison) {
	l, _ := ctx.Value(lookKey{w}).(*look)
	m := mode.From(ctx)
	var values []value
	if v, ok := c.Value(found.Source); ok && !m.Primed {
		values = valuesOfResults([]any{v})
	}

	mu.Lock()
	defer mu.Unlock()
	switch {
	case l == nil || w.closed:
	case m.Primed && m.InLoad:
		w.entries.note(nil, found, l.began) // the source of a primed read made it
	case m.Primed:
		w.entries.note(l.probe.asPrimed(), found, l.began)
		l.found = append(l.found, found)
	default:
		w.remember(values)
		s := w.entries.note(l.probe, found, l.began)
		w.entries.touch(s)
		if found.Difference != nil && l.quiet {
			w.judgeRead(l, found, s)
		}
		w.reportSettled()
	}
}

func (w *watcher) close() {
	mu.Lock()
	defer mu.Unlock()
	w.awaitNeighbours()
	if w.inTx() && !w.t.Skipped() {
		const text = "a transaction is still open, so its writes were not evicted and nothing was checked after it began"
		w.fail(finding{id: text, lines: []string{text, "defer the func that cache.WithTx returned"}})
	}
	for _, name := range w.spared {
		if !slices.ContainsFunc(w.readers, func(r reader) bool { return r.cache.Declared().Policy.Name == name }) {
			w.logOnce("NoPriming names %q, and no decorator of this test reads such a cache", name)
		}
	}
	w.part()
	w.output.Lock()
	defer w.output.Unlock()
	w.closed = true
}
