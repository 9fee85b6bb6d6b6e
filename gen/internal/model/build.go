package model

import (
	"fmt"
	"go/token"
	"go/types"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

type builder struct {
	prog *load.Program
	unit *load.Unit
	pkg  *Package
	// faults stop generation. The warnings are apart, so that strict ones hide no others.
	faults, warnings []*diag.Fault

	// foundIn has, for a fault of a method, the decorator that was being built.
	foundIn map[*diag.Fault]*Interface

	readers []*Reader
	writes  []*Write
	scopes  map[*load.File]*fileScope
	foreign map[string][]*Reader
	// structs has the annotated ones with all their methods, by the file that declares them.
	structs map[*load.File][]*directive.Type

	neighbours neighbours
	// isNeighbour says that the unit is built only for other packages to look at.
	isNeighbour bool
}

// A Checker builds the units of one run. It is not safe for concurrent use.
type Checker struct {
	prog *load.Program
	// declared has the packages that others have looked at.
	declared map[*load.Unit]*builder
}

// NewChecker returns a Checker for the units of prog.
func NewChecker(prog *load.Program) *Checker {
	return &Checker{prog: prog, declared: map[*load.Unit]*builder{}}
}

// Build checks the directives of a unit. The package is complete only if every fault is a warning.
// An error means that the go command failed.
func (c *Checker) Build(unit *load.Unit) (*Package, []*diag.Fault, error) {
	b := c.declare(unit)
	if err := c.findNeighbours(b); err != nil {
		return nil, nil, err
	}
	b.check()
	return b.pkg, b.once(append(b.faults, b.warnings...)), c.prog.Err()
}

// declare builds the readers and the writes of a unit, each on its own.
func (c *Checker) declare(unit *load.Unit) *builder {
	c.prog.Check(unit)
	b := &builder{
		prog:    c.prog,
		unit:    unit,
		pkg:     &Package{Unit: unit, Locals: map[string]bool{}},
		scopes:  map[*load.File]*fileScope{},
		foreign: map[string][]*Reader{},
		foundIn: map[*diag.Fault]*Interface{},
	}
	constructors := map[string]string{}
	b.findStructs()
	for _, file := range unit.Files {
		b.addErrors(file.Directives.Faults)
		if file.Directives.Found {
			b.scopeOf(file, unit.Types)
		}
		for _, decl := range file.Directives.Types {
			if !decl.Annotated {
				continue
			}
			if iface := b.buildInterface(file, decl, unit.Types); iface != nil {
				if iface.Off = !decl.HasDecorator(); !iface.Off {
					b.nameConstructor(iface, decl, constructors)
				}
				b.pkg.Interfaces = append(b.pkg.Interfaces, iface)
			}
		}
		for _, decl := range b.structs[file] {
			if store := b.buildStruct(file, decl); store != nil {
				b.nameConstructor(store, decl, constructors)
				b.pkg.Interfaces = append(b.pkg.Interfaces, store)
			}
		}
	}
	return b
}

// check holds the readers and the writes against each other.
func (b *builder) check() {
	if len(b.pkg.Interfaces) > 0 {
		b.checkPredeclared()
	}
	b.buildTransactions()
	b.resolveShares()
	b.checkConflicts()
	for _, w := range b.writes {
		b.link(w)
	}
	// After an error, what a warning would ask for may only have been skipped.
	if len(b.faults) == 0 {
		b.warnOfUnusedImports()
		b.warnOfUnusedOptions()
		b.warnOfLostEvictions()
		b.warnOfPartialKeys()
		b.warnOfTimeZones()
		b.warnOfIterators()
		b.warnOfMissingScopes()
		b.warnOfUndecoratedStores()
		b.warnOfContextTypes()
		b.warnOfExternals()
		b.warnOfSharedNames()
		b.findOutsideWrites()
		b.warnOfReads()
		b.warnOfRows()
		b.checkStrict()
	}
	b.warnOfComments()
}

func (b *builder) errorf(pos token.Pos, subject, format string, args ...any) {
	b.faults = append(b.faults, &diag.Fault{Pos: pos, Subject: subject, Message: fmt.Sprintf(format, args...)})
}

// addErrors adds those of a file's faults that are not warnings.
func (b *builder) addErrors(faults []*diag.Fault) {
	for _, fault := range faults {
		if !fault.Warning {
			b.faults = append(b.faults, fault)
		}
	}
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
		b.errorf(pos, name, "only an interface of methods, or a struct, can have directives; move them to one")
		return nil
	}
	iface := &Interface{Name: name, File: file, Type: obj.Type(), pos: pos, strict: b.isStrict(file, decl, pkg)}
	b.findTypeParams(iface)
	b.buildMethods(iface, decl, underlying, b.rowsOption(file, decl, pkg))
	b.warnOfUnusedConfig(iface, decl)
	return iface
}

func (b *builder) findTypeParams(iface *Interface) {
	if generic, ok := iface.Type.(interface{ TypeParams() *types.TypeParamList }); ok {
		for param := range generic.TypeParams().TypeParams() {
			if n := param.Obj().Name(); n == "_" || n == iface.Name || types.Universe.Lookup(n) != nil {
				b.errorf(param.Obj().Pos(), iface.Name, "the output cannot use a type parameter called %s; rename it", n)
			}
			iface.TypeParams = append(iface.TypeParams, param)
		}
	}
}

func constructorOf(iface string) string {
	if token.IsExported(iface) {
		return "NewCached" + iface
	}
	return "newCached" + UpperFirst(iface)
}

func (b *builder) nameConstructor(iface *Interface, decl *directive.Type, taken map[string]string) {
	if iface.Constructor = constructorOf(iface.Name); iface.Struct != nil {
		iface.Constructor = "new" + UpperFirst(iface.Struct.Caches)
	}
	if pos, ok := b.unit.Declared[iface.Constructor]; ok {
		b.errorf(pos, iface.Name, "%s is the name of the generated constructor; rename or remove this declaration", iface.Constructor)
	}
	if other, ok := taken[iface.Constructor]; ok {
		b.errorf(decl.Spec.Pos(), iface.Name, "%s is also the constructor of %s; rename one of the two", iface.Constructor, other)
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
