package analyzer

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/model"
)

// implementation is a type of this package that a decorator may wrap.
type implementation struct {
	pass *analysis.Pass
	typ  *types.TypeName
	// evicts is over all the interfaces with directives that the type implements, and declaredBy
	// has one of them for each of their methods.
	evicts     *evictions
	declaredBy map[string]string
	bodies     map[*types.Func]*ast.FuncDecl
	// checked has the package's methods whose context has been looked at.
	checked map[*types.Func]bool
}

// checkSelfCalls reports a call that skips the decorator, and with it an eviction.
func checkSelfCalls(pass *analysis.Pass) {
	facts := slices.DeleteFunc(pass.AllObjectFacts(), func(f analysis.ObjectFact) bool { _, ok := f.Fact.(*evictions); return !ok })
	if len(facts) == 0 {
		return
	}
	slices.SortFunc(facts, func(a, b analysis.ObjectFact) int { return cmp.Compare(a.Object.String(), b.Object.String()) })
	bodies := map[*types.Func]*ast.FuncDecl{}
	for _, file := range pass.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok && decl.Body != nil && !isOutput(file) {
				bodies[pass.TypesInfo.Defs[decl.Name].(*types.Func)] = decl
			}
		}
	}
	checked := map[*types.Func]bool{}
	for _, name := range pass.Pkg.Scope().Names() {
		typ, ok := pass.Pkg.Scope().Lookup(name).(*types.TypeName)
		if !ok || typ.IsAlias() || types.IsInterface(typ.Type()) {
			continue
		}
		impl := &implementation{pass: pass, typ: typ, evicts: newEvictions(), declaredBy: map[string]string{}, bodies: bodies, checked: checked}
		for _, fact := range facts {
			impl.adopt(fact.Object, fact.Fact.(*evictions))
		}
		for method := range typ.Type().(*types.Named).Methods() {
			if impl.declaredBy[method.Name()] != "" && !slices.Contains(impl.evicts.Allowed, method.Name()) {
				impl.follow(method, method, map[*types.Func]bool{method: true})
			}
		}
	}
}

// adopt takes the evictions of an interface, if the type implements it.
func (impl *implementation) adopt(iface types.Object, evicts *evictions) {
	methods := iface.Type().Underlying().(*types.Interface)
	for want := range methods.Methods() {
		have, _, _ := types.LookupFieldOrMethod(impl.typ.Type(), true, want.Pkg(), want.Name())
		// With type parameters on either side, the names have to do.
		if have == nil || !isGeneric(iface) && !isGeneric(impl.typ) && !types.Identical(have.Type(), want.Type()) {
			return
		}
	}
	impl.evicts.add(evicts)
	for method := range methods.Methods() {
		impl.declaredBy[method.Name()] = iface.Name()
		// The generator looks at the interface's own package.
		if iface.Pkg() != impl.pass.Pkg && slices.Contains(evicts.NewContext, method.Name()) {
			impl.checkContext(method.Name())
		}
	}
}

// checkContext reports a method that asserts the type of its context.
func (impl *implementation) checkContext(name string) {
	obj, _, _ := types.LookupFieldOrMethod(impl.typ.Type(), true, impl.pass.Pkg, name)
	fn, ok := obj.(*types.Func)
	if !ok || impl.bodies[fn] == nil || impl.checked[fn] {
		return
	}
	impl.checked[fn] = true
	param := slices.IndexFunc(slices.Collect(fn.Signature().Params().Variables()), func(v *types.Var) bool { return v.Type().String() == "context.Context" })
	if param < 0 {
		return
	}
	if node := model.ContextAssertion(impl.pass.Files, impl.bodies[fn], param); node != nil {
		impl.pass.Report(analysis.Diagnostic{Pos: node.Pos(), End: node.End(), Category: string(diag.ContextType), Message: fmt.Sprintf(
			"%s.%s: %s [%s]", impl.declaredBy[name], name, model.ContextAdvice, diag.ContextType)})
	}
}

func isGeneric(obj types.Object) bool {
	t, ok := obj.Type().(interface{ TypeParams() *types.TypeParamList })
	return ok && t.TypeParams().Len() > 0
}

// follow looks for the type's writers in fn, which caller reaches, and in the package's functions that fn calls.
func (impl *implementation) follow(caller, fn *types.Func, seen map[*types.Func]bool) {
	body := impl.bodies[fn]
	if body == nil {
		return
	}
	info := impl.pass.TypesInfo
	ast.Inspect(body.Body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			name := node.Sel.Name
			if selection := info.Selections[node]; selection != nil && impl.isOwn(selection) && impl.declaredBy[name] != "" {
				// What that method calls in turn is reported there.
				seen[selection.Obj().(*types.Func).Origin()] = true
				if target := impl.evicts.lacks(caller.Name(), name); target != "" {
					impl.pass.Report(analysis.Diagnostic{Pos: node.Sel.Pos(), End: node.End(), Category: string(diag.SelfCall), Message: fmt.Sprintf(
						"%s.%s: this call of %s skips the decorator, so nothing evicts %s; put the evictions of %[3]s on %[1]s.%s too [%[5]s]",
						impl.declaredBy[caller.Name()], caller.Name(), name, target, diag.SelfCall)})
				}
			}
		case *ast.Ident:
			if callee, ok := info.Uses[node].(*types.Func); ok && !seen[callee.Origin()] {
				seen[callee.Origin()] = true
				impl.follow(caller, callee.Origin(), seen)
			}
		}
		return true
	})
}

// isOwn reports whether a selection is a method of a value of the type. One that the type gets from
// an embedded interface is left out, since that may well be a decorator.
func (impl *implementation) isOwn(selection *types.Selection) bool {
	receiver := types.Unalias(selection.Recv())
	if pointer, ok := receiver.(*types.Pointer); ok {
		receiver = types.Unalias(pointer.Elem())
	}
	method, isMethod := selection.Obj().(*types.Func)
	named, ok := receiver.(*types.Named)
	return isMethod && ok && named.Obj() == impl.typ && !types.IsInterface(method.Signature().Recv().Type())
}
