// Typecheck checks the packages in its arguments for GOOS and GOARCH. Vet and go/packages would
// compile every dependency, or check its every function; this reads only their declarations.
package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	mode := packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule
	roots, err := packages.Load(&packages.Config{Mode: mode}, os.Args[1:]...)
	if err != nil || len(roots) == 0 {
		log.Fatalf("loaded %d packages: %v", len(roots), err)
	}
	fset := token.NewFileSet()
	for pkg := range packages.Postorder(roots) {
		if err := check(fset, pkg); err != nil {
			log.Fatal(err)
		}
	}
}

// check sets pkg.Types. Its imports must have been checked.
func check(fset *token.FileSet, pkg *packages.Package) (err error) {
	if len(pkg.Errors) > 0 {
		return pkg.Errors[0]
	}
	if pkg.PkgPath == "unsafe" {
		pkg.Types = types.Unsafe
		return nil
	}
	files := make([]*ast.File, len(pkg.GoFiles))
	for i, name := range pkg.GoFiles {
		if files[i], err = parser.ParseFile(fset, name, nil, parser.SkipObjectResolution); err != nil {
			return err
		}
	}
	config := types.Config{Importer: importsOf{pkg}, IgnoreFuncBodies: pkg.Module == nil || !pkg.Module.Main}
	pkg.Types, err = config.Check(pkg.PkgPath, fset, files, nil)
	return err
}

type importsOf struct{ pkg *packages.Package }

func (i importsOf) Import(path string) (*types.Package, error) { return i.pkg.Imports[path].Types, nil }
