package model

import (
	"go/types"
	"slices"
)

// buildBatch reports whether each= and match= are sound or absent.
func (r *Reader) buildBatch() bool {
	s, m := r.site, r.Method
	each, match := r.Directive.Option("each"), r.Directive.Option("match")
	if each == nil {
		if match != nil {
			s.errorf(match.Pos, "match belongs to a batch; add each= to name the slice")
		}
		return match == nil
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
	if len(m.Results) == 1 {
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
		r.Values = []types.Type{result.Elem()}
	case *types.Slice:
		r.Values = []types.Type{result.Elem()}
		if match == nil {
			s.errorf(each.Pos, "nothing says which element of %s a result is for; add match=, as in match=result.ID", slice.Text)
		} else if e := s.expr(match, view{results: true, element: result.Elem()}); e != nil {
			if batch.Match = s.b.restate(m.Interface, e, batch.Elem); batch.Match == nil {
				s.errorf(e.Pos, "match is %s, and the elements of %s are %s; convert it", s.b.typeString(types.Default(e.Type)), slice.Text, s.b.typeString(batch.Elem))
			} else if !Uses(ResultVar, e) {
				s.errorf(e.Pos, "match is the same for every result; use result, as in match=result.ID")
			}
		}
	default:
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
