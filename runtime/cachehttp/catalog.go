package cachehttp

import (
	"context"
	"net/http"
	"regexp"
	"slices"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

// A catalog is the caches that one request knows of.
type catalog struct {
	caches map[string]*knownCache
	// unheard says why those of other processes are missing.
	unheard error
}

type knownCache struct {
	name string
	// readers are those of this process, and shapes those that any process has published.
	readers []*engine.Cache
	shapes  []backend.Shape
}

func (h *handler) catalog(ctx context.Context) catalog {
	c := catalog{caches: map[string]*knownCache{}}
	named := func(name string) *knownCache {
		if c.caches[name] == nil {
			c.caches[name] = &knownCache{name: name}
		}
		return c.caches[name]
	}
	for name := range h.engine.Reporter().Caches {
		named(name) // it may only have been written to
	}
	for name, readers := range h.engine.AllReaders() {
		named(name).readers = readers
	}
	for name := range h.engine.Overrides() {
		if name != "" {
			named(name)
		}
	}
	var shapes []backend.Shape
	shapes, c.unheard = h.engine.PublishedShapes(ctx)
	for _, shape := range shapes {
		known := named(shape.Cache)
		known.shapes = append(known.shapes, shape)
	}
	return c
}

func (c catalog) find(name string) (*knownCache, error) {
	if known := c.caches[name]; known != nil {
		return known, nil
	}
	if c.unheard != nil {
		return nil, refuse(http.StatusServiceUnavailable, "This process has no cache named %q, and Redis could not be asked for those of the others.", name)
	}
	return nil, refuse(http.StatusNotFound, "No process is known to have a cache named %q. The overview lists the names.", name)
}

func (c catalog) anyScoped() bool {
	for _, known := range c.caches {
		if keys, _ := known.forms(); slices.ContainsFunc(keys, func(f *form) bool { return f.Scope != nil }) {
			return true
		}
	}
	return false
}

// sources returns the text of each source, as in a key. The default one is "".
func (k *knownCache) sources() (sources []string) {
	for _, c := range k.readers {
		sources = append(sources, c.Space().Source())
	}
	for _, shape := range k.shapes {
		sources = append(sources, shape.Source)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// methods returns one reader for each method, since every source has its own.
func (k *knownCache) methods() (readers []*engine.Cache) {
	for _, c := range k.readers {
		same := func(d *engine.Cache) bool {
			return d.Declared().Method == c.Declared().Method && d.Declared().Layout == c.Declared().Layout
		}
		if !slices.ContainsFunc(readers, same) {
			readers = append(readers, c)
		}
	}
	return readers
}

// A form is one shape of a cache's keys, or of a kind of its tags.
type form struct {
	engine.KeyForm
	// kind is "" for a form of keys.
	kind string
	// methods is empty if only other processes have the form.
	methods []string
}

func (f *form) sameShape(g *form) bool {
	return f.kind == g.kind && (f.Scope == nil) == (g.Scope == nil) &&
		slices.EqualFunc(f.Parts, g.Parts, func(p, q engine.Part) bool { return p.Constant == q.Constant })
}

// forms returns each different form, with those of this process first.
func (k *knownCache) forms() (keys, tags []*form) {
	add := func(to *[]*form, f *form) {
		i := slices.IndexFunc(*to, f.sameShape)
		if i < 0 {
			*to = append(*to, f)
		} else if known := (*to)[i]; len(f.methods) > 0 && !slices.Contains(known.methods, f.methods[0]) {
			known.methods = append(known.methods, f.methods...)
		}
	}
	for _, c := range k.methods() {
		r := c.Declared()
		own := r.KeyForm()
		add(&keys, &form{KeyForm: own, methods: []string{r.Method}})
		for _, tag := range own.Tags {
			parts := slices.Clone(tag.Parts)
			for i := range parts {
				parts[i].Constant = "" // other readers may give the same kind other parts
			}
			add(&tags, &form{KeyForm: engine.KeyForm{Scope: own.Scope, Parts: parts}, kind: tag.Kind, methods: []string{r.Method}})
		}
	}
	for _, shape := range k.shapes {
		f := &form{kind: shape.Tag}
		for _, constant := range shape.Parts {
			f.Parts = append(f.Parts, engine.Part{Constant: constant})
		}
		if shape.Scoped {
			f.Scope = new(engine.Part)
		}
		if f.kind == "" {
			add(&keys, f)
		} else {
			add(&tags, f)
		}
	}
	return keys, tags
}

// fits reports whether a known reader could make the key.
func (k *knownCache) fits(entry key.Parsed) bool {
	keys, _ := k.forms()
	return slices.Contains(k.sources(), entry.Space.Source()) &&
		slices.ContainsFunc(keys, func(f *form) bool { return f.makes(entry) })
}

// hasTag reports whether a known reader could make the tag.
func (k *knownCache) hasTag(tag key.Parsed) bool {
	_, tags := k.forms()
	return slices.Contains(k.sources(), tag.Space.Source()) &&
		slices.ContainsFunc(tags, func(f *form) bool { return f.kind == tag.Family && f.makes(tag) })
}

// makes reports whether the name has the form's parts, with texts that their types could have.
func (f *form) makes(name key.Parsed) bool {
	if name.Cut {
		return endsInHash.MatchString(name.Name)
	}
	if !f.Fits(name.Scope != "", name.Parts) || f.Scope != nil && !couldBe(f.Scope.Type, name.Scope[1:]) {
		return false
	}
	return slices.EqualFunc(f.Parts, name.Parts, func(p engine.Part, text string) bool { return couldBe(p.Type, text) })
}

var endsInHash = regexp.MustCompile(`#[0-9a-f]{64}$`)

// kinds returns the kinds of its tags.
func (k *knownCache) kinds() (kinds []string) {
	_, tags := k.forms()
	for _, tag := range tags {
		kinds = append(kinds, tag.kind)
	}
	return kinds
}
