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
		effect: "In every process, each read will go to the source, so make sure that it can take them. This lasts through restarts and deploys.",
		run: func(ctx context.Context) error {
			return h.engine.OverrideFields(ctx, name, policy.Override{Disabled: true}, engine.SwitchField)
		},
		next: pageOf(name), cache: name,
	}
	if name == "" {
		p.effect += h.exceptions("on", func(o policy.Override) bool { return o.Enabled })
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
		effect: "What was cached before is evicted first. Then every process caches again.",
		next:   pageOf(name), cache: name,
	}
	var o policy.Override
	if name == "" {
		p.effect += " Caches that Options turns off stay off." + h.exceptions("off", func(o policy.Override) bool { return o.Disabled })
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
	return fmt.Sprintf(" These stay %s, by overrides of their own: %s.", state, strings.Join(names, ", "))
}

func (h *handler) setVerify(caches catalog, form url.Values) (plan, error) {
	name, called, err := overridden(caches, form)
	if err != nil {
		return plan{}, err
	}
	p := plan{button: "Set Verify", next: pageOf(name), cache: name}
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
		p.question, p.effect = "Put "+called+" in shadow?", "In every process the source will answer each read, so make sure that it can take them."
	default:
		p.question = fmt.Sprintf("Verify %s of the hits of %s?", percent(share), called)
		p.effect = "In every process, that share of the hits will go to the source and be compared with it."
	}
	p.attrs = []slog.Attr{slog.String("share", text)}
	p.run = func(ctx context.Context) error {
		return h.engine.OverrideFields(ctx, name, policy.Override{Verify: share}, engine.VerifyField)
	}
	return p, nil
}
