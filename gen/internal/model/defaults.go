package model

import (
	"go/types"
	"path/filepath"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

// siblings returns the files whose directives above the package clause apply to a file.
func (b *builder) siblings(file *load.File, pkg *types.Package) []*load.File {
	if pkg == b.unit.Types {
		return slices.DeleteFunc(slices.Clone(b.unit.Files), func(f *load.File) bool { return f.IsTest() && !file.IsTest() })
	}
	files, err := b.prog.Sources(pkg.Path())
	if err != nil {
		b.errorf(file.Syntax.Name.Pos(), "", "cannot look for this package's config: %v; make the source readable", err)
	}
	// A config that was misread would leave a method without its scope.
	for _, f := range files {
		for _, fault := range f.Directives.Faults {
			if fault.Pos < f.Syntax.Package && !fault.Warning {
				b.faults = append(b.faults, fault)
			}
		}
	}
	return files
}

// inherit gives a file's scope the config and the imports of its package, and the imports of the
// structs whose methods it has. Its own imports come first.
func (b *builder) inherit(s *fileScope, file *load.File) {
	for _, f := range b.siblings(file, s.pkg) {
		imports := f.Directives.PackageImports
		if slices.Contains(b.methodFiles(f), file) {
			imports = f.Directives.Imports
		}
		for _, d := range imports {
			if !d.Broken && f != file {
				_, _, _ = s.add(d.Alias, d.Path, b.prog.Resolve) // a failure is reported in its own file
			}
		}
		switch d := f.Directives.Config; {
		case d == nil:
		case s.configFile == nil:
			s.configFile = f
		default:
			b.errorf(d.Pos, "", "the package has a config in %s too; put all its options on one line", filepath.Base(s.configFile.Path))
		}
	}
}

// packageConfig returns the config above the package clause, or nil.
func (s *fileScope) packageConfig() *directive.Directive {
	if s.configFile == nil {
		return nil
	}
	return s.configFile.Directives.Config
}

// at returns the site with the imports that an expression sees. One in the config of the package or
// of a struct sees those of its own file, and not those of the method's.
func (s site) at(source directive.Expr) site {
	if f := s.file.configFile; f != nil && f.Syntax.FileStart <= source.Pos && source.Pos < f.Syntax.Package {
		s.file = s.b.scopeOf(f, s.file.pkg)
	} else if store := s.method.Interface; store.Struct != nil && !s.decl.method.Contains(source.Pos) {
		s.file = s.b.scopeOf(store.File, s.file.pkg)
	}
	return s
}
