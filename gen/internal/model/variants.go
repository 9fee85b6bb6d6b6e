package model

import (
	"fmt"
	"go/types"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

// varying returns the interfaces embedded in outer whose methods differ from build to build. One
// output serves all builds, so it gets their plain methods by embedding.
func (b *builder) varying(iface *Interface, outer *types.Interface) []*types.Interface {
	var found []*types.Interface
	for t := range outer.EmbeddedTypes() {
		inner, ok := t.Underlying().(*types.Interface)
		if !ok {
			continue
		}
		if named, ok := t.(interface{ Obj() *types.TypeName }); ok && b.varies(iface, b.prog.Variants(b.unit, named.Obj())) {
			found = append(found, inner)
		}
		found = append(found, b.varying(iface, inner)...)
	}
	return found
}

func (b *builder) varies(iface *Interface, variants []load.Variant) bool {
	if len(variants) == 0 || fmt.Sprint(iface.File.Constraint()) == fmt.Sprint(variants[0].File.Constraint()) {
		return false
	}
	own, differs := variants[0].Type, false
	for _, other := range variants[1:] {
		switch {
		case types.ExprString(own.Spec.Type) == types.ExprString(other.Type.Spec.Type):
		case maps.Equal(directivesOf(own), directivesOf(other.Type)):
			differs = true
		default:
			// Embedding would pass the other build's writers through, with no eviction.
			if iface.File.Constraint() == nil && !slices.Equal(methodNames(own), methodNames(other.Type)) {
				b.errorf(iface.pos, iface.Name, "it embeds %s, which has other methods with directives in %s, and one output cannot serve both builds; declare %s beside each %[1]s",
					own.Spec.Name, filepath.Base(other.File.Path), iface.Name)
			}
			return false
		}
	}
	return differs
}

// directivesOf returns the text of the directives that act, by method.
func directivesOf(decl *directive.Type) map[string]string {
	texts := map[string]string{}
	for _, m := range decl.Methods {
		for _, d := range slices.Concat(m.Cacheables, m.Writes, []*directive.Directive{m.Tx}) {
			if d != nil {
				texts[m.Name()] += d.Text + "\n"
			}
		}
	}
	return texts
}

func methodNames(decl *directive.Type) []string {
	var names []string
	for _, m := range decl.Methods {
		names = append(names, m.Name())
	}
	slices.Sort(names)
	return names
}

// within reports whether the method is declared in, or embedded through, any of the interfaces.
func (d *declaration) within(list []*types.Interface) bool {
	return slices.ContainsFunc(d.outer, func(outer *types.Interface) bool { return slices.Contains(list, outer) })
}
