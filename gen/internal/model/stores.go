package model

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

// IsStore reports whether t has a method that some interface of the package caches or evicts on.
func (p *Package) IsStore(t types.Type) bool {
	return slices.ContainsFunc(p.Interfaces, func(iface *Interface) bool {
		// A struct has no undecorated form.
		return iface.Struct == nil && slices.ContainsFunc(iface.Methods, func(m *Method) bool {
			// The rows of a config also reach methods such as Close, which many a type has.
			if len(m.Readers) == 0 && !m.HasOwnWrites() && (len(m.Writes) == 0 || !isInterface(t) || !satisfies(iface.Type, t)) {
				return false
			}
			obj, _, _ := types.LookupFieldOrMethod(t, true, p.Unit.Types, m.Name)
			return obj != nil && types.Identical(obj.Type(), m.Signature)
		})
	})
}

// warnOfUndecoratedStores names the methods that hand a callback a store whose writes evict nothing.
func (b *builder) warnOfUndecoratedStores() {
	decorated := map[token.Pos]bool{}
	for _, iface := range b.pkg.Interfaces {
		if methods, ok := iface.Type.Underlying().(*types.Interface); ok {
			all, _ := declarations(methods, nil)
			for _, d := range all {
				decorated[d.fn.Pos()] = true
			}
		}
		for _, m := range iface.Methods {
			if m.Tx == nil {
				b.warnAbout(m, m.pos, m.String(), b.handsOutStore(m.Signature))
			}
		}
	}
	// A unit of work is often an interface of its own, with no directive yet.
	for _, file := range b.unit.Files {
		for _, decl := range file.Directives.Types {
			for _, m := range decl.Methods {
				signature, ok := b.unit.Info.TypeOf(m.Field.Type).(*types.Signature)
				if !ok || decorated[m.Field.Pos()] || file.IsTest() {
					continue
				}
				if d := b.handsOutStore(signature); !d.isZero() {
					b.warnUnless(m.Allowed, b.isStrict(file, decl, b.unit.Types), m.Field.Pos(), decl.Spec.Name.Name+"."+m.Name(), d)
				}
			}
		}
	}
}

func (b *builder) handsOutStore(method *types.Signature) doubt {
	for param := range method.Params().Variables() {
		callback, ok := param.Type().Underlying().(*types.Signature)
		if !ok {
			continue
		}
		for v := range callback.Params().Variables() {
			if t := v.Type(); b.pkg.IsStore(t) || isInterface(t) && b.decorated(&Interface{}, t) != nil {
				return doubtf(diag.UndecoratedStore, "it hands its callback an undecorated %s, whose writes evict nothing; write //cache:tx if that runs in a transaction", b.typeString(t))
			}
		}
	}
	return doubt{}
}
