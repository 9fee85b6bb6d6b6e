package model

import (
	"go/types"
	"regexp"
	"slices"
	"strconv"

	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/shape"
)

func (b *builder) buildReader(s site, d *directive.Directive) *Reader {
	s.elementErrors = d.Option("positional") != nil && s.method.hasErrorList()
	r := &Reader{Entries: &Entries{}, Method: s.method, Directive: d, site: s, faulty: true, keyless: true}
	set := s.settings(d)
	if o := set.on("name"); o != nil {
		r.Name = o.Word
	}
	faults := len(b.faults)
	for _, result := range s.method.Results {
		r.Values = append(r.Values, result.Type)
	}
	if d.Broken || !r.buildBatch() || !r.buildOnly() {
		return r
	}
	before := r.view()
	key, keyOK := r.buildKey(before)
	r.Key = key
	r.Condition = s.test(d.Option("condition"), before)
	r.Force = s.test(d.Option("force"), before)
	r.checkForce()
	r.checkOutParameter()
	if d.Option("shares") != nil {
		r.checkSharingOptions()
	} else {
		keyOK = r.buildEntries(set, before) && keyOK
	}
	r.checkUnlisted()
	r.faulty, r.keyless = len(b.faults) > faults, !keyOK
	return r
}

// Declaration names the method by the interface that has its cacheable. That is the same in every
// decorator that embeds it, so any of them can reload what another stored.
func (r *Reader) Declaration() string { return r.site.subject() }

// title is Declaration for messages, with the package of a neighbour.
func (r *Reader) title() string {
	if r.inNeighbour() {
		return r.site.file.pkg.Name() + "." + r.Declaration()
	}
	return r.Declaration()
}

// Err returns the type of the error that the reader's expressions see, or nil if there is none.
func (r *Reader) Err() types.Type { return r.site.errType() }

// ReturnsError reports whether the reader can return an error that its source did not make.
func (r *Reader) ReturnsError() bool { return r.site.returnsError() }

// view returns what the reader's expressions see before the call.
func (r *Reader) view() view {
	if r.Batch == nil {
		return view{}
	}
	return view{it: r.Batch.Elem, element: r.Values[0]}
}

// BypassesOn returns the index of the call options that make a call bypass the cache, or -1.
func (r *Reader) BypassesOn() int {
	if r.Directive.Option("key") != nil {
		return -1
	}
	return slices.IndexFunc(r.Method.Params, func(p Param) bool { return p.Options })
}

// buildEntries resolves the options of an owner, and reports whether its name and scope are known.
func (r *Reader) buildEntries(s *settings, before view) bool {
	s.reconcile()
	r.set = s
	r.Entries = &Entries{Cache: s.cache(), Owner: r}
	after, failed := before.after(), before
	failed.err = true
	s.lifetime(r.Entries, after)
	scope, scopeOK := s.scope(before)
	r.Scope = scope
	r.Unless = s.test(r.Directive.Option("unless"), after)
	r.NotFound = s.expr(s.on("notfound"), before)
	r.NotFoundIf = s.test(s.on("notfoundif"), failed)
	r.StaleIf = s.test(s.on("staleif"), failed)
	tagsOK := r.buildTags(after)
	r.Layout = r.layout()
	r.checkNotFound()
	r.checkUnless()
	r.checkStorage()
	return r.Name != "" && scopeOK && tagsOK
}

func (r *Reader) buildKey(v view) ([]*Expr, bool) {
	key, ok := r.site.key(r.Directive, v, r.standIns())
	if !ok || r.Batch == nil {
		return key, ok
	}
	name, path := r.Method.Params[r.Batch.Param].Name, fieldPath(nil)
	if f := r.Batch.Field; f != nil {
		name, path = f.Text, f.index
	}
	for _, part := range key {
		if slices.ContainsFunc(r.site.b.fieldsUsed([]*Expr{part})[Var{ParamVar, r.Batch.Param}], path.overlaps) {
			r.site.errorf(part.Pos, "a batch has one entry for each element, so its key cannot use all of %s; write it for the element", name)
			return key, false
		}
	}
	if !Uses(ItVar, key...) {
		r.site.errorf(key[0].Pos, "the key is the same for every element of %s; use it in the key, and rename any parameter called it", name)
		return key, false
	}
	return key, true
}

// checkForce refuses a forced read that would store under a key that no plain read asks for.
func (r *Reader) checkForce() {
	if r.Force == nil {
		return
	}
	for _, part := range r.Key {
		v, whole := part.Whole()
		if whole && v.Kind == ParamVar && slices.Contains(r.Force.Vars(), v) || part.Text == r.Force.Text {
			r.site.errorf(r.Force.Pos, "force uses %s, which is in the key, so a forced read would fill another entry; write key= without it", part.Text)
			return
		}
	}
}

func (r *Reader) checkOutParameter() {
	if len(r.Values) > 0 {
		return
	}
	for _, p := range r.Method.Params {
		t := p.Type
		if list, ok := t.Underlying().(*types.Slice); ok {
			t = list.Elem()
		}
		if is[*types.Pointer](t) || isAny(t) {
			r.site.errorf(r.Directive.Pos, "it returns no value and takes %s %s, which it probably fills in, and a hit would not; return the value", p.Name, r.site.b.typeString(p.Type))
			return
		}
	}
}

func (r *Reader) checkNotFound() {
	s, e := r.site, r.NotFound
	switch {
	case e == nil || r.Method.Err == nil || types.AssignableTo(e.Type, r.Method.Err):
	case r.Owner == r:
		s.errorf(e.Pos, "notfound is %s, which the method cannot return as %s; give it an error of that type, or write notfound=off", s.b.typeString(types.Default(e.Type)), s.b.typeString(r.Method.Err))
	case r.Batch == nil:
		s.errorf(r.Directive.Option("shares").Pos, "the notfound of %s is %s, which this method cannot return as %s; give both methods one error type", r.Owner.Method, s.b.typeString(e.Type), s.b.typeString(r.Method.Err))
	}
}

// testsNil matches the layout of a test that is true, whatever else it says, for a nil result.
var testsNil = regexp.MustCompile(`^(result==nil|nil==result)($|\|\|)|\|\|(result==nil|nil==result)$`)

// checkUnless refuses Spring's way to keep nulls out, which here would never be evaluated for one.
func (r *Reader) checkUnless() {
	if r.Unless == nil || len(r.Values) == 0 || !CanBeNull(r.Values[0]) || r.Null == Off {
		return
	}
	if testsNil.MatchString(canonical(r.Unless)) {
		r.site.errorf(r.Unless.Pos, "unless is skipped for a nil result, which is cached as null; write null=off to keep nulls out, or else remove the test for nil")
	}
}

// checkStorage refuses values and arguments that would not come back whole.
func (r *Reader) checkStorage() {
	s, m := r.site, r.Method
	encoding := shape.Binary
	if r.JSON {
		encoding = shape.JSON
	}
	if r.Codec == nil && (!r.Immutable || !r.RemoteOff) {
		for i, t := range r.Values {
			name := resultName(m, i)
			if r.Batch != nil {
				name = "result"
			}
			if p := s.inspect(encoding, name, t); p != nil {
				s.errorf(r.Directive.Pos, "the result cannot come back whole, since %s; %s", p, p.Advice)
			}
		}
	}
	if r.Refresh > 0 || r.Timeout > 0 {
		option, reason := "refresh", "calls the source later"
		if r.Refresh == 0 {
			option, reason = "timeout", "lets a load outlive its caller"
		}
		r.checkOnlyIsCopied(option)
		if !r.Background {
			encoding = shape.Binary
		}
		for _, param := range m.Params {
			if param.Context || param.Options {
				continue
			}
			if p := s.inspect(encoding, param.Name, param.Type); p != nil {
				s.errorf(r.Directive.Pos, "%s %s with a copy of the arguments, and %s; change the parameter, or write %[1]s=off", option, reason, p)
			}
		}
	}
	if r.Background {
		exprs := append([]*Expr{r.Scope}, r.Key...)
		for _, tag := range r.Tags {
			exprs = append(exprs, tag.exprs()...)
		}
		for _, read := range r.Reads {
			exprs = append(exprs, read.exprs()...)
		}
		if e := firstUsing(exprs, ContextVar); e != nil {
			s.errorf(e.Pos, "%s uses the context, and a background reload has no caller's context; pass the value as a parameter, or remove background", e.Text)
		} else if e := firstUsing(exprs, ReceiverVar); e != nil {
			s.errorf(e.Pos, "%s uses the receiver, and all background reloads run on the first store; pass the value as a parameter, or remove background", e.Text)
		}
	}
}

func resultName(m *Method, i int) string {
	switch {
	case m.Results[i].Name != "":
		return m.Results[i].Name
	case i == 0:
		return "result"
	}
	return "result" + strconv.Itoa(i+1)
}

// inspect checks a type against an encoding, and notes any protobuf message in it.
func (s site) inspect(encoding shape.Encoding, name string, t types.Type) *shape.Problem {
	report := shape.Check(encoding, name, t, s.b.typeString)
	s.method.Interface.Protobuf = s.method.Interface.Protobuf || report.Protobuf
	return report.Problem
}
