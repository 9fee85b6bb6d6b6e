package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/model"
)

// receiverName returns what the hand-written method calls its receiver.
func receiverName(m *model.Method) string {
	if name := m.Signature.Recv().Name(); name != "" && name != "_" {
		return name
	}
	return "s"
}

// declareReceiver returns what holds the source and the caches, the type of the method's receiver,
// and the statements that come first.
func (c *call) declareReceiver() (holder, typ, prologue string) {
	if c.Struct == nil {
		c.receiver = c.locals.declare("c")
		return c.receiver, "*" + c.instance(c.structName), ""
	}
	c.receiver = c.locals.declare(receiverName(c.method))
	holder = c.receiver + "." + c.Struct.Field
	return holder, c.self(), fmt.Sprintf("%s.check(%s)\n", holder, c.receiver)
}

// wrapperDoc gives a struct's generated method the comment of the hand-written one, which godoc hides.
func wrapperDoc(m *model.Method) string {
	if m.Wraps == nil {
		return ""
	}
	text := strings.TrimSpace(m.Wraps.Func.Doc.Text())
	if rest, ok := strings.CutPrefix(text, m.Callee()+" "); ok {
		text = m.Name + " " + rest
	} else if text == "" {
		text = fmt.Sprintf("%s calls %s as its directives say.", m.Name, m.Callee())
	}
	return "// " + strings.ReplaceAll(text, "\n", "\n// ") + "\n"
}

// printStructHelpers prints the methods of the field's type.
func (d *decorator) printStructHelpers(out *code) {
	l := d.newLocals()
	c, store := l.declare("c"), l.declare("store")
	body := fmt.Sprintf("if %s.%s == nil || %[1]s.%[2]s.Next != %s {\npanic(%s(%q, %q, %[1]s.%[2]s != nil))\n}\n",
		c, d.srcField, store, d.decor("Unbound"), d.Name+"."+d.Struct.Field, d.Constructor)
	receiver := fmt.Sprintf("func (%s *%s)", c, d.instance(d.structName))
	out.line("\n%s", l.function(fmt.Sprintf("%s check(%s %s)", receiver, store, d.self()), body, d.TypeParams))

	if !slices.ContainsFunc(d.Methods, handsOutCopy) {
		return
	}
	tx, src, err := l.declare("tx"), l.declare("src"), l.declare("err")
	field, name := store+"."+d.Struct.Field, ""
	if d.Generic() {
		name = c + "." + d.tx.name
	}
	var join code
	join.line("if %s := %s.%s; %[1]s != nil && %[1]s.Next == %[4]s {\nreturn %[4]s, %[1]s.Joined(%[5]q)\n}", src, field, d.srcField, store, d.Name)
	join.line("%s, %s = %s(%s)", field, err, d.Constructor, list(store, c+"."+d.tx.manager, name, fmt.Sprintf("%s.Options(%s.%s)...", tx, c, d.tx.opts)))
	join.line("return %s, %s", store, err)
	signature := fmt.Sprintf("%s join(%s %s, %s *%s) (_ %[3]s, %[6]s error)", receiver, store, d.self(), tx, d.decor("Tx"), err)
	out.line("\n// join gives caches to the copy that a transaction hands out.\n%s", l.function(signature, join.String(), d.TypeParams))
}

func handsOutCopy(m *model.Method) bool {
	return m.Tx != nil && slices.ContainsFunc(m.Tx.Stores, func(s *model.TxStore) bool { return s.Copy })
}

// setReceiver returns the reader's Read.Receiver.
func (r *reader) setReceiver() string {
	l := r.d.newLocals()
	args, store := l.declare("args"), l.declare("store")
	field := r.argOf(args, model.Var{Kind: model.ReceiverVar})
	body := fmt.Sprintf("%s = %s.(%s)\nreturn %s", field, store, r.d.self(), args)
	return l.function(fmt.Sprintf("func(%s %s, %s any) %[2]s", args, r.argsType(), store), body, r.d.TypeParams)
}
