package load

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/module"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

// Program is the packages of a run and what they import. It is not safe for concurrent use.
type Program struct {
	Fset     *token.FileSet
	Packages []*Package

	ctx      context.Context
	config   Config
	known    map[string]*packages.Package
	imported map[string]*types.Package
	checking map[string]bool
	// read has the packages of the run and their neighbours, with nil for one that cannot be read.
	read    map[string]*Package
	indexes map[string]func() index // by the module's directory
	parsed  sync.Map                // path to *File
	err     error
}

func newProgram(ctx context.Context, config Config) *Program {
	return &Program{
		Fset:     token.NewFileSet(),
		ctx:      ctx,
		config:   config,
		known:    map[string]*packages.Package{},
		imported: map[string]*types.Package{"unsafe": types.Unsafe},
		checking: map[string]bool{},
		read:     map[string]*Package{},
		indexes:  map[string]func() index{},
	}
}

// require has the go command compile those packages that are not known yet.
func (p *Program) require(paths []string) error {
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return p.known[path] != nil || path == "C" || path == "unsafe" || module.CheckImportPath(path) != nil
	})
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if err := p.compile(paths); err != nil {
		return err
	}
	// A package that only a directive names is vendored once our output imports it, and not before.
	if paths = slices.DeleteFunc(paths, func(path string) bool { return !notVendored(p.known[path]) }); len(paths) > 0 {
		_ = p.compile(paths, "-mod=readonly") // after a failure, each import is reported as missing
	}
	return nil
}

func notVendored(pkg *packages.Package) bool {
	return pkg != nil && len(pkg.GoFiles) == 0 && len(pkg.Errors) > 0 && strings.Contains(pkg.Errors[0].Msg, "vendor")
}

func (p *Program) compile(paths []string, flags ...string) error {
	roots, err := packages.Load(&packages.Config{
		Context:    p.ctx,
		Dir:        p.config.Dir,
		BuildFlags: append(p.config.buildFlags(), flags...),
		Mode:       packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedExportFile | packages.NeedModule,
	}, paths...)
	if err != nil {
		return fmt.Errorf("loading imports: %w", err)
	}
	for pkg := range packages.Postorder(roots) {
		if old := p.known[pkg.PkgPath]; old == nil || len(old.GoFiles) == 0 {
			p.known[pkg.PkgPath] = pkg
		}
	}
	return nil
}

// Resolve is Import for a path that the first load may not have seen: a //cache:import of another
// package, whose method is embedded here and which has no output yet.
func (p *Program) Resolve(path string) (*types.Package, error) {
	if err := p.require([]string{path}); err != nil {
		return nil, err
	}
	return p.Import(path)
}

// Import returns the types of a package, from export data if it compiles and else from source.
func (p *Program) Import(path string) (*types.Package, error) {
	if pkg := p.imported[path]; pkg != nil && pkg.Complete() {
		return pkg, nil
	}
	meta := p.known[path]
	switch {
	case meta == nil:
		return nil, errors.New("no such package")
	case meta.ExportFile != "":
		pkg, err := p.readExportData(meta)
		if err != nil && p.err == nil {
			p.err = fmt.Errorf("cannot read package %s as the go command compiled it, probably because that Go is newer than this cachegen; "+
				"run go get golang.org/x/tools@latest if it is a tool of your module, or else install the latest cachegen (%w)", path, err)
		}
		return pkg, err
	case len(meta.GoFiles) == 0 && len(meta.Errors) > 0:
		reason, _, _ := strings.Cut(meta.Errors[0].Msg, "\n")
		reason, _, _ = strings.Cut(reason, ";")
		reason, _, _ = strings.Cut(reason, " (")
		return nil, errors.New(reason)
	case p.checking[path]:
		return nil, errors.New("import cycle")
	}
	p.checking[path] = true
	files, err := p.Sources(path)
	if err != nil {
		return nil, err
	}
	unit := &Unit{Path: path, Files: files}
	p.Check(unit)
	p.imported[path] = unit.Types
	return unit.Types, nil
}

// Err returns why an import that compiles could not be read. No fault about a type can be trusted then.
func (p *Program) Err() error { return p.err }

func (p *Program) readExportData(meta *packages.Package) (*types.Package, error) {
	file, err := os.Open(meta.ExportFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := gcexportdata.NewReader(file) //nolint:staticcheck // needed for what go list writes before Go 1.28
	if err != nil {
		return nil, err
	}
	return gcexportdata.Read(data, p.Fset, p.imported, meta.PkgPath)
}

// Check type-checks a unit, once. Its errors are left to the compiler: the package may well call a
// constructor that does not exist yet. What they make invalid is reported where it is used.
func (p *Program) Check(u *Unit) {
	if u.Types != nil {
		return
	}
	var files []*ast.File
	for _, f := range u.Files {
		files = append(files, f.Syntax)
	}
	files = append(files, p.cgoTypes(u)...)
	config := types.Config{Importer: p.ImporterFor(u), IgnoreFuncBodies: true, FakeImportC: true, Error: func(error) {}}
	u.Info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	u.Types, _ = config.Check(u.Path, p.Fset, files, u.Info)
}

// Sources parses the files of an imported package, less our output. With names, it parses only those.
func (p *Program) Sources(pkgPath string, names ...string) ([]*File, error) {
	meta := p.known[pkgPath]
	if meta == nil {
		return nil, fmt.Errorf("package %s was not loaded", pkgPath)
	}
	// External tests can embed an interface from their package's own test files.
	if len(names) == 1 && strings.HasSuffix(names[0], "_test.go") && p.read[pkgPath] != nil {
		if f, ok := p.parsed.Load(filepath.Join(p.read[pkgPath].Dir, names[0])); ok {
			return []*File{f.(*File)}, nil
		}
	}
	var files []*File
	for _, path := range meta.GoFiles {
		if len(names) > 0 && !slices.Contains(names, filepath.Base(path)) {
			continue
		}
		if f, ok := p.parsed.Load(path); ok {
			files = append(files, f.(*File))
			continue
		}
		src, err := p.readFile(path)
		if err != nil {
			return nil, err
		}
		if !isOutput(path, src) {
			files = append(files, p.parse(path, src))
		}
	}
	return files, nil
}

// Declares reports whether an imported package has a top-level name. Export data omits unexported ones.
func (p *Program) Declares(pkgPath, name string) bool {
	files, _ := p.Sources(pkgPath) // what cannot be read is reported where its directives are sought
	return slices.ContainsFunc(files, func(f *File) bool {
		return slices.ContainsFunc(topLevelNames(f.Syntax), func(id *ast.Ident) bool { return id.Name == name })
	})
}
