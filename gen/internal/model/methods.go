package model

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

// declaration is one place where a method is declared. With embedding, a method can have several.
type declaration struct {
	fn *types.Func
	// outer are the interfaces through which it is embedded, ending with its own.
	outer []*types.Interface

	// These are nil unless the declaration's file has directives.
	file   *load.File
	typ    *directive.Type
	method *directive.Method
}

// overrides reports whether d is in an interface that embeds the interface of other.
func (d *declaration) overrides(other *declaration) bool {
	return slices.Contains(other.outer[:len(other.outer)-1], d.outer[len(d.outer)-1])
}

// declarations lists an interface's own methods in source order, and then those that it embeds.
func declarations(iface *types.Interface, outer []*types.Interface) (list []*declaration, complete bool) {
	outer = append(slices.Clip(outer), iface)
	for _, fn := range slices.SortedStableFunc(iface.ExplicitMethods(), func(a, b *types.Func) int { return cmp.Compare(a.Pos(), b.Pos()) }) {
		list = append(list, &declaration{fn: fn, outer: outer})
	}
	complete = true
	for t := range iface.EmbeddedTypes() {
		embedded, ok := t.Underlying().(*types.Interface)
		if ok {
			var more []*declaration
			more, ok = declarations(embedded, outer)
			list = append(list, more...)
		}
		complete = complete && ok
	}
	return list, complete
}

func (b *builder) buildMethods(iface *Interface, decl *directive.Type, underlying *types.Interface, rows *directive.Option) {
	pos := decl.Spec.Name.Pos()
	all, complete := declarations(underlying, nil)
	if !complete {
		b.errorf(pos, iface.Name, "it embeds an interface of another package that does not compile; fix or generate that package first")
		return
	}
	var order []string
	byID := map[string][]*declaration{}
	for _, d := range all {
		id := d.fn.Id()
		if byID[id] == nil {
			order = append(order, id)
		}
		if err := b.findDirectives(d); err != nil {
			b.errorf(pos, iface.Name+"."+d.fn.Name(), "cannot look for its directives: %v; make the source readable", err)
		}
		byID[id] = append(byID[id], d)
	}
	varying := b.varying(iface, underlying)
	iface.Embed = len(varying) > 0
	configs := b.rowsConfigs(underlying, rows, all)
	for _, id := range order {
		decls := byID[id]
		m := newMethod(iface, decls[0].fn)
		b.noteMarks(m, decls)
		annotated := slices.DeleteFunc(slices.Clone(decls), func(d *declaration) bool { return d.method == nil || !d.method.Acts() })
		problem := b.unspellable(iface, m.Signature)
		if fn := decls[0].fn; !fn.Exported() && fn.Pkg() != b.unit.Types {
			problem = "the method is not exported by package " + fn.Pkg().Name()
		}
		rows := inheritedRows(decls, configs)
		switch {
		case len(annotated) == 0 && !slices.ContainsFunc(decls, func(d *declaration) bool { return !d.within(varying) }):
			iface.unwrapped = append(iface.unwrapped, m)
		case problem == "":
			iface.Methods = append(iface.Methods, m)
			b.annotate(m, annotated)
			b.inheritRows(m, rows)
			continue
		case len(annotated) > 0:
			b.errorf(pos, m.String(), "it has directives but cannot be decorated here, since %s; decorate it in the package that declares it", problem)
		default:
			iface.Embed = true
		}
		if rows != nil && token.IsExported(m.Name) {
			iface.lackRows = append(iface.lackRows, m)
		}
	}
	if iface.Embed && slices.ContainsFunc(all, func(d *declaration) bool { return d.fn.Name() == iface.Name }) {
		b.errorf(pos, iface.Name+"."+iface.Name, "the decorator must embed the interface, and then cannot have a method of the same name; rename the interface")
	}
}

// findDirectives looks up the syntax of a declaration. Export data has only a file name and a line.
func (b *builder) findDirectives(d *declaration) error {
	pkg, at := d.fn.Pkg(), b.prog.Fset.Position(d.fn.Pos())
	if pkg == nil {
		return nil // error.Error
	}
	files, own := b.unit.Files, pkg == b.unit.Types
	if !own {
		var err error
		if files, err = b.prog.Sources(pkg.Path(), filepath.Base(at.Filename)); err == nil && len(files) == 0 {
			files, err = b.prog.Sources(pkg.Path()) // a //line comment has renamed the file
		}
		if err != nil {
			return err
		}
	}
	for _, file := range files {
		if !file.Directives.Found {
			continue
		}
		for _, typ := range file.Directives.Types {
			for _, m := range typ.Methods {
				same := m.Field.Pos() == d.fn.Pos()
				if !own && m.Name() == d.fn.Name() {
					same = b.prog.Fset.Position(m.Field.Pos()).Line == at.Line || receiver(d.fn, typ) != nil
				}
				if !same {
					continue
				}
				b.addErrors(typ.Faults)
				d.file, d.typ, d.method = file, typ, m
			}
		}
	}
	return nil
}

// receiver returns the type of which fn is a method, if typ declares that type.
func receiver(fn *types.Func, typ *directive.Type) *types.Named {
	if recv, ok := fn.Signature().Recv().Type().(*types.Named); ok && recv.Obj().Name() == typ.Spec.Name.Name && recv.Obj().Pkg() == fn.Pkg() {
		return recv
	}
	return nil
}

func newMethod(iface *Interface, fn *types.Func) *Method {
	sig := fn.Signature()
	m := &Method{Interface: iface, Name: fn.Name(), Signature: sig}
	names := Names{}
	for v := range sig.Params().Variables() {
		names[v.Name()] = true
	}
	for i := range sig.Params().Len() {
		v := sig.Params().At(i)
		p := Param{Name: v.Name(), Type: v.Type(), Context: isContext(v.Type()) && !m.HasContext()}
		if list, ok := v.Type().(*types.Slice); ok && sig.Variadic() && i == sig.Params().Len()-1 {
			p.Options = isCallOption(list.Elem())
		}
		if !named(v) {
			p.Name = names.Take(inventName(p, i))
		}
		m.Params = append(m.Params, p)
	}
	for i := range sig.Results().Len() {
		v := sig.Results().At(i)
		switch {
		case i == sig.Results().Len()-1 && implementsError(v.Type()):
			m.Err = v.Type()
		case named(v):
			m.Results = append(m.Results, Result{v.Name(), v.Type()})
		default:
			m.Results = append(m.Results, Result{Type: v.Type()})
		}
	}
	return m
}

func named(v *types.Var) bool { return v.Name() != "_" && token.IsIdentifier(v.Name()) }

func inventName(p Param, index int) string {
	t := p.Type
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	switch n, ok := t.(*types.Named); {
	case p.Context:
		return "ctx"
	case p.Options:
		return "opts"
	case ok && n.Obj().Exported():
		return LowerFirst(n.Obj().Name())
	}
	return fmt.Sprint("arg", index+1)
}

// annotate applies the directives of every declaration of a method, the outermost first.
func (b *builder) annotate(m *Method, decls []*declaration) {
	if len(decls) == 0 || !b.checkErrorResult(b.newSite(m, decls[0])) {
		return
	}
	b.findCustomContext(m)
	var overridden []*directive.Directive
	var winner *declaration
	for i, d := range decls {
		seen := slices.ContainsFunc(decls[:i], func(e *declaration) bool { return e.method == d.method })
		if !seen {
			for _, w := range d.method.Writes {
				b.buildWrite(b.newSite(m, d), w)
			}
		}
		if d.method.Tx != nil && m.Tx == nil {
			m.Tx = &Tx{directive: d.method.Tx, site: b.newSite(m, d)}
		}
		switch {
		case len(d.method.Cacheables) == 0 || seen:
		case isOverridden(d.method, decls):
			overridden = append(overridden, d.method.Cacheables...)
		case winner == nil:
			winner = d
		default:
			b.errorf(d.method.Cacheables[0].Pos, m.String(), "it gets a cacheable from both %s and %s; repeat the method in %s with the one that you want",
				winner.typ.Spec.Name, d.typ.Spec.Name, m.Interface.Name)
		}
	}
	if winner != nil {
		b.buildReaders(b.newSite(m, winner), overridden)
	}
}

// findCustomContext lets a framework's own type of context carry a transaction or a bypass.
func (b *builder) findCustomContext(m *Method) {
	if m.HasContext() {
		return
	}
	for i, p := range m.Params {
		if deadline, _, _ := types.LookupFieldOrMethod(p.Type, false, nil, "Deadline"); deadline == nil {
			continue
		}
		if pkg, err := b.prog.Resolve("context"); err == nil && types.AssignableTo(p.Type, pkg.Scope().Lookup("Context").Type()) {
			m.Params[i].CustomContext = true
			return
		}
	}
}

// isOverridden reports whether an interface that embeds the method repeats it with a cacheable.
func isOverridden(method *directive.Method, decls []*declaration) bool {
	return slices.ContainsFunc(decls, func(inner *declaration) bool {
		return inner.method == method && slices.ContainsFunc(decls, func(outer *declaration) bool {
			return len(outer.method.Cacheables) > 0 && outer.overrides(inner)
		})
	})
}

// checkErrorResult refuses a signature in which success cannot be told from failure.
func (b *builder) checkErrorResult(s site) bool {
	pos := s.decl.method.Field.Pos()
	for _, r := range s.method.Results {
		if IsError(r.Type) {
			s.errorf(pos, "it returns an error that is not its last result, and would be cached; make it the last")
			return false
		}
	}
	if err := s.method.Err; err != nil && !nillable(err) {
		s.errorf(pos, "its error type %s cannot be nil, so success looks like failure; return error or a pointer", b.typeString(err))
		return false
	}
	return true
}
