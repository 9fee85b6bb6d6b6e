package model

import "go/types"

// buildTags reports whether the tags and reads of an owner are sound. after is what they see, but for the rows of a list.
func (r *Reader) buildTags(after view) bool {
	over, ok := r.buildOver(after)
	if !ok {
		return false
	}
	if after.noRows = r.Batch == nil; over != nil {
		after.row = RowOf(over.Type)
	}
	for _, o := range r.Directive.Options {
		if o.Name != "tag" {
			continue
		}
		tag, sound := r.site.tag(o, after)
		if Uses(RowVar, tag.Parts...) {
			tag.Over = over
		}
		r.Tags, ok = append(r.Tags, tag), ok && sound
	}
	ok = r.buildReads(after, over) && ok
	if o := r.Directive.Option("over"); o != nil && ok && !r.usesOver() {
		r.site.errorf(o.Pos, "over names the elements for a tag or reads that uses it, and there is none; add one, as in tag=user(it.ID), and rename any parameter called it")
	}
	return ok
}

// buildOver returns the list for whose elements a tag may be repeated, or nil if there is none.
func (r *Reader) buildOver(after view) (over *Expr, ok bool) {
	s, o := r.site, r.Directive.Option("over")
	switch {
	case o != nil && r.Batch != nil:
		s.errorf(o.Pos, "in a batch, it is the element that was asked for; remove over, or put the tag on a reader of one list, and write shares= here")
		return nil, false
	case o != nil:
		if over = s.expr(o, after); over != nil && RowOf(over.Type) == nil {
			s.errorf(over.Pos, "over is %s, not a slice or map; give it one, as in over=result.Items", s.b.typeString(types.Default(over.Type)))
			return nil, false
		}
		return over, over != nil
	case r.Batch == nil && len(r.Values) > 0 && RowOf(r.Values[0]) != nil:
		return variable(Var{Kind: ResultVar}, "result", r.Values[0], r.Directive.Pos), true
	}
	return nil, true
}

// RowOf returns the type of the elements of a slice or array, or of the values of a map, or else nil.
func RowOf(list types.Type) types.Type {
	switch list := list.Underlying().(type) {
	case *types.Slice:
		return list.Elem()
	case *types.Array:
		return list.Elem()
	case *types.Map:
		return list.Elem()
	}
	return nil
}
