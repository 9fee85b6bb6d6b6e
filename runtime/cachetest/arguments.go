package cachetest

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/runtime/internal/compare"
	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// mostOfAReader bounds the new reads of one reader in a round.
const mostOfAReader = 16

// A param is one parameter in a probe's arguments. Its value can be set.
type param struct {
	name string
	v    reflect.Value
	// options marks a variadic of call options.
	options bool
}

// params splits the arguments. Generated code passes one parameter as it is, and several as the
// fields of a struct with no name, after which come a struct's receiver and a batch's element.
func (p *probe) params() (params []param) {
	declared, t := p.cache.Declared(), p.args.Type()
	names := declared.Params
	if t.Kind() != reflect.Struct || t.Name() != "" || len(names) == 1 && (t.NumField() == 0 || !strings.EqualFold(t.Field(0).Name, names[0])) {
		return []param{{name: strings.Join(names, ""), v: p.args}}
	}
	n := t.NumField()
	if names != nil {
		n = min(n, len(names))
	} else if declared.Batch {
		n--
	}
	for i := range n {
		f := t.Field(i)
		params = append(params, param{f.Name, shape.At(f.Type, p.args.Field(i).Addr().UnsafePointer()), f.Tag.Get("cache") == "-"})
	}
	return params
}

func (p *probe) copyOfArgs() reflect.Value {
	copied := probe{reader: p.reader, args: reflect.New(p.args.Type()).Elem()}
	copied.args.Set(p.args)
	for _, param := range copied.params() {
		param.v.Set(clone(param.v))
	}
	return copied.args
}

func (p *probe) values() []value {
	h := newHarvest()
	for _, param := range p.params() {
		if !param.options {
			h.add(value{v: param.v, name: fold(param.name)}, 0)
		}
	}
	return h.values
}

func (p *probe) sameArgs(other *probe) bool {
	return p.cache == other.cache && compare.Values(p.args.Interface(), other.args.Interface()) == nil
}

// probes returns the reads that are likeliest to meet what a test writes.
func (r reader) probes(ctx context.Context, seen []value) (probes []*probe) {
	blank := func() *probe { return &probe{reader: r, ctx: ctx, args: reflect.New(r.cache.Declared().Args).Elem()} }
	m := matcher{seen: seen, row: rowName(r.cache.Declared().Value)}
	_, m.only = splitOnly(r.cache.Declared())
	var choices [][]reflect.Value
	for _, param := range blank().params() {
		if t := param.v.Type(); param.options {
			choices = append(choices, []reflect.Value{reflect.Zero(t)})
		} else {
			choices = append(choices, m.choices(fold(param.name), t, 0))
		}
	}
	for _, picked := range combine(choices, mostOfAReader) {
		p := blank()
		for i, param := range p.params() {
			param.v.Set(picked[i])
		}
		probes = append(probes, p)
	}
	return probes
}

// rowName returns the folded name of the type that a reader returns one or many of.
func rowName(t reflect.Type) string {
	for range deepest {
		if kind := t.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
			t = t.Elem()
		}
	}
	return fold(shape.BareName(t))
}

// combine picks one choice from each list, in up to most ways. Early choices come first.
func combine(choices [][]reflect.Value, most int) (ways [][]reflect.Value) {
	type way struct {
		picked []reflect.Value
		rank   int
	}
	best := []way{{}}
	for _, list := range choices {
		var longer []way
		for _, w := range best {
			for i, choice := range list {
				longer = append(longer, way{append(slices.Clip(w.picked), choice), w.rank + i})
			}
		}
		slices.SortStableFunc(longer, func(a, b way) int { return a.rank - b.rank })
		best = longer[:min(len(longer), most)]
	}
	for _, w := range best {
		ways = append(ways, w.picked)
	}
	return ways
}

// A matcher finds values for the parameters of one reader.
type matcher struct {
	seen []value
	row  string
	only []string
}

// A shortlist holds distinct values.
type shortlist []reflect.Value

// take adds up to most of the values.
func (s *shortlist) take(most int, values ...reflect.Value) {
	for _, v := range values {
		equal := func(have reflect.Value) bool { return compare.Values(have.Interface(), v.Interface()) == nil }
		if most > 0 && !slices.ContainsFunc(*s, equal) {
			*s = append(*s, v)
			most--
		}
	}
}

// choices returns values for a parameter or a field, the likeliest first.
func (m matcher) choices(name string, t reflect.Type, depth int) (list shortlist) {
	named, others := m.matches(name, t)
	list.take(4, named...)
	switch {
	case depth > 2 || !isData(t) || shape.Of(t) != shape.Plain && shape.Of(t) != shape.Message:
	case t.Kind() == reflect.Pointer:
		for _, v := range m.choices(name, t.Elem(), depth) {
			list.take(1, clone(v).Addr().Convert(t))
		}
		if depth == 0 && t.Elem().Kind() == reflect.Struct {
			return list // a nil request says nothing that an empty one does not
		}
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		list = nil
		list.take(1, reflect.Append(reflect.MakeSlice(t, 0, 0), m.choices(singular(name), t.Elem(), depth+1)...))
		list.take(2, named...)
	case t.Kind() == reflect.Struct:
		if depth == 0 {
			list.take(mostOfAReader, m.filters(t)...)
		}
		list.take(2, others...)
		list.take(mostOfAReader, m.structs(t, depth)...)
	}
	if len(named) == 0 {
		list.take(1, reflect.Zero(t))
	}
	list.take(2, m.unseenNumbers(name, t)...)
	list.take(max(4-len(named), 1), others...)
	list.take(1, reflect.Zero(t))
	return list
}

// matches returns the values that suit a type, the latest first: those with a like name, and the others.
func (m matcher) matches(name string, t reflect.Type) (named, others []reflect.Value) {
	for _, v := range slices.Backward(m.seen) {
		like, have := v.likeness(name) > unlike, v.v.Type()
		switch {
		case like && have.AssignableTo(t), like && isScalar(t) && (have.Kind() == t.Kind() || isInteger(have) && isInteger(t)) && have.ConvertibleTo(t):
			named = append(named, v.v.Convert(t))
		case have == t:
			others = append(others, v.v)
		}
	}
	return named, others
}

func isInteger(t reflect.Type) bool { return reflect.Zero(t).CanInt() || reflect.Zero(t).CanUint() }

// unseenNumbers returns the next ID, which finds a Create that leaves a null behind, and 1, which is
// the first ID or page.
func (m matcher) unseenNumbers(name string, t reflect.Type) (numbers []reflect.Value) {
	if !isInteger(t) {
		return nil
	}
	var ofRow, ofAny int64
	for _, v := range m.seen {
		if strings.HasSuffix(name, "id") && isInteger(v.v.Type()) && v.likeness(name) > unlike {
			n := v.v.Convert(reflect.TypeFor[int64]()).Int()
			if ofAny = max(ofAny, n); v.owner == m.row && v.likeness(name) == same {
				ofRow = max(ofRow, n)
			}
		}
	}
	for _, n := range []int64{ofRow, ofAny} {
		if n > 0 {
			numbers = append(numbers, reflect.ValueOf(n+1).Convert(t))
		}
	}
	return append(numbers, reflect.ValueOf(1).Convert(t))
}

// structs fills in a filter or a request: with all its fields, with one at a time, and with none.
func (m matcher) structs(t reflect.Type, depth int) (made []reflect.Value) {
	var fields [][]int
	var choices [][]reflect.Value
	var singles []reflect.Value
	for _, f := range reflect.VisibleFields(t) {
		v := reflect.New(t).Elem()
		field, err := v.FieldByIndexErr(f.Index)
		if err != nil || f.Anonymous || !field.CanSet() {
			continue
		}
		list := m.choices(fold(f.Name), f.Type, depth+1)
		named, _ := m.matches(fold(f.Name), indirect(f.Type))
		if f.Type.Kind() == reflect.Slice && len(named) == 0 {
			named, _ = m.matches(singular(fold(f.Name)), f.Type.Elem())
		}
		if len(named) > 0 {
			field.Set(list[0])
			singles = append(singles, v)
		} else {
			list = slices.Insert(list, 0, reflect.Zero(f.Type))
		}
		fields, choices = append(fields, f.Index), append(choices, list)
	}
	for _, picked := range combine(choices, mostOfAReader/2) {
		v := reflect.New(t).Elem()
		for i, index := range fields {
			v.FieldByIndex(index).Set(picked[i])
		}
		made = append(made, v)
	}
	return slices.Concat(made[:1], []reflect.Value{reflect.New(t).Elem()}, singles, made[1:])
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
