package model

import (
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/diag"
)

// warnOfPartialKeys names the fields of a struct parameter that a key drops while it takes others.
// Calls that differ only in those get each other's answers.
func (b *builder) warnOfPartialKeys() {
	for _, r := range b.readers {
		if r.site.isForeign() {
			continue
		}
		filed := b.fieldsUsed(append(r.ownScope(), r.Key...))
		forcing := b.fieldsUsed([]*Expr{r.Force})
		if r.Batch != nil && r.Batch.Field != nil {
			v := Var{ParamVar, r.Batch.Param}
			filed[v] = append(filed[v], r.Batch.Field.index)
		}
		if r.Only != nil {
			v := Var{ParamVar, r.Only[0].Param}
			filed[v] = append(filed[v], unlisted(r.varType(v), r.Only, 0)...)
		}
		for v, paths := range filed {
			if v.Kind == ParamVar && r.Method.Params[v.Index].CustomContext {
				continue
			}
			if dropped := b.dropped(r.varName(v), r.varType(v), append(paths, forcing[v]...)); dropped != nil {
				r.site.warn(r.Directive.Pos, doubtf(diag.PartialKey, "the key takes some fields of %s and drops %s, so calls that differ only there share an entry; put all that the result depends on in the key",
					r.varName(v), someOf(dropped)))
			}
		}
	}
}

// warnOfMissingScopes names the readers with no scope in an interface whose others have one.
func (b *builder) warnOfMissingScopes() {
	for _, r := range b.readers {
		if !r.owns() || r.set.get("scope") != nil {
			continue
		}
		for _, other := range b.readers {
			// What lies wholly in another package is reported there.
			if other.Method.Interface == r.Method.Interface && other.Scope != nil && (!r.site.isForeign() || other.site.file.pkg != r.site.file.pkg) {
				r.site.warn(r.Directive.Pos, doubtf(diag.NoScope, "it has no scope, though %s has scope=%s, so all scopes get one answer; add that scope, or write scope=off if this is meant", other.Method.Name, other.Scope.Text))
				break
			}
		}
	}
}

// ownScope returns what the reader's scope is made of, in terms of its own parameters.
func (r *Reader) ownScope() []*Expr {
	if r.Owner == r {
		return []*Expr{r.Scope}
	}
	var exprs []*Expr
	for _, v := range r.Scope.Vars() {
		exprs = append(exprs, r.Bound[v])
	}
	return exprs
}

func someOf(names []string) string {
	const most = 4
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

// A fieldPath leads from a value to one of its fields, by their indexes. An empty one is all of it.
type fieldPath []int

// fieldsUsed returns what the expressions, which may be nil, take of each parameter.
func (b *builder) fieldsUsed(exprs []*Expr) map[Var][]fieldPath {
	used := map[Var][]fieldPath{}
	for _, e := range exprs {
		if e == nil {
			continue
		}
		for i, p := range e.Pieces {
			if p.Var.Kind != ParamVar && p.Var.Kind != ItVar {
				continue
			}
			after := ""
			if i+1 < len(e.Pieces) {
				after = e.Pieces[i+1].Text
			}
			used[p.Var] = append(used[p.Var], b.follow(p.Type, after))
		}
	}
	return used
}

var selector = regexp.MustCompile(`^\s*\.\s*([\pL\d_]+)(\s*\(\s*\))?`)

// follow returns the field that the selectors at the start of text lead to. GetID() stands for ID,
// as in protobuf. Any other method may read all of its receiver.
func (b *builder) follow(t types.Type, text string) fieldPath {
	m := selector.FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	name := m[1]
	if m[2] != "" {
		name = strings.TrimPrefix(name, "Get")
	}
	obj, index, _ := types.LookupFieldOrMethod(t, true, b.unit.Types, name)
	field, ok := obj.(*types.Var)
	if !ok {
		return nil
	}
	return append(index, b.follow(field.Type(), text[len(m[0]):])...)
}

// dropped returns the fields of a value that none of the paths takes.
func (b *builder) dropped(name string, t types.Type, paths []fieldPath) []string {
	if len(paths) == 0 {
		return []string{name}
	}
	t = pointee(t)
	fields, ok := t.Underlying().(*types.Struct)
	if !ok || slices.ContainsFunc(paths, func(p fieldPath) bool { return len(p) == 0 }) {
		return nil
	}
	var names []string
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if !inKey(fields, i) || !field.Exported() && (field.Pkg() != b.unit.Types || isMessage(t)) {
			continue
		}
		var within []fieldPath
		for _, p := range paths {
			if p[0] == i {
				within = append(within, p[1:])
			}
		}
		names = append(names, b.dropped(name+"."+field.Name(), field.Type(), within)...)
	}
	return names
}

// unlisted returns the fields of a struct that only keeps at zero. The listed ones all lie within
// it, which is that many steps from the parameter.
func unlisted(t types.Type, listed []*Field, depth int) []fieldPath {
	fields, ok := pointee(t).Underlying().(*types.Struct)
	if !ok || slices.ContainsFunc(listed, func(f *Field) bool { return len(f.steps) == depth }) {
		return nil
	}
	var paths []fieldPath
	for i := range fields.NumFields() {
		within := slices.DeleteFunc(slices.Clone(listed), func(f *Field) bool { return f.steps[depth].field != fields.Field(i) })
		if len(within) == 0 {
			paths = append(paths, fieldPath{i})
			continue
		}
		for _, path := range unlisted(fields.Field(i).Type(), within, depth+1) {
			paths = append(paths, append(fieldPath{i}, path...))
		}
	}
	return paths
}

// inKey reports whether a key made of the whole struct would hold that field.
func inKey(s *types.Struct, i int) bool {
	field := s.Field(i)
	isLock := slices.ContainsFunc([]string{"Mutex", "RWMutex", "Once", "WaitGroup"}, func(name string) bool { return isNamed(field.Type(), "sync", name) })
	return field.Name() != "_" && reflect.StructTag(s.Tag(i)).Get("cache") != "-" && !isLock && !isContext(field.Type())
}

func isMessage(t types.Type) bool {
	method, _, _ := types.LookupFieldOrMethod(t, true, nil, "ProtoReflect")
	return method != nil
}
