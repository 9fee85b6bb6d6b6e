package emit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/model"
)

// writeMethod returns the body of a method that has puts or evicts, and no cacheable.
func (c *call) writeMethod() string {
	var body code
	write := c.write()
	results := list(list(c.results...), c.err)
	switch {
	case c.method.ReturnsError() && len(c.results) == 0:
		body.line("return %s", write)
		return body.String()
	case c.method.ReturnsError():
		body.line("%s = %s", c.err, write)
	default:
		body.line("_ = %s", write)
	}
	if results != "" {
		body.line("return %s", results)
	}
	return body.String()
}

// writes is one decor.Write under construction.
type writes struct {
	*call
	w, key, it string
	// outcome is the error that After gets, which is set after a panic too.
	outcome string
}

// resultVariables declares in body what the signature of a decorator's method would.
func (c *call) resultVariables(body *code) {
	c.declareResults()
	for i, result := range c.method.Results {
		body.line("var %s %s", c.results[i], c.typ(result.Type))
	}
	if c.hasConcreteError() {
		body.line("var %s %s", c.err, c.typ(c.method.Err))
	}
}

// write returns the call of Source.Write, which sets the results.
func (c *call) write() string {
	m := c.method
	s := &writes{call: c, w: c.locals.declare("w"), key: c.locals.declare("k"), it: c.locals.declare("it"), outcome: c.err}
	if !m.ReturnsError() {
		s.outcome = c.locals.declare("outcome")
	}
	var before, after code
	// The evictions of a call come before its puts.
	for _, put := range []bool{false, true} {
		for _, w := range m.Writes {
			if w.Put != put {
				continue
			}
			after.line("// %s\n%s", w.Directive.Text, s.after(w))
			if w.Before || w.Lock != nil {
				before.line("// %s\n%s", w.Directive.Text, s.before(w))
			}
		}
	}
	var out code
	out.line("%s.Write(%s, %s{", c.src, c.ctx, c.decor("Write"))
	if slices.ContainsFunc(m.Writes, func(w *model.Write) bool { return w.Put }) {
		out.line("Puts: true,")
	}
	if before.Len() > 0 {
		out.line("Before: func(%s *%s) {\n%s},", s.w, c.decor("Writes"), &before)
	}
	out.line("Call: %s,", s.callSource())
	if !strings.Contains(after.String(), s.outcome) {
		s.outcome = "_"
	}
	out.line("After: func(%s *%s, %s error) {\n%s},", s.w, c.decor("Writes"), s.outcome, &after)
	return out.String() + "})"
}

func (s *writes) callSource() string {
	signature := "func(" + s.context() + ") "
	if s.method.HasContext() {
		signature = "func(" + s.ctx + " " + s.context() + ") "
	}
	assign := s.next()
	if results := list(list(s.results...), s.err); results != "" {
		assign = results + " = " + assign
	}
	switch {
	case s.method.Err == nil:
		return signature + "error " + block(assign, "return nil")
	case s.hasConcreteError():
		return signature + "error " + block(assign, fmt.Sprintf("if %s != nil {\nreturn %[1]s\n}", s.err), "return nil")
	case len(s.results) == 0:
		return signature + "error " + block("return "+s.next())
	}
	return signature + "(" + s.err + " error) " + block(assign, "return "+s.err)
}

func (s *writes) print(e *model.Expr) string {
	return s.expr(e, func(p model.Piece) string {
		switch p.Var.Kind {
		case model.ContextVar:
			return s.ctx
		case model.ParamVar:
			return s.params[p.Var.Index]
		case model.ResultVar:
			return s.results[p.Var.Index]
		case model.ReceiverVar:
			return s.receiver
		case model.ItVar:
			return s.it
		}
		return s.err
	})
}

func (s *writes) keyFunc(scope *model.Expr, parts []*model.Expr) string {
	statements := s.keyStatements(s.key, scope, s.print, parts, s.print)
	if len(statements) == 0 {
		return fmt.Sprintf("func(*%s) {}", s.decor("Key"))
	}
	return fmt.Sprintf("func(%s *%s) %s", s.key, s.decor("Key"), block(statements...))
}

func (s *writes) before(w *model.Write) string {
	if w.Lock == nil {
		return s.guard(w, w.Condition, s.evict(w))
	}
	return s.guard(w, w.Condition, fmt.Sprintf("%s.Lock(%q, %s, %s)", s.w, w.Name, s.duration(w.Lock.Wait), s.keyFunc(w.Scope, w.Key)))
}

func (s *writes) after(w *model.Write) string {
	needsResult := model.Uses(model.ResultVar, w.Target()...)
	var statement string
	if w.Put {
		statement = s.guard(w, nil, s.put(w, needsResult))
	} else {
		statement = s.guard(w, w.Condition, s.evict(w))
		needsResult = needsResult || model.Uses(model.ResultVar, w.Condition)
	}
	if needsResult {
		return fmt.Sprintf("if %s == nil {\n%s\n}", s.outcome, statement)
	}
	return statement
}

// guard puts a statement under the write's each= and a condition, either of which may panic.
func (s *writes) guard(w *model.Write, condition *model.Expr, statement string) string {
	try := func(statement string) string {
		return fmt.Sprintf("%s.Try(%q, func() {\n%s\n})", s.w, w.Name, statement)
	}
	if condition != nil {
		// Inside the loop, so that one bad element does not cost the others their eviction.
		statement = try(fmt.Sprintf("if %s {\n%s\n}", header(s.print(condition)), statement))
	}
	if w.Each == nil {
		return statement
	}
	statement = fmt.Sprintf("for _, %s := range %s {\n%s\n}", s.it, header(s.print(w.Each)), statement)
	if _, whole := w.Each.Whole(); whole {
		return statement
	}
	return try(statement)
}

func (s *writes) evict(w *model.Write) string {
	switch {
	case w.Rows != nil:
		return s.w + ".EvictRows()"
	case w.Tag != nil:
		return fmt.Sprintf("%s.EvictTag(%q, %s)", s.w, w.Tag.Kind, s.keyFunc(w.Scope, w.Tag.Parts))
	case w.All && w.Scope == nil:
		return fmt.Sprintf("%s.EvictAll(%q, nil)", s.w, w.Name)
	case w.All:
		return fmt.Sprintf("%s.EvictAll(%q, %s)", s.w, w.Name, s.keyFunc(w.Scope, nil))
	}
	return fmt.Sprintf("%s.Evict(%q, %s)", s.w, w.Name, s.keyFunc(w.Scope, w.Key))
}

func (s *writes) put(w *model.Write, onlyOnSuccess bool) string {
	r := s.reader(w.Readers[0])
	var out code
	out.line("%s.%s.Put(%s, %s[%s]{", s.caches, r.field, s.w, s.decor("Put"), list(r.argsType(), r.valueType()))
	if w.Condition != nil {
		failed := ""
		if model.Uses(model.ResultVar, w.Condition) && !onlyOnSuccess {
			failed = s.outcome + " != nil || "
		}
		out.line("Condition: func() bool { return %s%s },", failed, s.print(w.Condition))
	}
	if w.Unless != nil {
		out.line("Unless: func() bool { return %s },", s.print(w.Unless))
	}
	out.line("Key: %s,", s.keyFunc(w.Scope, w.Key))
	var values []string
	for _, value := range w.Values {
		values = append(values, s.print(value))
	}
	out.line("Value: func() %s { return %s },", r.valueType(), r.packValue(values))
	if len(w.Args) > 0 {
		out.line("Args: func() %s { return %s },", r.argsType(), r.packArgs(func(v model.Var) string {
			return s.print(cmp.Or(w.Args[v], &model.Expr{}))
		}))
	}
	return out.String() + "})"
}
