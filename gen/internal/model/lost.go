package model

import (
	"go/types"
	"slices"
	"strings"
	"unicode"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

// warnOfLostEvictions names the keys that fit a reader by type, and yet will probably miss its
// entries. Only the author can be sure, so these stop nothing.
func (b *builder) warnOfLostEvictions() {
	for _, r := range b.readers {
		if r.Owner == r || r.site.isForeign() {
			continue
		}
		r.site.warn(r.Directive.Pos, r.sharingDoubt())
	}
	for _, w := range b.writes {
		warn := func(r *Reader, d doubt) {
			// What lies wholly in another package is reported there.
			if !w.site.isForeign() || !r.site.isForeign() && !r.inNeighbour() {
				w.site.warn(w.Directive.Pos, d)
			}
		}
		for _, r := range w.Readers {
			// One right key makes another deliberate, as with key=a, b and key=b, a.
			if d := w.keyDoubt(r); !d.isZero() && !slices.ContainsFunc(w.Method.Writes, func(other *Write) bool { return other.reaches(r) && other.keyDoubt(r).isZero() }) {
				warn(r, d)
			}
			warn(r, b.genericDoubt(w, r))
		}
		readers := b.readers
		if !w.Put && !w.Method.Interface.File.IsTest() {
			readers = slices.Concat(readers, b.neighbours.readers)
		}
		for _, r := range readers {
			if r.owns() && len(w.Readers) > 0 && !w.Method.reaches(r) {
				warn(r, b.missDoubt(w, r))
			}
		}
	}
}

// reaches takes the copies of a reader, in the interfaces that embed it, as one.
func (w *Write) reaches(r *Reader) bool {
	return slices.ContainsFunc(w.Readers, func(reached *Reader) bool { return reached.Directive == r.Directive })
}

func (m *Method) reaches(r *Reader) bool {
	return slices.ContainsFunc(m.Writes, func(w *Write) bool { return w.reaches(r) })
}

// counterparts returns the reader's key, or its tags of the write's kind, if they could be the write's target.
func (w *Write) counterparts(r *Reader) [][]*Expr {
	var lists [][]*Expr
	if w.Tag == nil && r.Name == w.Name {
		lists = append(lists, r.Key)
	}
	for _, tag := range r.Tags {
		if w.Tag != nil && tag.Kind == w.Tag.Kind {
			lists = append(lists, tag.Parts)
		}
	}
	return slices.DeleteFunc(lists, func(parts []*Expr) bool {
		return !w.All && !slices.EqualFunc(parts, w.parts(), func(a, b *Expr) bool { return !differentConstants(a, b) })
	})
}

func (w *Write) keyDoubt(r *Reader) (d doubt) {
	if w.All {
		return doubt{}
	}
	for _, wanted := range w.counterparts(r) {
		if d = doubtAbout(w.parts(), wanted, w.Tag == nil && w.Directive.Option("key") == nil, r); d.isZero() {
			break
		}
	}
	return d
}

func (r *Reader) sharingDoubt() doubt {
	return doubtAbout(r.Key, r.Owner.Key, r.Directive.Option("key") == nil, r.Owner)
}

// doubtAbout says why parts may not be the text that r writes for wanted, if there is a reason.
func doubtAbout(parts, wanted []*Expr, isDefault bool, r *Reader) doubt {
	names, wantedNames := plainNames(parts), plainNames(wanted)
	reordered := slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(wantedNames)))
	for i, name := range names {
		if reordered && name != wantedNames[i] {
			return doubtf(diag.KeyOrder, "the parts are (%s), and %s has them in the order (%s); write them in that order", Texts(parts), r.title(), Texts(wanted))
		}
		if v, ok := normalized(wanted[i]); ok && name != "" && (isDefault || name == "it" || strings.EqualFold(name, r.varName(v))) {
			return doubtf(diag.ComputedKey, "%s is used as it comes, and %s uses %s, so their keys can differ; write the same expression here", parts[i].Text, r.title(), wanted[i].Text)
		}
	}
	return doubt{}
}

// isPlainName reports whether an expression is no more than a, a.b or *a.b.
func isPlainName(text string) bool {
	return !strings.ContainsFunc(strings.TrimPrefix(text, "*"), func(r rune) bool { return r != '.' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// plainNames returns, in lower case, the name of each part that is a variable or a field of one, and "" for any other.
func plainNames(parts []*Expr) []string {
	names := make([]string, len(parts))
	for i, part := range parts {
		if isPlainName(part.Text) && len(part.Vars()) > 0 {
			names[i] = strings.ToLower(part.Text[strings.LastIndexAny(part.Text, "*.")+1:])
		}
	}
	return names
}

// normalized returns the parameter of which e computes another value of the same sort, as
// strings.ToLower(email) and t.UTC() do. A conversion computes nothing.
func normalized(e *Expr) (Var, bool) {
	vars := slices.Compact(e.Vars())
	if len(vars) != 1 || vars[0].Kind != ParamVar && vars[0].Kind != ItVar || isPlainName(e.Text) {
		return Var{}, false
	}
	computes, sameSort := false, false
	for _, p := range e.Pieces {
		_, isType := p.Object.(*types.TypeName)
		computes = computes || p.Object != nil && !isType || strings.Trim(p.Text, "()*& ") != ""
		sameSort = sameSort || p.Var.Kind != 0 && (fitter{}).sameText(p.Type, e.Type)
	}
	return vars[0], computes && sameSort
}

// genericDoubt is about a write and a reader of which only one has a constructor that takes a name.
func (b *builder) genericDoubt(w *Write, r *Reader) doubt {
	generic := w.Method.Interface.Generic()
	if w.External || r.Method.Interface.Generic() == generic {
		return doubt{}
	}
	// An interface that embeds a generic one has its own copy of the reader or of the write.
	if slices.ContainsFunc(w.Readers, func(o *Reader) bool { return o.Directive == r.Directive && o.Method.Interface.Generic() == generic }) ||
		slices.ContainsFunc(b.writes, func(o *Write) bool { return o.Directive == w.Directive && o.Method.Interface.Generic() != generic }) {
		return doubt{}
	}
	return doubtf(diag.GenericReader, "this misses the entries of %s, since only one of the two interfaces is generic and has a name in its keys; "+
		"put both methods in one interface, or pass that name to the other's constructor with cache.ForSource and write external", r.title())
}

// missDoubt is about a reader that no write of the method reaches, though w reaches another.
func (b *builder) missDoubt(w *Write, r *Reader) doubt {
	for _, reached := range w.Readers {
		if slices.Contains(r.overridden, reached.Directive) && r.Method.Interface == w.Method.Interface {
			return doubtf(diag.ReplacedReader, "this reaches %s, but not %s, which replaces it; repeat %s in %s with an evict for that",
				reached.title(), r.title(), w.Method.Name, r.Method.Interface.Name)
		}
		if slices.Contains(r.overridden, reached.Directive) || slices.Contains(reached.overridden, r.Directive) {
			return doubt{}
		}
	}
	lists := w.counterparts(r)
	if len(lists) == 0 || !canRestate(w.Method, r) || w.Scope != nil && r.Scope != nil && differentConstants(w.Scope, r.Scope) {
		return doubt{}
	}
	what := "the key "
	if w.Tag != nil {
		what = "the tag " + w.Tag.Kind
	}
	return doubtf(diag.MissedReader, "this misses %s, which has %s%s; add an evict with those parts and that scope, or give the two different names",
		r.title(), what, b.describeKey(r.Scope, lists[0]))
}
