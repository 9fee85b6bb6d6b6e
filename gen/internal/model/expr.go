package model

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

// exprChecker type-checks one expression where it was written, and cuts it into pieces.
type exprChecker struct {
	site
	source   directive.Expr
	option   string
	syntax   ast.Expr
	info     *types.Info
	meanings map[string]meaning
}

// check returns nil if it reported a fault.
func (s site) check(source directive.Expr, option string, v view) *Expr {
	s = s.at(source)
	fset, pkg := s.b.prog.Fset, s.b.unit.Types
	syntax, _ := parser.ParseExprFrom(fset, "", source.Text, parser.SkipObjectResolution) // it has parsed before
	c := &exprChecker{site: s, source: source, option: option, syntax: syntax, meanings: map[string]meaning{}, info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{},
		Defs:  map[*ast.Ident]types.Object{},
		Uses:  map[*ast.Ident]types.Object{},
	}}
	// The scope is inside the package that gets the output, so the checker refuses the unexported
	// fields of any other.
	scope := types.NewScope(pkg.Scope(), syntax.Pos(), syntax.End(), option)
	for node := range ast.Preorder(syntax) {
		if id, ok := node.(*ast.Ident); ok {
			if _, done := c.meanings[id.Name]; !done {
				m := s.lookup(id.Name, option, v)
				if c.meanings[id.Name] = m; m.object != nil {
					scope.Insert(m.object)
				}
			}
		}
	}
	if err, failed := errors.AsType[types.Error](types.CheckExpr(fset, pkg, syntax.Pos(), syntax, c.info)); failed {
		c.reportTypeError(err)
		return nil
	}
	tv := c.info.Types[syntax]
	if _, tuple := tv.Type.(*types.Tuple); tuple || !tv.IsValue() || tv.IsNil() {
		s.errorf(source.Pos, "%s is not one value with a type; give %s an expression that is", source.Text, option)
		return nil
	}
	if tv.Value != nil && tv.Value.Kind() == constant.Int && tv.Type != types.Default(tv.Type) {
		if n, exact := constant.Int64Val(tv.Value); !exact || n != int64(int32(n)) {
			s.errorf(source.Pos, "%s does not fit an int on every platform; convert it, as in int64(%[1]s)", source.Text)
			return nil
		}
	}
	pieces, ok := c.cut()
	if !ok {
		return nil
	}
	return &Expr{Pos: source.Pos, Text: source.Text, Type: tv.Type, Const: tv.Value, Pieces: pieces}
}

func (c *exprChecker) offset(pos token.Pos) int {
	return min(max(int(pos-c.syntax.Pos()), 0), len(c.source.Text))
}

func (c *exprChecker) errorAt(pos token.Pos, format string, args ...any) {
	c.errorf(c.source.Pos+token.Pos(c.offset(pos)), format, args...)
}

func (c *exprChecker) reportTypeError(err types.Error) {
	message, _, _ := strings.Cut(err.Msg, "\n")
	if name, ok := strings.CutPrefix(message, "undefined: "); ok && token.IsIdentifier(name) {
		c.reportUndefined(err.Pos, name)
		return
	}
	c.errorAt(err.Pos, "%s; correct the expression of %s", message, c.option)
}

func (c *exprChecker) reportUndefined(pos token.Pos, name string) {
	if refusal := c.meanings[name].refusal; refusal != "" {
		c.errorAt(pos, "%s", refusal)
		return
	}
	var params []string
	for v := range c.decl.fn.Signature().Params().Variables() {
		if named(v) {
			params = append(params, v.Name())
		}
	}
	advice := "name the method's parameters, or use a package-level name"
	if len(params) > 0 {
		advice = fmt.Sprintf("use a parameter (%s) or a package-level name", strings.Join(params, ", "))
	}
	if recv := c.decl.fn.Signature().Recv(); c.method.Wraps != nil && named(recv) {
		advice += ", or the receiver, which here is " + recv.Name()
	}
	if strings.HasPrefix(c.source.Text[c.offset(pos):], name+".") {
		advice += `, or add //cache:import "path" if it is a package`
	}
	if !c.decl.method.Contains(c.source.Pos) {
		advice += fmt.Sprintf(", or write %s=off on this method", c.option)
	}
	c.errorAt(pos, "undefined: %s; %s", name, advice)
}

// cut splits the text at every name whose spelling depends on where it is printed.
func (c *exprChecker) cut() (pieces []Piece, ok bool) {
	faults, done := len(c.b.faults), 0
	add := func(node ast.Node, piece Piece) {
		problem := ""
		if piece.Object != nil {
			problem = c.b.hidden(c.method.Interface, piece.Object)
		} else if piece.Var.Kind == 0 && piece.Type != nil {
			problem = c.b.unspellable(c.method.Interface, piece.Type)
		}
		if problem != "" {
			c.errorAt(node.Pos(), "the decorator of %s cannot use this, since %s; use a name that it can see", c.method.Interface.Name, problem)
		}
		if start := c.offset(node.Pos()); start > done {
			pieces = append(pieces, Piece{Text: c.source.Text[done:start]})
		}
		pieces, done = append(pieces, piece), c.offset(node.End())
	}
	ast.Inspect(c.syntax, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			id, _ := node.X.(*ast.Ident)
			if name, ok := c.info.Uses[id].(*types.PkgName); ok {
				c.file.used[name.Imported().Path()] = true
				add(node, Piece{Object: c.info.Uses[node.Sel]})
				return false
			}
		case *ast.Ident:
			switch obj, m := c.info.Uses[node], c.meanings[node.Name]; {
			case obj == nil:
				c.b.pkg.Locals[node.Name] = true
			case obj == m.object:
				add(node, m.piece)
			case obj.Parent() == c.b.unit.Types.Scope() || obj.Parent() == types.Universe:
				// The name was refused or is not in the declaring package, and fell through.
				c.reportUndefined(node.Pos(), node.Name)
			}
		}
		return true
	})
	if done < len(c.source.Text) {
		pieces = append(pieces, Piece{Text: c.source.Text[done:]})
	}
	return pieces, len(c.b.faults) == faults
}

// expr checks an option that has one expression. The option may be nil or off.
func (s site) expr(o *directive.Option, v view) *Expr {
	if o == nil || len(o.Exprs) == 0 {
		return nil
	}
	return s.check(o.Exprs[0], o.Name, v)
}

// exprs checks an option that has a list, and reports whether all of it is sound.
func (s site) exprs(o *directive.Option, v view) (list []*Expr, ok bool) {
	for _, source := range o.Exprs {
		if e := s.check(source, o.Name, v); e != nil {
			list = append(list, e)
		}
	}
	return list, len(list) == len(o.Exprs)
}

// test checks an option that is a condition.
func (s site) test(o *directive.Option, v view) *Expr {
	e := s.expr(o, v)
	if e == nil {
		return nil
	}
	if basic, ok := e.Type.Underlying().(*types.Basic); !ok || basic.Info()&types.IsBoolean == 0 {
		s.errorf(e.Pos, "%s is %s, not bool; write a test, such as a comparison", o.Name, s.b.typeString(types.Default(e.Type)))
		return nil
	}
	if !types.AssignableTo(e.Type, types.Typ[types.Bool]) {
		return e.convert(types.Typ[types.Bool])
	}
	return e
}

// variable returns an expression that is just a variable.
func variable(v Var, name string, t types.Type, pos token.Pos) *Expr {
	return &Expr{Pos: pos, Text: name, Type: t, Pieces: []Piece{{Var: v, Type: t}}}
}

// Whole returns the variable that the expression is, if it is nothing more.
func (e *Expr) Whole() (Var, bool) {
	if e == nil || len(e.Pieces) != 1 {
		return Var{}, false
	}
	return e.Pieces[0].Var, e.Pieces[0].Var.Kind != 0
}

func (e *Expr) is(v Var) bool {
	whole, ok := e.Whole()
	return ok && whole == v
}

// convert returns e as a value of type t.
func (e *Expr) convert(t types.Type) *Expr {
	if types.Identical(types.Default(e.Type), t) {
		return e
	}
	converted := *e
	converted.Type = t
	converted.Pieces = slices.Concat([]Piece{{Type: t}, {Text: "("}}, e.Pieces, []Piece{{Text: ")"}})
	return &converted
}

// firstUsing returns the first expression that uses a variable of one of the kinds, or nil.
func firstUsing(exprs []*Expr, kinds ...VarKind) *Expr {
	for _, e := range exprs {
		if slices.ContainsFunc(e.Vars(), func(v Var) bool { return slices.Contains(kinds, v.Kind) }) {
			return e
		}
	}
	return nil
}

// Texts returns a list of expressions as written.
func Texts(exprs []*Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = e.Text
	}
	return strings.Join(texts, ", ")
}
