package model

import (
	"maps"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

// neighbours is what the other packages of the module declare about a unit's caches and tags. Each
// is type-checked on its own, so its types are compared with the unit's by alike.
type neighbours struct {
	readers []*Reader
	writes  []*Write
	// broken has, for a topic, a package that is about it and has faults.
	broken map[load.Topic]string
}

func (w *Write) topic() load.Topic {
	if w.Tag != nil {
		return load.Topic{Name: w.Tag.Kind, Tag: true}
	}
	return load.Topic{Name: w.Name}
}

func (r *Reader) topics() []load.Topic {
	topics := []load.Topic{{Name: r.Name}}
	for _, tag := range r.Tags {
		topics = append(topics, load.Topic{Name: tag.Kind, Tag: true})
	}
	return topics
}

// misspells reports whether one slip of the keyboard would turn one topic into the other.
func misspells(a, b load.Topic) bool { return a.Tag == b.Tag && directive.OneSlipApart(a.Name, b.Name) }

// neighbourPaths returns the packages that have a topic in common with the unit, and those topics.
func (b *builder) neighbourPaths() map[string][]load.Topic {
	paths := map[string][]load.Topic{}
	add := func(module *load.Module, topics ...load.Topic) {
		for _, topic := range topics {
			for _, path := range b.prog.Mentioning(module, topic) {
				paths[path] = append(paths[path], topic)
			}
		}
	}
	for _, r := range b.readers {
		add(b.unit.Module, r.topics()...)
	}
	for _, w := range b.writes {
		add(b.unit.Module, w.topic())
		if w.site.isForeign() {
			add(b.prog.ModuleOf(w.site.file.pkg.Path()), w.topic())
		}
		if w.External {
			add(b.unit.Module, slices.DeleteFunc(b.prog.Topics(b.unit.Module), func(t load.Topic) bool { return !misspells(t, w.topic()) })...)
		}
	}
	delete(paths, b.unit.Path)
	return paths
}

func (c *Checker) findNeighbours(b *builder) error {
	topics := b.neighbourPaths()
	paths := slices.Sorted(maps.Keys(topics))
	packages, err := c.prog.Others(paths)
	if err != nil {
		return err
	}
	n := &b.neighbours
	n.broken = map[load.Topic]string{}
	for _, path := range paths {
		pkg := packages[path]
		if pkg == nil {
			continue
		}
		broken := len(pkg.Faults) > 0
		if len(pkg.Units) > 0 && !pkg.Units[0].Test {
			other := c.neighbour(pkg.Units[0])
			broken = len(other.faults) > 0
			n.readers, n.writes = append(n.readers, other.readers...), append(n.writes, other.writes...)
		}
		for _, topic := range topics[path] {
			if broken {
				n.broken[topic] = path
			}
		}
	}
	n.dropCopies(b)
	return nil
}

func (c *Checker) neighbour(unit *load.Unit) *builder {
	if c.declared[unit] == nil {
		c.declared[unit] = c.declare(unit)
		c.declared[unit].isNeighbour = true
		for _, iface := range c.declared[unit].pkg.Interfaces {
			iface.qualifier = unit.Name + "."
		}
	}
	return c.declared[unit]
}

// dropCopies keeps one of each reader and write that several interfaces embed, and none that b has.
func (n *neighbours) dropCopies(b *builder) {
	readers := map[*directive.Directive][]*Reader{}
	for _, r := range b.readers {
		readers[r.Directive] = append(readers[r.Directive], r)
	}
	n.readers = slices.DeleteFunc(n.readers, func(r *Reader) bool {
		if !r.owns() || slices.ContainsFunc(readers[r.Directive], func(seen *Reader) bool { return seen.owns() && r.SameDeclaration(seen) }) {
			return true
		}
		readers[r.Directive] = append(readers[r.Directive], r)
		return false
	})
	writes := map[*directive.Directive]bool{}
	for _, w := range b.writes {
		writes[w.Directive] = true
	}
	n.writes = slices.DeleteFunc(n.writes, func(w *Write) bool {
		seen := writes[w.Directive]
		writes[w.Directive] = !w.Method.Interface.Generic()
		return seen
	})
}

// inNeighbour reports whether the reader is one of another package's decorators.
func (r *Reader) inNeighbour() bool { return r.site.b.isNeighbour }

// findOutsideWrites tells each reader which writes of other packages reach it.
func (b *builder) findOutsideWrites() {
	for _, w := range b.neighbours.writes {
		for _, m := range b.matches(w, b.readers) {
			if !slices.Contains(m.reader.OutsideWrites, w) {
				m.reader.OutsideWrites = append(m.reader.OutsideWrites, w)
			}
		}
	}
}

// warnOfSharedNames names the readers that could take the entries of another package's.
func (b *builder) warnOfSharedNames() {
	for _, r := range b.readers {
		// A test's decorator runs on a manager of its own.
		if r.Method.Interface.File.IsTest() {
			continue
		}
		i := slices.IndexFunc(b.neighbours.readers, func(other *Reader) bool {
			return r.owns() && other.Name == r.Name && r.conflictsWith(other) && !slices.Contains(other.Method.allowed, diag.SharedName)
		})
		if i >= 0 {
			other := b.neighbours.readers[i]
			r.site.warn(r.Directive.Pos, doubtf(diag.SharedName, "its keys in cache %s could equal those of %s in %s, so each could return the other's rows; give one of them another name=",
				r.Name, other.Method, other.site.b.unit.Path))
		}
	}
}

// warnOfExternals names the external evicts that miss a reader for which they seem to be meant.
func (b *builder) warnOfExternals() {
	readers := slices.Concat(b.readers, b.neighbours.readers)
	for _, w := range b.writes {
		if !w.External || len(w.Readers) > 0 || w.site.isForeign() {
			continue
		}
		near := w.candidates(readers)
		switch {
		case slices.ContainsFunc(near, w.Method.reaches):
			// The other key is deliberate, such as that of the release before.
		case near != nil:
			pos, message := b.misfit(w, near)
			w.site.warn(pos, doubt{diag.External, message})
		default:
			b.warnOfMisspelling(w, readers)
		}
	}
}

func (b *builder) warnOfMisspelling(w *Write, readers []*Reader) {
	for _, r := range readers {
		for _, topic := range r.topics() {
			if r.owns() && misspells(topic, w.topic()) && b.neighbours.broken[w.topic()] == "" {
				w.site.warn(w.Directive.Pos, doubtf(diag.External, "no cacheable in this module has %s, and %s has %s; correct the spelling", w.topic().Name, r.Method, topic.Name))
				return
			}
		}
	}
}
