package cachehttp

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/internal/engine"
)

// A plan is an action whose input has been checked.
type plan struct {
	// question is asked first, unless it is empty. effect says what will follow.
	question, effect, button string
	run                      func(context.Context) error
	// caveat says what it leaves undone. It is part of the question, and of the answer to a script.
	caveat string
	// next is the query of the view that follows.
	next url.Values

	// These are logged, but target only where keys may be.
	cache, target string
	attrs         []slog.Attr
}

var actions = map[string]struct {
	plan func(*handler, catalog, url.Values) (plan, error)
	done string
	// lasts says that it changes an override.
	lasts bool
}{
	"evict-key":   {(*handler).evictKey, "The key has been evicted.", false},
	"evict-tag":   {(*handler).evictTag, "The tag has been evicted.", false},
	"evict-scope": {(*handler).evictScope, "Whatever had exactly that scope has been evicted.", false},
	"evict-cache": {(*handler).evictCache, "The cache has been evicted.", false},
	"off":         {(*handler).turnOff, "Turned off.", true},
	"on":          {(*handler).turnOn, "Turned on.", true},
	"verify":      {(*handler).setVerify, "Verify has been set.", true},
	"remove":      {(*handler).removeOverride, "The override has been removed.", false},
}

// done says what the named action did, or returns "" if there is none of that name.
func (h *handler) done(action string) string {
	if text := actions[action].done; text != "" {
		return text + " " + h.reach()
	}
	return ""
}

// reach says which processes an action changes.
func (h *handler) reach() string {
	if !h.engine.HasRedis() {
		return "There is no Redis, so the change holds in this process alone."
	}
	return "The change reaches every process within a second."
}

// lasting says how long an override holds.
func (h *handler) lasting() string {
	if !h.engine.HasRedis() {
		return "An override ends with the process."
	}
	return "An override lasts through restarts and deploys."
}

// A question is the view that asks before a broad action.
type question struct {
	Question string `json:"question"`
	Effect   string `json:"effect"`
	Message  string `json:"error"`

	Button, Back string     `json:"-"`
	Form         url.Values `json:"-"`
}

func (q *question) page() (name, title string) { return "question", q.Question }

// An outcome follows an action. A browser is sent on to next instead.
type outcome struct {
	Done string `json:"done"`
	next string
}

func (*outcome) page() (name, title string) { return "", "" }

func (h *handler) act(ctx context.Context, r *http.Request) (view, error) {
	if !h.Writable {
		return nil, refuse(http.StatusForbidden, "This page only looks. Actions need cachehttp.Options.Writable.")
	}
	if err := h.origins.Check(r); err != nil {
		return nil, refuse(http.StatusForbidden, "Actions must come from this page: %v.", err)
	}
	if err := r.ParseForm(); err != nil {
		return nil, badInput("The form cannot be read: %v.", err)
	}
	form, name := r.PostForm, r.PostForm.Get("action")
	action, ok := actions[name]
	if !ok {
		return nil, badInput("There is no action %q. Post a form whose action is evict-key, evict-tag, evict-scope, evict-cache, off, on, verify or remove.", name)
	}
	if h.engine.Closed() {
		return nil, engine.ErrClosed
	}
	p, err := action.plan(h, h.catalog(ctx), form)
	if err != nil {
		return nil, err
	}
	if p.question != "" && form.Get("confirm") != "yes" {
		form.Del("confirm")
		if p.effect += p.caveat + " " + h.reach(); action.lasts {
			p.effect += " " + h.lasting()
		}
		return &question{
			Question: p.question, Effect: p.effect, Button: p.button, Back: "?" + p.next.Encode(), Form: form,
			Message: "Nothing has been done. To go ahead, post it again with confirm=yes.",
		}, nil
	}

	err = p.run(ctx)
	h.log(r, name, &p, err)
	if errors.Is(err, cache.ErrUnavailable) {
		return nil, refuse(http.StatusServiceUnavailable, "Only this process has it so far, because Redis did not take it. "+
			"This process keeps trying, so do not restart it. (%v)", err)
	} else if err != nil {
		return nil, badInput("%s", sentence(err.Error()))
	}
	p.next.Set("done", name)
	return &outcome{Done: h.done(name) + p.caveat, next: "?" + p.next.Encode()}, nil
}

func (h *handler) log(r *http.Request, action string, p *plan, err error) {
	attrs := []slog.Attr{slog.String("action", action)}
	if p.cache != "" {
		attrs = append(attrs, slog.String("cache", p.cache))
	}
	attrs = append(append(attrs, p.attrs...), slog.String("from", r.RemoteAddr))
	if err != nil {
		attrs = append(attrs, slog.String("error", err.Error()))
	}
	reporter := h.engine.Reporter()
	if p.target != "" && reporter.LogKeys {
		attrs = append(attrs, slog.String("key", p.target))
	}
	reporter.Log(r.Context(), slog.LevelWarn, "an action on the page", attrs...)
}

// pageOf returns the query of a cache's view, or for "" that of the overview.
func pageOf(name string) url.Values {
	if name == "" {
		return url.Values{}
	}
	return url.Values{"cache": {name}}
}
