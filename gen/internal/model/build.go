package model

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

type builder struct {
	prog   *load.Program
	unit   *load.Unit
	pkg    *Package
	faults []*diag.Fault

	readers []*Reader
	writes  []*Write
	scopes  map[*load.File]*fileScope
	foreign map[string][]*Reader
}

// Build checks the directives of a unit. The package is complete only if every fault is a warning.
func Build(prog *load.Program, unit *load.Unit) (*Package, []*diag.Fault) {
	b := &builder{
		prog:    prog,
		unit:    unit,
		pkg:     &Package{Unit: unit, Locals: map[string]bool{}},
		scopes:  map[*load.File]*fileScope{},
		foreign: map[string][]*Reader{},
	}
	constructors := map[string]string{}
	for _, file := range unit.Files {
		b.faults = append(b.faults, file.Directives.Faults...)
		if file.Directives.Found {
			b.scopeOf(file, unit.Types)
		}
		for _, decl := range file.Directives.Types {
			if !decl.Annotated {
				continue
			}
			if iface := b.buildInterface(file, decl, unit.Types); iface != nil {
				b.nameConstructor(iface, decl, constructors)
				b.pkg.Interfaces = append(b.pkg.Interfaces, iface)
			}
		}
	}
	if len(b.pkg.Interfaces) > 0 {
		b.checkPredeclared()
	}
	b.resolveShares()
	b.checkConflicts()
	for _, w := range b.writes {
		b.link(w)
	}
	// After an error, what a warning would ask for may only have been skipped.
	if !slices.ContainsFunc(b.faults, func(f *diag.Fault) bool { return !f.Warning }) {
		b.warnOfUnusedImports()
		b.warnOfUnusedOptions()
		b.warnOfLostEvictions()
	}
	return b.pkg, b.faults
}

func (b *builder) errorf(pos token.Pos, subject, format string, args ...any) {
	b.faults = append(b.faults, &diag.Fault{Pos: pos, Subject: subject, Message: fmt.Sprintf(format, args...)})
}

func (b *builder) warnf(pos token.Pos, subject, format string, args ...any) {
	b.errorf(pos, subject, format, args...)
	b.faults[len(b.faults)-1].Warning = true
}

// typeString prints a type for a message.
func (b *builder) typeString(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == b.unit.Types {
			return ""
		}
		return p.Name()
	})
}

func (b *builder) typeList(list []types.Type) string {
	texts := make([]string, len(list))
	for i, t := range list {
		texts[i] = b.typeString(t)
	}
	if len(list) == 1 {
		return texts[0]
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

func (b *builder) buildInterface(file *load.File, decl *directive.Type, pkg *types.Package) *Interface {
	name, pos := decl.Spec.Name.Name, decl.Spec.Name.Pos()
	obj, ok := pkg.Scope().Lookup(name).(*types.TypeName)
	if !ok || pkg == b.unit.Types && obj.Pos() != pos {
		b.errorf(pos, name, "the name is blank or declared twice; give the interface a name of its own")
		return nil
	}
	if pkg == b.unit.Types && !b.checkDeclared(decl, name, map[*directive.Type]bool{}) {
		b.readers = append(b.readers, &Reader{Entries: &Entries{}, faulty: true, keyless: true})
		return nil
	}
	underlying, ok := obj.Type().Underlying().(*types.Interface)
	if !ok || !underlying.IsMethodSet() {
		b.errorf(pos, name, "only an interface of methods can be decorated; move the directives to one")
		return nil
	}
	iface := &Interface{Name: name, File: file, Type: obj.Type()}
	if generic, ok := obj.Type().(interface{ TypeParams() *types.TypeParamList }); ok {
		for param := range generic.TypeParams().TypeParams() {
			if n := param.Obj().Name(); n == "_" || n == name || types.Universe.Lookup(n) != nil {
				b.errorf(param.Obj().Pos(), name, "the output cannot use a type parameter called %s; rename it", n)
			}
			iface.TypeParams = append(iface.TypeParams, param)
		}
	}
	b.buildMethods(iface, decl, underlying)
	b.warnOfUnusedConfig(decl)
	return iface
}

func (b *builder) nameConstructor(iface *Interface, decl *directive.Type, taken map[string]string) {
	iface.Constructor = "newCached" + UpperFirst(iface.Name)
	if token.IsExported(iface.Name) {
		iface.Constructor = "NewCached" + iface.Name
	}
	if pos, ok := b.unit.Declared[iface.Constructor]; ok {
		b.errorf(pos, iface.Name, "%s is the name of the generated constructor; rename or remove this declaration", iface.Constructor)
	}
	if other, ok := taken[iface.Constructor]; ok {
		b.errorf(decl.Spec.Pos(), iface.Name, "%s is also the constructor of %s; rename one of the interfaces", iface.Constructor, other)
	}
	taken[iface.Constructor] = iface.Name
}

// checkPredeclared refuses a package that hides a name which no output can do without.
func (b *builder) checkPredeclared() {
	for _, name := range strings.Fields("any bool error len nil string true") {
		obj := b.unit.Types.Scope().Lookup(name)
		if obj != nil && !sameType(obj, types.Universe.Lookup(name)) {
			b.errorf(obj.Pos(), "", "this hides Go's own %s, which the output needs; rename it", name)
		}
	}
}

// UpperFirst capitalizes a name, and a common initialism as a whole.
func UpperFirst(name string) string {
	if name == "id" || name == "url" {
		return strings.ToUpper(name)
	}
	r, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(r)) + name[size:]
}

// LowerFirst lowers the capitals that start a name: UserID gives userID, and HTTPClient httpClient.
func LowerFirst(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]); i++ {
		if i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) && string(runes[i+1:]) != "s" {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

// Names hands out names that differ from each other, and from those that it starts with.
type Names map[string]bool

// Take returns want, or want with a number.
func (n Names) Take(want string) string {
	name := want
	for i := 2; n[name] || token.IsKeyword(name); i++ {
		name = fmt.Sprint(want, i)
	}
	n[name] = true
	return name
}
