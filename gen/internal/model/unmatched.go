package model

import (
	"fmt"
	"go/token"
	"slices"
	"strings"
)

// reportUnmatched says why a write reaches none of the readers, nor any of a neighbour's.
func (b *builder) reportUnmatched(w *Write, readers []*Reader) {
	if slices.ContainsFunc(readers, func(r *Reader) bool { return r.keyless && (r.Name == "" || r.Name == w.Name || w.Tag != nil) }) {
		return // its fault has been reported, and it may be the one
	}
	if !w.Put {
		readers = slices.Concat(readers, b.neighbours.readers)
	}
	s, at := w.site, w.optionPos("tag", "name")
	switch near, broken := w.candidates(readers), b.neighbours.broken[w.topic()]; {
	case broken != "" && !w.Put:
		s.errorf(at, "its reader may be in package %s, which has faults; run cachegen there, and fix those first", broken)
	case near != nil:
		pos, message := b.misfit(w, near)
		s.errorf(pos, "%s", message)
	case w.Tag != nil:
		s.errorf(at, "no cacheable in this module has a tag %s; add tag= to the reader, or write external if it is in another module", w.Tag.Kind)
	case w.Put:
		s.errorf(at, "no cacheable in this package reads cache %s; correct the name, or write an evict if the reader is in another package", w.Name)
	default:
		s.errorf(at, "no cacheable in this module reads cache %s; correct the name, or write external if the reader is in another module", w.Name)
	}
}

// optionPos returns the position of the first of the options that the write has, or else its own.
func (w *Write) optionPos(names ...string) token.Pos {
	for _, name := range names {
		if o := w.Directive.Option(name); o != nil {
			return o.Pos
		}
	}
	return w.Directive.Pos
}

// candidates returns the readers that have the write's cache or kind of tag.
func (w *Write) candidates(readers []*Reader) []*Reader {
	var near []*Reader
	for _, r := range readers {
		if r.owns() && slices.Contains(r.topics(), w.topic()) {
			near = append(near, r)
		}
	}
	return near
}

// misfit says how a write differs from the readers for which it seems to be meant.
func (b *builder) misfit(w *Write, near []*Reader) (token.Pos, string) {
	var have []string
	for i, r := range near {
		if slices.ContainsFunc(near[:i], r.SameDeclaration) {
			continue
		}
		if w.Tag == nil {
			have = append(have, fmt.Sprintf("%s has %s", r.Method, b.describeKey(r.Scope, r.Key)))
		}
		for _, tag := range r.Tags {
			if w.Tag != nil && tag.Kind == w.Tag.Kind {
				have = append(have, fmt.Sprintf("%s has %s%s", r.Method, tag.Kind, b.describeKey(r.Scope, tag.Parts)))
			}
		}
	}
	at, list := w.optionPos("tag", "key", "name"), strings.Join(have, ", and ")
	switch {
	case w.Tag != nil:
		return at, fmt.Sprintf("the tag %s%s fits no reader, as %s; give it the same parts and scope", w.Tag.Kind, b.describeKey(w.Scope, w.Tag.Parts), list)
	case w.All:
		return at, fmt.Sprintf("the scope fits no reader of cache %s, as %s; give it the same scope, or write scope=off", w.Name, list)
	}
	return at, fmt.Sprintf("the key %s fits no reader of cache %s, as %s; %s", b.describeKey(w.Scope, w.Key), w.Name, list, b.keyAdvice(w, near))
}

// keyAdvice suggests a tag to an evict that has only the start of a reader's key.
func (b *builder) keyAdvice(w *Write, near []*Reader) string {
	for _, r := range near {
		if w.Put || len(w.Key) == 0 || len(w.Key) >= len(r.Key) || r.Sync == "rwlock" {
			continue
		}
		start := r.Key[:len(w.Key)]
		if _, fits := b.fitter(w.Method, r).parts(w.Key, start); fits {
			return fmt.Sprintf("write key= with all its parts or, to evict every entry that starts so, add tag=%s(%s) to %s and write evict tag=%[1]s(%[4]s)", r.Name, Texts(start), r.Method, Texts(w.Key))
		}
	}
	return "write key= and scope= with the same parts"
}
