package analyzer

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/model"
)

// wrapper is the generated method of a struct's writer. It is a fact, since under //cache:as the
// writer may be exported.
type wrapper struct{ Name string }

func (*wrapper) AFact() {}

func (w *wrapper) String() string { return "wrapped by " + w.Name }

func methodsOf(file *directive.File) []*directive.Method {
	var methods []*directive.Method
	if file != nil {
		for _, part := range file.Receivers {
			methods = append(methods, part.Methods...)
		}
	}
	return methods
}

// isWriter takes a method with nothing but as for one, since only the rows of a config makes that sound.
func isWriter(m *directive.Method) bool {
	return m.Writes != nil || m.Tx != nil || m.As != nil && m.Cacheables == nil && m.None == nil
}

func exportWrappers(pass *analysis.Pass, directives map[*ast.File]*directive.File) {
	for _, file := range directives {
		for _, m := range methodsOf(file) {
			// With no other name there is no generated method, which is reported as a fault.
			if obj, name := pass.TypesInfo.Defs[m.Func.Name], model.WrapperName(m); obj != nil && name != m.Name() && isWriter(m) {
				pass.ExportObjectFact(obj, &wrapper{name})
			}
		}
	}
}

// checkDirectCalls reports each use of a struct's writer but that of its generated method. A test
// may well mean to write behind the cache.
func checkDirectCalls(pass *analysis.Pass, directives map[*ast.File]*directive.File) {
	for _, file := range pass.Files {
		if isOutput(file) || strings.HasSuffix(pass.Fset.Position(file.Package).Filename, "_test.go") {
			continue
		}
		allowed := slices.DeleteFunc(methodsOf(directives[file]), func(m *directive.Method) bool { return !slices.Contains(m.Allowed, diag.SelfCall) })
		for _, decl := range file.Decls {
			if !slices.ContainsFunc(allowed, func(m *directive.Method) bool { return m.Func == decl }) {
				reportDirectCalls(pass, decl)
			}
		}
	}
}

func reportDirectCalls(pass *analysis.Pass, decl ast.Decl) {
	for node := range ast.Preorder(decl) {
		x, ok := node.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		var w wrapper
		if fn, ok := pass.TypesInfo.Uses[x.Sel].(*types.Func); ok && pass.ImportObjectFact(fn.Origin(), &w) {
			pass.Report(analysis.Diagnostic{Pos: x.Sel.Pos(), End: x.End(), Category: string(diag.SelfCall), Message: fmt.Sprintf(
				"this call of %s skips its directives, so an eviction is lost; call %s [%s]", fn.Name(), w.Name, diag.SelfCall)})
		}
	}
}
