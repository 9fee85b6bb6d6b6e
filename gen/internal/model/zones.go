package model

import (
	"go/types"
	"regexp"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/shape"
)

// warnOfTimeZones names the times in keys and tags that are in whichever zone the caller chose.
func (b *builder) warnOfTimeZones() {
	// One warning is enough: the owner's, or that two keys differ.
	isOpen := func(r *Reader) bool { return !openZone(r.filedUnder()).isZero() }
	for _, r := range b.readers {
		d := openZone(r.filedUnder())
		if !d.isZero() && !r.site.isForeign() && (r.Owner == r || !isOpen(r.Owner) && r.sharingDoubt().isZero()) {
			r.site.warn(r.Directive.Pos, d)
		}
	}
	for _, w := range b.writes {
		d := openZone(append([]*Expr{w.Scope}, w.parts()...))
		if !d.isZero() && !w.site.isForeign() && !slices.ContainsFunc(w.Readers, func(r *Reader) bool { return isOpen(r) || !w.keyDoubt(r).isZero() }) {
			w.site.warn(w.Directive.Pos, d)
		}
	}
}

// filedUnder returns the reader's key and, for an owner, its scope and tags. Some may be nil.
func (r *Reader) filedUnder() []*Expr {
	exprs := slices.Clone(r.Key)
	if r.Owner == r {
		exprs = append(exprs, r.Scope)
		for _, tag := range r.Tags {
			exprs = append(exprs, tag.Parts...)
		}
	}
	return exprs
}

var setsZone = regexp.MustCompile(`\.(UTC|Local|In)\(`)

func openZone(parts []*Expr) doubt {
	for _, part := range parts {
		if part == nil {
			continue
		}
		const why = "keeps its zone, so one instant in two zones is two keys, and an evict of one misses the other"
		switch path := timeIn(part.Type, part.Text, nil); {
		case path == "" || len(part.Vars()) == 0 || callsFunction(part) || setsZone.MatchString(canonical(part)):
		case path == part.Text:
			return doubtf(diag.TimeZone, "%s %s; write %[1]s.UTC(), on readers and writers", path, why)
		default:
			return doubtf(diag.TimeZone, "%s %s; list the parts of the key, with UTC() on each time", path, why)
		}
	}
	return doubt{}
}

// callsFunction reports whether e goes through a function, which is trusted to choose a zone.
func callsFunction(e *Expr) bool {
	return slices.ContainsFunc(e.Pieces, func(p Piece) bool {
		_, isFunc := p.Object.(*types.Func)
		return isFunc
	})
}

// timeIn returns the path to the first time.Time that a key of type t holds, or "".
func timeIn(t types.Type, path string, outer []types.Type) string {
	if slices.Contains(outer, t) || len(outer) > 8 {
		return ""
	}
	outer = append(outer, t)
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		return timeIn(u.Elem(), path, outer)
	case *types.Map:
		if found := timeIn(u.Key(), path+"[key]", outer); found != "" {
			return found
		}
		return timeIn(u.Elem(), path+"[]", outer)
	case interface{ Elem() types.Type }:
		return timeIn(u.Elem(), path+"[]", outer)
	case *types.Struct:
		if u.NumFields() > 0 && u.Field(0).Name() == "wall" && u.Field(0).Pkg().Path() == "time" {
			return path
		}
		if shape.OwnKeyText(t) {
			return ""
		}
		for i := range u.NumFields() {
			if found := timeIn(u.Field(i).Type(), path+"."+u.Field(i).Name(), outer); found != "" && inKey(u, i) {
				return found
			}
		}
	}
	return ""
}
