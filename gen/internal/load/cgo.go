package load

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/packages"
)

func importsC(file *ast.File) bool {
	return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return ImportPath(spec) == "C" })
}

// cgoTypes returns the file in which cgo declares a unit's C types, and respells C.int in the unit
// as that file does, _Ctype_int. The output can use those names with no preamble of its own.
// If cgo fails, the types stay invalid and are reported where a directive needs them.
func (p *Program) cgoTypes(u *Unit) []*ast.File {
	users := slices.DeleteFunc(slices.Clone(u.Files), func(f *File) bool { return !importsC(f.Syntax) })
	if len(users) == 0 {
		return nil
	}
	generated := p.runCgo(u)
	if generated == nil || p.require([]string{"runtime/cgo", "syscall"}) != nil {
		return nil
	}
	declared := map[string]bool{}
	for _, name := range topLevelNames(generated) {
		declared[name.Name] = true
	}
	for _, f := range users {
		astutil.Apply(f.Syntax, func(c *astutil.Cursor) bool {
			if x, ok := c.Node().(*ast.SelectorExpr); ok {
				for _, kind := range []string{"_Ctype_", "_Ciconst_"} {
					if pkg, ok := x.X.(*ast.Ident); ok && pkg.Name == "C" && declared[kind+x.Sel.Name] {
						c.Replace(&ast.Ident{NamePos: x.Pos(), Name: kind + x.Sel.Name})
					}
				}
			}
			return true
		}, nil)
	}
	return []*ast.File{generated}
}

// runCgo has the go command run cgo, which compiles no Go, with our old output left blank.
func (p *Program) runCgo(u *Unit) *ast.File {
	dir, overlay := filepath.Dir(u.Files[0].Path), map[string][]byte{}
	entries, _ := os.ReadDir(dir) // its files have been read
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); hasOutputName(path) {
			if src, err := p.readFile(path); err == nil && isOutput(path, src) {
				overlay[path] = []byte("//go:build ignore\n\npackage ignored\n")
			}
		}
	}
	loaded, err := packages.Load(&packages.Config{
		Context: p.ctx, Dir: p.config.Dir, BuildFlags: p.config.buildFlags(), Overlay: overlay, Mode: packages.NeedCompiledGoFiles,
	}, u.Path)
	if err != nil || len(loaded) != 1 {
		return nil
	}
	// The files have no telling names in the build cache.
	for _, path := range loaded[0].CompiledGoFiles {
		if filepath.Dir(path) == dir {
			continue
		}
		file, err := parser.ParseFile(p.Fset, path, nil, parser.SkipObjectResolution)
		if err == nil && slices.ContainsFunc(topLevelNames(file), func(id *ast.Ident) bool { return id.Name == "_Cgo_ptr" }) {
			file.Decls = slices.DeleteFunc(file.Decls, func(decl ast.Decl) bool {
				group, ok := decl.(*ast.GenDecl)
				return !ok || group.Tok == token.VAR
			})
			return file
		}
	}
	return nil
}
