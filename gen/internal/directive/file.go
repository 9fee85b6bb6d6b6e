package directive

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

// File holds the directives of one source file.
type File struct {
	// Config and PackageImports stand above the package clause, and are for the whole package.
	Config         *Directive
	PackageImports []*Directive
	// Imports has all the imports of the file, those too.
	Imports []*Directive
	// Types lists every top-level type that could be an interface, with directives or without.
	Types []*Type
	// Structs lists the top-level structs, without their methods. Receivers has those that this file
	// declares, under a type that has nothing else. Stores joins the two.
	Structs, Receivers []*Type

	Faults []*diag.Fault
	// Found says that the file has a directive, or something meant as one.
	Found bool
}

// Type is the declaration of an interface, of a struct, or of a type that is defined by another.
type Type struct {
	Spec    *ast.TypeSpec
	Config  *Directive
	Methods []*Method
	// Annotated says that the type has a config, or a method with a directive other than allow.
	Annotated bool
	// Faults are those of the file that lie in this declaration or its comment.
	Faults []*diag.Fault

	start, end token.Pos
}

// Method is a method that an interface declares itself, or one of a struct.
type Method struct {
	Field *ast.Field
	// Func and As are nil in an interface.
	Func *ast.FuncDecl
	As   *Directive

	Cacheables []*Directive
	Writes     []*Directive
	Tx, None   *Directive
	Allowed    []diag.Name
}

// Acts reports whether the method has a directive that gives its decorator something to do.
func (m *Method) Acts() bool { return len(m.Cacheables) > 0 || len(m.Writes) > 0 || m.Tx != nil }

// Contains reports whether pos is in the method or its comments.
func (m *Method) Contains(pos token.Pos) bool {
	start, end := m.Field.Pos(), m.Field.End()
	if m.Field.Doc != nil {
		start = m.Field.Doc.Pos()
	}
	if m.Field.Comment != nil {
		end = m.Field.Comment.End()
	}
	return start <= pos && pos <= end
}

func (t *Type) contains(pos token.Pos) bool {
	return t.start <= pos && pos < t.end || slices.ContainsFunc(t.Methods, func(m *Method) bool { return m.Contains(pos) })
}

// HasDecorator reports whether the type is annotated, and does not say decorator=off.
func (t *Type) HasDecorator() bool { return t.Annotated && t.Config.Option("decorator") == nil }

// TypeAt returns the type in whose declaration or comment pos lies, or else one with no directives.
func (f *File) TypeAt(pos token.Pos) *Type {
	for _, t := range slices.Concat(f.Types, f.Structs, f.Receivers) {
		if t.contains(pos) {
			return t
		}
	}
	return &Type{}
}

// Name returns the method's name.
func (m *Method) Name() string { return m.Field.Names[0].Name }

// place is where a doc comment stands. The method is nil on the type itself, and the type outside any.
type place struct {
	typ      *Type
	method   *Method
	embedded bool
	// header is above the package clause.
	header bool
	// function is above a func that is no method.
	function *ast.FuncDecl
}

// Scan finds the directives of a file, and attaches each to what it documents.
func Scan(syntax *ast.File) *File {
	f := &File{}
	places := f.findTypes(syntax)
	for _, group := range syntax.Comments {
		var above *Directive
		for _, comment := range group.List {
			d, faults := Parse(comment.Text, comment.Slash)
			if fault := continuation(comment.Text, comment.Slash, above); fault != nil {
				faults = append(faults, fault)
			}
			if above = d; d == nil && faults == nil {
				continue
			}
			f.Found = f.Found || d != nil || !faults[0].Warning
			at := places[group]
			at.header = group.Pos() < syntax.Package
			if d != nil {
				if problem := f.attach(d, at); problem != "" {
					faults = append(faults, &diag.Fault{Pos: d.Pos, Message: problem})
				}
			}
			f.record(faults)
		}
	}
	return f
}

func (f *File) findTypes(syntax *ast.File) map[*ast.CommentGroup]place {
	places := map[*ast.CommentGroup]place{}
	for _, decl := range syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			places[fn.Doc] = f.addFunc(fn)
		}
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok != token.TYPE {
			continue
		}
		for _, spec := range group.Specs {
			t := &Type{Spec: spec.(*ast.TypeSpec), start: spec.Pos(), end: spec.End()}
			list := &f.Types
			switch body := ast.Unparen(t.Spec.Type).(type) {
			case *ast.InterfaceType:
				for _, field := range body.Methods.List {
					at := place{typ: t, embedded: len(field.Names) == 0}
					if !at.embedded {
						at.method = &Method{Field: field}
						t.Methods = append(t.Methods, at.method)
					}
					places[field.Doc] = at
				}
			case *ast.StructType:
				list = &f.Structs
			case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.IndexListExpr:
			default:
				continue
			}
			doc := t.Spec.Doc
			if !group.Lparen.IsValid() {
				doc = group.Doc
			}
			if doc != nil {
				t.start = doc.Pos()
				places[doc] = place{typ: t}
			}
			*list = append(*list, t)
		}
	}
	return places
}

// attach files d under its place, or returns why it cannot stand there.
func (f *File) attach(d *Directive, at place) (problem string) {
	verb := string(d.Verb)
	onType := at.typ != nil && at.method == nil && !at.embedded
	switch {
	case d.Verb == Import || d.Verb == Config:
		switch {
		case at.header:
			return f.attachToPackage(d)
		case !onType:
			return verb + " is not in the doc comment of a top-level interface or struct; move it to the line right above the type's name, or above the package clause"
		case d.Verb == Import:
			f.Imports = append(f.Imports, d)
			return ""
		case at.typ.Config != nil:
			return "config is repeated; put all its options on one line"
		}
		at.typ.Config = d
	case at.embedded:
		return verb + " is above an embedded interface; repeat the method here and put the directive above it"
	case at.function != nil:
		return verb + " is above a func that is no method; " + structForm(at.function)
	case at.method == nil:
		return verb + " is not in the doc comment of a method of a top-level interface or struct; move it to the line right above the method, with no blank line between"
	case d.Verb == Allow:
		at.method.Allowed = append(at.method.Allowed, d.Allowed)
		return ""
	case d.Verb == As && at.method.Func == nil:
		return "as names the method that is generated for a struct's, and a decorator has the names of its interface; remove it"
	case d.Verb == As && at.method.As != nil:
		return "as is repeated; keep one"
	case d.Verb == As:
		at.method.As = d
	case d.Verb == Tx:
		at.method.Tx = d
	case d.Verb == None:
		at.method.None = d
	case d.Verb != Cacheable:
		at.method.Writes = append(at.method.Writes, d)
	default:
		at.method.Cacheables = append(at.method.Cacheables, d)
	}
	at.typ.Annotated = true
	return ""
}

func (f *File) attachToPackage(d *Directive) (problem string) {
	switch {
	case d.Verb == Import:
		f.Imports, f.PackageImports = append(f.Imports, d), append(f.PackageImports, d)
	case d.Option("decorator") != nil:
		return "decorator=off is about one interface; move it to the config of that"
	case f.Config != nil:
		return "config is repeated; put all its options on one line"
	default:
		f.Config = d
	}
	return ""
}

func (f *File) record(faults []*diag.Fault) {
	for _, fault := range faults {
		f.Faults = append(f.Faults, fault)
		for _, t := range slices.Concat(f.Types, f.Structs, f.Receivers) {
			if t.contains(fault.Pos) {
				t.Faults = append(t.Faults, fault)
				fault.Subject = t.Spec.Name.Name
				for _, m := range t.Methods {
					if m.Contains(fault.Pos) {
						fault.Subject += "." + m.Name()
					}
				}
			}
		}
	}
}
