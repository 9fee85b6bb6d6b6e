package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/model"
)

// txFields names what a decorator keeps of its constructor's arguments, to decorate the stores of
// its transactions. They are empty if it hands out none.
type txFields struct{ manager, name, opts string }

// partialStore names the types that make a whole store of one with some of its methods.
type partialStore struct{ whole, part, rest, restAlias string }

func (d *decorator) nameTransactions(members, top model.Names) {
	d.partial = map[*model.TxStore]partialStore{}
	for _, m := range d.Methods {
		if m.Tx == nil {
			continue
		}
		for _, store := range m.Tx.Stores {
			if d.tx.manager == "" {
				d.tx = txFields{manager: members.Take("m"), opts: members.Take("opts")}
				if d.Generic() {
					d.tx.name = members.Take("name")
				}
			}
			if store.Partial {
				// Three of these are also the names of embedded fields, which must hide no method.
				take := func(suffix string) string {
					for {
						if name := top.Take(model.LowerFirst(d.Name) + model.UpperFirst(m.Name) + suffix); !members[name] {
							return name
						}
					}
				}
				d.partial[store] = partialStore{take("Whole"), take("Part"), take("Rest"), take("Source")}
			}
		}
	}
}

func (d *decorator) printTxFields(out *code) {
	if d.tx.manager == "" {
		return
	}
	out.line("\n// For the stores of transactions.\n%s *%s", d.tx.manager, d.runtime("cache", "Manager"))
	if d.Generic() {
		out.line("%s string", d.tx.name)
	}
	out.line("%s []%s", d.tx.opts, d.runtime("cache", "DecoratorOption"))
}

// txValues returns the fields of printTxFields in a literal, given the constructor's parameters.
func (d *decorator) txValues(m, name, opts string) string {
	if d.tx.manager == "" {
		return ""
	}
	if name != "" {
		name = fieldMark + d.tx.name + ": " + name
	}
	return list(fieldMark+d.tx.manager+": "+m, name, fmt.Sprintf("%s: %s(%s)", fieldMark+d.tx.opts, d.standard("slices", "Clone"), opts))
}

func (d *decorator) printPartialStores(out *code, m *model.Method) {
	if m.Tx == nil {
		return
	}
	for _, store := range m.Tx.Stores {
		names, ok := d.partial[store]
		if !ok {
			continue
		}
		out.line("\n// The store that %s hands out, as a whole %s. Its methods hide those of the rest, which lie deeper.\ntype (", m.Name, d.Name)
		out.line("%s struct {\n%s\n%s\n}", d.generic(names.whole), d.instance(names.part), d.instance(names.rest))
		out.line("%s = %s", d.generic(names.part), d.typ(m.Tx.Callback.Params().At(store.Param).Type()))
		out.line("%s struct{ %s }", d.generic(names.rest), d.instance(names.restAlias))
		out.line("%s = %s\n)", d.generic(names.restAlias), d.self())
	}
}

// begin returns the statements that open the transaction, and has the source get a wrapped callback.
func (c *call) begin(receiver string) string {
	tx, callback := c.locals.declare("tx"), &c.params[c.method.Tx.Param]
	ctx := "_"
	if c.method.HasContext() {
		ctx = c.ctx
	}
	wrapped := c.locals.declare("callback")
	var out code
	out.line("%s, %s := %s.Begin(%s)\ndefer %[2]s.End()", ctx, tx, c.src, c.ctx)
	out.line("%s := %s", wrapped, c.callback(receiver, tx, *callback))
	*callback = wrapped
	return out.String()
}

// callback returns a function that calls the user's with its contexts and stores in the transaction.
// Its locals are the method's, so that none hides another.
func (c *call) callback(receiver, tx, inner string) string {
	t := c.method.Tx
	var params, args []string
	for i, v := range slices.Collect(t.Callback.Params().Variables()) {
		want, typ := fmt.Sprint("arg", i+1), c.typ(v.Type())
		switch {
		case slices.Contains(t.Contexts, i):
			want = "txCtx"
		case slices.ContainsFunc(t.Stores, func(s *model.TxStore) bool { return s.Param == i }):
			want = "store"
		}
		name := c.locals.declare(want)
		arg := name
		if slices.Contains(t.Contexts, i) {
			arg = fmt.Sprintf("%s.Context(%s)", tx, name)
		}
		if t.Callback.Variadic() && i == t.Callback.Params().Len()-1 {
			typ, arg = "..."+strings.TrimPrefix(typ, "[]"), arg+"..."
		}
		params, args = append(params, name+" "+typ), append(args, arg)
	}
	var body code
	results, failure := c.callbackResults(t)
	for _, store := range t.Stores {
		cached, err := c.locals.declare("cached"), c.locals.declare("err")
		body.line("%s, %s := %s", cached, err, c.decorate(store, receiver, tx, args[store.Param]))
		body.line("if %s != nil {\nreturn %s\n}", err, list(failure, err))
		args[store.Param] = cached
	}
	if results != "" {
		body.WriteString("return ")
	}
	return fmt.Sprintf("func(%s) (%s) {\n%s%s(%s)\n}", list(params...), results, &body, inner, list(args...))
}

// callbackResults returns the results of the callback, and the values before the error with which it fails.
func (c *call) callbackResults(t *model.Tx) (results, failure string) {
	vars := slices.Collect(t.Callback.Results().Variables())
	named := len(t.Stores) > 0 && len(vars) > 1
	for i, v := range vars {
		name := ""
		switch {
		case named && i == len(vars)-1:
			name = "_"
		case named:
			name = c.locals.declare("zero")
			failure = list(failure, name)
		}
		results = list(results, name+" "+c.typ(v.Type()))
	}
	return results, failure
}

// decorate returns the call of a constructor for the store of a transaction.
func (c *call) decorate(store *model.TxStore, receiver, tx, source string) string {
	if store.Copy {
		return fmt.Sprintf("%s.join(%s, %s)", receiver, source, tx)
	}
	constructor, name := c.instance(c.Constructor), ""
	if store.Constructor != "" {
		constructor = strings.TrimPrefix(c.qualifier(store.Package)+"."+store.Constructor, ".")
	} else if c.Generic() {
		name = receiver + "." + c.tx.name
	}
	if names, ok := c.partial[store]; ok {
		source = fmt.Sprintf("%s{%s, %s{%s.Next}}", c.instance(names.whole), source, c.instance(names.rest), c.src)
	}
	return fmt.Sprintf("%s(%s)", constructor, list(source, receiver+"."+c.tx.manager, name, fmt.Sprintf("%s.Options(%s.%s)...", tx, receiver, c.tx.opts)))
}
