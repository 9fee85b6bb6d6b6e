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
	for _, r := range b.readers {
		if !r.site.isForeign() && (r.Owner == r || openZone(r.Owner.filedUnder()).isZero() && doubtAbout(r.Key, r.Owner.Key, r.Directive.Option("key") == nil, r.Owner).isZero()) {
			r.site.warn(r.Directive.Pos, openZone(r.filedUnder()))
		}
	}
	for _, w := range b.writes {
		// One warning is enough: the reader's, or that the two keys differ.
		warned := slices.ContainsFunc(w.Readers, func(r *Reader) bool { return !openZone(r.filedUnder()).isZero() || !w.keyDoubt(r).isZero() })
		if !warned && !w.site.isForeign() {
			w.site.warn(w.Directive.Pos, openZone(append([]*Expr{w.Scope}, w.parts()...)))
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
		if part == nil || len(part.Vars()) == 0 || setsZone.MatchString(canonical(part)) || callsFunction(part) {
			continue
		}
		const why = "keeps its zone, so one instant in two zones is two keys, and an evict of one misses the other"
		switch path := timeIn(part.Type, part.Text, nil); path {
		case "":
		case part.Text:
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
