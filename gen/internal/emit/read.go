package emit

import (
	"fmt"
	"go/constant"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cachegen/cachegen/gen/internal/model"
)

var syncNames = map[string]string{"none": "None", "lock": "Lock", "rwlock": "RWLock"}

// quotedParams returns the elements of decor.Read.Params.
func (r *reader) quotedParams() (params []string) {
	for _, p := range r.Method.Params {
		if !p.Context {
			params = append(params, strconv.Quote(p.Name))
		}
	}
	return params
}

// keyIsParams reports whether the layout is just the parameters, for each reader that has r's settings.
func (r *reader) keyIsParams() bool {
	return !slices.ContainsFunc(r.d.readers, func(other *reader) bool {
		var numbers []string
		for i := range other.quotedParams() {
			numbers = append(numbers, fmt.Sprint("$", i+1))
		}
		return other.Entries == r.Entries && strings.Join(numbers, ", ") != r.Layout
	})
}

// settings returns the reader's decor.Cache.
func (r *reader) settings() string {
	d, c := r.d, r.Cache
	var parts, fields []string
	for _, part := range r.Owner.Key {
		parts = append(parts, literal(part))
	}
	identity := fmt.Sprintf("Name: %q", c.Name)
	// What the runtime can tell by itself is left out.
	if c.Layout != "" && !r.keyIsParams() {
		identity += fmt.Sprintf(", Layout: %q", c.Layout)
	}
	if slices.ContainsFunc(parts, func(part string) bool { return part != "nil" }) || c.Layout == "" && !r.keyIsParams() {
		identity += ", Parts: []any{" + list(parts...) + "}"
	}
	if r.Scope != nil {
		identity += ", Scoped: true"
	}
	duration := func(name string, value time.Duration) {
		if value != 0 {
			fields = append(fields, name+": "+d.duration(value))
		}
	}
	flag := func(name string, value bool) {
		if value {
			fields = append(fields, name+": true")
		}
	}
	duration("TTL", c.TTL)
	duration("Local", c.Local)
	duration("Null", c.Null)
	duration("Refresh", c.Refresh)
	duration("Idle", c.Idle)
	duration("Stale", c.Stale)
	if c.Jitter == model.Off {
		fields = append(fields, "Jitter: "+d.decor("Off"))
	} else if c.Jitter != 0 {
		fields = append(fields, fmt.Sprint("Jitter: ", c.Jitter))
	}
	if c.Sync != "" {
		fields = append(fields, "Sync: "+d.decor(syncNames[c.Sync]))
	}
	duration("Wait", c.Wait)
	duration("Timeout", c.Timeout)
	flag("BusyFail", c.BusyFail)
	flag("RemoteOff", c.RemoteOff)
	flag("Background", c.Background)
	flag("Immutable", c.Immutable)
	flag("Eventual", c.Eventual)
	flag("JSON", c.JSON)
	if c.Codec != nil {
		fields = append(fields, "Codec: "+d.expr(c.Codec, nil))
	}
	if c.Compress {
		fields = append(fields, "Compress: "+d.imports.name(runtimePath+"decor/zstd", "zstd")+".Codec")
	}
	flag("Tuple", len(r.Values) > 1)
	if len(fields) <= 2 {
		return d.decor("Cache") + "{" + list(identity, list(fields...)) + "}"
	}
	return fmt.Sprintf("%s{\n%s,\n%s,\n}", d.decor("Cache"), identity, list(fields...))
}

// literal returns the value of a constant part, or nil. Its own type does not show in a key.
func literal(part *model.Expr) string {
	if part.Const == nil {
		return "nil"
	}
	basic, ok := types.Default(part.Type).Underlying().(*types.Basic)
	switch {
	case !ok:
		return "nil"
	case part.Const.Kind() == constant.String:
		return strconv.Quote(constant.StringVal(part.Const))
	case basic.Kind() == types.Int || basic.Kind() == types.Bool:
		return part.Const.ExactString()
	case basic.Info()&types.IsInteger != 0:
		return fmt.Sprintf("%s(%s)", basic, part.Const.ExactString())
	}
	re, _ := constant.Float64Val(constant.Real(part.Const))
	if im, _ := constant.Float64Val(constant.Imag(part.Const)); im != 0 {
		return fmt.Sprint(basic, complex(re, im))
	}
	return fmt.Sprintf("%s(%v)", basic, re)
}

func (f *file) duration(d time.Duration) string {
	switch d {
	case 0:
		return "0"
	case model.Off:
		return f.decor("Off")
	}
	unit, name := time.Nanosecond, "Nanosecond"
	for i, larger := range []time.Duration{time.Microsecond, time.Millisecond, time.Second, time.Minute, time.Hour} {
		if d%larger == 0 {
			unit, name = larger, []string{"Microsecond", "Millisecond", "Second", "Minute", "Hour"}[i]
		}
	}
	if d == unit {
		return f.standard("time", name)
	}
	return fmt.Sprintf("%d * %s", d/unit, f.standard("time", name))
}

// read returns the reader's decor.Read.
func (r *reader) read(settings string) string {
	m := r.Method
	var out code
	out.line("%s[%s]{", r.d.decor("Read"), list(r.argsType(), r.valueType()))
	identity := fmt.Sprintf("Cache: %s, Method: %q,", settings, r.Declaration())
	identity += " Params: []string{" + list(r.quotedParams()...) + "},"
	if len(m.Writes) > 0 {
		identity += " Writes: true,"
	}
	if !m.HasContext() {
		identity += " NoContext: true,"
	}
	if !r.ReturnsError() {
		identity += " NoError: true,"
	}
	if r.HasElementErrors() {
		identity += " ElementErrors: true,"
	}
	out.line("%s", identity)

	if r.UsesReceiver() {
		out.line("Receiver: %s,", r.setReceiver())
	}
	f := r.closure(withKey)
	out.line("Key: %s,", f.finish("", r.d.keyStatements(f.key, r.Scope, f.owners, r.Key, f.own)...))
	r.tags(&out, "Tags", withKey)
	r.condition(&out)
	if r.Force != nil {
		f := r.closure(0)
		out.line("Force: %s,", f.finish("bool", "return "+f.own(r.Force)))
	}
	r.tags(&out, "ResultTags", withKey|withResult)
	shared := func(name string, takes closureParams, result string, e *model.Expr) {
		if e != nil {
			f := r.closure(takes)
			out.line("%s: %s,", name, f.finish(result, "return "+f.owners(e)))
		}
	}
	shared("Unless", withResult, "bool", r.Unless)
	if r.TTLExpr != nil {
		shared("TTL", withResult, r.d.standard("time", "Duration"), r.TTLExpr)
	}
	if !model.Uses(model.ResultVar, r.Unless) {
		shared("UnlessNull", withErr, "bool", r.Unless)
	}
	if r.Err() != nil {
		shared("NotFound", 0, "error", r.NotFound)
		shared("NotFoundIf", withErr, "bool", r.NotFoundIf)
		shared("StaleIf", withErr, "bool", r.StaleIf)
	}
	return out.String() + "}"
}

// keyStatements returns the calls that build a key, or the parts of a tag.
func (f *file) keyStatements(key string, scope *model.Expr, printScope func(*model.Expr) string, parts []*model.Expr, printPart func(*model.Expr) string) []string {
	var statements []string
	if scope != nil {
		statements = append(statements, fmt.Sprintf("%s(%s, %s)", f.decor("Scope"), key, printScope(scope)))
	}
	for _, part := range parts {
		statements = append(statements, fmt.Sprintf("%s(%s, %s)", f.decor("Part"), key, printPart(part)))
	}
	return statements
}

func (r *reader) tags(out *code, field string, takes closureParams) {
	f := r.closure(takes)
	var statements []string
	for _, tag := range r.Tags {
		if tag.AfterCall() == (takes&withResult != 0) {
			statements = append(statements, f.tag(tag)...)
		}
	}
	for _, read := range r.Reads {
		if read.AfterCall() == (takes&withResult != 0) {
			statements = append(statements, f.reads(read)...)
		}
	}
	if len(statements) > 0 {
		out.line("%s: %s,", field, f.finish("", statements...))
	}
}

func (f *closure) tag(tag *model.Tag) []string {
	return f.forEachRow(tag.Over, func() []string {
		start := fmt.Sprintf("%s(%s, %q)", f.d.decor("Tag"), f.key, tag.Kind)
		return append([]string{start}, f.d.keyStatements(f.key, nil, nil, tag.Parts, f.owners)...)
	})
}

// forEachRow puts statements in a loop over a list, if there is one.
func (f *closure) forEachRow(over *model.Expr, statements func() []string) []string {
	if over == nil {
		return statements()
	}
	if f.row == "" {
		f.row = f.locals.declare("it")
	}
	body := block(statements()...)
	if model.CanBeNull(model.RowOf(over.Type)) { // a nil is no row
		body = fmt.Sprintf("{\nif %s != nil %s\n}", f.row, body)
	}
	return []string{fmt.Sprintf("for _, %s := range %s %s", f.row, header(f.owners(over)), body)}
}

func (r *reader) condition(out *code) {
	f := r.closure(0)
	var tests []string
	if r.Only != nil {
		tests = append(tests, r.only(r.argOf(f.args, model.Var{Kind: model.ParamVar, Index: r.Only[0].Param})))
	}
	if i := r.BypassesOn(); i >= 0 {
		tests = append(tests, fmt.Sprintf("len(%s) == 0", r.argOf(f.args, model.Var{Kind: model.ParamVar, Index: i})))
	}
	if r.Condition != nil {
		test := f.own(r.Condition)
		if len(tests) > 0 && strings.Contains(test, "||") {
			test = "(" + test + ")"
		}
		tests = append(tests, test)
	}
	if len(tests) > 0 {
		out.line("Condition: %s,", f.finish("bool", "return "+strings.Join(tests, " && ")))
	}
}

// closureParams says what a function of decor.Read takes beside the context and the arguments.
type closureParams uint8

const (
	withKey closureParams = 1 << iota
	withResult
	withErr
)

// closure is one function of decor.Read.
type closure struct {
	*reader
	locals                      *locals
	ctx, key, args, result, err string
	// row is the variable of the loops over a list.
	row string
	// prologue declares the variables that the parameters do not hold as such.
	prologue []string
	declared map[model.Var]string
}

func (r *reader) closure(takes closureParams) *closure {
	f := &closure{reader: r, locals: r.d.newLocals(), declared: map[model.Var]string{}}
	f.args, f.ctx = f.locals.optional(r.argsParam()), f.locals.optional("ctx")
	if takes&withKey != 0 {
		f.key = f.locals.optional("k")
	}
	if takes&withResult != 0 {
		f.result = f.locals.optional("result")
	}
	if takes&withErr != 0 {
		f.err = f.locals.optional("err")
	}
	return f
}

func (f *closure) finish(resultType string, statements ...string) string {
	param := func(name, typ string) string {
		if name == "" {
			return ""
		}
		return name + " " + typ
	}
	params := list(param(f.ctx, f.d.context()), param(f.key, "*"+f.d.decor("Key")), param(f.args, f.argsType()), param(f.result, f.valueType()), param(f.err, "error"))
	return f.locals.function("func("+params+") "+resultType, strings.Join(append(f.prologue, statements...), "\n"), f.d.TypeParams)
}

// own prints an expression of this reader's directive.
func (f *closure) own(e *model.Expr) string { return f.d.expr(e, f.variable) }

// owners prints an expression that belongs to the entries, and so is in terms of their owner.
func (f *closure) owners(e *model.Expr) string {
	return f.d.expr(e, func(p model.Piece) string {
		value := f.Bound[p.Var]
		if value == nil {
			return f.variable(p)
		}
		if _, whole := value.Whole(); whole {
			return f.own(value)
		}
		name := "it"
		if p.Var.Kind == model.ParamVar {
			name = f.Owner.Method.Params[p.Var.Index].Name
		}
		return f.local(p.Var, name, "%s := %s", f.own(value))
	})
}

func (f *closure) variable(p model.Piece) string {
	switch kind := p.Var.Kind; {
	case kind == model.ContextVar:
		return f.ctx
	case kind == model.RowVar:
		return f.row
	case kind == model.ResultVar:
		return f.resultOf(f.result, p.Var.Index)
	case kind != model.ErrVar:
		return f.argOf(f.args, p.Var)
	case f.err == "":
		return f.local(p.Var, "err", "var %s %s // the call has succeeded", f.d.typ(p.Type))
	case !model.IsError(p.Type):
		return f.local(p.Var, "failure", "%s, _ := %s "+sourceErrorComment, fmt.Sprintf("%s.(%s)", f.err, f.d.typ(p.Type)))
	}
	return f.err
}

// local declares a variable on its first use. The format takes its name and the value.
func (f *closure) local(v model.Var, name, format, value string) string {
	if f.declared[v] == "" {
		f.declared[v] = f.locals.declare(name)
		f.prologue = append(f.prologue, fmt.Sprintf(format, f.declared[v], value))
	}
	return f.declared[v]
}
