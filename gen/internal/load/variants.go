package load

import (
	"go/types"
	"path/filepath"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

// A Variant is one of the declarations of an interface, of which each build has one.
type Variant struct {
	File *File
	Type *directive.Type
}

// Variants returns the declarations of an interface that u can see, this build's first. It returns
// nothing unless another build has one of its own.
func (p *Program) Variants(u *Unit, obj *types.TypeName) []Variant {
	if obj.Pkg() == nil {
		return nil
	}
	files, excluded := u.Files, u.Excluded
	if obj.Pkg() != u.Types {
		meta := p.known[obj.Pkg().Path()]
		if meta == nil || len(meta.IgnoredFiles) == 0 {
			return nil
		}
		files, _ = p.Sources(meta.PkgPath, filepath.Base(p.Fset.Position(obj.Pos()).Filename)) // a failure is reported with its methods
		excluded = nil
		if slices.ContainsFunc(files, func(f *File) bool { return f.Constraint() != nil }) {
			for _, path := range meta.IgnoredFiles {
				if src, err := p.readFile(path); err == nil && filepath.Ext(path) == ".go" {
					excluded = append(excluded, p.parse(path, src))
				}
			}
		}
	}
	own, others := declarationsOf(obj, files), declarationsOf(obj, excluded)
	if len(own) != 1 || len(others) == 0 || own[0].File.Constraint() == nil {
		return nil
	}
	return append(own, others...)
}

func declarationsOf(obj *types.TypeName, files []*File) []Variant {
	var found []Variant
	for _, f := range files {
		for _, decl := range f.Directives.Types {
			if decl.Spec.Name.Name == obj.Name() && f.Syntax.Name.Name == obj.Pkg().Name() {
				found = append(found, Variant{f, decl})
			}
		}
	}
	return found
}
