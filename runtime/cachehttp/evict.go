package cachehttp

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

const refills = " The source has more to do until the entries are loaded again."

func (h *handler) evictKey(caches catalog, form url.Values) (plan, error) {
	if !form.Has("key") && !form.Has("look") {
		return plan{}, badInput("Give the whole key as key, or the cache as look and each of its parts as part.")
	}
	k, known, _, err := h.keyOf(caches, form)
	if err != nil {
		return plan{}, err
	}
	p := plan{
		run:  func(ctx context.Context) error { return h.engine.EvictEntry(ctx, k) },
		next: url.Values{"key": {k.Name}}, cache: k.Family, target: k.Name,
	}
	if !known.fits(k) {
		p.question, p.effect, p.button = "Evict a key that fits no reader?", "It is probably mistyped.", "Evict it anyway"
		p.caveat = " " + noSuchShape
	}
	return p, nil
}

// evictTag takes the whole name of a tag, or the kind of one of a cache's tags and its parts.
func (h *handler) evictTag(caches catalog, query url.Values) (plan, error) {
	space, name := h.engine.Space(), query.Get("tag")
	if !query.Has("tag") {
		known, err := caches.find(query.Get("cache"))
		if err != nil {
			return plan{}, err
		}
		var forms []*form
		_, tags := known.forms()
		for _, f := range tags {
			if f.kind == query.Get("kind") {
				forms = append(forms, f)
			}
		}
		head := func(s key.Space) string { return s.TagHead(query.Get("kind")) }
		if name, _, err = typedName(head, space, known, forms, query); err != nil {
			return plan{}, err
		}
	}
	tag, err := space.ParseTag(name)
	if err != nil {
		return plan{}, badInput("That is no tag of this service: %v.", err)
	}
	what := fenceOf(space, engine.Fence{Name: tag.Name}).Label
	if tag.Scope != "" {
		what += " in the scope " + unescape(tag.Scope[1:])
	}
	caveat := " No known reader has a tag of this kind and shape, so it may be mistyped."
	for _, known := range caches.caches {
		if known.hasTag(tag) {
			caveat = ""
		}
	}
	return plan{
		question: "Evict " + what + "?", button: "Evict the tag", caveat: caveat,
		effect: "Every entry with this tag goes, from every cache." + refills,
		run:    func(ctx context.Context) error { return h.engine.EvictTag(ctx, tag) },
		next:   pageOf(query.Get("cache")), target: tag.Name, attrs: []slog.Attr{slog.String("tag", tag.Family)},
	}, nil
}

func (h *handler) evictScope(caches catalog, query url.Values) (plan, error) {
	scope := query.Get("scope")
	if scope == "" {
		return plan{}, badInput("Give the tenant's scope.")
	}
	if caches.unheard == nil && !caches.anyScoped() {
		return plan{}, badInput("No known cache has a scope, so there is no tenant to evict.")
	}
	p := plan{
		question: fmt.Sprintf("Evict the tenant %q?", scope), button: "Evict the tenant",
		effect: "All that is cached in this scope goes, from every cache." + refills,
		caveat: " The scope must match exactly, in case and in spaces. The page cannot tell whether any entry has it.",
		run:    func(ctx context.Context) error { return h.evictTenant(ctx, scope) },
		next:   pageOf(""), target: scope,
	}
	if scope != strings.TrimSpace(scope) {
		p.caveat += " This one starts or ends with a space."
	}
	return p, nil
}

// evictTenant takes the scope as text, and also as it stands in a key if it could be that.
func (h *handler) evictTenant(ctx context.Context, scope string) error {
	w := h.engine.NewWrite(ctx, h.engine.Space(), nil)
	if err := w.Scope(scope); err != nil {
		return err
	}
	if asInKey(scope) {
		w.ScopeAsInKey(scope)
	}
	return cmp.Or(w.Flush(), w.MissedScopes())
}

func (h *handler) evictCache(caches catalog, form url.Values) (plan, error) {
	known, err := caches.find(form.Get("cache"))
	if err != nil {
		return plan{}, err
	}
	p := plan{
		question: "Evict all of " + known.name + "?", button: "Evict the cache",
		effect: "Every entry of this cache goes, in every scope and source." + refills,
		run:    func(ctx context.Context) error { return h.manager.Evict(ctx, known.targets()...) },
		next:   pageOf(known.name), cache: known.name,
	}
	if caches.unheard != nil {
		p.caveat = " Redis could not be asked for the sources that only other processes have, so those are left out."
	}
	return p, nil
}

// targets returns the whole cache, in each of its sources.
func (k *knownCache) targets() []cache.Target {
	sources := k.sources()
	if len(sources) == 0 {
		sources = []string{""}
	}
	var targets []cache.Target
	for _, source := range sources {
		target := cache.All(k.name)
		for _, name := range strings.Split(source, "@")[1:] {
			target = target.From(unescape(name))
		}
		targets = append(targets, target)
	}
	return targets
}
