package cachehttp

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

const evictedFirst = " A cache that leaves shadow is evicted first."

// logged returns the name of an override as the log has it.
func logged(name string) string { return cmp.Or(name, engine.EveryCache) }

// overridden returns the cache that a form names, and what to call it. "" is every cache, but must be given.
func overridden(caches catalog, form url.Values) (name, called string, err error) {
	if !form.Has("cache") {
		return "", "", badInput("Give the cache, or an empty one for every cache.")
	}
	if name = form.Get("cache"); name != "" {
		_, err = caches.find(name)
	}
	return name, cmp.Or(name, "all caches"), err
}

func (h *handler) turnOff(caches catalog, form url.Values) (plan, error) {
	name, called, err := overridden(caches, form)
	p := plan{
		question: "Turn " + called + " off?", button: "Turn off",
		effect: "Each read will go to the source, so make sure that it can take them.",
		run: func(ctx context.Context) error {
			return h.engine.OverrideFields(ctx, name, policy.Override{Disabled: true}, engine.SwitchField)
		},
		next: pageOf(name), cache: logged(name),
	}
	if name == "" {
		p.caveat = h.exceptions("stay on", func(o policy.Override) bool { return o.Enabled })
	}
	return p, err
}

// turnOn only takes back an override that turned the cache off, if that is enough. One that turned it
// on would stay, and lie over a later Options.Disabled and over "turn all caches off".
func (h *handler) turnOn(caches catalog, form url.Values) (plan, error) {
	name, called, err := overridden(caches, form)
	if err != nil {
		return plan{}, err
	}
	p := plan{
		question: "Turn " + called + " on?", button: "Turn on",
		effect: "What was cached before is evicted first. Then it caches again. Verify stays as it is, so a cache in shadow stays in shadow.",
		next:   pageOf(name), cache: logged(name),
	}
	var o policy.Override
	if name == "" {
		p.caveat = " Caches that Options turns off stay off." + h.exceptions("stay off", func(o policy.Override) bool { return o.Disabled })
	} else {
		// With no word from Redis, other processes may have other Options.
		o.Enabled = caches.unheard != nil && !h.engine.Overrides()[name].Disabled || h.offBelowOverride(caches.caches[name])
	}
	p.run = func(ctx context.Context) error { return h.engine.OverrideFields(ctx, name, o, engine.SwitchField) }
	return p, nil
}

// offBelowOverride reports whether some process may have the cache off with no live override of its name.
func (h *handler) offBelowOverride(known *knownCache) bool {
	unknown := len(known.readers) == 0 && len(known.shapes) == 0
	inOptions := unknown || h.engine.OffInOptions(known.name) || slices.ContainsFunc(known.shapes, func(s backend.Shape) bool { return s.Off })
	return h.engine.Overrides()[""].Over(policy.Override{Disabled: inOptions}).Disabled
}

// switches reports whether some process has the cache on, and whether some has it off, by its Options and
// the live overrides. A cache that is off only for want of a feed counts as on, since it comes back by itself.
func (h *handler) switches(known *knownCache) (someOn, someOff bool) {
	overrides := h.engine.Overrides()
	live := overrides[known.name].Over(overrides[""])
	var inOptions []bool
	if len(known.readers) > 0 {
		inOptions = append(inOptions, h.engine.OffInOptions(known.name))
	}
	for _, shape := range known.shapes {
		inOptions = append(inOptions, shape.Off)
	}
	if inOptions == nil {
		inOptions = []bool{false, true}
	}
	for _, disabled := range inOptions {
		disabled = live.Over(policy.Override{Disabled: disabled}).Disabled
		someOn, someOff = someOn || !disabled, someOff || disabled
	}
	return someOn, someOff
}

// exceptions names the caches whose own override lies over a change to every cache.
func (h *handler) exceptions(state string, stays func(policy.Override) bool) string {
	var names []string
	for name, o := range h.engine.Overrides() {
		if name != "" && stays(o) {
			names = append(names, name)
		}
	}
	if slices.Sort(names); names == nil {
		return ""
	}
	return fmt.Sprintf(" These %s, by overrides of their own: %s.", state, strings.Join(names, ", "))
}

func (h *handler) setVerify(caches catalog, form url.Values) (plan, error) {
	name, called, err := overridden(caches, form)
	if err != nil {
		return plan{}, err
	}
	p := plan{button: "Set Verify", next: pageOf(name), cache: logged(name)}
	text := strings.TrimSpace(form.Get("share"))
	share, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64) // a phone's keys may have only the comma
	switch {
	case text == "" && form.Has("share"):
		p.question, p.effect = "Set Verify of "+called+" back to what the code says?", "The override no longer sets it."
	case err != nil || !(share >= 0 && share <= 1):
		return plan{}, badInput("Verify must be a share from 0 to 1, such as 0.01, and not %q.", text)
	case share == 0:
		p.question, p.effect, share = "Stop verifying "+called+"?", "No hit will be compared with the source.", -1
	case share == 1:
		p.question, p.effect = "Put "+called+" in shadow?", "The source will answer each read, so make sure that it can take them."
	default:
		p.question = fmt.Sprintf("Verify %s of the hits of %s?", percent(share), called)
		p.effect = "That share of the hits will go to the source and be compared with it."
	}
	if share != 1 {
		p.effect += evictedFirst
	}
	if name == "" {
		p.caveat = h.exceptions("keep their Verify", func(o policy.Override) bool { return o.Verify != 0 })
	}
	p.attrs = []slog.Attr{slog.String("share", text)}
	p.run = func(ctx context.Context) error {
		return h.engine.OverrideFields(ctx, name, policy.Override{Verify: share}, engine.VerifyField)
	}
	return p, nil
}

func (h *handler) removeOverride(caches catalog, form url.Values) (plan, error) {
	name, called, err := overridden(caches, form)
	p := plan{
		question: "Remove the live override of " + called + "?", button: "Remove the override",
		effect: "It is now: " + cmp.Or(describe(h.engine.Overrides()[name]), "none, as far as this process knows") +
			". Without it a cache may come on or leave shadow, and is then evicted first. Or it may go off, and the source takes every read.",
		run:  func(ctx context.Context) error { return h.engine.Override(ctx, name, policy.Override{}) },
		next: pageOf(name), cache: logged(name),
	}
	if known := caches.caches[name]; known != nil && len(known.readers) == 0 && len(known.shapes) == 0 {
		p.next = pageOf("") // the override was all that was known of it
	}
	return p, err
}
