package load

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/directive"
)

// Package is a directory that the patterns matched.
type Package struct {
	Path, Dir string
	module    *Module
	ignored   []*File
	// Units is empty if no file has a directive.
	Units []*Unit
	// Outputs holds our old output by path.
	Outputs map[string][]byte
	// Excluded lists the files with directives that build constraints leave out.
	Excluded []*File
	// Faults are syntax errors. With any, Units is empty.
	Faults []*diag.Fault
}

// Unit is a set of files that are compiled together: a package, it and its tests, or its external tests.
type Unit struct {
	Path, Name string
	// Module is nil outside any.
	Module *Module
	Files  []*File
	// Excluded has the files of the package that build constraints leave out.
	Excluded []*File
	// Test says that only the output for test files comes from this unit.
	Test bool
	// Declared has the top-level names of the package under all build constraints, tests included.
	Declared map[string]token.Pos

	Types *types.Package
	Info  *types.Info

	// tested is, for external tests that need it, their package with its own test files.
	tested *Unit
}

// File is a parsed source file.
type File struct {
	Path       string
	Syntax     *ast.File
	Directives *directive.File

	faults []*diag.Fault
}

// IsTest reports whether the file is compiled only for tests.
func (f *File) IsTest() bool { return strings.HasSuffix(f.Path, "_test.go") }

func hasDirectives(f *File) bool { return f.Directives.Found }

// mayHaveDirectives saves parsing a file that cannot hold even a near miss.
func mayHaveDirectives(src []byte) bool {
	return bytes.Contains(bytes.ToLower(src), []byte("cache")) || notText(src)
}

// notText is true of UTF-16, in which no search would find a directive.
func notText(src []byte) bool { return bytes.IndexByte(src, 0) >= 0 }

// parse parses each file once, so that a directive is one value whichever package looks at it.
func (p *Program) parse(path string, src []byte) *File {
	f, ok := p.parsed.Load(path)
	if !ok {
		f, _ = p.parsed.LoadOrStore(path, parseFile(p.Fset, path, src))
	}
	return f.(*File)
}

func parseFile(fset *token.FileSet, path string, src []byte) *File {
	syntax, err := parser.ParseFile(fset, path, src, parser.ParseComments|parser.SkipObjectResolution)
	f := &File{Path: path, Syntax: syntax, Directives: directive.Scan(syntax)}
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		f.faults = append(f.faults, diag.Errorf(syntax.FileStart+token.Pos(list[0].Pos.Offset), "%s; fix the syntax, so that no directive is missed", list[0].Msg))
		// The parser may have given up before it saw the comments.
		f.Directives.Found = f.Directives.Found || bytes.Contains(src, []byte("//cache:")) || notText(src)
	}
	return f
}

func (p *Program) readPackage(l *listed) (*Package, error) {
	pkg := &Package{Path: l.ImportPath, Dir: l.Dir, module: l.Module, Outputs: map[string][]byte{}}
	names := slices.Concat(l.GoFiles, l.CgoFiles, l.TestGoFiles, l.XTestGoFiles, l.IgnoredGoFiles, l.InvalidGoFiles)
	slices.Sort(names)
	sources := map[string][]byte{}
	worthParsing := false
	for _, name := range slices.Compact(names) {
		path := filepath.Join(l.Dir, name)
		src, err := p.readFile(path)
		if err != nil {
			return nil, err
		}
		if isOutput(path, src) {
			pkg.Outputs[path] = src
			continue
		}
		sources[name] = src
		worthParsing = worthParsing || mayHaveDirectives(src)
	}
	if !worthParsing && len(pkg.Outputs) == 0 {
		return pkg, nil
	}

	var all, plain, tests, external []*File
	for _, name := range names {
		src, ok := sources[name]
		if !ok {
			continue
		}
		f := p.parse(filepath.Join(l.Dir, name), src)
		all = append(all, f)
		switch {
		case slices.Contains(l.IgnoredGoFiles, name):
			pkg.ignored = append(pkg.ignored, f)
			// A struct's directives may all be in other files.
			if _, hasOutput := pkg.Outputs[f.OutputPath()]; hasDirectives(f) || hasOutput && len(f.Directives.Structs) > 0 && bytes.Contains(src, []byte("Caches")) {
				pkg.Excluded = append(pkg.Excluded, f)
			}
		case slices.Contains(l.XTestGoFiles, name):
			external = append(external, f)
		case f.IsTest():
			tests = append(tests, f)
		default:
			plain = append(plain, f)
		}
	}
	if slices.ContainsFunc(plain, hasDirectives) {
		pkg.addUnit(&Unit{Path: pkg.Path, Files: plain}, all)
	}
	if slices.ContainsFunc(tests, hasDirectives) {
		pkg.addUnit(&Unit{Path: pkg.Path, Files: slices.Concat(plain, tests), Test: true}, all)
	}
	if slices.ContainsFunc(external, hasDirectives) {
		unit := &Unit{Path: pkg.Path + "_test", Files: external, Test: true}
		if usesHelpers(external, tests) {
			unit.tested = &Unit{Path: pkg.Path, Files: slices.Concat(plain, tests)}
		}
		pkg.addUnit(unit, all)
	}
	pkg.checkDefaults(all)
	if len(pkg.Faults) > 0 {
		pkg.Units = nil
	}
	return pkg, nil
}

// checkDefaults refuses a package's config in a file that some builds leave out. A run on another
// system would then write other output, without the scope for example.
func (pkg *Package) checkDefaults(all []*File) {
	for _, f := range all {
		if d := f.Directives.Config; d != nil && f.Constraint() != nil {
			pkg.Faults = append(pkg.Faults, diag.Errorf(d.Pos, "this config is for the whole package, and some builds leave this file out; move it to a file with no build constraint"))
		}
	}
}

func (pkg *Package) addUnit(u *Unit, all []*File) {
	pkg.Units, u.Module = append(pkg.Units, u), pkg.module
	for _, f := range u.Files {
		switch name := f.Syntax.Name; {
		case len(f.faults) > 0:
			pkg.Faults = append(pkg.Faults, f.faults...)
		case u.Name == "":
			u.Name = name.Name
		case u.Name != name.Name:
			pkg.Faults = append(pkg.Faults, diag.Errorf(name.Pos(), "package %s is in the directory of package %s; give them one name", name, u.Name))
		}
	}
	u.Declared = map[string]token.Pos{}
	for _, f := range all {
		if f.Syntax.Name.Name == u.Name {
			for _, name := range topLevelNames(f.Syntax) {
				u.Declared[name.Name] = name.Pos()
			}
			if slices.Contains(pkg.ignored, f) {
				u.Excluded = append(u.Excluded, f)
			}
		}
	}
}

func topLevelNames(file *ast.File) []*ast.Ident {
	var names []*ast.Ident
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				names = append(names, decl.Name)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names = append(names, spec.Name)
				case *ast.ValueSpec:
					names = append(names, spec.Names...)
				}
			}
		}
	}
	return names
}

// ImportPath returns the path that an import declaration names.
func ImportPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
	return path
}

func (u *Unit) imports() []string {
	var paths []string
	if u.tested != nil {
		paths = u.tested.imports()
	}
	for _, f := range u.Files {
		for _, spec := range f.Syntax.Imports {
			if spec.Name == nil || spec.Name.Name != "_" {
				paths = append(paths, ImportPath(spec))
			}
		}
		for _, d := range f.Directives.Imports {
			paths = append(paths, d.Path)
		}
	}
	return paths
}
