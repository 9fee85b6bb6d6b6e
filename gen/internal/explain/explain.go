// Package explain describes the caches of a package to its reviewer.
package explain

import (
	"cmp"
	"fmt"
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/model"
)

// Package returns each cache with its keys, settings, readers and writers, and what deserves a look.
func Package(pkg *model.Package) string {
	e := &explainer{pkg: pkg}
	owners := map[string][]*model.Reader{}
	for _, iface := range pkg.Interfaces {
		for _, m := range iface.Methods {
			for _, w := range m.Writes {
				if w.Rows != nil {
					e.rows = append(e.rows, w)
				} else {
					e.writes = append(e.writes, w)
				}
			}
			for _, r := range m.Readers {
				e.readers = append(e.readers, r)
				if r.Owner == r && iface.File.IsTest() == pkg.Unit.Test && !slices.ContainsFunc(owners[r.Name], sameEntries(r)) {
					owners[r.Name] = append(owners[r.Name], r)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		for _, owner := range owners[name] {
			e.entries(owner)
		}
	}
	e.externalWrites()
	e.rowWriters()
	e.undecoratedStores()
	return e.out.String()
}

// sameEntries returns a test for an owner and its copies in the interfaces that embed it.
func sameEntries(owner *model.Reader) func(*model.Reader) bool {
	return func(r *model.Reader) bool {
		return r.SameDeclaration(owner) && r.Method.Interface.Generic() == owner.Method.Interface.Generic()
	}
}

// distinct keeps the first item for each directive, which every interface that embeds its method has too.
func distinct[T any](items []T, directiveOf func(T) *directive.Directive) []T {
	seen := map[*directive.Directive]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[directiveOf(item)]
		seen[directiveOf(item)] = true
		return repeated
	})
}

type explainer struct {
	pkg     *model.Package
	readers []*model.Reader
	writes  []*model.Write
	// rows has each evict rows, which is none of the writes.
	rows []*model.Write
	out  strings.Builder
}

func (e *explainer) heading(format string, args ...any) {
	fmt.Fprintf(&e.out, "\n"+format+"\n", args...)
}

func (e *explainer) row(label, format string, args ...any) {
	fmt.Fprintf(&e.out, "  %-9s %s\n", label, fmt.Sprintf(format, args...))
}

func (e *explainer) typ(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == e.pkg.Unit.Types {
			return ""
		}
		return p.Name()
	})
}

func (e *explainer) entries(owner *model.Reader) {
	e.heading("cache %s", owner.Name)
	e.row("key", "%s", keyText(owner))
	var values []string
	for _, t := range owner.Values {
		values = append(values, e.typ(t))
	}
	e.row("value", "%s", cmp.Or(strings.Join(values, ", "), "none, only that the call succeeded"))
	e.row("settings", "%s", strings.Join(settings(owner), " "))
	for _, tag := range owner.Tags {
		each := ""
		if tag.Over != nil {
			each = " for each element of " + tag.Over.Text
		}
		e.row("tag", "%s(%s)%s", tag.Kind, model.Texts(tag.Parts), each)
	}
	e.reads(owner)
	readers := slices.DeleteFunc(slices.Clone(e.readers), func(r *model.Reader) bool { return !sameEntries(owner)(r.Owner) })
	readers = distinct(readers, func(r *model.Reader) *directive.Directive { return r.Directive })
	for _, r := range readers {
		e.row("reader", "%s: %s", r.Method, r.Directive.Text)
		if r.Only != nil {
			e.row("", "for calls that set %s and no other field", r.OnlyText())
		}
	}
	writes := slices.DeleteFunc(slices.Clone(e.writes), func(w *model.Write) bool { return !slices.ContainsFunc(w.Readers, sameEntries(owner)) })
	writes = distinct(append(writes, owner.OutsideWrites...), func(w *model.Write) *directive.Directive { return w.Directive })
	for _, w := range writes {
		e.row("writer", "%s: %s", w.Method, w.Directive.Text)
	}
	for _, r := range readers {
		e.omittedParams(r)
		e.pointerParams(r)
	}
	for _, w := range writes {
		e.putParams(w)
	}
	hasNulls := owner.Null != model.Off && (owner.NotFound != nil || len(owner.Values) > 0 && model.CanBeNull(owner.Values[0]) ||
		slices.ContainsFunc(readers, func(r *model.Reader) bool { return r.Batch != nil }))
	switch {
	case owner.Eventual || len(owner.Reads) > 0:
	case len(writes) == 0:
		e.row("look", "nothing in the module evicts it, so a change shows only when an entry expires")
	case !slices.ContainsFunc(writes, func(w *model.Write) bool { return !w.ReachesOnlyByRow(owner) }):
		e.row("look", "only the tags of its rows evict it, so a row that joins a list shows only when that expires; give the list a tag of its own, and evict that")
	case hasNulls && !slices.ContainsFunc(writes, func(w *model.Write) bool { return reachesNulls(w, owner) }):
		e.row("look", "nothing in the module evicts its nulls, which have no result to make a tag of; evict the key where the row is created")
	}
}

func reachesNulls(w *model.Write, owner *model.Reader) bool {
	return w.Tag == nil || slices.ContainsFunc(owner.Tags, func(tag *model.Tag) bool { return tag.Kind == w.Tag.Kind && !tag.AfterCall() })
}

func keyText(r *model.Reader) string {
	text := "<prefix>:" + r.Name
	if r.Method.Interface.Generic() {
		text += "@<name>"
	}
	if r.Scope != nil {
		text += "/<" + r.Scope.Text + ">"
	}
	for _, part := range r.Key {
		switch {
		case part.Const == nil:
			text += ":<" + part.Text + ">"
		case part.Const.Kind() == constant.String:
			text += ":" + constant.StringVal(part.Const)
		default:
			text += ":" + part.Const.String()
		}
	}
	return text
}

// settings lists what is in force. A default that comes from cache.Options is shown by its field.
func settings(r *model.Reader) []string {
	var list []string
	add := func(name, value string) {
		if value != "" {
			list = append(list, name+"="+value)
		}
	}
	flag := func(text string, on bool) {
		if on {
			list = append(list, text)
		}
	}
	add("ttl", cmp.Or(text(r.TTLExpr), duration(r.TTL), "Options.TTL"))
	add("jitter", fmt.Sprint(max(cmp.Or(r.Jitter, 10), 0), "%"))
	if flag("remote=off", r.RemoteOff); !r.RemoteOff {
		add("local", cmp.Or(duration(r.Local), "Options.LocalTTL"))
	}
	add("null", cmp.Or(duration(r.Null), "Options.NullTTL"))
	add("notfound", text(r.NotFound))
	add("notfoundif", text(r.NotFoundIf))
	add("sync", cmp.Or(r.Sync, "singleflight"))
	if r.Wait == model.Off {
		add("wait", "0s")
	} else {
		add("wait", duration(r.Wait))
	}
	flag("busy=fail", r.BusyFail)
	add("timeout", duration(r.Timeout))
	add("refresh", duration(r.Refresh))
	add("idle", duration(r.Idle))
	flag("background", r.Background)
	add("stale", duration(r.Stale))
	add("staleif", text(r.StaleIf))
	flag("codec=json", r.JSON)
	add("codec", text(r.Codec))
	flag("compress", r.Compress)
	flag("immutable", r.Immutable)
	flag("eventual", r.Eventual)
	return list
}

func text(e *model.Expr) string {
	if e == nil {
		return ""
	}
	return e.Text
}

func duration(d time.Duration) string {
	switch d {
	case 0:
		return ""
	case model.Off:
		return "off"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

func (e *explainer) omittedParams(r *model.Reader) {
	used := r.Force.Vars()
	for _, part := range r.Key {
		used = append(used, part.Vars()...)
	}
	for _, v := range r.Scope.Vars() {
		if value := r.Bound[v]; value != nil {
			used = append(used, value.Vars()...)
		} else {
			used = append(used, v)
		}
	}
	for i, p := range r.Method.Params {
		inBatch := r.Batch != nil && r.Batch.Param == i
		if !p.Context && !inBatch && r.BypassesOn() != i && !slices.Contains(used, model.Var{Kind: model.ParamVar, Index: i}) {
			e.row("look", "%s leaves %s out of its key, so calls that differ only in it share an entry", r.Method, p.Name)
		}
	}
}

func (e *explainer) pointerParams(r *model.Reader) {
	for i, p := range r.Method.Params {
		isFilter := r.Only != nil && r.Only[0].Param == i
		if p.MayBeFilledIn() && !isFilter {
			e.row("look", "%s takes the pointer %s; if the source fills it in, a hit will not", r.Method, p.Name)
		}
	}
}

func (e *explainer) putParams(w *model.Write) {
	isArgument := func(value *model.Expr) bool {
		fromParams := model.Uses(model.ParamVar, value) || model.Uses(model.ItVar, value) && !model.Uses(model.ResultVar, w.Each)
		return fromParams && !model.Uses(model.ResultVar, value)
	}
	if i := slices.IndexFunc(w.Values, isArgument); i >= 0 {
		e.row("look", "%s puts %s, which its caller gave; if the source keeps less or more than that, a hit differs from it", w.Method, w.Values[i].Text)
	}
}

func (e *explainer) externalWrites() {
	var last *model.Write
	shown := map[*directive.Directive]*model.Method{}
	for _, w := range e.writes {
		elsewhere := !slices.ContainsFunc(w.Readers, func(r *model.Reader) bool { return slices.Contains(e.readers, r) })
		if elsewhere && w.Method.Interface.File.IsTest() == e.pkg.Unit.Test {
			if shown[w.Directive] = cmp.Or(shown[w.Directive], w.Method); shown[w.Directive] != w.Method {
				continue
			}
			if last == nil {
				e.heading("caches and tags of other packages")
			}
			// A write is repeated for each way in which its readers spell it.
			if last == nil || last.Directive != w.Directive || last.Method != w.Method {
				e.row("writer", "%s: %s", w.Method, w.Directive.Text)
			}
			last = w
			for _, r := range w.Readers {
				e.row("reaches", "%s: %s", r.Method, r.Directive.Text)
			}
		}
	}
}

// undecoratedStores lists the plain methods, such as WithTx, through which a caller gets a store
// whose writes evict nothing.
func (e *explainer) undecoratedStores() {
	shown := map[*types.Signature]bool{}
	for _, iface := range e.pkg.Interfaces {
		first := true
		for _, m := range iface.Methods {
			if len(m.Readers) > 0 || m.HasOwnWrites() || iface.File.IsTest() != e.pkg.Unit.Test {
				continue
			}
			if shown[m.Signature] {
				continue
			}
			shown[m.Signature] = true
			handed := slices.Collect(m.Signature.Results().Variables())
			if i := slices.IndexFunc(handed, func(v *types.Var) bool { return e.pkg.IsStore(v.Type()) }); i >= 0 {
				if first {
					e.heading("interface %s", iface.Name)
				}
				first = false
				e.row("look", "%s hands out an undecorated %s, whose writes evict nothing; decorate it too", m, e.typ(handed[i].Type()))
			}
		}
	}
}
