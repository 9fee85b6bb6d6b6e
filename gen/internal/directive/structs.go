package directive

import (
	"fmt"
	"go/ast"
	"slices"
	"unicode"
	"unicode/utf8"
)

// addFunc files a method under its receiver, and returns the place of its doc comment.
func (f *File) addFunc(fn *ast.FuncDecl) place {
	if fn.Recv == nil || len(fn.Recv.List) != 1 {
		return place{function: fn}
	}
	m := &Method{Func: fn, Field: &ast.Field{Doc: fn.Doc, Names: []*ast.Ident{fn.Name}, Type: fn.Type}}
	names := m.receiverNames()
	if len(names) == 0 {
		return place{}
	}
	i := slices.IndexFunc(f.Receivers, func(t *Type) bool { return t.Spec.Name.Name == names[0].Name })
	if i < 0 {
		i, f.Receivers = len(f.Receivers), append(f.Receivers, &Type{Spec: &ast.TypeSpec{Name: names[0]}})
	}
	f.Receivers[i].Methods = append(f.Receivers[i].Methods, m)
	return place{typ: f.Receivers[i], method: m}
}

// receiverNames returns the name of the receiver's type, and then those of its type parameters.
func (m *Method) receiverNames() []*ast.Ident {
	var names []*ast.Ident
	for node := range ast.Preorder(m.Func.Recv.List[0].Type) {
		if id, ok := node.(*ast.Ident); ok {
			names = append(names, id)
		}
	}
	return names
}

// TypeParams returns the names by which a method of t knows its type parameters.
func (t *Type) TypeParams(m *Method) []*ast.Ident {
	if m.Func != nil {
		return m.receiverNames()[1:]
	}
	var names []*ast.Ident
	if t.Spec.TypeParams != nil {
		for _, field := range t.Spec.TypeParams.List {
			names = append(names, field.Names...)
		}
	}
	return names
}

// Wrapped reports whether a struct's method has a directive that asks for a generated method.
func (m *Method) Wrapped() bool {
	return m.Acts() || m.As != nil || m.None != nil && !m.Func.Name.IsExported()
}

// Store returns a struct with its methods, which may be in any of the files.
func Store(decl *Type, files []*File) *Type {
	store := *decl
	for _, f := range files {
		for _, part := range f.Receivers {
			if part.Spec.Name.Name == decl.Spec.Name.Name {
				store.Methods, store.Faults = slices.Concat(store.Methods, part.Methods), slices.Concat(store.Faults, part.Faults)
				store.Annotated = store.Annotated || part.Annotated
			}
		}
	}
	return &store
}

// structForm shows how a plain func would be written to take directives.
func structForm(fn *ast.FuncDecl) string {
	first, size := utf8.DecodeRuneInString(fn.Name.Name)
	rest := fn.Name.Name[size:]
	return fmt.Sprintf("make it a method of a struct, as in type Store struct{ caches storeCaches } with func (s *Store) %c%s(…), and call the generated s.%c%[2]s",
		unicode.ToLower(first), rest, unicode.ToUpper(first))
}
