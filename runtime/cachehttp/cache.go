package cachehttp

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/engine"
)

type cacheView struct {
	row
	Window span `json:"window_seconds"`
	// Total is since the process started, Uptime ago.
	Total  figures `json:"total"`
	Uptime span    `json:"uptime_seconds"`

	Keys    []formView `json:"keys"`
	Tags    []formView `json:"tags,omitempty"`
	Sources []source   `json:"sources,omitempty"`

	// Override is its live override, in words.
	Override string    `json:"override,omitempty"`
	Settings []setting `json:"settings,omitempty"`
	Readers  []reader  `json:"readers"`
	Writers  []writer  `json:"writers"`
	Trouble  []trouble `json:"trouble"`

	// OnSomewhere and OffSomewhere say what Options and the overrides make of it in the known processes.
	OnSomewhere  bool `json:"-"`
	OffSomewhere bool `json:"-"`
}

func (v *cacheView) page() (name, title string) { return "cache", v.Name }

// A formView is a form of keys or tags, to be filled in.
type formView struct {
	Kind    string   `json:"kind,omitempty"`
	Pattern string   `json:"pattern"`
	Methods []string `json:"methods,omitempty"`
	Fields  []field  `json:"fields"`
	// Sources is empty if there is only the default one.
	Sources []source `json:"-"`
}

type source struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type reader struct {
	Method string `json:"method"`
	Type   string `json:"type"`
	Batch  bool   `json:"batch,omitempty"`
	// Elsewhere says that this process has its declaration only so as to put.
	Elsewhere bool     `json:"elsewhere,omitempty"`
	Reads     []string `json:"reads,omitempty"`
	Unfed     string   `json:"unfed,omitempty"`
}

type writer struct {
	Method string `json:"method"`
	Does   string `json:"does"`
	Calls  uint64 `json:"calls"`
	Age    span   `json:"age_seconds"`
}

func (h *handler) cacheView(caches catalog, name string) (view, error) {
	known, err := caches.find(name)
	if err != nil {
		return nil, err
	}
	past := h.sampler.history()
	v := &cacheView{
		row: h.rowOf(known, past), Window: span(past.length()),
		Total: figuresOf(past.now().caches[name], h.keyCost(name, past)), Uptime: span(past.now().at),
		Keys: []formView{}, Override: describe(h.engine.Overrides()[name]), Settings: settingsOf(known),
		Readers: readersOf(known), Writers: h.writersOf(known), Trouble: []trouble{},
	}
	v.OnSomewhere, v.OffSomewhere = h.switches(known)
	if sources := known.sources(); !slices.Equal(sources, []string{""}) {
		for _, text := range sources {
			v.Sources = append(v.Sources, source{sourceName(text), text})
		}
	}
	head := h.engine.Space().Head(name)
	if len(v.Sources) > 0 {
		head += "@‹source›"
	}
	keys, tags := known.forms()
	for _, f := range keys {
		v.Keys = append(v.Keys, formView{"", f.pattern(head), f.methods, f.fields(), v.Sources})
	}
	for _, f := range tags {
		v.Tags = append(v.Tags, formView{f.kind, f.tagPattern(), f.methods, f.fields(), v.Sources})
	}
	for counted, c := range h.engine.Reporter().Caches {
		if counted == name {
			for _, t := range c.Recent() {
				v.Trouble = append(v.Trouble, h.troubleOf(t))
			}
		}
	}
	return v, nil
}

func readersOf(known *knownCache) []reader {
	readers := []reader{}
	for _, c := range known.methods() {
		r := c.Declared()
		shown := reader{Method: r.Method, Type: r.Value.String(), Batch: r.Batch, Elsewhere: c.Method == nil}
		if r.Params != nil {
			shown.Method += "(" + strings.Join(r.Params, ", ") + ")"
		}
		for _, column := range r.Reads {
			shown.Reads = append(shown.Reads, column.String())
		}
		for _, other := range known.readers { // of any source
			if why := other.Unfed(); why != nil && other.Declared().Method == r.Method {
				shown.Unfed = why.Error()
			}
		}
		readers = append(readers, shown)
	}
	return readers
}

func (h *handler) writersOf(known *knownCache) []writer {
	kinds, seen := known.kinds(), map[[2]string]writer{}
	fed := slices.ContainsFunc(known.readers, func(c *engine.Cache) bool { return len(c.Declared().Reads) > 0 })
	for _, w := range h.engine.Writers() {
		if reaches := w.Rows && fed || w.Tag && slices.Contains(kinds, w.Family) || !w.Tag && w.Family == known.name; !reaches {
			continue
		}
		id, age := [2]string{w.Method, doing(w)}, span(time.Since(w.Last))
		if before, ok := seen[id]; ok {
			age = min(age, before.Age)
		}
		seen[id] = writer{id[0], id[1], seen[id].Calls + w.Calls, age}
	}
	writers := slices.AppendSeq([]writer{}, maps.Values(seen))
	slices.SortFunc(writers, func(a, b writer) int {
		return cmp.Or(strings.Compare(a.Method, b.Method), strings.Compare(a.Does, b.Does))
	})
	return writers
}

func doing(w engine.Writer) string {
	switch {
	case w.Rows:
		return "evicts whichever rows the database says have changed"
	case w.Tag:
		return "evicts the tag " + w.Family
	case w.Whole:
		return "evicts all of it, or of a scope"
	case w.Puts:
		return "puts a value"
	}
	return "evicts a key"
}
