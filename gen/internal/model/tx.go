package model

import (
	"go/types"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

// IsStore reports whether t has a method that some interface of the package caches or evicts on.
func (p *Package) IsStore(t types.Type) bool {
	return slices.ContainsFunc(p.Interfaces, func(iface *Interface) bool {
		return slices.ContainsFunc(iface.Methods, func(m *Method) bool {
			if m.Reader == nil && len(m.Writes) == 0 {
				return false
			}
			obj, _, _ := types.LookupFieldOrMethod(t, true, p.Unit.Types, m.Name)
			return obj != nil && types.Identical(obj.Type(), m.Signature)
		})
	})
}

// warnOfUndecoratedStores names the methods that hand a callback a store whose writes evict nothing.
func (b *builder) warnOfUndecoratedStores() {
	for _, iface := range b.pkg.Interfaces {
		for _, m := range iface.Methods {
			for _, p := range m.Params {
				callback, ok := p.Type.Underlying().(*types.Signature)
				if !ok {
					continue
				}
				for v := range callback.Params().Variables() {
					if b.pkg.IsStore(v.Type()) {
						b.warnUnless(m.allowed, iface.strict, m.pos, m.String(), doubtf(diag.UndecoratedStore,
							"it hands %s an undecorated %s, whose writes evict nothing; decorate it too", p.Name, b.typeString(v.Type())))
					}
				}
			}
		}
	}
}
