package model

import (
	"cmp"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

// buildRows builds an evict rows. It names no reader, so it is none of the builder's writes.
func (b *builder) buildRows(s site, d *directive.Directive) {
	for _, o := range d.Options {
		switch o.Name {
		case "rows":
			if o.Is("off") {
				s.errorf(o.Pos, "rows=off is for a config; to keep one method from getting rows, write //cache:none, or evict rows condition=false")
			}
		case "condition":
		case "before":
			s.errorf(o.Pos, "before the call, the outbox does not hold its rows; remove before")
		case "key", "all", "tag":
			s.errorf(o.Pos, "an evict removes one of rows, key, all and tag, and this has both rows and %s; write one evict for each", o.Name)
		default:
			s.errorf(o.Pos, "evict rows removes all that the outbox holds, in every cache and scope, so %s has no effect; remove it", o.Name)
		}
	}
	condition := s.test(d.Option("condition"), view{}.after())
	s.method.Writes = append(s.method.Writes, &Write{Method: s.method, Directive: d, Rows: d.Option("rows"), Condition: condition, site: s})
}

// rowsOption returns the rows that is in force in the config of a type, or nil.
func (b *builder) rowsOption(file *load.File, decl *directive.Type, pkg *types.Package) *directive.Option {
	if o := (directive.Layers{decl.Config, b.scopeOf(file, pkg).packageConfig()}).Option("rows"); !o.Is("off") {
		return o
	}
	return nil
}

// rowsConfigs returns the rows of an interface, which is own, and of each that it has its methods from.
// A method keeps those wherever it is embedded.
func (b *builder) rowsConfigs(iface *types.Interface, own *directive.Option, decls []*declaration) map[*types.Interface]*directive.Option {
	found := map[*types.Interface]*directive.Option{iface: own}
	b.embeddedRows(iface, found)
	// After type A B, or through an alias, the declaring interface is not embedded under its own name.
	for _, d := range decls {
		if d.typ != nil && d.typ.Annotated {
			declaring := d.outer[len(d.outer)-1]
			found[declaring] = cmp.Or(found[declaring], b.rowsOption(d.file, d.typ, d.fn.Pkg()))
		}
	}
	return found
}

func (b *builder) embeddedRows(outer *types.Interface, found map[*types.Interface]*directive.Option) {
	for t := range outer.EmbeddedTypes() {
		if inner, ok := t.Underlying().(*types.Interface); ok {
			if named, ok := t.(interface{ Obj() *types.TypeName }); ok {
				found[inner] = cmp.Or(found[inner], b.rowsOfType(named.Obj()))
			}
			b.embeddedRows(inner, found)
		}
	}
}

func (b *builder) rowsOfType(obj *types.TypeName) *directive.Option {
	files := b.unit.Files
	if pkg := obj.Pkg(); pkg != b.unit.Types {
		if pkg == nil || b.prog.ModuleOf(pkg.Path()) == nil {
			return nil // the standard library
		}
		// A source that cannot be read is reported for its methods.
		files, _ = b.prog.Sources(pkg.Path(), filepath.Base(b.prog.Fset.Position(obj.Pos()).Filename))
	}
	for _, file := range files {
		for _, decl := range file.Directives.Types {
			if decl.Annotated && decl.Spec.Name.Name == obj.Name() {
				return b.rowsOption(file, decl, obj.Pkg())
			}
		}
	}
	return nil
}

// inheritedRows returns the rows of a config that is meant for the method with these declarations, or nil.
func inheritedRows(decls []*declaration, configs map[*types.Interface]*directive.Option) (rows *directive.Option) {
	for _, d := range decls {
		if d.method != nil && (d.method.None != nil || len(d.method.Cacheables) > 0) {
			return nil
		}
		for _, outer := range d.outer {
			rows = cmp.Or(rows, configs[outer])
		}
	}
	return rows
}

// inheritRows gives a method the rows of a config, which may be nil, unless it has an evict rows of its own.
func (b *builder) inheritRows(m *Method, rows *directive.Option) {
	if rows == nil || slices.ContainsFunc(m.Writes, func(w *Write) bool { return w.Rows != nil }) {
		return
	}
	if m.Err != nil && !nillable(m.Err) {
		// Nothing here asks whether the call failed.
		m.Results, m.Err = append(m.Results, Result{Type: m.Err}), nil
	}
	if !m.decided {
		b.findCustomContext(m)
	}
	m.decided = true
	d := &directive.Directive{Pos: rows.Pos, Verb: directive.Config, Text: "config rows"}
	m.Writes = append(m.Writes, &Write{Method: m, Directive: d, Rows: rows})
}

// Inherited reports whether the write is the rows of a config.
func (w *Write) Inherited() bool { return w.Directive.Verb == directive.Config }

// HasOwnWrites reports whether the method has a put or an evict that it does not inherit.
func (m *Method) HasOwnWrites() bool {
	return slices.ContainsFunc(m.Writes, func(w *Write) bool { return !w.Inherited() })
}
