package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// An eviction is a key, tag or cache as a write named it.
type eviction struct {
	family
	parts  string // with a colon before each
	whole  bool   // it names a cache, and has no parts
	scoped bool
	byHand bool
	// everyScope is the target that covers it in every scope.
	everyScope key.Target
	// wholeScope is set if it names that scope of every cache. It then has no name. inInterface is
	// the same scope in a cache whose scope has an interface type.
	wholeScope, inInterface string
}

// A doubt is an eviction that fits no reader of this process. It is checked each time that it is
// carried out, since a reader may have been declared meanwhile, and reported once.
type doubt struct {
	eviction
	// paired says that its write names the same with a scope too, as one does while a cache gets a scope.
	paired   atomic.Bool
	reported atomic.Bool
	// postponed says that Redis did not give the shapes for it.
	postponed atomic.Bool
}

func (v *eviction) fits(f form) bool {
	if v.whole {
		return f.scoped || !v.scoped
	}
	return f.scoped == v.scoped && f.fits(v.parts)
}

// note keeps an eviction for checking, unless it fits a reader here.
func (w *Write) note(v eviction) {
	if v.scoped {
		w.inScope = append(w.inScope, v)
	}
	if own, _ := w.engine.catalog.formsOf(v.family); slices.ContainsFunc(own, v.fits) || w.doubts[v] != nil {
		return
	}
	if w.doubts == nil {
		w.doubts = map[eviction]*doubt{}
	}
	w.doubts[v] = &doubt{eviction: v}
}

// allDoubts returns the write's doubts, and marks those that are paired.
func (w *Write) allDoubts() []*doubt {
	if len(w.doubts) == 0 {
		return nil
	}
	for _, v := range w.inScope {
		if v.scoped = false; w.doubts[v] != nil {
			w.doubts[v].paired.Store(true)
		}
	}
	return slices.Collect(maps.Values(w.doubts))
}

// judge says what the known shapes make of d. If it neither fits nor lacks its scope, it is unknown.
func (e *Engine) judge(d *doubt) (fits, lacksScope bool) {
	own, published := e.catalog.formsOf(d.family)
	if slices.ContainsFunc(own, d.fits) {
		return true, false
	}
	fits = slices.ContainsFunc(published, d.fits)
	if d.scoped || d.whole {
		return fits, false
	}
	allScoped := func(forms []form) bool {
		return len(forms) > 0 && !slices.ContainsFunc(forms, func(f form) bool { return !f.scoped })
	}
	if d.byHand && allScoped(own) {
		return fits, true // whatever others publish
	}
	all := slices.Concat(own, published)
	fitsInScope := func(f form) bool { return f.scoped && f.fits(d.parts) }
	return fits, !d.paired.Load() && (allScoped(all) || slices.ContainsFunc(all, fitsInScope))
}

// check holds the doubts to the readers of every process, and adds to targets what they would miss.
// It asks Redis only if one of them is unknown.
func (e *Engine) check(ctx context.Context, doubts []*doubt, targets map[key.Target]bool) {
	unknown := func(d *doubt) bool {
		fits, lacksScope := e.judge(d)
		return !fits && !lacksScope
	}
	failed := false
	if e.redis != nil && slices.ContainsFunc(doubts, unknown) {
		e.unchecked.started.Do(func() { e.spawn(e.followShapes) })
		failed = e.catalog.fetch(context.WithoutCancel(ctx), e.redis, false) != nil
	}
	for _, d := range doubts {
		if !failed || !unknown(d) {
			e.resolve(ctx, d, targets)
			continue
		}
		if d.postponed.Store(true); d.wholeScope != "" {
			e.addScope(ctx, d, targets)
		}
		if !e.unchecked.add(d) && !d.scoped {
			targets[d.everyScope] = true
		}
	}
}

func (e *Engine) resolve(ctx context.Context, d *doubt, targets map[key.Target]bool) {
	if d.wholeScope != "" {
		if !e.addScope(ctx, d, targets) && !d.reported.Swap(true) {
			e.reporter.Manager.Error(ctx, report.Fault, errNoScopes)
		}
		return
	}
	fits, lacksScope := e.judge(d)
	if lacksScope {
		targets[d.everyScope] = true
	}
	if fits && !lacksScope || d.reported.Swap(true) {
		return
	}
	reports := e.reporter.Manager
	if !d.tag {
		reports = e.reporter.Cache(d.name)
	}
	reports.Error(ctx, report.Fault, e.misfit(d, lacksScope))
}

// misfit says what is wrong with d. It quotes no part, scope or source, which are users' data.
func (e *Engine) misfit(d *doubt, lacksScope bool) error {
	what := fmt.Sprintf("cache %q", d.name)
	if d.tag {
		what = fmt.Sprintf("tag %q", d.name)
	}
	if lacksScope {
		return fmt.Errorf("an eviction of %s lacks its scope, so it evicts in every scope; give it one, with In or scope=", what)
	}
	own, published := e.catalog.formsOf(d.family)
	var known []string
	for _, f := range slices.Concat(own, published) {
		known = append(known, f.String())
	}
	if len(known) == 0 {
		return fmt.Errorf("an eviction names %s, which no reader is known to have, so it may remove nothing; check the name, and the source in From or ForSource", what)
	}
	has := form{scoped: d.scoped, parts: make([]string, strings.Count(d.parts, ":"))}.String()
	if d.whole {
		has = "a scope"
	}
	slices.Sort(known)
	return fmt.Errorf("an eviction of %s fits no known reader, so it may remove nothing; it has %s, and they have %s",
		what, has, strings.Join(slices.Compact(known), " or "))
}
