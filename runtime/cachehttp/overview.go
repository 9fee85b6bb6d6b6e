package cachehttp

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/engine"
)

type overview struct {
	Process  string    `json:"process"`
	Problems []problem `json:"problems"`
	// Window is the time that the figures cover.
	Window span    `json:"window_seconds"`
	Total  figures `json:"total"`
	Graphs *graphs `json:"graphs,omitempty"`
	// LocalBytes is what the local tier has allocated.
	LocalBytes   int   `json:"local_bytes"`
	LocalObjects int   `json:"local_objects"`
	Caches       []row `json:"caches"`

	Filter string `json:"-"`
	Order  string `json:"-"`
	// AllOff says that the override of every cache turns them off.
	AllOff bool `json:"-"`
	// Overridden says that there is such an override, whatever it does.
	Overridden bool `json:"-"`
	Known      int  `json:"-"`
}

func (*overview) page() (name, title string) { return "overview", "Caches" }

// The states of a cache.
const (
	on        = "on"
	off       = "off"
	shadow    = "shadow"
	elsewhere = "elsewhere" // this process has no reader
)

type row struct {
	Name  string `json:"name"`
	State string `json:"state"`
	figures
	LocalBytes int     `json:"local_bytes"`
	Graphs     *graphs `json:"graphs,omitempty"`
}

func (k *knownCache) state() string {
	if len(k.readers) == 0 {
		return elsewhere
	}
	// The want of a feed may have turned off only some of its readers.
	switch i := slices.IndexFunc(k.readers, func(c *engine.Cache) bool { return !c.Policy().Disabled }); {
	case i < 0:
		return off
	case k.readers[i].Policy().Verify >= 1:
		return shadow
	}
	return on
}

func (h *handler) rowOf(known *knownCache, past history) row {
	name := known.name
	return row{
		Name: name, State: known.state(), figures: figuresOf(past.recent(name), h.keyCost(name, past)),
		LocalBytes: h.engine.Local().SizeOf(name), Graphs: graphsOf(past, func(s sample) counts { return s.caches[name] }),
	}
}

func (h *handler) keyCost(name string, past history) time.Duration {
	total, counted := past.now().caches[name]
	if !counted {
		return 0 // asking for its counters would make them, and so add it to Stats
	}
	return keyCost(h.engine.Reporter().Cache(name), total)
}

// orders give the figure by which rows fall.
var orders = map[string]func(*row) float64{
	"name":  func(*row) float64 { return 0 },
	"reads": func(r *row) float64 { return float64(r.Reads) },
	"hits": func(r *row) float64 { // the worst first
		if !r.Asked() {
			return -1
		}
		return 1 - r.HitRatio
	},
	"loads":      func(r *row) float64 { return float64(r.Loads) },
	"saved":      func(r *row) float64 { return float64(r.Saved) },
	"bytes":      func(r *row) float64 { return float64(r.LocalBytes) },
	"mismatches": func(r *row) float64 { return float64(r.Mismatches) },
}

func (h *handler) overview(caches catalog, query url.Values) (view, error) {
	past, health, ofAll := h.sampler.history(), h.manager.Health(), h.engine.Overrides()[""]
	v := &overview{
		Process: process(), Problems: h.problems(caches, past), Window: span(past.length()),
		Total: figuresOf(past.now().all.minus(past[0].all), 0), Graphs: graphsOf(past, func(s sample) counts { return s.all }),
		LocalBytes: health.LocalBytes, LocalObjects: health.LocalObjects, Caches: []row{},
		Filter: strings.TrimSpace(query.Get("filter")), Order: cmp.Or(query.Get("sort"), "reads"),
		AllOff: ofAll.Disabled, Overridden: describe(ofAll) != "", Known: len(caches.caches),
	}
	figure := orders[v.Order]
	if figure == nil {
		return nil, badInput("Caches cannot be sorted by %q. Give name, reads, hits, loads, saved, bytes or mismatches.", v.Order)
	}
	for name, known := range caches.caches {
		r := h.rowOf(known, past)
		if v.Total.Saved += r.Saved; strings.Contains(strings.ToLower(name), strings.ToLower(v.Filter)) {
			v.Caches = append(v.Caches, r)
		}
	}
	slices.SortFunc(v.Caches, func(a, b row) int {
		return cmp.Or(cmp.Compare(figure(&b), figure(&a)), strings.Compare(a.Name, b.Name))
	})
	return v, nil
}

// Well reports whether nothing is wrong, though there may be things to know.
func (v *overview) Well() bool { return len(v.Problems) == 0 || v.Problems[0].Level == note }

// A column is a heading of the table, which sorts it.
type column struct{ Title, Link, Sorted string }

// Columns returns the headings.
func (v *overview) Columns() (columns []column) {
	for _, c := range [][2]string{
		{"name", "Cache"}, {"reads", "Reads"}, {"hits", "Hit ratio"}, {"loads", "Loads"},
		{"saved", "Time saved"}, {"bytes", "Local size"}, {"mismatches", "Verified"},
	} {
		query := url.Values{"sort": {c[0]}}
		if v.Filter != "" {
			query.Set("filter", v.Filter)
		}
		next := column{Title: c[1], Link: "?" + query.Encode()}
		if c[0] == v.Order {
			if next.Sorted = "descending"; c[0] == "name" || c[0] == "hits" {
				next.Sorted = "ascending"
			}
		}
		columns = append(columns, next)
	}
	return columns
}
