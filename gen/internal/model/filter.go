package model

import (
	"go/types"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

// buildOnly reports whether only= is sound or absent. It comes after buildBatch.
func (r *Reader) buildOnly() bool {
	s, o := r.site, r.Directive.Option("only")
	if o != nil {
		exprs, ok := s.exprs(o, view{})
		for _, e := range exprs {
			ok = r.addOnly(e) && ok
		}
		if !ok {
			return false
		}
	}
	if r.Batch == nil || r.Batch.Field == nil {
		return true
	}
	// The slice of a batch need not be listed, and the default key has no place for a field that is not.
	switch each, hasKey := r.Batch.Field, r.Directive.Option("key") != nil; {
	case o == nil && hasKey:
	case o != nil && r.Only[0].Param != each.Param:
		s.errorf(each.Pos, "each and only name fields of different parameters; take both from one struct, or pass the slice as a parameter")
		return false
	case !slices.ContainsFunc(r.Only, func(f *Field) bool { return f.Path() == each.Path() }):
		return r.addOnly(each.Expr)
	}
	return true
}

func (r *Reader) addOnly(e *Expr) bool {
	s, f := r.site, r.site.b.field(e)
	switch {
	case f == nil && isInterface(e.Type) && isGeneratedMessage(e.Pieces[0].Type):
		s.errorf(e.Pos, "%s is a oneof; name the getter of one of its members, as in only=req.GetId()", e.Text)
	case f == nil:
		s.errorf(e.Pos, "%s is not a field of a struct parameter; write only=find.ID, and put any other test in condition=", e.Text)
	case len(r.Only) > 0 && r.Only[0].Param != f.Param:
		s.errorf(e.Pos, "%s and %s are fields of different parameters; list those of one", r.Only[0].Text, e.Text)
	case slices.ContainsFunc(r.Only, f.overlaps):
		s.errorf(e.Pos, "only already has %s; list each field once", r.Only[slices.IndexFunc(r.Only, f.overlaps)].Text)
	default:
		r.Only = append(r.Only, f)
		return true
	}
	return false
}

// standIns returns, by parameter, the parts that take its place in the default key.
func (r *Reader) standIns() map[int][]*Expr {
	parts := map[int][]*Expr{}
	var it *Expr
	if r.Batch != nil {
		if it = variable(Var{Kind: ItVar}, "it", r.Batch.Elem, r.Directive.Pos); r.Batch.Field == nil {
			parts[r.Batch.Param] = []*Expr{it}
		}
	}
	for _, f := range r.Only {
		part := f.Expr
		switch elem := pointee(f.Type); {
		case r.isBatchField(f):
			part = it
		case elem != f.Type && class(elem) != 0:
			// It is not nil, and has the text of what it points to, which takes no allocation to write.
			part = &Expr{Pos: f.Pos, Text: f.Text, Type: elem, Pieces: slices.Concat([]Piece{{Text: "*"}}, f.Pieces)}
		}
		parts[f.Param] = append(parts[f.Param], part)
	}
	return parts
}

func (r *Reader) isBatchField(f *Field) bool {
	return r.Batch != nil && r.Batch.Field != nil && r.Batch.Field.Path() == f.Path()
}

// OnlyText returns the fields of only, as written.
func (r *Reader) OnlyText() string {
	texts := make([]string, len(r.Only))
	for i, f := range r.Only {
		texts[i] = f.Text
	}
	return strings.Join(texts, ", ")
}

// onlyPaths is the same for two readers that apply to the same calls.
func (r *Reader) onlyPaths() string {
	paths := make([]string, len(r.Only))
	for i, f := range r.Only {
		paths[i] = f.Path()
	}
	slices.Sort(paths)
	return strings.Join(paths, ",")
}

// checkUnlisted refuses to file an entry, or to force a read, by a field that only keeps at zero.
func (r *Reader) checkUnlisted() {
	if r.Only == nil {
		return
	}
	for _, e := range append(r.filedUnder(), r.Force) {
		for _, path := range r.site.b.fieldsUsed([]*Expr{e})[Var{ParamVar, r.Only[0].Param}] {
			if !slices.ContainsFunc(r.Only, func(f *Field) bool { return f.index.overlaps(path) }) {
				r.site.errorf(e.Pos, "%s uses a field that only does not list, and so is zero wherever this cacheable applies; add it to only", e.Text)
				return
			}
		}
	}
}

// checkOnlyIsCopied refuses a listed field that a copy of the arguments would lack.
func (r *Reader) checkOnlyIsCopied(option string) {
	for _, f := range r.Only {
		if slices.ContainsFunc(f.steps, func(s step) bool { return s.tag.Get("cache") == "-" }) {
			r.site.errorf(f.Pos, "%s loads with a copy of the arguments, which lacks %s; remove its cache:\"-\", or write %[1]s=off", option, f.Text)
		}
	}
}

// buildReaders builds the cacheables of one declaration, each of which must apply to calls of its own.
func (b *builder) buildReaders(s site, overridden []*directive.Directive) {
	m, lines := s.method, s.decl.method.Cacheables
	for _, d := range lines {
		r := b.buildReader(s, d)
		r.overridden = overridden
		if len(lines) > 1 && !r.keyless {
			r.checkBeside(m.Readers)
		}
		m.Readers, b.readers = append(m.Readers, r), append(b.readers, r)
	}
}

func (r *Reader) checkBeside(earlier []*Reader) {
	refuse := func(format string, args ...any) {
		r.site.errorf(r.Directive.Pos, format, args...)
		r.faulty, r.keyless = true, true
	}
	if r.Only == nil {
		refuse("a method has several cacheables only if each has only=; put all the options on one line, or add only= with the fields that this one is for")
		return
	}
	for _, other := range earlier {
		switch {
		case other.keyless:
			continue
		case other.Only[0].Param != r.Only[0].Param:
			refuse("this and an earlier cacheable list fields of different parameters, so both could apply; list those of one")
		case other.onlyPaths() == r.onlyPaths():
			refuse("an earlier cacheable has only=%s too, so this one would never apply; keep one, or list other fields", other.OnlyText())
		default:
			continue
		}
		return
	}
}

// filterArgument returns the struct that a call of owner passes for the entry with that scope and
// key, or nil if they do not give all of it. The slice of a batch is left out.
func (b *builder) filterArgument(iface *Interface, owner *Reader, scope *Expr, key []*Expr) *Expr {
	given, wanted := append([]*Expr{scope}, key...), append([]*Expr{owner.Scope}, owner.Key...)
	var values []fieldValue
	for _, f := range owner.Only {
		if owner.isBatchField(f) {
			continue
		}
		i := -1
		for j, part := range wanted {
			if given[j] != nil && slices.Equal(part.Vars(), f.Vars()) && strings.TrimPrefix(canonical(part), "*") == canonical(f.Expr) {
				i = j
			}
		}
		if i < 0 {
			return nil
		}
		values = append(values, fieldValue{f.steps, given[i]})
	}
	param := owner.Method.Params[owner.Only[0].Param]
	pieces := b.literal(iface, param.Type, values)
	if pieces == nil {
		return nil
	}
	return &Expr{Pos: owner.Directive.Pos, Text: param.Name, Type: param.Type, Pieces: pieces}
}

type fieldValue struct {
	steps []step
	value *Expr
}

// literal returns a value of type t with those fields set, or nil if the decorator cannot write one.
func (b *builder) literal(iface *Interface, t types.Type, values []fieldValue) []Piece {
	if len(values) == 1 && len(values[0].steps) == 0 {
		if e := b.restate(iface, values[0].value, t); e != nil {
			return e.Pieces
		}
		builtin := types.Universe.Lookup("new")
		if e := b.restate(iface, values[0].value, pointee(t)); e != nil && b.hidden(iface, builtin) == "" {
			return slices.Concat([]Piece{{Object: builtin}, {Text: "("}}, e.Pieces, []Piece{{Text: ")"}})
		}
		return nil
	}
	if b.unspellable(iface, pointee(t)) != "" {
		return nil
	}
	pieces := []Piece{{Type: pointee(t)}, {Text: "{"}}
	if is[*types.Pointer](t) {
		pieces = slices.Insert(pieces, 0, Piece{Text: "&"})
	}
	for len(values) > 0 {
		field := values[0].steps[0].field
		if field == nil || !field.Exported() && field.Pkg() != b.unit.Types {
			return nil
		}
		var within, rest []fieldValue
		for _, v := range values {
			if v.steps[0].field == field {
				within = append(within, fieldValue{v.steps[1:], v.value})
			} else {
				rest = append(rest, v)
			}
		}
		inner := b.literal(iface, field.Type(), within)
		if inner == nil {
			return nil
		}
		pieces, values = slices.Concat(pieces, []Piece{{Text: field.Name() + ": "}}, inner, []Piece{{Text: ", "}}), rest
	}
	return append(pieces, Piece{Text: "}"})
}
