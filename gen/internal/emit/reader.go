package emit

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/cachegen/cachegen/gen/internal/model"
)

// reader prints one cacheable: its types, its declaration and its load.
type reader struct {
	*model.Reader
	d *decorator
	// field is its name in the struct of caches.
	field string
	// args are the variables that the runtime carries for it. If argsName is set they are the
	// fields of that struct, and otherwise there is one at most.
	args                []arg
	argsName, tupleName string
}

type arg struct {
	model.Var
	name string
}

func newReader(d *decorator, r *model.Reader, field, stem string, top model.Names) *reader {
	e := &reader{Reader: r, d: d, field: field}
	names, hasOptions := model.Names{}, false
	// The arguments are then stored as JSON, which sees only exported fields.
	exported := r.Background && r.JSON
	for i, p := range r.Method.Params {
		if !p.Context {
			e.args = append(e.args, arg{model.Var{Kind: model.ParamVar, Index: i}, p.Name})
			hasOptions = hasOptions || p.Options
		}
	}
	if r.UsesReceiver() {
		e.args, hasOptions = append(e.args, arg{model.Var{Kind: model.ReceiverVar}, receiverName(r.Method)}), true
	}
	if r.Batch != nil {
		e.args = append(e.args, arg{model.Var{Kind: model.ItVar}, "it"})
	}
	if len(e.args) > 1 || hasOptions {
		e.argsName = top.Take(stem + "Args")
		for i, a := range e.args {
			if exported {
				if a.name = model.UpperFirst(a.name); !token.IsExported(a.name) {
					a.name = "X" + a.name
				}
			}
			e.args[i].name = names.Take(a.name)
		}
	}
	if len(r.Values) > 1 {
		e.tupleName = top.Take(stem + "Results")
	}
	return e
}

func (r *reader) isOwn() bool { return r.Method.Interface == r.d.Interface }

func (r *reader) argType(a arg) string {
	if a.Kind == model.ReceiverVar {
		return r.d.typ(r.Method.Interface.Struct.Pointer)
	}
	if a.Kind == model.ItVar {
		return r.d.typ(r.Batch.Elem)
	}
	return r.d.typ(r.Method.Params[a.Index].Type)
}

func (r *reader) argsType() string {
	switch {
	case r.argsName != "":
		return r.d.instance(r.argsName)
	case len(r.args) == 1:
		return r.argType(r.args[0])
	}
	return "struct{}"
}

// argsParam returns a good name for a parameter of argsType.
func (r *reader) argsParam() string {
	if len(r.args) == 1 && r.argsName == "" {
		return r.args[0].name
	}
	return "args"
}

// argOf returns a variable, given a value of argsType.
func (r *reader) argOf(args string, v model.Var) string {
	if r.argsName == "" {
		return args
	}
	return args + "." + r.args[slices.IndexFunc(r.args, func(a arg) bool { return a.Var == v })].name
}

// packArgs returns a value of argsType. Variables for which value returns "" are left zero.
func (r *reader) packArgs(value func(model.Var) string) string {
	var fields []string
	for _, a := range r.args {
		if text := value(a.Var); r.argsName == "" {
			return text
		} else if text != "" {
			fields = append(fields, fieldMark+a.name+": "+text)
		}
	}
	return r.argsType() + "{" + list(fields...) + "}"
}

func (r *reader) valueType() string {
	switch len(r.Values) {
	case 0:
		return "struct{}"
	case 1:
		return r.d.typ(r.Values[0])
	}
	return r.d.instance(r.tupleName)
}

// tupleField does not depend on the author's names, so that readers which share have one type.
func tupleField(i int) string { return fmt.Sprint("Result", i+1) }

// resultOf returns a result, given a value of valueType.
func (r *reader) resultOf(value string, i int) string {
	if r.tupleName == "" {
		return value
	}
	return value + "." + tupleField(i)
}

func (r *reader) packValue(values []string) string {
	if len(values) == 1 {
		return values[0]
	}
	return r.valueType() + "{" + list(values...) + "}"
}

// loadType is what the load returns: the value, or all those of a batch.
func (r *reader) loadType() string {
	switch {
	case r.Batch == nil:
		return r.valueType()
	case r.Batch.Match == nil && !r.Batch.Positional:
		return fmt.Sprintf("map[%s]%s", r.d.typ(r.Batch.Elem), r.valueType())
	}
	return "[]" + r.valueType()
}

func (r *reader) fieldType() string {
	switch {
	case !r.isOwn():
		return fmt.Sprintf("*%s[%s]", r.d.decor("Store"), list(r.argsType(), r.valueType()))
	case r.Batch != nil:
		return fmt.Sprintf("*%s[%s]", r.d.decor("BatchReader"), list(r.d.self(), r.argsType(), r.valueType(), r.loadType()))
	}
	return fmt.Sprintf("*%s[%s]", r.d.decor("Reader"), list(r.d.self(), r.argsType(), r.valueType()))
}

// printTypes declares aliases, so that the same arguments or results are one type in every decorator.
func (r *reader) printTypes(out *code) {
	if r.argsName != "" {
		out.line("\ntype %s = struct {", r.d.generic(r.argsName))
		for _, a := range r.args {
			tag := ""
			if a.Kind == model.ReceiverVar || a.Kind == model.ParamVar && r.Method.Params[a.Index].Options {
				tag = "`cache:\"-\" json:\"-\"`"
			}
			out.line("%s %s %s", a.name, r.argType(a), tag)
		}
		out.line("}")
	}
	if r.tupleName != "" {
		out.line("\ntype %s = struct {", r.d.generic(r.tupleName))
		for i, t := range r.Values {
			out.line("%s %s", tupleField(i), r.d.typ(t))
		}
		out.line("}")
	}
}

// get returns the body of the decorator's method.
func (r *reader) get(c *call) string {
	m := r.Method
	args := r.packArgs(func(v model.Var) string {
		if v.Kind != model.ParamVar {
			return "" // the runtime sets these
		}
		return c.params[v.Index]
	})
	get := fmt.Sprintf("%s.%s.Get(%s)", c.caches, r.field, list(c.ctx, c.src, args))
	if len(m.Results) == 1 && m.ReturnsError() {
		return "return " + get
	}
	if r.HasElementErrors() {
		return fmt.Sprintf("%s, %s := %s\nreturn %[1]s, %[4]s(%[2]s, len(%[1]s))", c.locals.declare("result"), c.locals.declare("err"), get, r.d.decor("SplitErrors"))
	}
	value, err, assign := "_", "_", "="
	var results []string
	if len(m.Results) > 0 {
		value, assign = c.locals.declare("result"), ":="
		for i := range m.Results {
			results = append(results, r.resultOf(value, i))
		}
	}
	if m.Err != nil {
		err, assign = c.locals.declare("err"), ":="
	}
	var body code
	body.line("%s, %s %s %s", value, err, assign, get)
	if c.hasConcreteError() {
		concrete := c.locals.declare("failure")
		body.line("%s, _ := %s.(%s) %s", concrete, err, r.d.typ(m.Err), sourceErrorComment)
		err = concrete
	}
	if m.Err != nil {
		results = append(results, err)
	}
	if len(results) > 0 {
		body.line("return %s", list(results...))
	}
	return body.String()
}

const sourceErrorComment = "// the source's own error, never wrapped"

// declaration returns the call that declares the reader.
func (r *reader) declaration(plan, caches, settings string) string {
	read := r.read(settings)
	switch {
	case !r.isOwn():
		return fmt.Sprintf("%s(%s)", r.d.decor("NewStore"), list(plan, read))
	case r.Batch == nil:
		return fmt.Sprintf("%s(%s)", r.d.decor("NewReader"), list(plan, read, r.load(caches)))
	case r.Batch.Positional:
		return fmt.Sprintf("%s(%s)", r.d.decor("NewPositionalReader"), list(plan, read, r.each(), r.load(caches)))
	case r.Batch.Match == nil:
		return fmt.Sprintf("%s(%s)", r.d.decor("NewMapReader"), list(plan, read, r.each(), r.load(caches)))
	}
	f := r.closure(withResult)
	match := f.finish(r.d.typ(r.Batch.Elem), "return "+f.own(r.Batch.Match)+"\n")
	return fmt.Sprintf("%s(%s)", r.d.decor("NewSliceReader"), list(plan, read, r.each(), match, r.load(caches)))
}

func (r *reader) each() string {
	l := r.d.newLocals()
	args, elem := l.declare("args"), r.d.typ(r.Batch.Elem)
	param, it := r.argOf(args, model.Var{Kind: model.ParamVar, Index: r.Batch.Param}), r.argOf(args, model.Var{Kind: model.ItVar})
	slice, sliceType, body := "&"+param, r.Method.Params[r.Batch.Param].Type, ""
	if f := r.Batch.Field; f != nil {
		slice, sliceType = slice+f.Selector(), f.Type
		body = r.detachFilter(param, fmt.Sprintf("&[]%s{}, &%s", elem, it))
	}
	if _, unnamed := sliceType.(*types.Slice); !unnamed {
		slice = fmt.Sprintf("(*[]%s)(%s)", elem, slice)
	}
	body += fmt.Sprintf("return %s, &%s\n", slice, it)
	return l.function(fmt.Sprintf("func(%s *%s) (*[]%s, *%[3]s)", args, r.argsType(), elem), body, r.d.TypeParams)
}

func (r *reader) load(caches string) string {
	m := r.Method
	c := &call{decorator: r.d, method: m, locals: r.d.newLocals(), caches: caches}
	args := c.locals.optional(r.argsParam())
	c.ctx, c.src = c.locals.optional("ctx"), c.locals.declare("src")
	c.receiver = c.src + ".Next"
	for i, p := range m.Params {
		if p.Context {
			c.params = append(c.params, c.ctx)
		} else {
			c.params = append(c.params, r.argOf(args, model.Var{Kind: model.ParamVar, Index: i}))
		}
	}
	var body code
	switch {
	case r.HasElementErrors():
		if len(m.Writes) > 0 {
			c.resultVariables(&body)
			body.line("_ = %s", c.write())
		} else {
			c.results = []string{c.locals.declare("result"), c.locals.declare("errs")}
			body.line("%s := %s", list(c.results...), c.next())
		}
		body.line("return %s, %s(%s)", c.results[0], r.d.decor("JoinErrors"), c.results[1])
	case len(m.Writes) > 0:
		c.resultVariables(&body)
		write, err := c.write(), c.locals.declare("failure")
		if m.ReturnsError() {
			err = c.err
		}
		body.line("%s := %s\nreturn %s, %[1]s", err, write, r.packValue(c.results))
	case len(m.Results) == 1 && m.ReturnsError():
		body.line("return %s", c.next())
	case len(m.Results) == 1 && m.Err == nil:
		body.line("return %s, nil", c.next())
	case len(m.Results) == 0 && m.ReturnsError():
		body.line("return struct{}{}, %s", c.next())
	case len(m.Results) == 0 && m.Err == nil:
		body.line("%s\nreturn struct{}{}, nil", c.next())
	default:
		c.declareResults()
		value, err := r.packValue(c.results), "nil"
		body.line("%s := %s", list(list(c.results...), c.err), c.next())
		if c.hasConcreteError() {
			body.line("if %s != nil {\nreturn %s, %[1]s\n}", c.err, value)
		} else if m.Err != nil {
			err = c.err
		}
		body.line("return %s, %s", value, err)
	}
	params := list(c.ctx+" "+r.d.context(), c.src+" "+r.d.sourceType(), args+" "+r.argsType())
	return c.locals.function(fmt.Sprintf("func(%s) (%s, error)", params, r.loadType()), body.String(), r.d.TypeParams)
}
