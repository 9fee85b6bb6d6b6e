package model

import (
	"go/types"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

func (b *builder) isStrict(file *load.File, decl *directive.Type, pkg *types.Package) bool {
	o := directive.Layers{decl.Config, b.scopeOf(file, pkg).packageConfig()}.Option("strict")
	return o != nil && !o.Is("off")
}

// noteMarks applies the directives that generate nothing, none and allow, of every declaration of a method.
func (b *builder) noteMarks(m *Method, decls []*declaration) {
	if m.pos = m.Interface.pos; decls[0].fn.Pkg() == b.unit.Types {
		m.pos = decls[0].fn.Pos()
	}
	decls = slices.DeleteFunc(slices.Clone(decls), func(d *declaration) bool { return d.method == nil })
	for _, d := range decls {
		m.allowed = append(m.allowed, d.method.Allowed...)
		m.decided = m.decided || d.method.Acts() || d.method.None != nil
		if d.method.None == nil {
			continue
		}
		subject := d.typ.Spec.Name.Name + "." + m.Name
		switch i := slices.IndexFunc(decls, func(inner *declaration) bool { return inner.method.Acts() && d.overrides(inner) }); {
		case d.method.Acts():
			b.errorf(d.method.None.Pos, subject, "none says that the method has no other directive; remove one or the other")
		case i >= 0:
			b.errorf(d.method.None.Pos, subject, "none does not take away the directives that the method has in %s; remove none, or those", decls[i].typ.Spec.Name)
		}
	}
}

// checkStrict refuses what may have been forgotten: a method with no directive, and a cache with no eviction.
func (b *builder) checkStrict() {
	for _, iface := range b.pkg.Interfaces {
		if !iface.strict {
			continue
		}
		faults := len(b.faults)
		for _, m := range slices.Concat(iface.Methods, iface.unwrapped) {
			if !m.decided && iface.Struct != nil {
				b.errorf(m.pos, m.String(), "under strict every exported method has a directive; rename it to %s and add an evict for what it changes, or add //cache:none if it changes nothing that is cached", LowerFirst(m.Name))
			} else if !m.decided {
				advice := "add"
				if m.pos == iface.pos {
					advice = "repeat it in " + iface.Name + " with"
				}
				b.errorf(m.pos, m.String(), "under strict every method has a directive; %s an evict for what it changes, or //cache:none if it changes nothing that is cached", advice)
			}
			for _, r := range m.Readers {
				if !r.owns() || r.Eventual || b.isEvicted(r) {
					continue
				}
				pos := r.Directive.Pos
				if r.site.isForeign() {
					pos = m.pos
				}
				advice := "add an evict to what changes them, or write eventual if they may be behind until their ttl"
				for _, topic := range r.topics() {
					if path := b.neighbours.broken[topic]; path != "" {
						advice = "package " + path + " may mean to, so run cachegen there and fix its faults"
					}
				}
				b.errorf(pos, m.String(), "nothing in the module evicts these entries of cache %s, which strict refuses; %s", r.Name, advice)
			}
		}
		for _, fault := range b.faults[faults:] {
			b.foundIn[fault] = iface
		}
	}
}

func (b *builder) isEvicted(r *Reader) bool {
	return len(r.Reads) > 0 || len(r.OutsideWrites) > 0 || slices.ContainsFunc(b.pkg.Interfaces, func(iface *Interface) bool {
		return slices.ContainsFunc(iface.Methods, func(m *Method) bool { return m.reaches(r) })
	})
}
