package emit

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/model"
)

// decorator prints the declarations for one interface or struct.
type decorator struct {
	*file
	*model.Interface

	// The top-level names, and those of the decorator's two fields.
	structName, cachesName, declareName string
	srcField, cachesField               string

	// readers has the interface's own readers, and then those of other interfaces that its puts store as.
	readers []*reader

	tx      txFields
	partial map[*model.TxStore]partialStore
}

func newDecorator(f *file, iface *model.Interface, top model.Names) *decorator {
	upper, lower := model.UpperFirst(iface.Name), model.LowerFirst(iface.Name)
	d, members := &decorator{file: f, Interface: iface}, model.Names{iface.Name: iface.Embed}
	if iface.Struct != nil {
		d.structName, d.cachesName, d.cachesField = iface.Struct.Caches, top.Take(lower+"Readers"), "readers"
	} else {
		for method := range iface.Type.Underlying().(*types.Interface).Methods() {
			members[method.Name()] = true
		}
		d.structName, d.cachesName, d.cachesField = top.Take("cached"+upper), top.Take(lower+"Caches"), members.Take("caches")
	}
	d.declareName, d.srcField = top.Take("declare"+upper), members.Take("src")
	d.nameTransactions(members, top)
	fields := model.Names{}
	add := func(r *model.Reader, name string) {
		d.readers = append(d.readers, newReader(d, r, fields.Take(model.LowerFirst(name)), lower+model.UpperFirst(name), top))
	}
	for _, m := range iface.Methods {
		for _, r := range m.Readers {
			add(r, readerName(r))
		}
	}
	for _, m := range iface.Methods {
		for _, w := range m.Writes {
			if w.Put && d.reader(w.Readers[0]) == nil {
				owner := w.Readers[0]
				add(owner, owner.Method.Interface.Name+model.UpperFirst(readerName(owner)))
			}
		}
	}
	return d
}

func (d *decorator) reader(r *model.Reader) *reader {
	if i := slices.IndexFunc(d.readers, func(e *reader) bool { return e.Reader == r }); i >= 0 {
		return d.readers[i]
	}
	return nil
}

// generic returns a name with the interface's type parameters, to declare it.
func (d *decorator) generic(name string) string {
	if !d.Generic() {
		return name
	}
	name += "["
	for _, param := range d.TypeParams {
		// The last comma keeps [P *T] from reading as an array's length. gofmt drops it elsewhere.
		name += param.Obj().Name() + " " + d.typ(param.Constraint()) + ","
	}
	return name + "]"
}

// instance returns a name with the interface's type parameters, to use it.
func (d *decorator) instance(name string) string {
	if !d.Generic() {
		return name
	}
	var names []string
	for _, param := range d.TypeParams {
		names = append(names, param.Obj().Name())
	}
	return name + "[" + list(names...) + "]"
}

// self returns the type of the source.
func (d *decorator) self() string {
	if d.Struct != nil {
		return "*" + d.instance(d.Name)
	}
	return d.instance(d.Name)
}

func (d *decorator) sourceType() string { return fmt.Sprintf("*%s[%s]", d.decor("Source"), d.self()) }

func (d *decorator) newLocals() *locals { return &locals{file: d.file} }

func (d *decorator) print(out *code) {
	out.line("\n%s\n", d.constructor())
	if d.Struct != nil {
		out.line("// %s is the type of %s.%s, which ties one store to its caches.", d.structName, d.Name, d.Struct.Field)
	}
	out.line("type %s struct {", d.generic(d.structName))
	if d.Embed {
		out.line("%s // for the methods that this package cannot declare\n", d.self())
	}
	out.line("%s %s\n%s *%s", d.srcField, d.sourceType(), d.cachesField, d.instance(d.cachesName))
	d.printTxFields(out)
	out.line("}")
	if d.Struct != nil {
		d.printStructHelpers(out)
	}
	for _, m := range d.Methods {
		out.line("\n%s", d.method(m))
		d.printPartialStores(out, m)
	}
	var fields []string
	for _, r := range d.readers {
		fields = append(fields, "\n"+r.field+" "+r.fieldType())
	}
	if len(fields) > 0 {
		fields = append(fields, "\n")
	}
	out.line("\ntype %s struct{%s}", d.generic(d.cachesName), strings.Join(fields, ""))
	for _, r := range d.readers {
		r.printTypes(out)
	}
	out.line("\n%s", d.declare())
}

func (d *decorator) constructor() string {
	l := d.newLocals()
	source := "next"
	if d.Struct != nil {
		source = "store"
	}
	next, m, opts := l.declare(source), l.declare("m"), l.declare("opts")
	src, caches, err := l.declare("src"), l.declare("caches"), l.declare("err")
	doc := fmt.Sprintf("// %s returns a decorator of next that caches in m, as the directives of %s say.\n", d.Constructor, d.Name)
	result, failed, made := d.self(), "nil", "&"+d.instance(d.structName)
	if d.Struct != nil {
		doc = fmt.Sprintf("// %s returns the value for the field %s of store, which then caches in m as its directives say.\n", d.Constructor, d.Struct.Field)
		result, failed, made = made[1:], made[1:]+"{}", made[1:]
	}
	bind, name, nameParam, embedded := "Bind", "", "", ""
	if d.Generic() {
		name = l.declare("name")
		bind, nameParam = "BindNamed", name+" string"
		doc += "// The name keeps its entries apart from those of other instantiations.\n"
	}
	if d.Embed {
		embedded = d.Name + ": " + next
	}
	var body code
	body.line("%s := %s(%s)", list(src, caches, err), d.decor(bind), list(m, next, name, opts, d.instance(d.declareName)))
	body.line("if %s != nil {\nreturn %s, %[1]s\n}", err, failed)
	body.line("return %s{%s}, nil", made, list(embedded, fieldMark+d.srcField+": "+src, fieldMark+d.cachesField+": "+caches, d.txValues(m, name, opts)))
	params := list(next+" "+d.self(), m+" *"+d.runtime("cache", "Manager"), nameParam, opts+" ..."+d.runtime("cache", "DecoratorOption"))
	return doc + l.function(fmt.Sprintf("func %s(%s) (%s, error)", d.generic(d.Constructor), params, result), body.String(), d.TypeParams)
}

// declare prints the function that declares the readers, once for each manager.
func (d *decorator) declare() string {
	l := d.newLocals()
	plan, caches := l.optional("p"), l.declare("caches")
	settings := map[*model.Entries]string{}
	var body code
	body.line("%s := &%s{}", caches, d.instance(d.cachesName))
	for _, r := range d.readers {
		if r.isOwn() {
			body.line("\n// %s", r.Directive.Text)
		} else {
			body.line("\n// For puts, as in %s: %s", r.Method, r.Directive.Text)
		}
		if settings[r.Entries] == "" {
			settings[r.Entries] = l.declare(identifier(r.Name))
			body.line("%s := %s", settings[r.Entries], r.settings())
		}
		body.line("%s.%s = %s", caches, r.field, r.declaration(plan, caches, settings[r.Entries]))
	}
	body.line("return %s", caches)
	return l.function(fmt.Sprintf("func %s(%s *%s) *%s", d.generic(d.declareName), plan, d.decor("Plan"), d.instance(d.cachesName)), body.String(), d.TypeParams)
}

func (d *decorator) method(m *model.Method) string {
	c := &call{decorator: d, method: m, locals: d.newLocals()}
	var params []string
	for i, p := range m.Params {
		typ := d.typ(p.Type)
		if m.Signature.Variadic() && i == len(m.Params)-1 {
			typ = "..." + strings.TrimPrefix(typ, "[]")
		}
		c.params = append(c.params, c.locals.declare(p.Name))
		params = append(params, c.params[i]+" "+typ)
		if p.Context || p.CustomContext {
			c.ctx = c.params[i]
		}
	}
	receiver, receiverType, prologue := c.declareReceiver()
	c.src, c.caches = receiver+"."+d.srcField, receiver+"."+d.cachesField
	if c.ctx == "" {
		c.ctx = d.standard("context", "Background()")
	}
	var results []string
	for v := range m.Signature.Results().Variables() {
		results = append(results, d.typ(v.Type()))
	}
	var begin, body string
	switch {
	case len(m.Writes) > 0 && len(m.Readers) == 0 || m.Tx != nil:
		begin = fmt.Sprintf("if %s.Watch != nil {\n%s}\n", c.src, c.watch(results))
	case len(m.Readers) == 0:
		begin = c.watchApart(slices.Clone(results))
	}
	if m.Tx != nil {
		begin += c.begin(receiver)
	}
	switch {
	case len(m.Readers) > 0:
		body = c.readMethod()
	case len(m.Writes) > 0:
		body = c.writeMethod()
	case len(results) > 0:
		body = "return " + c.next()
	default:
		body = c.next()
	}
	signature := fmt.Sprintf("func (%s %s) %s(%s) (%s)", c.receiver, receiverType, m.Name, list(params...), list(results...))
	return wrapperDoc(m) + c.locals.function(signature, prologue+begin+body+"\n", d.TypeParams)
}

// call is a function of the output that calls a method of the source: the decorator's method, or a load.
type call struct {
	*decorator
	method *model.Method
	locals *locals

	// How the function spells what it works with.
	ctx, src, caches string
	receiver         string
	params, results  []string
	err              string
}

// next returns the call of the source.
func (c *call) next() string {
	args := list(c.params...)
	if c.method.Signature.Variadic() {
		args += "..."
	}
	if c.Struct != nil {
		return fmt.Sprintf("%s.%s(%s)", c.receiver, c.method.Callee(), args)
	}
	return fmt.Sprintf("%s.Next.%s(%s)", c.src, c.method.Name, args)
}

// declareResults gives the method's results and its error names.
func (c *call) declareResults() {
	for _, r := range c.method.Results {
		name := r.Name
		if name == "" {
			name = "result"
		}
		c.results = append(c.results, c.locals.declare(name))
	}
	if c.method.Err != nil {
		c.err = c.locals.declare("err")
	}
}

// watch returns the statements that show a call which is no read to package cachetest. It puts
// names before the types of the results.
func (c *call) watch(results []string) string {
	c.declareResults()
	names := slices.Clone(c.results)
	if c.err != "" {
		names = append(names, c.err)
	}
	for i, name := range names {
		results[i] = name + " " + results[i]
	}
	var params, args []string
	for i, p := range c.method.Params {
		if c.params[i] != c.ctx {
			params, args = append(params, p.Name), append(args, c.params[i])
		}
	}
	signature := fmt.Sprintf("%s.%s(%s)", c.Name, c.method.Name, list(params...))
	watch := fmt.Sprintf("%s.Watch(%s)", c.src, list(c.ctx, strconv.Quote(signature), list(args...)))
	if len(c.results) == 0 {
		return fmt.Sprintf("defer %s()\n", watch)
	}
	end := c.locals.declare("end")
	return fmt.Sprintf("%s := %s\ndefer func() { %[1]s(%[3]s) }()\n", end, watch, list(c.results...))
}

// watchApart makes the watched call in a function of its own. A defer in the method itself would
// cost every call 3 ns, which shows where there is no directive.
func (c *call) watchApart(results []string) string {
	watch := c.watch(results)
	if len(results) == 0 {
		return fmt.Sprintf("if %s.Watch != nil {\nfunc() {\n%s%s\n}()\nreturn\n}\n", c.src, watch, c.next())
	}
	return fmt.Sprintf("if %s.Watch != nil {\nreturn func() (%s) {\n%sreturn %s\n}()\n}\n", c.src, list(results...), watch, c.next())
}

// hasConcreteError reports whether the method's error must be converted, lest a typed nil become an error.
func (c *call) hasConcreteError() bool { return c.method.Err != nil && !c.method.ReturnsError() }
