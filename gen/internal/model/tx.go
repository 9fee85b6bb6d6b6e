package model

import (
	"go/types"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

// buildTransactions completes each //cache:tx, once it is known which interfaces are stores.
func (b *builder) buildTransactions() {
	for _, iface := range b.pkg.Interfaces {
		for _, m := range iface.Methods {
			if m.Tx != nil && m.Tx.findCallback() {
				m.Tx.findStores()
			}
		}
	}
}

func (tx *Tx) errorf(format string, args ...any) { tx.site.errorf(tx.directive.Pos, format, args...) }

// findCallback reports whether the method has one callback that the decorator can wrap.
func (tx *Tx) findCallback() bool {
	b, m := tx.site.b, tx.site.method
	var funcs []int
	for i, p := range m.Params {
		if is[*types.Signature](p.Type) {
			funcs = append(funcs, i)
		}
	}
	switch {
	case len(m.Readers) > 0:
		tx.errorf("a hit would not run the transaction; remove cacheable or tx")
	case len(funcs) == 0:
		tx.errorf("tx is for a method that runs a callback, and this takes none; remove tx, and put cache.WithTx around the transaction")
	case len(funcs) > 1:
		tx.errorf("both %s and %s could be the transaction; give the method one func parameter", m.Params[funcs[0]].Name, m.Params[funcs[1]].Name)
	default:
		tx.Param, tx.Callback = funcs[0], m.Params[funcs[0]].Type.Underlying().(*types.Signature)
		problem := b.unspellable(m.Interface, tx.Callback)
		if problem == "" {
			return true
		}
		tx.errorf("the decorator cannot wrap the callback, since %s; decorate the method in the package that declares it", problem)
	}
	return false
}

// findStores finds the callback's parameters that can carry the transaction to its writes.
func (tx *Tx) findStores() {
	b, m := tx.site.b, tx.site.method
	name, faults := m.Params[tx.Param].Name, len(b.faults)
	for i := range tx.Callback.Params().Len() {
		t := tx.Callback.Params().At(i).Type()
		if isContext(t) {
			tx.Contexts = append(tx.Contexts, i)
		} else if store := b.storeOf(m.Interface, t); store != nil {
			store.Param = i
			tx.Stores = append(tx.Stores, store)
		} else if b.pkg.IsStore(t) {
			tx.errorf("%s takes a %s, for which there is no decorator here; make that %s, an interface that it embeds, or one with directives and no type parameters", name, b.typeString(t), m.Interface.Name)
		}
	}
	switch results := tx.Callback.Results(); {
	case len(b.faults) > faults:
	case tx.Contexts == nil && tx.Stores == nil && m.Wraps != nil:
		tx.errorf("%s takes no context and no *%s, so its writes would not know of the transaction; give it one of them", name, m.Interface.Name)
	case tx.Contexts == nil && tx.Stores == nil:
		tx.errorf("%s takes no context and no interface with directives, so its writes would not know of the transaction; give it one of them", name)
	case tx.Stores != nil && (results.Len() == 0 || !IsError(results.At(results.Len()-1).Type())):
		tx.errorf("decorating the store can fail, and %s does not return error; give it one as its last result", name)
	}
}

// storeOf says how the decorator of iface decorates a t. It returns nil if it cannot.
func (b *builder) storeOf(iface *Interface, t types.Type) *TxStore {
	switch {
	case iface.Struct != nil && types.Identical(t, iface.Struct.Pointer):
		return &TxStore{Copy: true}
	case !isInterface(t):
		return nil
	case iface.Struct != nil:
		return b.decorated(iface, t)
	}
	if iface.is(t) {
		return &TxStore{}
	}
	// An interface that iface embeds gets the directives of iface, which may have added to its own.
	whole := iface.Type.Underlying().(*types.Interface)
	if store := b.decorated(iface, t); store != nil && !embeds(whole, t) {
		return store
	}
	if types.Implements(whole, t.Underlying().(*types.Interface)) && b.pkg.IsStore(t) {
		return &TxStore{Partial: true}
	}
	return b.decorated(iface, t)
}

// is reports whether t is the interface, with its own type parameters as arguments.
func (i *Interface) is(t types.Type) bool {
	if named, ok := types.Unalias(t).(*types.Named); ok && i.Generic() && named.Origin() == i.Type {
		return slices.EqualFunc(slices.Collect(named.TypeArgs().Types()), i.TypeParams, func(arg types.Type, param *types.TypeParam) bool { return arg == param })
	}
	return types.Identical(t, i.Type)
}

func embeds(iface *types.Interface, t types.Type) bool {
	for embedded := range iface.EmbeddedTypes() {
		if inner, ok := embedded.Underlying().(*types.Interface); types.Identical(embedded, t) || ok && embeds(inner, t) {
			return true
		}
	}
	return false
}

// decorated returns the constructor of t, if t has one of its own that the decorator of iface can call.
func (b *builder) decorated(iface *Interface, t types.Type) *TxStore {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.TypeArgs().Len() > 0 || named.Obj().Pkg() == nil || b.hidden(iface, named.Obj()) != "" {
		return nil
	}
	obj, files := named.Obj(), b.unit.Files
	if obj.Pkg() != b.unit.Types {
		if b.prog.ModuleOf(obj.Pkg().Path()) == nil {
			return nil // the standard library
		}
		files, _ = b.prog.Sources(obj.Pkg().Path()) // it has compiled, or been read
	}
	for _, file := range files {
		if slices.ContainsFunc(file.Directives.Types, func(decl *directive.Type) bool { return decl.HasDecorator() && decl.Spec.Name.Name == obj.Name() }) {
			return &TxStore{Constructor: constructorOf(obj.Name()), Package: obj.Pkg()}
		}
	}
	return nil
}
