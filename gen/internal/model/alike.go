package model

import (
	"go/types"
	"iter"
	"slices"
)

// alike is types.Identical for types that may come from two checks of one package: from its source,
// and from its export data. Named types are then different values with the same path and name.
func alike(a, b types.Type) bool {
	a, b = types.Unalias(a), types.Unalias(b)
	if types.Identical(a, b) {
		return true
	}
	switch a := a.(type) {
	case *types.Named:
		b, ok := b.(*types.Named)
		return ok && a.Obj().Pkg() != nil && isNamed(b, a.Obj().Pkg().Path(), a.Obj().Name()) && pairwise(a.TypeArgs().Types(), b.TypeArgs().Types(), alike)
	case *types.Pointer:
		b, ok := b.(*types.Pointer)
		return ok && alike(a.Elem(), b.Elem())
	case *types.Slice:
		b, ok := b.(*types.Slice)
		return ok && alike(a.Elem(), b.Elem())
	case *types.Array:
		b, ok := b.(*types.Array)
		return ok && a.Len() == b.Len() && alike(a.Elem(), b.Elem())
	case *types.Chan:
		b, ok := b.(*types.Chan)
		return ok && a.Dir() == b.Dir() && alike(a.Elem(), b.Elem())
	case *types.Map:
		b, ok := b.(*types.Map)
		return ok && alike(a.Key(), b.Key()) && alike(a.Elem(), b.Elem())
	case *types.Struct:
		b, ok := b.(*types.Struct)
		same := ok && pairwise(a.Fields(), b.Fields(), func(x, y *types.Var) bool { return x.Id() == y.Id() && typesAlike(x, y) })
		for i := 0; same && i < a.NumFields(); i++ {
			same = a.Tag(i) == b.Tag(i)
		}
		return same
	case *types.Signature:
		b, ok := b.(*types.Signature)
		return ok && a.Variadic() == b.Variadic() &&
			pairwise(a.Params().Variables(), b.Params().Variables(), typesAlike) && pairwise(a.Results().Variables(), b.Results().Variables(), typesAlike)
	}
	return false
}

func typesAlike(a, b *types.Var) bool { return alike(a.Type(), b.Type()) }

func pairwise[T any](a, b iter.Seq[T], equal func(T, T) bool) bool {
	return slices.EqualFunc(slices.Collect(a), slices.Collect(b), equal)
}

// satisfies reports whether t has the methods of an interface, by alike.
func satisfies(t, iface types.Type) bool {
	for want := range iface.Underlying().(*types.Interface).Methods() {
		have, _, _ := types.LookupFieldOrMethod(t, false, want.Pkg(), want.Name())
		if _, isMethod := have.(*types.Func); !isMethod || !alike(have.Type(), want.Type()) {
			return false
		}
	}
	return true
}
