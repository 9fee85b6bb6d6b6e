package engine

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/backend"
	"github.com/cachegen/cachegen/runtime/internal/keypart"
)

// longestShapeLife caps how long a shape outlives its readers, for the sake of their entries.
const longestShapeLife = 7 * 24 * time.Hour

// shapes returns the shape of the cache's keys, and that of each of its tags.
func (c *Cache) shapes() []backend.Shape {
	s := c.settings.Load()
	shape := c.engine.config.Settings.shapeOf(s.Name)
	shape.Source, shape.Scoped, shape.Life = s.Space.Source(), s.Scoped, min(s.TTL+s.Stale, longestShapeLife)
	for _, part := range c.reader.Parts {
		var text []byte
		if part != nil {
			text, _ = keypart.AppendAny(nil, part) // a constant always has a text
		}
		shape.Parts = append(shape.Parts, string(text))
	}
	shapes := []backend.Shape{shape}
	for kind, parts := range tagsOf(c.reader.Layout) {
		shape.Tag, shape.Parts = kind, make([]string, parts)
		shapes = append(shapes, shape)
	}
	return shapes
}

// shapeOf returns as much of a shape as the options say.
func (s *Settings) shapeOf(name string) backend.Shape {
	options := s.of(name)
	return backend.Shape{Cache: name, Off: options.Disabled, Shadow: options.Verify == 1}
}

// ownShapes returns the shapes of the readers in this process.
func (e *Engine) ownShapes() (shapes []backend.Shape) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for c := range e.eachReader {
		shapes = append(shapes, c.shapes()...)
	}
	return shapes
}

// A family is a cache, or a kind of tag, in one source.
type family struct {
	name, source string
	tag          bool
}

func familyOf(s *backend.Shape) family {
	if s.Tag != "" {
		return family{s.Tag, s.Source, true}
	}
	return family{s.Cache, s.Source, false}
}

// A form is what an eviction must have to fit a shape.
type form struct {
	scoped bool
	parts  []string
	// ends is when it is no longer published. It is zero for the form of a reader here.
	ends time.Time
}

// fits reports whether text, which has a colon before each part, has the parts of f.
func (f form) fits(text string) bool {
	if strings.Count(text, ":") != len(f.parts) {
		return false
	}
	for _, constant := range f.parts {
		part, _, _ := strings.Cut(text[1:], ":")
		if constant != "" && constant != part {
			return false
		}
		text = text[1+len(part):]
	}
	return true
}

// String prints the form for a message. Its constants come from source code, so they may be logged.
func (f form) String() string {
	parts := slices.Clone(f.parts)
	for i := range parts {
		if parts[i] == "" {
			parts[i] = "_"
		}
	}
	text := "(" + strings.Join(parts, ", ") + ")"
	if f.scoped {
		text += " in a scope"
	}
	return text
}

// forms holds each different form of each family. Its slices are replaced, and never changed.
type forms map[family][]form

func (fs forms) add(s *backend.Shape, ends time.Time) {
	id := familyOf(s)
	others := slices.DeleteFunc(slices.Clone(fs[id]), func(f form) bool {
		same := f.scoped == s.Scoped && slices.Equal(f.parts, s.Parts)
		if same && f.ends.After(ends) {
			ends = f.ends
		}
		return same
	})
	fs[id] = append(others, form{s.Scoped, s.Parts, ends})
}

// A catalog is what an engine knows of readers: its own, and those that processes have published.
type catalog struct {
	mu             sync.RWMutex
	own, published forms
	edition        string
}

func (c *catalog) declare(shapes []backend.Shape) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.own == nil {
		c.own = forms{}
	}
	for i := range shapes {
		c.own.add(&shapes[i], time.Time{})
	}
}

func (c *catalog) formsOf(id family) (own, published []form) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.own[id], c.published[id]
}

// fetch learns the shapes that were added since the last time or, with all, how long each now lasts.
// One that has gone before its end is kept, since Redis may have been flushed a moment ago.
func (c *catalog) fetch(ctx context.Context, from backend.Catalog, all bool) error {
	c.mu.RLock()
	known := c.edition
	c.mu.RUnlock()
	if all {
		known = ""
	}
	shapes, edition, err := from.Published(ctx, known)
	if err != nil || len(shapes) == 0 && !all {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	now, kept := time.Now(), forms{}
	for id, old := range c.published {
		for _, f := range old {
			if f.ends.After(now) {
				kept[id] = append(kept[id], f)
			}
		}
	}
	for i := range shapes {
		kept.add(&shapes[i], now.Add(shapes[i].Life))
	}
	c.published, c.edition = kept, edition
	return nil
}

// publish makes the readers known, here and in Redis. Its caller holds e.mu.
func (e *Engine) publish(readers []*Cache) {
	var shapes []backend.Shape
	for _, c := range readers {
		shapes, c.publishedTTL = append(shapes, c.shapes()...), c.settings.Load().TTL
	}
	if e.catalog.declare(shapes); e.redis != nil {
		e.redis.Publish(shapes)
	}
}

// awaitPublished is backend.Catalog.AwaitPublished.
func (e *Engine) awaitPublished(ctx context.Context) {
	if e.redis != nil {
		e.redis.AwaitPublished(ctx)
	}
}
