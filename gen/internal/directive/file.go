package directive

import (
	"go/ast"
	"go/token"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

// File holds the directives of one source file.
type File struct {
	Imports []*Directive
	// Types lists every top-level type that could be an interface, with directives or without.
	Types  []*Type
	Faults []*diag.Fault
	// Found says that the file has a directive, or something meant as one.
	Found bool
}

// Type is the declaration of an interface, or of a type that is defined by another.
type Type struct {
	Spec    *ast.TypeSpec
	Config  *Directive
	Methods []*Method
	// Annotated says that the type has a config, or a method with a directive.
	Annotated bool
	// Faults are those of the file that lie in this declaration or its comment.
	Faults []*diag.Fault

	start token.Pos
}

// Method is a method that an interface declares itself.
type Method struct {
	Field     *ast.Field
	Cacheable *Directive
	Writes    []*Directive
}

// Name returns the method's name.
func (m *Method) Name() string { return m.Field.Names[0].Name }

// place is where a doc comment stands. The method is nil on the type itself.
type place struct {
	typ      *Type
	method   *Method
	embedded bool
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
			f.Found = true
			at := places[group]
			if d != nil {
				if problem := f.attach(d, at); problem != "" {
					faults = append(faults, &diag.Fault{Pos: d.Pos, Message: problem})
				}
			}
			f.record(faults, at)
		}
	}
	return f
}

func (f *File) findTypes(syntax *ast.File) map[*ast.CommentGroup]place {
	places := map[*ast.CommentGroup]place{}
	for _, decl := range syntax.Decls {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok != token.TYPE {
			continue
		}
		for _, spec := range group.Specs {
			t := &Type{Spec: spec.(*ast.TypeSpec), start: spec.Pos()}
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
			f.Types = append(f.Types, t)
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
		case !onType:
			return verb + " is not in the doc comment of a top-level interface; move it to the line right above the interface's name"
		case d.Verb == Import:
			f.Imports = append(f.Imports, d)
			return ""
		case at.typ.Config != nil:
			return "config is repeated; put all its options on one line"
		}
		at.typ.Config = d
	case at.embedded:
		return verb + " is above an embedded interface; repeat the method here and put the directive above it"
	case at.method == nil:
		return verb + " is not in the doc comment of a top-level interface's method; move it to the line right above the method, with no blank line between"
	case d.Verb != Cacheable:
		at.method.Writes = append(at.method.Writes, d)
	case at.method.Cacheable != nil:
		return "a method has at most one cacheable; put all its options on one line"
	default:
		at.method.Cacheable = d
	}
	at.typ.Annotated = true
	return ""
}

func (f *File) record(faults []*diag.Fault, at place) {
	for _, fault := range faults {
		f.Faults = append(f.Faults, fault)
		for _, t := range f.Types {
			if t.start <= fault.Pos && fault.Pos < t.Spec.End() {
				t.Faults = append(t.Faults, fault)
				fault.Subject = t.Spec.Name.Name
				for _, m := range t.Methods {
					if trailing := m.Field.Comment; m == at.method || trailing != nil && trailing.Pos() <= fault.Pos && fault.Pos <= trailing.End() {
						fault.Subject += "." + m.Name()
					}
				}
			}
		}
	}
}
