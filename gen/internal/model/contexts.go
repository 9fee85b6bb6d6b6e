package model

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

// ContextAdvice is the warning for a source that asserts the type of its context.
const ContextAdvice = "this asserts the type of its context, and under a directive the source may get one derived from the caller's; " +
	"find what it needs with Value, or give the parameter that type, which is passed on unchanged"

// ContextAssertion returns where a function asserts the type of its parameter of that index, or nil.
// It follows the parameter into the plain functions of the files.
func ContextAssertion(files []*ast.File, fn *ast.FuncDecl, param int) ast.Node {
	return findAssertion(files, fn, param, map[*ast.FuncDecl]bool{})
}

func findAssertion(files []*ast.File, fn *ast.FuncDecl, param int, seen map[*ast.FuncDecl]bool) ast.Node {
	var names []*ast.Ident
	for _, field := range fn.Type.Params.List {
		names = append(names, field.Names...)
	}
	if seen[fn] || fn.Body == nil || param >= len(names) {
		return nil
	}
	seen[fn] = true
	isParam := func(x ast.Expr) bool {
		id, ok := ast.Unparen(x).(*ast.Ident)
		return ok && id.Name == names[param].Name
	}
	for node := range ast.Preorder(fn.Body) {
		switch node := node.(type) {
		case *ast.TypeAssertExpr:
			if isParam(node.X) {
				return node
			}
		case *ast.CallExpr:
			id, plain := node.Fun.(*ast.Ident)
			if i := slices.IndexFunc(node.Args, isParam); plain && i >= 0 {
				if callee := findFunc(files, id.Name); callee != nil && findAssertion(files, callee, i, seen) != nil {
					return node
				}
			}
		}
	}
	return nil
}

func findFunc(files []*ast.File, name string) *ast.FuncDecl {
	for _, file := range files {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv == nil && fn.Name.Name == name {
				return fn
			}
		}
	}
	return nil
}

// warnOfContextTypes names the sources in this package that assert the type of their context. The
// runtime marks a load or a write in a context of its own, on which the assertion fails.
func (b *builder) warnOfContextTypes() {
	var files []*ast.File
	bodies := map[string][]*ast.FuncDecl{}
	for _, file := range b.unit.Files {
		files = append(files, file.Syntax)
		for _, part := range file.Directives.Receivers {
			for _, m := range part.Methods {
				bodies[m.Name()] = append(bodies[m.Name()], m.Func)
			}
		}
	}
	for _, iface := range b.pkg.Interfaces {
		for _, m := range iface.Methods {
			param := slices.IndexFunc(m.Params, func(p Param) bool { return p.Context })
			if param < 0 || m.Readers == nil && m.Writes == nil && m.Tx == nil {
				continue
			}
			for _, fn := range bodies[m.Callee()] {
				if node := ContextAssertion(files, fn, param); node != nil && b.isSource(fn, m) {
					b.warnAbout(m, node.Pos(), m.String(), doubt{diag.ContextType, ContextAdvice})
				}
			}
		}
	}
}

// isSource reports whether a decorator's method could call fn, which has its name.
func (b *builder) isSource(fn *ast.FuncDecl, m *Method) bool {
	if m.Wraps != nil {
		return m.Wraps.Func == fn
	}
	receiver := b.unit.Info.TypeOf(fn.Recv.List[0].Type)
	if receiver == nil {
		return false
	}
	for want := range m.Interface.Type.Underlying().(*types.Interface).Methods() {
		have, _, _ := types.LookupFieldOrMethod(receiver, true, want.Pkg(), want.Name())
		if have == nil || !m.Interface.Generic() && !types.Identical(have.Type(), want.Type()) {
			return false
		}
	}
	return true
}
