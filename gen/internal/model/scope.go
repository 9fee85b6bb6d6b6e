package model

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"

	"github.com/cachegen/cachegen/gen/internal/load"
)

// fileScope is the imports that a file's expressions see, and the defaults that its directives inherit.
type fileScope struct {
	pkg     *types.Package
	imports map[string]*types.Package
	dots    []*types.Package
	// failed says why an import did not load, by its likely name.
	failed map[string]string
	used   map[string]bool
	// configFile has the config of the package. It may be nil.
	configFile *load.File
}

func (b *builder) scopeOf(file *load.File, pkg *types.Package) *fileScope {
	if s := b.scopes[file]; s != nil {
		return s
	}
	s := &fileScope{pkg: pkg, imports: map[string]*types.Package{}, failed: map[string]string{}, used: map[string]bool{}}
	b.scopes[file] = s
	if pkg != b.unit.Types {
		// A package that is imported only indirectly has just the names that its importers use.
		if _, err := b.prog.Import(pkg.Path()); err != nil {
			b.errorf(file.Syntax.Name.Pos(), "", "cannot load this package: %v; make it compile", err)
		}
	}
	for _, spec := range file.Syntax.Imports {
		name, importPath := "", load.ImportPath(spec)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if name != "_" {
			_, _, _ = s.add(name, importPath, b.prog.ImporterFor(b.unit)) // a failure is reported where the name is used
		}
	}
	for _, d := range file.Directives.Imports {
		if d.Broken {
			continue
		}
		imported, previous, err := s.add(d.Alias, d.Path, b.prog.Resolve)
		switch {
		case err != nil:
			b.errorf(d.Pos, "", "cannot import %q: %v; check the path, or add its module with go get", d.Path, err)
		case imported.Path() == pkg.Path() || imported.Name() == "main" || pkg == b.unit.Types && !b.canImport(d.Path):
			b.errorf(d.Pos, "", "this package may not import %q; remove the import", d.Path)
		case previous != nil && previous != imported:
			b.errorf(d.Pos, "", "%q and %q have the same name in this file; write //cache:import other %[1]q", d.Path, previous.Path())
		}
	}
	b.inherit(s, file)
	return s
}

func (s *fileScope) add(name, importPath string, importer func(string) (*types.Package, error)) (pkg, previous *types.Package, err error) {
	pkg, err = importer(importPath)
	switch {
	case name != "":
	case err != nil:
		name = path.Base(importPath)
	default:
		name = pkg.Name()
	}
	switch previous = s.imports[name]; {
	case err != nil:
		s.failed[name] = fmt.Sprintf("package %q did not load: %v; fix that first", importPath, err)
	case name == ".":
		s.dots = append(s.dots, pkg)
	case previous == nil:
		s.imports[name] = pkg
	}
	return pkg, previous, err
}

// site is a declaration of a method with directives, as part of one decorator.
type site struct {
	b      *builder
	method *Method
	decl   *declaration
	file   *fileScope
	// elementErrors says that the directive takes the method's []error as one error for each element.
	elementErrors bool
}

func (b *builder) newSite(m *Method, d *declaration) site {
	return site{b: b, method: m, decl: d, file: b.scopeOf(d.file, d.fn.Pkg())}
}

func (s site) subject() string { return s.decl.typ.Spec.Name.Name + "." + s.method.Name }

func (s site) errorf(pos token.Pos, format string, args ...any) {
	s.b.errorf(pos, s.subject(), format, args...)
	s.b.foundIn[s.b.faults[len(s.b.faults)-1]] = s.method.Interface
}

// errType returns the type of err, or nil if the method has no error.
func (s site) errType() types.Type {
	if s.elementErrors {
		return errorType
	}
	return s.method.Err
}

func (s site) returnsError() bool { return s.elementErrors || s.method.ReturnsError() }

func (s site) isForeign() bool { return s.file.pkg != s.b.unit.Types }

// view says which variables an option's expressions see.
type view struct {
	noParams     bool
	results, err bool
	// it is the type of it, and element that of result in a batch.
	it, element types.Type
	// row is the type of it in the tag of a list. noRows says that it would be, if the result were one.
	row    types.Type
	noRows bool
}

func (v view) after() view {
	v.results, v.err = true, true
	return v
}

// meaning is what a name stands for: an object for the type checker and a piece for the output, or
// else the reason why it cannot be used.
type meaning struct {
	object  types.Object
	piece   Piece
	refusal string
}

func (s site) lookup(name, option string, v view) meaning {
	if m, ok := s.lookupVariable(name, option, v); ok {
		return m
	}
	if t, declared := s.typeArgument(name); declared {
		if t == nil {
			return meaning{refusal: fmt.Sprintf("the argument of type parameter %s is not known here; repeat the method with its directives", name)}
		}
		return meaning{object: types.NewTypeName(token.NoPos, nil, name, t), piece: Piece{Type: t}}
	}
	if pkg := s.file.imports[name]; pkg != nil {
		return meaning{object: types.NewPkgName(token.NoPos, s.b.unit.Types, name, pkg)}
	}
	if obj := s.file.pkg.Scope().Lookup(name); obj != nil {
		// Whoever writes err means the call's, and must not get a package's by accident.
		if _, isVar := obj.(*types.Var); isVar && (name == "err" || name == "result" || name == "it") {
			return meaning{refusal: s.absentWord(name, option, v)}
		}
		return meaning{object: obj, piece: Piece{Object: obj}}
	}
	for _, pkg := range s.file.dots {
		if obj := pkg.Scope().Lookup(name); obj != nil && obj.Exported() {
			return meaning{object: obj, piece: Piece{Object: obj}}
		}
	}
	if s.isForeign() && s.b.prog.Declares(s.file.pkg.Path(), name) {
		return meaning{refusal: fmt.Sprintf("%s is not exported by package %s, so the decorator of %s cannot use it; export it", name, s.file.pkg.Name(), s.method.Interface.Name)}
	}
	if obj := types.Universe.Lookup(name); obj != nil {
		return meaning{object: obj, piece: Piece{Object: obj}}
	}
	if reason := s.file.failed[name]; reason != "" {
		return meaning{refusal: reason}
	}
	return meaning{refusal: s.absentWord(name, option, v)}
}

func (s site) lookupVariable(name, option string, v view) (meaning, bool) {
	variable := func(id Var, t types.Type) (meaning, bool) {
		return meaning{object: types.NewVar(token.NoPos, nil, name, t), piece: Piece{Var: id, Type: t}}, true
	}
	refuse := func(format string, args ...any) (meaning, bool) {
		return meaning{refusal: fmt.Sprintf(format, args...)}, true
	}
	m, sig := s.method, s.decl.fn.Signature()
	isName := func(v *types.Var) bool { return v.Name() == name && name != "_" }
	param := slices.IndexFunc(slices.Collect(sig.Params().Variables()), isName)
	result := slices.IndexFunc(slices.Collect(sig.Results().Variables()), isName)
	switch {
	case param >= 0 && v.noParams:
		return refuse("%s is evaluated once, so it cannot use the parameter %s; use a package-level value", option, name)
	case param >= 0 && m.Params[param].Context:
		return variable(Var{Kind: ContextVar}, m.Params[param].Type)
	case param >= 0:
		return variable(Var{ParamVar, param}, m.Params[param].Type)
	case result == len(m.Results) && v.err, (result < 0 || s.elementErrors) && name == "err" && v.err && s.errType() != nil:
		return variable(Var{Kind: ErrVar}, s.errType())
	case name == "result" && result <= 0 && v.results && v.element != nil:
		return variable(Var{Kind: ResultVar}, v.element)
	case result >= 0 && v.results && v.element != nil && result < len(m.Results):
		return refuse("in a batch %s is about one element, not all of %s; write result", option, name)
	case result >= 0 && v.results && result < len(m.Results):
		return variable(Var{ResultVar, result}, m.Results[result].Type)
	case result >= 0:
		return refuse("%s", unavailable(name, option, v))
	case m.Wraps != nil && isName(sig.Recv()) && v.noParams:
		return refuse("%s is evaluated once for all stores, so it cannot use the receiver %s; use a package-level value", option, name)
	case m.Wraps != nil && isName(sig.Recv()):
		return variable(Var{Kind: ReceiverVar}, m.Interface.Struct.Pointer)
	case name == "result" && v.results && len(m.Results) > 0:
		return variable(Var{Kind: ResultVar}, m.Results[0].Type)
	case name == "it" && v.it != nil:
		return variable(Var{Kind: ItVar}, v.it)
	case name == "it" && v.row != nil:
		return variable(Var{Kind: RowVar}, v.row)
	case name == "method":
		object := types.NewConst(token.NoPos, nil, name, types.Typ[types.UntypedString], constant.MakeString(m.Name))
		return meaning{object: object, piece: Piece{Text: strconv.Quote(m.Name)}}, true
	}
	return meaning{}, false
}

func unavailable(name, option string, v view) string {
	switch {
	case v.err:
		return fmt.Sprintf("%s is evaluated when the call has failed, so it cannot use %s; use err and the parameters", option, name)
	case option == "condition":
		return fmt.Sprintf("the condition of a cacheable is evaluated before the call, so it cannot use %s; write unless= with the opposite test", name)
	}
	return fmt.Sprintf("%s is evaluated without the outcome of the call, so it cannot use %s; use the parameters", option, name)
}

// absentWord explains one of the language's own words where it has no meaning.
func (s site) absentWord(name, option string, v view) string {
	switch {
	case name == "result" && len(s.method.Results) == 0:
		return "the method has no result; use its parameters"
	case name == "err" && s.errType() == nil:
		return "the method returns no error; remove err from " + option
	case name == "result", name == "err":
		return unavailable(name, option, v)
	case name == "it" && (option == "match" || option == "each"):
		return option + " says what the word it stands for, and so cannot use that word; write each=ids match=result.ID"
	case name == "it" && option == "over":
		return "over says what the word it stands for, and so cannot use that word; write over=result.Items"
	case name == "it" && v.noRows:
		return "it is each element of the result, which is not a slice or map; add over= to name one, as in over=result.Items"
	case name == "it":
		return "it is an element of a slice; add each= to name the slice"
	case name == "null":
		return "null is Java's spelling; write nil"
	}
	return ""
}

// typeArgument returns what a type parameter of the declaring interface stands for in this decorator.
func (s site) typeArgument(name string) (t types.Type, declared bool) {
	spec := s.decl.typ.Spec
	i := slices.IndexFunc(s.decl.typ.TypeParams(s.decl.method), func(id *ast.Ident) bool { return id.Name == name })
	if i < 0 {
		return nil, false
	}
	if iface := s.method.Interface; iface.Struct != nil || iface.File == s.decl.file && iface.Name == spec.Name.Name {
		return iface.TypeParams[i], true
	}
	if recv := receiver(s.decl.fn, s.decl.typ); recv != nil && i < recv.TypeArgs().Len() {
		return recv.TypeArgs().At(i), true
	}
	return nil, true
}
