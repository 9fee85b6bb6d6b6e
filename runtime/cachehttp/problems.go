package cachehttp

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// The levels of a problem.
const (
	urgent  = "urgent" // users may get old values, or the source has the whole load
	warning = "warning"
	note    = "note" // somebody chose it
)

// mismatchMemory is how long a mismatch stays on the overview. Its cause is in the code, and does not pass.
const mismatchMemory = time.Hour

type problem struct {
	Kind   string   `json:"kind"`
	Level  string   `json:"level"`
	Title  string   `json:"title"`
	Advice string   `json:"advice"`
	Caches []string `json:"caches,omitempty"`
}

const mostNamed = 8

// Named returns the caches that the page links to, and More counts the rest.
func (p problem) Named() []string { return p.Caches[:min(len(p.Caches), mostNamed)] }
func (p problem) More() int       { return len(p.Caches) - len(p.Named()) }

// problems returns the gravest first.
func (h *handler) problems(caches catalog, past history) []problem {
	all, health := []problem{}, h.manager.Health()
	add := func(applies bool, p problem) {
		if applies {
			all = append(all, p)
		}
	}
	names := slices.Sorted(maps.Keys(caches.caches))
	addFor := func(p problem, applies func(*knownCache) bool) {
		for _, name := range names {
			if applies(caches.caches[name]) {
				p.Caches = append(p.Caches, name)
			}
		}
		add(len(p.Caches) > 0, p)
	}
	recent := map[string][]report.Trouble{"": h.engine.Reporter().Manager.Recent()}
	for name, c := range h.engine.Reporter().Caches {
		recent[name] = c.Recent()
	}
	had := func(name string, kind report.Kind, within time.Duration) bool {
		return slices.ContainsFunc(recent[name], func(t report.Trouble) bool { return t.Kind == kind && time.Since(t.Time) < within })
	}

	add(h.engine.Closed(), problem{Kind: "closed", Level: urgent, Title: "The manager is closed", Advice: "Every read goes to the source."})
	add(health.BreakerOpen, problem{
		Kind: "breaker_open", Level: urgent, Title: "Redis does not answer, so a breaker is open",
		Advice: "The source takes its load. This process keeps trying, and needs no restart.",
	})
	add(health.QueuedEvictions > 0, problem{
		Kind: "queued", Level: urgent, Title: plural(uint64(health.QueuedEvictions), "eviction waits", "evictions wait") + " for Redis",
		Advice: "Until then, other processes may serve old values. Do not restart this process: that would lose the queue.",
	})
	add(len(h.engine.Undelivered()) > 0, problem{
		Kind: "undelivered", Level: urgent, Title: "Only this process has a change to an override",
		Advice: "It sends the change when Redis takes it. Do not restart this process: that would lose the change.",
	})
	addFor(problem{
		Kind: "mismatch", Level: urgent, Title: "Cached values have differed from the source",
		Advice: "Some write does not evict them. The cache's page names the field.",
	}, func(k *knownCache) bool {
		return past.recent(k.name).mismatches > 0 || had(k.name, report.Mismatch, mismatchMemory)
	})
	add(health.FeedDelay >= engine.LateFeed, problem{
		Kind: "late_feed", Level: urgent,
		Title:  fmt.Sprintf("A feed of the database's changes is %v late, with %s to go", span(health.FeedDelay), plural(uint64(health.FeedBacklog), "change", "changes")),
		Advice: "Changed rows are not evicted yet. See that a process runs the feed, and what holds up the database.",
	})
	addFor(problem{
		Kind: "unfed", Level: warning, Title: "No feed evicts what these caches read",
		Advice: "They keep values only briefly, so the source has more to do. The cache's page says why.",
	}, func(k *knownCache) bool {
		return slices.ContainsFunc(k.readers, func(c *engine.Cache) bool { return c.Unfed() != nil })
	})
	addFor(problem{Kind: "load_error", Level: warning, Title: "The source has failed", Advice: "Its errors are not cached, so each read asks it again."},
		func(k *knownCache) bool { return past.recent(k.name).loadErrors > 0 })

	told := []report.Kind{report.Mismatch, report.Queued, report.LoadError}
	if health.BreakerOpen {
		told = append(told, report.BreakerOpen, report.RedisError)
	}
	for kind, about := range report.Kinds {
		if slices.Contains(told, kind) || kind == report.FeedError && slices.ContainsFunc(all, func(p problem) bool { return p.Kind == "unfed" }) {
			continue
		}
		p := problem{Kind: about.Name, Level: warning, Title: "In the last minutes: " + about.Message}
		for _, name := range names {
			if had(name, kind, window) {
				p.Caches = append(p.Caches, name)
			}
		}
		// No cache's page shows those of the manager.
		if i := slices.IndexFunc(recent[""], func(t report.Trouble) bool { return t.Kind == kind }); i >= 0 && had("", kind, window) {
			t := h.troubleOf(recent[""][i])
			p.Advice = fmt.Sprintf("Last seen %v ago. %s", t.Age, t.Error)
		}
		add(len(p.Caches) > 0 || p.Advice != "", p)
	}

	add(caches.unheard != nil && !health.BreakerOpen, problem{
		Kind: "unheard", Level: warning, Title: "Redis could not be asked just now", Advice: "Caches that only other processes have are left out.",
	})
	overrides := h.engine.Overrides()
	addFor(problem{
		Kind: "still_on", Level: warning, Title: "All caches are turned off, but these stay on",
		Advice: "Each has an override of its own that turns it on. Turn it off on its own page.",
	}, func(k *knownCache) bool { return overrides[""].Disabled && overrides[k.name].Enabled })
	addFor(problem{Kind: off, Level: note, Title: "Turned off", Advice: "Reads go to the source, and writes still evict."},
		func(k *knownCache) bool { return k.state() == off })
	addFor(problem{Kind: shadow, Level: note, Title: "In shadow", Advice: "The source answers every read, and each hit is compared with it."},
		func(k *knownCache) bool { return k.state() == shadow })
	add(describe(overrides[""]) != "", problem{Kind: "override_all", Level: note, Title: "Every cache has a live override", Advice: sentence(describe(overrides[""]))})
	addFor(problem{Kind: "override", Level: note, Title: "Changed by a live override", Advice: h.lasting()},
		func(k *knownCache) bool { return describe(overrides[k.name]) != "" })
	return all
}

type trouble struct {
	Event   string   `json:"event"`
	Age     span     `json:"age_seconds"`
	Count   uint64   `json:"count"`
	Message string   `json:"message"`
	Error   string   `json:"error,omitempty"`
	Keys    []string `json:"keys,omitempty"`
}

// troubleOf shows what the log does. Under LogKeys that may quote users' data.
func (h *handler) troubleOf(t report.Trouble) trouble {
	shown := trouble{Event: t.Kind.String(), Age: span(time.Since(t.Time)), Count: uint64(t.Count), Message: sentence(t.Message)}
	if h.ShowValues || !h.engine.Reporter().LogKeys {
		shown.Error, shown.Keys = t.Error, t.Keys
	} else if t.Error != "" {
		shown.Error = "The log has the error. It may quote users' data, so it is shown only with ShowValues."
	}
	return shown
}
