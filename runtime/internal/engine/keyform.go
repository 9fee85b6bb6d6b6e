package engine

import (
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/key"
	"github.com/cachegen/cachegen/runtime/internal/keypart"
)

// A KeyForm is one form of a cache's keys, as a person needs it to name an entry.
type KeyForm struct {
	Scope *Part // nil if it has none
	Parts []Part
	Tags  []TagForm

	reads []readsForm
}

// A readsForm is one reads option that does not use the result.
type readsForm struct {
	key.Column
	value Part
	many  bool
}

// A TagForm is one tag option.
type TagForm struct {
	Kind  string
	Parts []Part
	// Late says that it comes from the result, and Many that there is one for each element of a list.
	Late, Many bool
}

// A Part is one part of a key or a tag, or a scope.
type Part struct {
	// Label is its expression, with the names of parameters. It is "" if those cannot be told.
	Label string
	// Type is nil if it cannot be told.
	Type reflect.Type
	// Constant is its escaped text, if it has only one.
	Constant string
	// Computed says that it is more than a parameter, or a field of one.
	Computed bool

	expr string // as in the layout
}

// KeyForm reads the reader's layout. It runs none of the user's expressions.
func (r *Reader) KeyForm() (f KeyForm) {
	var keyText string
	var options []string
	for _, word := range splitOutside(r.Layout, ' ') {
		switch {
		case strings.HasPrefix(word, "over=") && len(options) > 0:
			options[len(options)-1] += " " + word
		case option.MatchString(word):
			options = append(options, word)
		case len(options) == 0:
			keyText += word
		}
	}

	vars := r.numbered(keyText)
	exprs := splitOutside(keyText, ',')
	f.Parts = make([]Part, len(r.Parts))
	for i, constant := range r.Parts {
		if len(exprs) == len(r.Parts) {
			f.Parts[i] = vars.part(exprs[i])
		}
		if constant != nil {
			text, _ := keypart.AppendAny(nil, constant) // a constant always has a text
			f.Parts[i].Constant = string(text)
		}
	}
	if r.Policy.Scoped {
		f.Scope = new(Part)
	}
	for _, text := range options {
		switch name, value, _ := strings.Cut(text, "="); name {
		case "scope":
			f.Scope = new(vars.part(value))
		case "tag":
			f.Tags = append(f.Tags, vars.tag(value))
		case "reads":
			f.reads = append(f.reads, vars.reads(value))
		}
	}
	return f
}

// Fits reports whether a key with these escaped parts, and a scope or none, has the form.
func (f *KeyForm) Fits(scoped bool, parts []string) bool {
	return scoped == (f.Scope != nil) && slices.EqualFunc(f.Parts, parts, func(p Part, text string) bool {
		return p.Constant == "" || p.Constant == text
	})
}

// textOf returns the escaped text of an expression for the entry k, if its key shows that.
func (f *KeyForm) textOf(p Part, k key.Parsed) (text string, ok bool) {
	switch i := slices.IndexFunc(f.Parts, func(q Part) bool { return q.expr == p.expr }); {
	case p.Constant != "":
		return p.Constant, true
	case i >= 0 && i < len(k.Parts):
		return k.Parts[i], true
	case f.Scope != nil && f.Scope.expr == p.expr && k.Scope != "":
		return k.Scope[1:], true
	}
	return "", false
}

// fences returns those that the arguments of the entry k are sure to have given it. An entry keeps
// their tokens but not their names, so one that is made of more than its key shows is left out.
func (f *KeyForm) fences(space key.Space, k key.Parsed) (targets []key.Target) {
	for _, tag := range f.Tags {
		if tag.Late || tag.Many || f.Scope != nil && k.Scope == "" {
			continue
		}
		targets = append(targets, space.Kind(tag.Kind))
		var parts []string
		for _, p := range tag.Parts {
			if text, ok := f.textOf(p, k); ok {
				parts = append(parts, text)
			}
		}
		if len(parts) == len(tag.Parts) {
			targets = append(targets, space.Tag(tag.Kind, k.Scope, parts))
		}
	}
	for _, read := range f.reads {
		targets = append(targets, space.Table(read.Table))
		inTable := func(test func(readsForm) bool) bool {
			return slices.ContainsFunc(f.reads, func(r readsForm) bool { return r.Table == read.Table && test(r) })
		}
		switch {
		case inTable(func(r readsForm) bool { return r.Name == "" }):
			targets = append(targets, space.AnyRow(read.Table))
		case inTable(func(r readsForm) bool { return r.many }): // an empty or a long list stands for any row
		default:
			if text, ok := f.textOf(read.value, k); ok {
				if text, ok = columnText(text, read.value.Type); ok {
					targets = append(targets, space.Row(read.Column, &text))
				}
			}
		}
	}
	return targets
}

// columnText is keypart.ColumnText for the text of a part. t may be nil.
func columnText(part string, t reflect.Type) (text string, ok bool) {
	if bit, isBool := map[string]string{"false": "0", "true": "1"}[part]; isBool && (t == nil || t.Kind() != reflect.String) {
		return bit, t != nil
	}
	text, err := url.PathUnescape(part)
	return text, err == nil && !strings.ContainsAny(part, "(!") // a nullable, or nil
}

type variable struct {
	name string // "" in a file of the first release, if it is the only one
	typ  reflect.Type
}

// variables holds those that a layout calls $1, $2 and so on, as far as they can be told.
type variables []variable

var (
	number    = regexp.MustCompile(`\$\d+`)
	selectors = regexp.MustCompile(`^(\**)\$(\d+)((?:\.\w+)*)$`)
)

// numbered tells which parameters the key uses. A layout numbers those in the order of the signature,
// and skips the others. So they are known only if the key uses all, or just the element of a batch.
func (r *Reader) numbered(key string) variables {
	used := number.FindAllString(key, -1)
	slices.Sort(used)
	used = slices.Compact(used)

	vars, it := r.variables()
	if r.Batch {
		holdsIt := func(v variable) bool { return v.typ.Kind() == reflect.Slice && v.typ.Elem() == it }
		i := slices.IndexFunc(vars, holdsIt)
		switch {
		case i >= 0 && !slices.ContainsFunc(vars[i+1:], holdsIt):
			if vars[i] = (variable{vars[i].name + "[i]", it}); len(used) == 1 {
				return vars[i : i+1]
			}
		case len(used) == 1:
			return variables{{typ: it}}
		default:
			return nil
		}
	}
	if len(used) != len(vars) {
		return nil
	}
	return vars
}

// variables returns the parameters, and the type of a batch's element.
func (r *Reader) variables() (vars variables, it reflect.Type) {
	// Generated code holds several parameters in a struct with no name.
	if r.Args.Kind() != reflect.Struct || r.Args.NumField() == 0 || r.Args.Name() != "" {
		return variables{{strings.Join(r.Params, ""), r.Args}}, nil
	}
	for f := range r.Args.Fields() {
		vars = append(vars, variable{f.Name, f.Type})
	}
	if last := len(vars) - 1; r.Batch {
		vars, it = vars[:last], vars[last].typ
	}
	if r.Params == nil {
		return vars, it
	}
	if len(r.Params) == 0 || len(vars) < len(r.Params) || !strings.EqualFold(vars[0].name, r.Params[0]) {
		return nil, it // one parameter, which happens to be such a struct
	}
	return vars[:len(r.Params)], it // the receiver may follow
}

func (vars variables) at(digits string) (v variable) {
	if n, _ := strconv.Atoi(digits); 1 <= n && n <= len(vars) {
		return vars[n-1]
	}
	return v
}

func (vars variables) part(expr string) Part {
	expr = strings.TrimSpace(expr)
	p := Part{expr: expr, Label: expr}
	if text, err := strconv.Unquote(expr); err == nil && expr[0] == '"' {
		p.Constant = string(keypart.AppendText(nil, text))
		return p
	}
	if _, err := strconv.ParseInt(expr, 10, 64); err == nil || expr == "true" || expr == "false" {
		p.Constant = expr
		return p
	}

	named := true
	p.Label = number.ReplaceAllStringFunc(expr, func(n string) string {
		name := vars.at(n[1:]).name
		named = named && name != ""
		return name
	})
	if !named {
		p.Label = ""
	}
	path, inUTC := strings.CutSuffix(expr, ".UTC()") // the generator advises that for every time
	m := selectors.FindStringSubmatch(path)
	if p.Computed = m == nil; !p.Computed {
		p.Type = fieldType(vars.at(m[2]).typ, strings.Split(m[3], ".")[1:])
	}
	if inUTC && p.Type != reflect.TypeFor[time.Time]() {
		p.Type, p.Computed = nil, true
	}
	return p
}

// fieldType follows a path of fields, and of pointers, which a key does not show.
func fieldType(t reflect.Type, path []string) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	if t == nil || len(path) == 0 {
		return t
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	f, _ := t.FieldByName(path[0])
	return fieldType(f.Type, path[1:])
}

// tag reads "kind(parts)", and the over option that may follow it.
func (vars variables) tag(text string) TagForm {
	words := splitOutside(text, ' ')
	kind, parts, _ := strings.Cut(words[0], "(")
	t := TagForm{Kind: kind, Late: usesResult.MatchString(parts), Many: len(words) > 1}
	if t.Many {
		t.Late = usesResult.MatchString(words[1])
	}
	if parts = strings.TrimSuffix(parts, ")"); parts != "" {
		for _, expr := range splitOutside(parts, ',') {
			t.Parts = append(t.Parts, vars.part(expr))
		}
	}
	return t
}

// reads reads "table" or "table:column(value)", and the over option that may follow it.
func (vars variables) reads(text string) (r readsForm) {
	words := splitOutside(text, ' ')
	names, value, _ := strings.Cut(words[0], "(")
	r.Table, r.Name, _ = strings.Cut(names, ":")
	r.Table, _ = url.QueryUnescape(r.Table) // the generator escaped them
	r.Name, _ = url.QueryUnescape(r.Name)
	r.value, r.many = vars.part(strings.TrimSuffix(value, ")")), len(words) > 1
	return r
}
