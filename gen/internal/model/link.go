package model

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

// match is a reader that a write reaches, with the write's parts as that reader spells them.
type match struct {
	// reader is nil for the unseen reader of an external evict.
	reader *Reader
	scope  *Expr
	parts  []*Expr
}

// link checks a write against the readers, and completes it from the ones that it reaches.
func (b *builder) link(w *Write) {
	readers := b.readers
	if w.site.isForeign() {
		readers = append(slices.Clip(readers), b.foreignReaders(w.site)...)
	}
	matches := b.matches(w, readers)
	// Such a write was sound before other packages were looked at, and stays so.
	lenient := len(matches) > 0 || w.site.isForeign()
	if !w.Put {
		matches = append(matches, b.matches(w, b.neighbours.readers)...)
	}
	if w.External {
		matches = append(matches, match{nil, w.Scope, w.parts()})
	}
	if len(matches) == 0 {
		b.reportUnmatched(w, readers)
		return
	}
	// Readers whose types spell the same parts differently each need an evict of their own.
	for len(matches) > 0 {
		var same, rest []match
		for _, m := range matches {
			if w.Put || m.spellsLike(matches[0]) {
				same = append(same, m)
			} else {
				rest = append(rest, m)
			}
		}
		twin := *w
		b.complete(w, same, lenient)
		if matches = rest; len(rest) > 0 {
			w = &twin
			w.Method.Writes = append(w.Method.Writes, w)
		}
	}
}

func (m match) spellsLike(other match) bool {
	return slices.EqualFunc(append([]*Expr{m.scope}, m.parts...), append([]*Expr{other.scope}, other.parts...), func(a, b *Expr) bool {
		return a == nil || types.Identical(a.Type, b.Type)
	})
}

func (b *builder) complete(w *Write, matches []match, lenient bool) {
	for _, m := range matches {
		if m.reader == nil || slices.Contains(w.Readers, m.reader) {
			continue
		}
		w.Readers = append(w.Readers, m.reader)
		if m.reader.Sync == "rwlock" && w.Lock == nil && !w.ownsKeysOf(m.reader) {
			w.Lock = m.reader
		}
	}
	first := matches[0]
	if w.Put {
		b.linkPut(w)
	}
	if w.Lock != nil {
		w.checkLock(lenient)
	}
	w.Scope = first.scope
	if w.Tag != nil {
		w.Tag = &Tag{Kind: w.Tag.Kind, Parts: first.parts}
	} else {
		w.Key = first.parts
	}
}

// ownsKeysOf reports whether r is a neighbour's, and collides with a reader here that the write
// reaches. No manager takes both if their sync differs, so r belongs to another program.
func (w *Write) ownsKeysOf(r *Reader) bool {
	return r.inNeighbour() && slices.ContainsFunc(w.Readers, func(own *Reader) bool { return !own.inNeighbour() && !disjoint(own, r) })
}

// matches returns the readers that the write reaches, those of its own interface first.
func (b *builder) matches(w *Write, readers []*Reader) []match {
	var found []match
	for _, r := range readers {
		if !r.owns() || w.Tag == nil && r.Name != w.Name {
			continue
		}
		f := b.fitter(w.Method, r)
		scope, ok := f.scope(w.Scope, r.Scope)
		switch {
		case w.All && (ok || w.Scope == nil):
			found = append(found, match{r, scope, nil})
		case !ok:
		case w.Tag == nil:
			if parts, ok := f.parts(w.Key, r.Key); ok {
				found = append(found, match{r, scope, parts})
			}
		default:
			for _, tag := range r.Tags {
				if parts, ok := f.parts(w.Tag.Parts, tag.Parts); ok && tag.Kind == w.Tag.Kind {
					found = append(found, match{r, scope, parts})
				}
			}
		}
	}
	distance := func(m match) int {
		switch {
		case m.reader.Method.Interface == w.Method.Interface:
			return 0
		case canRestate(w.Method, m.reader):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(found, func(x, y match) int { return distance(x) - distance(y) })
	return found
}

// foreignReaders returns the readers of the package that declares an embedded method. A write there
// may be meant for an interface that is not embedded here.
func (b *builder) foreignReaders(s site) []*Reader {
	pkg := s.file.pkg
	if readers, ok := b.foreign[pkg.Path()]; ok {
		return readers
	}
	// Their faults are that package's business, unless a put needs the reader.
	other := &builder{prog: b.prog, unit: b.unit, pkg: b.pkg, scopes: b.scopes, foundIn: b.foundIn}
	files, err := b.prog.Sources(pkg.Path())
	if err != nil {
		s.errorf(s.decl.method.Field.Pos(), "cannot look for its readers: %v; make the source readable", err)
	}
	for _, file := range files {
		for _, decl := range file.Directives.Types {
			if decl.Annotated {
				other.buildInterface(file, decl, pkg)
			}
		}
	}
	b.foreign[pkg.Path()] = slices.DeleteFunc(other.readers, func(r *Reader) bool { return !r.owns() })
	return b.foreign[pkg.Path()]
}

func (b *builder) linkPut(w *Write) {
	s, r := w.site, w.Readers[0]
	for _, other := range w.Readers[1:] {
		if disjoint(r, other) && canRestate(w.Method, other) {
			s.errorf(w.Directive.Pos, "the key fits both %s and %s; write the constant that tells their keys apart", r.Method, other.Method)
			return
		}
	}
	switch {
	case !canRestate(w.Method, r):
		s.errorf(w.Directive.Pos, "%s is in another interface, and one of the two is generic; put both methods in one interface, or write an evict", r.Method)
	case r.faulty && r.site.b != b:
		s.errorf(w.Directive.Pos, "the decorator of %s cannot store as %s does, which uses names that this package cannot see; export them, or write an evict", w.Method.Interface.Name, r.Method)
	default:
		w.buildValues(r)
		w.buildArgs(r)
		w.Method.Interface.Protobuf = w.Method.Interface.Protobuf || r.Method.Interface.Protobuf
	}
}

// checkLock refuses a write that cannot take its reader's lock. If that is a neighbour's, an
// external or lenient write goes without it, and gets a warning.
func (w *Write) checkLock(lenient bool) {
	pos, problem := w.lockProblem()
	switch outside := w.Lock.inNeighbour(); {
	case outside && w.External:
		w.site.warn(w.Directive.Option("external").Pos, doubtf(diag.NoLock, "an external evict does not take the lock of %s, which has sync=rwlock; remove external", w.Lock.Method))
		w.Lock = nil
	case problem == "":
	case outside && lenient:
		w.site.warn(pos, doubtf(diag.NoLock, "this does not take the lock of %s: %s", w.Lock.Method, problem))
		w.Lock = nil
	default:
		w.site.errorf(pos, "%s", problem)
	}
}

func (w *Write) lockProblem() (token.Pos, string) {
	holdsLock := func(own *Reader) bool {
		return own.Owner == w.Lock && slices.EqualFunc(own.Key, w.Key, func(a, b *Expr) bool { return a.Text == b.Text })
	}
	switch e := w.afterCall(); {
	case w.All:
		return w.Directive.Option("all").Pos, fmt.Sprintf("cache %s has sync=rwlock, which locks key by key; evict by key, or write sync=lock", w.Name)
	case e != nil:
		return e.Pos, fmt.Sprintf("cache %s has sync=rwlock, so the key is locked before the call, when %s is not known; use only parameters", w.Name, e.Text)
	case !w.Method.ReturnsError():
		return w.Directive.Pos, fmt.Sprintf("cache %s has sync=rwlock, so a write can fail with cache.ErrBusy, and the method does not return error; give it one, or write sync=lock", w.Name)
	case slices.ContainsFunc(w.Method.Readers, holdsLock):
		return w.Directive.Pos, "under sync=rwlock this write would wait for the lock that its own cacheable holds; remove one of them"
	}
	return token.NoPos, ""
}
