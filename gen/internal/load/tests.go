package load

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// usesHelpers reports whether external tests may name, outside any function, what the package's own
// test files export. Only then is the package worth checking again with those.
func usesHelpers(external, tests []*File) bool {
	exported := map[string]bool{}
	for _, f := range tests {
		for _, name := range topLevelNames(f.Syntax) {
			exported[name.Name] = name.IsExported()
		}
	}
	found := false
	for _, f := range external {
		ast.Inspect(f.Syntax, func(node ast.Node) bool {
			if x, ok := node.(*ast.SelectorExpr); ok && exported[x.Sel.Name] {
				found = true
			}
			_, isBody := node.(*ast.BlockStmt)
			return !isBody
		})
		for _, group := range f.Syntax.Comments {
			found = found || slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return selectsAny(c.Text, exported) })
		}
	}
	return found
}

func selectsAny(comment string, names map[string]bool) bool {
	if !strings.HasPrefix(comment, "//cache:") {
		return false
	}
	for name, exported := range names {
		if exported && strings.Contains(comment, "."+name) {
			return true
		}
	}
	return false
}

// Importer finds the imports of one unit.
type Importer func(path string) (*types.Package, error)

// Import implements types.Importer.
func (f Importer) Import(path string) (*types.Package, error) { return f(path) }

// ImporterFor is Import, except that external tests see their package as go test builds it.
func (p *Program) ImporterFor(u *Unit) Importer {
	return func(path string) (*types.Package, error) {
		if u.tested == nil || path != u.tested.Path {
			return p.Import(path)
		}
		p.Check(u.tested)
		return u.tested.Types, nil
	}
}
