package model

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/shape"
)

// key returns the parts of a directive's key. In the default key, the parameters whose indexes are in
// standIns give way to those parts.
func (s site) key(d *directive.Directive, v view, standIns map[int][]*Expr) (key []*Expr, ok bool) {
	if o := d.Option("key"); o != nil {
		key, ok = s.exprs(o, v)
		if ok && len(key) == 1 && key[0].Const != nil && strings.HasPrefix(key[0].Text, `"`) {
			if name := constant.StringVal(key[0].Const); s.lookup(name, "key", v).piece.Var.Kind == ParamVar {
				s.errorf(key[0].Pos, "in quotes, %s is the same key for every call; write key=%s", key[0].Text, name)
			}
		}
		return key, s.checkParts(key, "use a value that identifies it") && ok
	}
	for i, p := range s.method.Params {
		switch {
		case standIns[i] != nil:
			key = append(key, standIns[i]...)
		case !p.Context && !p.Options:
			key = append(key, variable(Var{ParamVar, i}, p.Name, p.Type, d.Pos))
		}
	}
	return key, s.checkParts(key, "write key= with the values that identify the entry")
}

// scope returns the scope that is in force, or nil.
func (s *settings) scope(v view) (scope *Expr, ok bool) {
	o := s.on("scope")
	if scope = s.expr(o, v); scope == nil {
		return nil, o == nil
	}
	return scope, s.checkParts([]*Expr{scope}, "use a value that identifies the scope")
}

func (s site) tag(o *directive.Option, v view) (*Tag, bool) {
	parts, ok := s.exprs(o, v)
	return &Tag{Kind: o.Word, Parts: parts}, s.checkParts(parts, "use a value that identifies it") && ok
}

func (s site) checkParts(parts []*Expr, advice string) bool {
	faults := len(s.b.faults)
	for _, part := range parts {
		if v, whole := part.Whole(); whole && v.Kind == ParamVar && s.method.Params[v.Index].Options {
			s.errorf(part.Pos, "%s holds call options, which are never part of a key; leave it out", part.Text)
		} else if p := s.inspect(shape.Key, part.Text, types.Default(part.Type)); p != nil {
			s.errorf(part.Pos, "a key cannot be made by value, since %s; %s", p, advice)
		}
	}
	return len(s.b.faults) == faults
}

// constantText returns a constant as a key spells it, but for escapes.
func constantText(v constant.Value) string {
	if v.Kind() == constant.String {
		return constant.StringVal(v)
	}
	return v.String()
}

func differentConstants(a, b *Expr) bool {
	return a.Const != nil && b.Const != nil && constantText(a.Const) != constantText(b.Const)
}

// disjoint reports whether no key of one reader can equal a key of the other.
func disjoint(a, b *Reader) bool {
	if len(a.Key) != len(b.Key) || (a.Scope == nil) != (b.Scope == nil) {
		return true
	}
	for i := range a.Key {
		if differentConstants(a.Key[i], b.Key[i]) {
			return true
		}
	}
	return false
}

// fitter decides whether parts that one method writes give the same text as a reader's.
type fitter struct {
	b    *builder
	from *Interface
	// loose says that type parameters are those of different interfaces, and so match anything.
	loose bool
}

func (b *builder) fitter(from *Method, to *Reader) fitter {
	return fitter{b: b, from: from.Interface, loose: from.Interface != to.Method.Interface}
}

// parts returns the parts, converted where the reader's type changes their text.
func (f fitter) parts(parts, wanted []*Expr) ([]*Expr, bool) {
	if len(parts) != len(wanted) {
		return nil, false
	}
	fitted := make([]*Expr, len(parts))
	for i, part := range parts {
		if fitted[i] = f.part(part, wanted[i]); fitted[i] == nil {
			return nil, false
		}
	}
	return fitted, true
}

// scope is part, for two scopes of which either may be absent.
func (f fitter) scope(scope, wanted *Expr) (*Expr, bool) {
	if scope == nil || wanted == nil {
		return nil, scope == nil && wanted == nil
	}
	fitted := f.part(scope, wanted)
	return fitted, fitted != nil
}

func (f fitter) part(part, wanted *Expr) *Expr {
	from, to := types.Default(part.Type), types.Default(wanted.Type)
	switch {
	case differentConstants(part, wanted):
		return nil
	case f.sameText(from, to):
		return part
	case isInterface(to) && satisfies(from, to):
		return part.convert(types.Universe.Lookup("any").Type())
	case class(to) == types.IsFloat && (class(from) == types.IsFloat || part.Const != nil && class(from) == types.IsInteger):
		return part.convert(to.Underlying())
	}
	return nil
}

// class returns the family of a basic type, or zero.
func class(t types.Type) types.BasicInfo {
	if basic, ok := t.Underlying().(*types.Basic); ok {
		return basic.Info() & (types.IsBoolean | types.IsInteger | types.IsFloat | types.IsComplex | types.IsString)
	}
	return 0
}

// sameText reports whether equal values of the two types are written alike in a key.
func (f fitter) sameText(a, b types.Type) bool { return f.sameTextWithin(a, b, 8) }

// sameTextWithin gives up at a depth, since a type may be its own element.
func (f fitter) sameTextWithin(a, b types.Type, depth int) bool {
	if alike(a, b) {
		return true
	}
	if depth == 0 {
		return false
	}
	if pointer, ok := a.Underlying().(*types.Pointer); ok {
		return f.sameTextWithin(pointer.Elem(), b, depth-1)
	}
	if pointer, ok := b.Underlying().(*types.Pointer); ok {
		return f.sameTextWithin(a, pointer.Elem(), depth-1)
	}
	if isTypeParam(a) || isTypeParam(b) {
		return f.loose
	}
	if shape.OwnKeyText(a) || shape.OwnKeyText(b) {
		return false
	}
	switch x := a.Underlying().(type) {
	case *types.Basic:
		if c := class(a); c == types.IsInteger || c == types.IsString {
			return c == class(b)
		}
	case *types.Interface:
		return isInterface(b)
	case *types.Slice:
		// Bytes are written as text, and other integers as a list.
		y, ok := b.Underlying().(*types.Slice)
		return ok && isByte(x.Elem()) == isByte(y.Elem()) && f.sameTextWithin(x.Elem(), y.Elem(), depth-1)
	}
	return alike(a.Underlying(), b.Underlying())
}

func isByte(t types.Type) bool { return types.Identical(t.Underlying(), types.Typ[types.Byte]) }

// restate returns e as a value of type t with the same meaning, or nil if there is none.
func (b *builder) restate(iface *Interface, e *Expr, t types.Type) *Expr {
	from := types.Default(e.Type)
	switch {
	case types.Identical(from, t):
		return e
	case b.unspellable(iface, t) != "":
		return nil
	case types.AssignableTo(from, t), types.ConvertibleTo(from, t) && (fitter{}).sameText(from, t) && fitsConstant(e.Const, t):
		return e.convert(t)
	}
	if pointer, ok := e.Type.Underlying().(*types.Pointer); ok && types.Identical(pointer.Elem(), t) {
		return &Expr{Pos: e.Pos, Text: e.Text, Type: t, Pieces: slices.Concat([]Piece{{Text: "*("}}, e.Pieces, []Piece{{Text: ")"}})}
	}
	return nil
}

// fitsConstant reports whether converting v, if it is an integer constant, to t would compile.
func fitsConstant(v constant.Value, t types.Type) bool {
	if v == nil || class(t) != types.IsInteger {
		return true
	}
	_, err := types.Eval(token.NewFileSet(), nil, token.NoPos, fmt.Sprintf("%s(%s)", t.Underlying(), v.ExactString()))
	return err == nil
}

// describeKey prints the shape of a key for a message.
func (b *builder) describeKey(scope *Expr, parts []*Expr) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		if texts[i] = b.typeString(types.Default(part.Type)); part.Const != nil {
			texts[i] = part.Const.String()
		}
	}
	text := "(" + strings.Join(texts, ", ") + ")"
	if scope != nil {
		text += " in scope " + b.typeString(types.Default(scope.Type))
	}
	return text
}
