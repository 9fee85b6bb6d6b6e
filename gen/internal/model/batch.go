package model

import (
	"go/types"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

// buildBatch reports whether each=, match= and positional are sound or absent.
func (r *Reader) buildBatch() bool {
	s, m := r.site, r.Method
	each, match := r.Directive.Option("each"), r.Directive.Option("match")
	positional := r.Directive.Option("positional")
	if each == nil {
		if positional != nil {
			s.errorf(positional.Pos, "positional belongs to a batch; add each= to name the slice")
		}
		if match != nil {
			s.errorf(match.Pos, "match belongs to a batch; add each= to name the slice")
		}
		return match == nil && positional == nil
	}
	slice := s.expr(each, view{})
	if slice == nil {
		return false
	}
	batch := s.batchOf(slice)
	if batch == nil {
		return false
	}
	var result types.Type
	if batch.Positional = positional != nil; len(m.Results) == 1 || s.elementErrors {
		result = m.Results[0].Type.Underlying()
	}
	switch result := result.(type) {
	case *types.Map:
		if !types.Identical(result.Key(), batch.Elem) {
			s.errorf(each.Pos, "the result's keys are %s, and the elements of %s are %s; give them one type", s.b.typeString(result.Key()), slice.Text, s.b.typeString(batch.Elem))
			return false
		}
		if match != nil {
			s.errorf(match.Pos, "the keys of a map already say which element a result is for; remove match")
		}
		if positional != nil {
			s.errorf(positional.Pos, "a map has no order, and its keys say which element a result is for; remove positional")
		}
		r.Values = []types.Type{result.Elem()}
	case *types.Slice:
		r.Values = []types.Type{result.Elem()}
		switch {
		case match != nil && positional != nil:
			s.errorf(match.Pos, "positional already says which element a result is for; remove match or positional")
		case match != nil:
			batch.Match = s.match(match, slice, batch.Elem, result.Elem())
		case positional == nil:
			s.errorf(each.Pos, "nothing says which element of %s a result is for; add match=, as in match=result.ID, or positional if the source answers in the order asked", slice.Text)
		}
	default:
		if m.hasErrorList() && positional == nil {
			s.errorf(each.Pos, "a batch returns []error only if it answers in the order asked; write positional, in place of any match")
			return false
		}
		s.errorf(each.Pos, "a batch returns one slice or map, and perhaps an error; change the results, or remove each")
		return false
	}
	for _, t := range []types.Type{batch.Elem, r.Values[0]} {
		if problem := s.b.unspellable(m.Interface, t); problem != "" {
			s.errorf(each.Pos, "the decorator cannot name the elements, since %s; remove each", problem)
			return false
		}
	}
	r.Batch = batch
	return true
}

func (s site) match(o *directive.Option, slice *Expr, elem, result types.Type) *Expr {
	e := s.expr(o, view{results: true, element: result})
	if e == nil {
		return nil
	}
	match := s.b.restate(s.method.Interface, e, elem)
	if match == nil {
		s.errorf(e.Pos, "match is %s, and the elements of %s are %s; convert it", s.b.typeString(types.Default(e.Type)), slice.Text, s.b.typeString(elem))
	} else if !Uses(ResultVar, e) {
		s.errorf(e.Pos, "match is the same for every result; use result, as in match=result.ID")
	}
	return match
}

// hasErrorList reports whether the method returns a value and then []error.
func (m *Method) hasErrorList() bool {
	return len(m.Results) == 2 && m.Err == nil && types.Identical(m.Results[1].Type.Underlying(), types.NewSlice(errorType))
}

// HasElementErrors reports whether the reader is a batch that returns an error for each element.
func (r *Reader) HasElementErrors() bool { return r.site.elementErrors }

// batchOf returns a batch of the slice, or nil if the decorator could not call the source with part of it.
func (s site) batchOf(slice *Expr) *Batch {
	v, whole := slice.Whole()
	list, isSlice := slice.Type.Underlying().(*types.Slice)
	f := s.b.field(slice)
	switch {
	case isSlice && whole && !s.method.Params[v.Index].Options:
		return &Batch{Param: v.Index, Elem: list.Elem()}
	case !isSlice || f == nil:
		s.errorf(slice.Pos, "each of a cacheable must be a slice that is a parameter, or a field of one, since the method is called with part of it; name one")
	case slices.ContainsFunc(f.steps, func(s step) bool { return s.field == nil }):
		s.errorf(slice.Pos, "%s is not a field that the decorator can set; pass the slice as a parameter", slice.Text)
	case slices.ContainsFunc(f.steps, func(s step) bool { return is[*types.Pointer](s.field.Type()) }):
		s.errorf(slice.Pos, "%s lies behind a pointer, so a shallow copy of the struct would share it with the caller; name a slice that the struct itself holds", slice.Text)
	case s.b.hidden(s.method.Interface, types.Universe.Lookup("new")) != "":
		s.errorf(slice.Pos, "the decorator copies the struct with Go's own new, which this package hides; rename that")
	default:
		return &Batch{Param: f.Param, Field: f, Elem: list.Elem()}
	}
	return nil
}
