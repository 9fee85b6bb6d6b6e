package model

import (
	"go/types"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

// warnOfUnusedConfig names the options that no method of the interface could inherit.
func (b *builder) warnOfUnusedConfig(iface *Interface, decl *directive.Type) {
	if decl.Config == nil || len(decl.Faults) > 0 {
		return
	}
	hasWrites := false
	for _, m := range decl.Methods {
		if slices.ContainsFunc(m.Cacheables, func(d *directive.Directive) bool { return d.Option("shares") == nil }) {
			return
		}
		hasWrites = hasWrites || slices.ContainsFunc(m.Writes, func(d *directive.Directive) bool { return d.Option("rows") == nil })
	}
	for _, o := range decl.Config.Options {
		if o.Name != "strict" && o.Name != "decorator" && o.Name != "rows" && (!hasWrites || o.Name != "name" && o.Name != "scope") {
			b.warn(iface.strict, o.Pos, iface.Name, doubtf(diag.NoEffect, "no method inherits %s, since config reaches only the directives that this interface declares; remove it", o))
		}
	}
}

func (b *builder) warnOfUnusedImports() {
	for _, file := range b.unit.Files {
		for _, d := range file.Directives.Imports {
			where, used := "file", b.scopes[file].used[d.Path]
			for _, f := range b.methodFiles(file) {
				used = used || b.scopes[f] != nil && b.scopes[f].used[d.Path]
			}
			if slices.Contains(file.Directives.PackageImports, d) {
				where = "package"
				used = slices.ContainsFunc(b.unit.Files, func(f *load.File) bool { return b.scopes[f] != nil && b.scopes[f].used[d.Path] })
			}
			if !used {
				b.warn(b.isStrict(file, b.typeAt(file, d.Pos), b.unit.Types), d.Pos, "", doubtf(diag.UnusedImport, "no directive in this %s uses %q; remove the import", where, d.Path))
			}
		}
	}
}

// warnOfUnusedOptions names the options of readers that are sound, and yet can have no effect.
func (b *builder) warnOfUnusedOptions() {
	for _, r := range b.readers {
		if !r.owns() || r.site.isForeign() {
			continue
		}
		b.warnOfDroppedConfig(r)
		warn := func(name, format string) {
			if o := r.Directive.Option(name); o != nil && !o.Is("off") {
				r.site.warn(o.Pos, doubtf(diag.NoEffect, format, o))
			}
		}
		// These look at every decorator that has the directive, and at the readers that share.
		some := func(test func(*Reader) bool) bool {
			return slices.ContainsFunc(b.readers, func(other *Reader) bool { return other.Owner.Directive == r.Directive && test(other) })
		}
		if !some((*Reader).mayStoreNull) {
			warn("null", "%s has no effect, since the result is not a pointer or interface and no error means there is none; add notfound=, or remove null")
		}
		switch {
		case r.Sync == "rwlock":
		case !some(func(other *Reader) bool { return other.Batch == nil }):
			const message = "%s has no effect, since a batch takes no locks and waits for no other load; remove it"
			if r.Timeout == 0 {
				warn("wait", message)
				warn("busy", message)
			}
			if r.Sync == "lock" {
				warn("sync", message)
			}
		case r.BusyFail && r.Sync == "" && r.Wait == 0:
			warn("busy", "%s has no effect, since without a lock the wait has no limit; add wait=, or write sync=lock")
		}
		if r.NotFoundIf == nil && isFreshError(r.NotFound) {
			r.site.warn(r.NotFound.Pos, doubtf(diag.NoEffect, "errors.Is never matches %s, which is a new error each time; name a variable that the source returns, or add notfoundif=", r.NotFound.Text))
		}
	}
}

// warnOfDroppedConfig names the options that r could not inherit, if no other reader does either.
func (b *builder) warnOfDroppedConfig(r *Reader) {
	for name, reason := range r.set.reasons {
		// The package's defaults are for whichever methods can take them.
		o := r.site.decl.typ.Config.Option(name)
		if o != nil && !slices.ContainsFunc(b.readers, func(other *Reader) bool { return other.set != nil && other.set.get(name) == o }) {
			b.warn(r.Method.Interface.strict, o.Pos, r.site.decl.typ.Spec.Name.Name, doubtf(diag.NoEffect, "no method inherits %s: %s", o, reason))
		}
	}
}

func (r *Reader) mayStoreNull() bool {
	return r.Batch != nil || r.NotFound != nil || len(r.Values) > 0 && (CanBeNull(r.Values[0]) || isTypeParam(r.Values[0]))
}

// isFreshError reports whether e, which may be nil, makes an error that equals no other.
func isFreshError(e *Expr) bool {
	if e == nil {
		return false
	}
	if fn, ok := e.Pieces[0].Object.(*types.Func); ok {
		return fn.FullName() == "errors.New" || fn.FullName() == "fmt.Errorf"
	}
	is, _, _ := types.LookupFieldOrMethod(e.Type, false, nil, "Is")
	return is == nil && strings.HasPrefix(e.Text, "&") && strings.HasSuffix(e.Text, "}") && !strings.HasSuffix(e.Text, "{}")
}
