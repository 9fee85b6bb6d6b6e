package model

import (
	"go/types"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

func (b *builder) buildWrite(s site, d *directive.Directive) {
	if d.Broken {
		return
	}
	if d.Option("rows") != nil {
		b.buildRows(s, d)
		return
	}
	faults := len(b.faults)
	w := &Write{
		Method: s.method, Directive: d, site: s,
		Put:      d.Verb == directive.Put,
		All:      d.Option("all") != nil,
		Before:   d.Option("before") != nil,
		External: d.Option("external") != nil,
	}
	v, ok := w.buildEach()
	if !ok {
		return
	}
	set := s.settings(d)
	w.buildTarget(set, v)
	w.Scope, _ = set.scope(v)
	w.Condition = s.test(d.Option("condition"), v)
	w.Unless = s.test(d.Option("unless"), v)
	if o := d.Option("value"); o != nil {
		w.Values, _ = s.exprs(o, v)
	}
	if len(b.faults) > faults || w.Name == "" && w.Tag == nil {
		return
	}
	if w.Each != nil && !Uses(ItVar, w.Target()...) {
		s.errorf(w.Each.Pos, "every element of %s would give the same key; use it in the key, tag or scope, and rename any parameter called it", w.Each.Text)
	}
	if e := w.afterCall(); e != nil && w.Before {
		s.errorf(e.Pos, "%s is not known before the call; remove before, or use only parameters", e.Text)
	}
	s.method.Writes = append(s.method.Writes, w)
	b.writes = append(b.writes, w)
}

// afterCall returns an expression that keeps the write from running ahead of the call, or nil.
func (w *Write) afterCall() *Expr {
	return firstUsing(append(w.Target(), w.Condition), ResultVar, ErrVar)
}

// buildEach returns what the write's expressions see.
func (w *Write) buildEach() (v view, ok bool) {
	v = v.after()
	o := w.Directive.Option("each")
	if w.Each = w.site.expr(o, v); w.Each == nil {
		return v, o == nil
	}
	switch list := w.Each.Type.Underlying().(type) {
	case *types.Slice:
		v.it = list.Elem()
	case *types.Array:
		v.it = list.Elem()
	default:
		w.site.errorf(w.Each.Pos, "each is %s, not a slice; give it one", w.site.b.typeString(types.Default(w.Each.Type)))
	}
	return v, v.it != nil
}

func (w *Write) buildTarget(s *settings, v view) {
	d := w.Directive
	targets := slices.DeleteFunc(slices.Clone(d.Options), func(o *directive.Option) bool {
		return o.Name != "key" && o.Name != "all" && o.Name != "tag"
	})
	if len(targets) > 1 {
		s.errorf(targets[1].Pos, "an evict removes one of key, all and tag, and this has both %s and %s; write one evict for each", targets[0].Name, targets[1].Name)
		return
	}
	if o := d.Option("tag"); o != nil {
		if name := d.Option("name"); name != nil {
			s.errorf(name.Pos, "a tag spans caches, so name has no effect; remove it")
		}
		w.Tag, _ = s.tag(o, v)
		return
	}
	w.Name = s.name()
	if w.All {
		return
	}
	standIns := map[int][]*Expr{}
	if each, whole := w.Each.Whole(); whole && each.Kind == ParamVar {
		standIns[each.Index] = []*Expr{variable(Var{Kind: ItVar}, "it", v.it, d.Pos)}
	}
	w.Key, _ = s.key(d, v, standIns)
}

// buildValues checks what a put stores against its reader's type.
func (w *Write) buildValues(r *Reader) {
	s, pos := w.site, w.Directive.Pos
	if w.Values == nil {
		w.Values = w.defaultValues(r)
	} else {
		pos = w.Values[0].Pos
	}
	var have []types.Type
	fits := len(w.Values) == len(r.Values)
	for i, value := range w.Values {
		have = append(have, types.Default(value.Type))
		fits = fits && (types.Identical(have[i], r.Values[i]) || adapts(value, r.Values[i]))
	}
	switch {
	case fits:
	case len(have) == 0:
		s.errorf(pos, "the method has no result to put; add value= of type %s, or write an evict", s.b.typeList(r.Values))
	default:
		s.errorf(pos, "it puts %s, and %s reads %s; write value= of that type, or an evict", s.b.typeList(have), r.Method, s.b.typeList(r.Values))
	}
}

// adapts reports whether e is untyped, as 0 and "" are, and can take the type t.
func adapts(e *Expr, t types.Type) bool {
	from := types.Default(e.Type)
	wholeFloat := e.Const != nil && class(from) == types.IsInteger && class(t) == types.IsFloat
	return from != e.Type && (class(from) == class(t) || wholeFloat) && fitsConstant(e.Const, t)
}

// defaultValues returns the element under each=, if the reader stores such, and else the results.
// An element that is itself a part of the key is an ID, whose type is the value's by chance.
func (w *Write) defaultValues(r *Reader) []*Expr {
	pos := w.Directive.Pos
	isID := slices.ContainsFunc(w.Key, func(part *Expr) bool { return part.is(Var{Kind: ItVar}) })
	if w.Each != nil && len(r.Values) == 1 && !isID {
		if elem := w.Each.Type.Underlying().(interface{ Elem() types.Type }).Elem(); types.Identical(elem, r.Values[0]) {
			return []*Expr{variable(Var{Kind: ItVar}, "it", elem, pos)}
		}
	}
	var values []*Expr
	for i, result := range w.Method.Results {
		if i == 0 || len(r.Values) > 1 {
			values = append(values, variable(Var{ResultVar, i}, resultName(w.Method, i), result.Type, pos))
		}
	}
	return values
}

// buildArgs finds the reader's arguments that a put needs, among the parts of the put's key.
func (w *Write) buildArgs(r *Reader) {
	s := w.site
	w.Args = map[Var]*Expr{}
	supply := func(v Var) bool {
		if v.Kind == ParamVar || v.Kind == ItVar {
			w.Args[v] = s.b.argument(w.Method.Interface, r, v, w.Scope, w.Key)
			return w.Args[v] != nil
		}
		if v.Kind == ReceiverVar {
			w.Args[v] = variable(v, "the receiver", r.Method.Interface.Struct.Pointer, w.Directive.Pos)
			return w.Method.Interface == r.Method.Interface
		}
		return v.Kind != ContextVar || w.Method.HasContext()
	}
	for _, e := range r.storeExprs() {
		for _, v := range e.Vars() {
			if !supply(v) {
				s.errorf(w.Directive.Pos, "to store a value %s evaluates %s, and a put has no value for %s; %s, or write an evict",
					r.Method, e.Text, r.varName(v), supplyAdvice(v, "make it a whole part of the reader's key"))
				return
			}
		}
	}
	if !r.Background {
		return
	}
	for _, v := range r.reloadVars() {
		if !supply(v) {
			s.errorf(w.Directive.Pos, "%s reloads in the background with its arguments, and a put has no value for %s; make it a whole part of the reader's key, or write an evict", r.Method, r.varName(v))
			return
		}
	}
}

// reloadVars returns the arguments without which a reload would ask the source something else.
func (r *Reader) reloadVars() []Var {
	var vars []Var
	if r.Batch != nil {
		vars = append(vars, Var{Kind: ItVar})
	}
	switches := append(r.Force.Vars(), r.Condition.Vars()...)
	filed := r.Scope.Vars()
	for _, part := range r.Key {
		filed = append(filed, part.Vars()...)
	}
	slice := -1
	if r.Batch != nil && r.Batch.Field == nil {
		slice = r.Batch.Param
	} else if r.Batch != nil {
		filed = append(filed, Var{ParamVar, r.Batch.Param})
	}
	for i, p := range r.Method.Params {
		v := Var{ParamVar, i}
		onlySwitches := slices.Contains(switches, v) && !slices.Contains(filed, v)
		if !p.Context && !p.Options && !onlySwitches && i != slice {
			vars = append(vars, v)
		}
	}
	return vars
}
