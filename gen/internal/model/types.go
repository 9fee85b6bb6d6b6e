package model

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

var errorType = types.Universe.Lookup("error").Type()

// IsError reports whether t is the predeclared error.
func IsError(t types.Type) bool { return types.Identical(t, errorType) }

func implementsError(t types.Type) bool {
	return !invalid(t) && types.Implements(t, errorType.Underlying().(*types.Interface))
}

func invalid(t types.Type) bool { return t.Underlying() == types.Typ[types.Invalid] }

func isNamed(t types.Type, pkg, name string) bool {
	n, ok := types.Unalias(t).(*types.Named)
	return ok && n.Obj().Name() == name && n.Obj().Pkg() != nil && n.Obj().Pkg().Path() == pkg
}

func isContext(t types.Type) bool { return isNamed(t, "context", "Context") }

func is[T types.Type](t types.Type) bool {
	_, ok := t.Underlying().(T)
	return ok
}

func isTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

func isInterface(t types.Type) bool { return types.IsInterface(t) && !isTypeParam(t) }

func isAny(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("any").Type()) }

func isCallOption(t types.Type) bool { return is[*types.Signature](t) || isInterface(t) && !isAny(t) }

func nillable(t types.Type) bool {
	return isInterface(t) || is[*types.Pointer](t) || is[*types.Slice](t) || is[*types.Map](t) || is[*types.Signature](t)
}

// CanBeNull reports whether a value of the type can mean "there is none".
func CanBeNull(t types.Type) bool { return isInterface(t) || is[*types.Pointer](t) }

func sameType(a, b types.Object) bool {
	_, aIsType := a.(*types.TypeName)
	_, bIsType := b.(*types.TypeName)
	return aIsType && bIsType && types.Identical(a.Type(), b.Type())
}

// checkDeclared reports the types that a declaration names but that do not exist. It follows the
// interfaces that are embedded from this package.
func (b *builder) checkDeclared(decl *directive.Type, subject string, seen map[*directive.Type]bool) bool {
	if seen[decl] {
		return true
	}
	seen[decl] = true
	faults := len(b.faults)
	follow := func(x ast.Expr) {
		if n, ok := b.unit.Info.TypeOf(x).(interface{ Obj() *types.TypeName }); ok {
			for _, file := range b.unit.Files {
				for _, embedded := range file.Directives.Types {
					if embedded.Spec.Name.Pos() == n.Obj().Pos() {
						b.checkDeclared(embedded, embedded.Spec.Name.Name, seen)
					}
				}
			}
		}
		b.reportInvalid(x, subject)
	}
	if decl.Spec.TypeParams != nil {
		b.reportInvalid(decl.Spec.TypeParams, subject)
	}
	body, ok := ast.Unparen(decl.Spec.Type).(*ast.InterfaceType)
	if !ok {
		follow(decl.Spec.Type)
		return len(b.faults) == faults
	}
	for _, field := range body.Methods.List {
		if len(field.Names) == 0 {
			follow(field.Type)
		} else {
			b.reportInvalid(field.Type, subject+"."+field.Names[0].Name)
		}
	}
	return len(b.faults) == faults
}

// reportInvalid reports the innermost invalid types under root.
func (b *builder) reportInvalid(root ast.Node, subject string) {
	faults := len(b.faults)
	ast.Inspect(root, func(n ast.Node) bool {
		if n != root && n != nil {
			b.reportInvalid(n, subject)
		}
		return n == root
	})
	if x, ok := root.(ast.Expr); ok && len(b.faults) == faults {
		if tv, ok := b.unit.Info.Types[x]; ok && invalid(tv.Type) {
			b.errorf(x.Pos(), subject, "type %s is not declared, or does not compile; declare it, or first run the generator that writes it", types.ExprString(x))
		}
	}
}

// hidden returns why the decorator of iface cannot name a package-level or predeclared object, or "".
func (b *builder) hidden(iface *Interface, obj types.Object) string {
	pkg := obj.Pkg()
	switch {
	case pkg == nil:
		if other := b.unit.Types.Scope().Lookup(obj.Name()); other != nil && !sameType(obj, other) {
			return fmt.Sprintf("package %s hides Go's own %s", b.unit.Name, obj.Name())
		}
	case pkg == b.unit.Types:
		for _, param := range iface.TypeParams {
			if param.Obj().Name() == obj.Name() {
				return fmt.Sprintf("a type parameter of %s hides %s", iface.Name, obj.Name())
			}
		}
	case !obj.Exported():
		return fmt.Sprintf("%s is not exported by package %s", obj.Name(), pkg.Name())
	case !b.canImport(pkg.Path()):
		return fmt.Sprintf("%s is in %s, which this package may not import", obj.Name(), pkg.Path())
	}
	return ""
}

func (b *builder) canImport(path string) bool {
	i := strings.LastIndex("/"+path+"/", "/internal/")
	return i < 0 || i > 0 && strings.HasPrefix(strings.TrimSuffix(b.unit.Path, "_test")+"/", path[:i])
}

// unspellable returns why the decorator of iface cannot write a type down, or "".
func (b *builder) unspellable(iface *Interface, t types.Type) string {
	var inner []types.Type
	var members []types.Object
	switch t := t.(type) {
	case *types.Basic:
		if invalid(t) {
			return "it uses a type that does not compile"
		}
		if obj := types.Universe.Lookup(t.Name()); obj != nil {
			return b.hidden(iface, obj)
		}
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		if problem := b.hidden(iface, t.Obj()); problem != "" {
			return problem
		}
		for arg := range t.TypeArgs().Types() {
			inner = append(inner, arg)
		}
	case *types.Map:
		inner = []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		inner = []types.Type{t.Elem()}
	case *types.Signature:
		inner = []types.Type{t.Params(), t.Results()}
	case *types.Tuple:
		for v := range t.Variables() {
			inner = append(inner, v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			members = append(members, field)
		}
	case *types.Interface:
		for method := range t.ExplicitMethods() {
			members = append(members, method)
		}
		for embedded := range t.EmbeddedTypes() {
			inner = append(inner, embedded)
		}
	}
	for _, member := range members {
		if !member.Exported() && member.Pkg() != b.unit.Types {
			return fmt.Sprintf("%s is not exported by package %s", member.Name(), member.Pkg().Name())
		}
		inner = append(inner, member.Type())
	}
	for _, t := range inner {
		if problem := b.unspellable(iface, t); problem != "" {
			return problem
		}
	}
	return ""
}
