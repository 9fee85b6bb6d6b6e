package model

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

// Struct is what an Interface has if it is a struct, whose generated methods wrap hand-written ones.
type Struct struct {
	// Caches is the generated type, and Field the struct's field of that type.
	Caches, Field string
	// Pointer is the type of the receivers.
	Pointer types.Type
}

// Callee returns the name of the source's method.
func (m *Method) Callee() string {
	if m.Wraps != nil {
		return m.Wraps.Name()
	}
	return m.Name
}

// WrapperName returns the name of the method that is generated for one of a struct.
func WrapperName(m *directive.Method) string {
	if m.As != nil {
		return m.As.Name
	}
	return UpperFirst(m.Name())
}

// UsesReceiver reports whether an expression that is evaluated for a read, or to store its result, uses the receiver.
func (r *Reader) UsesReceiver() bool {
	exprs := slices.Concat(r.Key, r.storeExprs(), []*Expr{r.Scope, r.Condition, r.Force, r.NotFound, r.NotFoundIf, r.StaleIf})
	if r.Batch != nil {
		exprs = append(exprs, r.Batch.Match)
	}
	return Uses(ReceiverVar, exprs...)
}

// findStructs joins each struct with its methods, and refuses directives on those of any other type.
func (b *builder) findStructs() {
	var files []*directive.File
	for _, file := range b.unit.Files {
		files = append(files, file.Directives)
	}
	b.structs = map[*load.File][]*directive.Type{}
	isStruct := map[string]bool{}
	for _, file := range b.unit.Files {
		for _, decl := range file.Directives.Structs {
			isStruct[decl.Spec.Name.Name] = true
			if store := directive.Store(decl, files); store.Annotated {
				b.structs[file] = append(b.structs[file], store)
			}
		}
	}
	for _, file := range files {
		for _, part := range file.Receivers {
			if name := part.Spec.Name; part.Annotated && !isStruct[name.Name] {
				b.errorf(name.Pos(), name.Name, "its methods have directives, and it is not declared as a struct, which could hold the caches; make it one, or move the directives to an interface")
			}
		}
	}
}

func (b *builder) fileAt(pos token.Pos) *load.File {
	return b.unit.Files[slices.IndexFunc(b.unit.Files, func(f *load.File) bool { return f.Syntax.FileStart <= pos && pos <= f.Syntax.FileEnd })]
}

// methodFiles returns the files with the methods of a file's annotated structs.
func (b *builder) methodFiles(file *load.File) []*load.File {
	var files []*load.File
	for _, store := range b.structs[file] {
		for _, m := range store.Methods {
			if m.Wrapped() {
				files = append(files, b.fileAt(m.Func.Pos()))
			}
		}
	}
	return files
}

// typeAt is File.TypeAt, with the whole of a struct.
func (b *builder) typeAt(file *load.File, pos token.Pos) *directive.Type {
	decl := file.Directives.TypeAt(pos)
	for _, stores := range b.structs {
		for _, store := range stores {
			if decl.Spec != nil && store.Spec.Name.Name == decl.Spec.Name.Name {
				return store
			}
		}
	}
	return decl
}

func (b *builder) buildStruct(file *load.File, decl *directive.Type) *Interface {
	name, pos := decl.Spec.Name.Name, decl.Spec.Name.Pos()
	obj := b.unit.Types.Scope().Lookup(name)
	if obj == nil || obj.Pos() != pos || decl.Spec.Assign.IsValid() || invalid(obj.Type()) {
		b.errorf(pos, name, "the struct is an alias, has no name of its own or does not compile; declare it once, as type %s struct", name)
		return nil
	}
	store := &Interface{Name: name, File: file, Type: obj.Type(), pos: pos, strict: b.isStrict(file, decl, b.unit.Types)}
	b.findTypeParams(store)
	self := store.Type
	if store.Generic() {
		// Each method has type parameters of its own. Those of this instance have the struct's.
		var args []types.Type
		for _, param := range store.TypeParams {
			args = append(args, param)
		}
		self, _ = types.Instantiate(nil, self, args, false) // it fails only on the number of arguments
	}
	store.Struct = &Struct{Caches: LowerFirst(name) + "Caches", Pointer: types.NewPointer(self)}
	b.findField(store, decl)
	if o := decl.Config.Option("decorator"); o != nil {
		b.errorf(o.Pos, name, "decorator=off is for an interface that is only embedded; remove it")
	}
	rows := b.rowsOption(file, decl, b.unit.Types)
	for fn := range self.(*types.Named).Methods() {
		if i := slices.IndexFunc(decl.Methods, func(m *directive.Method) bool { return m.Field.Pos() == fn.Pos() }); i >= 0 {
			b.wrap(store, &declaration{fn: fn, outer: []*types.Interface{nil}, file: b.fileAt(fn.Pos()), typ: decl, method: decl.Methods[i]}, rows)
		}
	}
	b.checkExcludedMethods(store)
	b.warnOfUnusedConfig(store, decl)
	return store
}

// findField goes by the syntax, since the field's type is declared only in the output.
func (b *builder) findField(store *Interface, decl *directive.Type) {
	caches := store.Struct.Caches
	if pos, ok := b.unit.Declared[caches]; ok {
		b.errorf(pos, store.Name, "%s is the name of the generated type; rename or remove this declaration", caches)
	}
	want := caches
	if store.Generic() {
		var names []string
		for _, param := range store.TypeParams {
			names = append(names, param.Obj().Name())
		}
		want += "[" + strings.Join(names, ", ") + "]"
	}
	for _, field := range ast.Unparen(decl.Spec.Type).(*ast.StructType).Fields.List {
		typ, name := types.ExprString(field.Type), caches
		if base, _, _ := strings.Cut(strings.TrimPrefix(typ, "*"), "["); base != caches {
			continue
		}
		if len(field.Names) > 0 {
			name = field.Names[0].Name
		}
		switch {
		case typ != want || name == "_":
			b.errorf(field.Pos(), store.Name, "the generated methods cannot use this field; write it as caches %s", want)
		case len(field.Names) > 1 || store.Struct.Field != "":
			b.errorf(field.Pos(), store.Name, "more than one field is a %s; keep one", caches)
		}
		store.Struct.Field = name
	}
	if store.Struct.Field == "" {
		b.errorf(store.pos, store.Name, "a struct with directives keeps its caches in a field; add caches %s, a type that cachegen writes, and set it with new%s", want, UpperFirst(caches))
	}
}

// wrap adds the method that is generated for a hand-written one, if its directives ask for any.
func (b *builder) wrap(store *Interface, d *declaration, rows *directive.Option) {
	m := newMethod(store, d.fn)
	rows = inheritedRows([]*declaration{d}, map[*types.Interface]*directive.Option{nil: rows})
	if !d.method.Wrapped() {
		if m.pos, m.decided = d.fn.Pos(), d.method.None != nil; d.fn.Exported() && d.file.IsTest() == store.File.IsTest() {
			store.unwrapped = append(store.unwrapped, m)
			if m.allowed = d.method.Allowed; rows != nil {
				store.lackRows = append(store.lackRows, m)
			}
		}
		return
	}
	faults, subject := len(b.faults), m.String()
	b.reportInvalid(d.method.Func.Type, subject)
	if problem := b.unspellable(store, m.Signature); problem != "" && len(b.faults) == faults {
		b.errorf(d.fn.Pos(), subject, "the output cannot repeat the signature, since %s; use types that it can name", problem)
	}
	if len(b.faults) > faults {
		b.readers = append(b.readers, &Reader{Entries: &Entries{}, faulty: true, keyless: true})
		return
	}
	if problem := b.unwrappable(store, d, rows != nil); problem != "" {
		b.errorf(d.fn.Pos(), subject, "%s", problem)
	}
	m.Wraps, m.Name = d.method, WrapperName(d.method)
	b.noteMarks(m, []*declaration{d})
	store.Methods = append(store.Methods, m)
	if d.method.Acts() {
		b.annotate(m, []*declaration{d})
	}
	b.inheritRows(m, rows)
}

// unwrappable returns why no method can be generated for d, or "".
func (b *builder) unwrappable(store *Interface, d *declaration, inheritsRows bool) string {
	name := WrapperName(d.method)
	other, path, _ := types.LookupFieldOrMethod(store.Struct.Pointer, false, b.unit.Types, name)
	switch twin := slices.IndexFunc(store.Methods, func(m *Method) bool { return m.Name == name }); {
	case !is[*types.Pointer](d.fn.Signature().Recv().Type()):
		return fmt.Sprintf("the receiver is a copy, and the caches belong to one store; make it *%s", store.Name)
	case !builtWith(d.file, store.File):
		return elsewhere(store)
	case name == "":
		return "" // the fault of its as has been reported
	case !d.method.Acts() && d.method.None == nil && !inheritsRows:
		return "as names a generated method, and nothing says what that does; add cacheable, put, evict, tx or none"
	case name == d.fn.Name() && d.method.As == nil && d.fn.Exported():
		return fmt.Sprintf("the generated method needs this name; rename this one to %s, and its callers get the generated %s", LowerFirst(name), name)
	case name == d.fn.Name():
		return "the generated method needs a name other than this one; give it one with //cache:as"
	case other != nil && len(path) == 1:
		return fmt.Sprintf("the generated method would be %s, which %s has already; remove that, or give another name with //cache:as", name, store.Name)
	case twin >= 0:
		return fmt.Sprintf("the generated method would be %s, as is that of %s; give another name with //cache:as", name, store.Methods[twin].Callee())
	}
	return ""
}

// builtWith reports whether every build with the second file has the first.
func builtWith(file, other *load.File) bool {
	constraint := file.Constraint()
	return (!file.IsTest() || other.IsTest()) && (constraint == nil || fmt.Sprint(constraint) == fmt.Sprint(other.Constraint()))
}

func elsewhere(store *Interface) string {
	return fmt.Sprintf("some builds have %s and leave this file out, and all have one output; move the method with its directives to %s, and let it call what differs",
		store.Name, filepath.Base(store.File.Path))
}

// checkExcludedMethods refuses the directives that this build would ignore and another refuse.
func (b *builder) checkExcludedMethods(store *Interface) {
	if store.File.Constraint() != nil {
		return // those may belong to another build's struct
	}
	for _, file := range b.unit.Excluded {
		for _, part := range file.Directives.Receivers {
			for _, m := range part.Methods {
				if part.Spec.Name.Name == store.Name && m.Wrapped() {
					b.errorf(m.Field.Pos(), store.Name+"."+m.Name(), "%s", elsewhere(store))
				}
			}
		}
	}
}
