package model

import (
	"go/types"
	"slices"
	"strings"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

func (r *Reader) checkSharingOptions() {
	for _, o := range r.Directive.Options {
		if !slices.Contains([]string{"shares", "name", "key", "only", "each", "match", "positional", "condition", "force"}, o.Name) {
			r.refuseBesideShares(o)
		}
	}
}

func (r *Reader) refuseBesideShares(o *directive.Option) {
	r.site.errorf(o.Pos, "%s does not go beside shares, which takes the other method's settings; set it there", o.Name)
}

func (b *builder) resolveShares() {
	for _, r := range b.readers {
		if r.keyless || r.Directive.Option("shares") == nil {
			continue
		}
		faults := len(b.faults)
		if owner := b.findOwner(r); owner != nil && !owner.keyless {
			r.share(owner)
		}
		r.faulty = r.faulty || len(b.faults) > faults
	}
}

// findOwner looks in the reader's own interface, and then in the rest of the package.
func (b *builder) findOwner(r *Reader) *Reader {
	o := r.Directive.Option("shares")
	ifaceName, method, qualified := strings.Cut(o.Word, ".")
	if !qualified {
		method = ifaceName
	}
	var found []*Reader
	for _, other := range b.readers {
		if other.Method == nil {
			return nil // an interface did not compile
		}
		if other.Method.Name != method && other.Method.Callee() != method || qualified && other.Method.Interface.Name != ifaceName && other.site.subject() != o.Word {
			continue
		}
		if other != other.Method.Readers[0] {
			continue // the first stands for its method
		}
		if other.Method.Interface == r.Method.Interface && (other != r || len(r.Method.Readers) > 1) {
			found = []*Reader{other}
			break
		}
		if other.Directive != r.Directive && !slices.ContainsFunc(found, other.SameDeclaration) {
			found = append(found, other)
		}
	}
	if len(found) == 1 {
		if found[0] = r.chooseOwner(found[0].Method); found[0] == nil {
			return nil
		}
	}
	switch {
	case len(found) == 0:
		r.site.errorf(o.Pos, "%s is not another method with a cacheable in this package; name the method whose entries this one reads", o.Word)
	case len(found) > 1:
		r.site.errorf(o.Pos, "both %s and %s have a cacheable; write shares=%[1]s, or the other", found[0].Method, found[1].Method)
	case found[0].Directive.Option("shares") != nil:
		r.site.errorf(o.Pos, "%s itself shares; write %s", o.Word, found[0].Directive.Option("shares"))
	case !canRestate(r.Method, found[0]):
		r.site.errorf(o.Pos, "%s is in another interface, and one of the two is generic; put both methods in one interface", found[0].Method)
	default:
		return found[0]
	}
	return nil
}

// chooseOwner returns the cacheable of m that r means. Among several, that is the one whose key fits,
// and which has the name that r gives, if any.
func (r *Reader) chooseOwner(m *Method) *Reader {
	name := r.Directive.Option("name")
	if len(m.Readers) == 1 {
		if name != nil {
			r.refuseBesideShares(name)
		}
		return m.Readers[0]
	}
	var fitting []*Reader
	var have []string
	for _, other := range m.Readers {
		if other.keyless {
			return nil // its fault has been reported, and it may be the one
		}
		if other.Directive.Option("shares") != nil {
			continue
		}
		have = append(have, other.Name+" "+r.site.b.describeKey(nil, other.Key))
		if _, fits := r.site.b.fitter(r.Method, other).parts(r.Key, other.Key); fits && (name == nil || name.Is(other.Name)) {
			fitting = append(fitting, other)
		}
	}
	switch pos := r.Directive.Option("shares").Pos; len(fitting) {
	case 0:
		r.site.errorf(pos, "the key %s fits no cacheable of %s, which has [%s]; write key=, and any name=, to match one", r.site.b.describeKey(nil, r.Key), m, strings.Join(have, ", "))
	case 1:
		return fitting[0]
	default:
		r.site.errorf(pos, "the key fits the cacheables of %s for both %s and %s; add name=%s or name=%s, or the constant that tells their keys apart",
			m, fitting[0].OnlyText(), fitting[1].OnlyText(), fitting[0].Name, fitting[1].Name)
	}
	return nil
}

// canRestate reports whether a reader's types and expressions have a meaning in the decorator of m.
func canRestate(m *Method, r *Reader) bool {
	return m.Interface == r.Method.Interface || !m.Interface.Generic() && !r.Method.Interface.Generic()
}

// SameDeclaration reports whether the two are one method, in different interfaces that embed it.
func (r *Reader) SameDeclaration(other *Reader) bool {
	return r.Directive == other.Directive && alike(r.Method.Signature, other.Method.Signature)
}

func (r *Reader) share(owner *Reader) {
	s, pos := r.site, r.Directive.Option("shares").Pos
	if !slices.EqualFunc(r.Values, owner.Values, types.Identical) {
		s.errorf(pos, "an entry of %s holds %s, and this method's would hold %s; give them one type", owner.Method, s.b.typeList(owner.Values), s.b.typeList(r.Values))
		return
	}
	key, fits := s.b.fitter(r.Method, owner).parts(r.Key, owner.Key)
	for i := range key {
		fits = fits && (owner.Key[i].Const == nil || key[i].Const != nil)
	}
	if !fits {
		s.errorf(pos, "the key is %s, and that of %s is %s; write key= to match it", s.b.describeKey(nil, r.Key), owner.Method, s.b.describeKey(nil, owner.Key))
		return
	}
	r.Entries, r.Bound = owner.Entries, map[Var]*Expr{}
	for _, e := range append(owner.storeExprs(), owner.Scope, owner.NotFound, owner.NotFoundIf, owner.StaleIf) {
		if !r.ReturnsNotFound() && e == owner.NotFound || r.Err() == nil && (e == owner.NotFoundIf || e == owner.StaleIf) {
			continue
		}
		for _, v := range e.Vars() {
			if !r.bind(v) {
				s.errorf(pos, "%s evaluates %s, and this method has no value for %s; %s", owner.Method, e.Text, owner.varName(v), supplyAdvice(v, "make it a whole part of both keys, with types that convert"))
				return
			}
		}
	}
	r.Key = key
	if owner.BusyFail && !r.Method.ReturnsError() && r.Batch == nil {
		s.errorf(pos, "%s has busy=fail, and this method does not return error; give it one, or write busy=load there", owner.Method)
	}
	r.Method.Interface.Protobuf = r.Method.Interface.Protobuf || owner.Method.Interface.Protobuf
	if !owner.faulty {
		r.checkNotFound()
		r.checkStorage()
	}
}

// ReturnsNotFound reports whether the reader has a notfound error, and a result to return it in.
func (r *Reader) ReturnsNotFound() bool { return r.NotFound != nil && r.Err() != nil }

// bind finds this reader's value for a variable of its owner.
func (r *Reader) bind(v Var) bool {
	switch v.Kind {
	case ContextVar:
		return r.Method.HasContext()
	case ResultVar, ErrVar, RowVar:
		return true
	case ReceiverVar:
		return r.Method.Interface == r.Owner.Method.Interface
	}
	owner := r.Owner
	if value := r.site.b.argument(r.Method.Interface, owner, v, nil, r.Key); value != nil {
		r.Bound[v] = value
		return true
	}
	// A reader that shares cannot write scope=, so its part there is the parameter of the same name.
	if v.Kind == ParamVar && slices.Contains(owner.Scope.Vars(), v) {
		for i, p := range r.Method.Params {
			if p.Name == owner.varName(v) {
				r.Bound[v] = r.site.b.restate(r.Method.Interface, variable(Var{ParamVar, i}, p.Name, p.Type, r.Directive.Pos), owner.varType(v))
			}
		}
	}
	return r.Bound[v] != nil
}

// argument returns the value of an owner's variable that is a whole part of its key or scope, given
// another method's key and scope. It returns nil if there is none.
func (b *builder) argument(iface *Interface, owner *Reader, v Var, scope *Expr, key []*Expr) *Expr {
	if i := slices.IndexFunc(owner.Key, func(part *Expr) bool { return part.is(v) }); i >= 0 {
		return b.restate(iface, key[i], owner.varType(v))
	}
	if scope != nil && owner.Scope.is(v) {
		return b.restate(iface, scope, owner.varType(v))
	}
	if owner.Only != nil && v == (Var{ParamVar, owner.Only[0].Param}) {
		return b.filterArgument(iface, owner, scope, key)
	}
	return nil
}

// storeExprs returns the expressions that are evaluated to store a value. Some may be nil.
func (e *Entries) storeExprs() []*Expr {
	exprs := []*Expr{e.TTLExpr, e.Unless}
	for _, tag := range e.Tags {
		exprs = append(exprs, tag.exprs()...)
	}
	for _, read := range e.Reads {
		exprs = append(exprs, read.exprs()...)
	}
	return exprs
}

func supplyAdvice(v Var, forParameter string) string {
	switch v.Kind {
	case ContextVar:
		return "give the method a context"
	case ReceiverVar:
		return "make both methods of one struct"
	}
	return forParameter
}

func (r *Reader) varName(v Var) string {
	switch v.Kind {
	case ContextVar:
		return "the context"
	case ReceiverVar:
		return "the receiver"
	case ItVar:
		return "it"
	}
	return r.Method.Params[v.Index].Name
}

func (r *Reader) varType(v Var) types.Type {
	if v.Kind == ItVar {
		return r.Batch.Elem
	}
	return r.Method.Params[v.Index].Type
}

// owns reports whether the reader has entries of its own, under a known key.
func (r *Reader) owns() bool { return !r.keyless && r.Owner == r }

// checkConflicts refuses two readers that could take each other's entries.
func (b *builder) checkConflicts() {
	byName := map[string][]*Reader{}
	reported := map[[2]*directive.Directive]bool{}
	for _, r := range b.readers {
		if !r.owns() {
			continue
		}
		i := slices.IndexFunc(byName[r.Name], r.conflictsWith)
		byName[r.Name] = append(byName[r.Name], r)
		// An interface that embeds both meets them again, the other way round.
		if i < 0 || reported[[2]*directive.Directive{byName[r.Name][i].Directive, r.Directive}] {
			continue
		}
		reported[[2]*directive.Directive{r.Directive, byName[r.Name][i].Directive}] = true
		switch other := byName[r.Name][i]; {
		case other.Directive == r.Directive:
			b.errorf(r.Directive.Pos, r.Method.String(), "it and %s would keep different types under the same keys of cache %s; repeat the method in %s with a name= of its own",
				other.Method, r.Name, r.Method.Interface.Name)
		case other.Method == r.Method:
			r.site.errorf(r.Directive.Pos, "its keys in cache %s could equal those of the cacheable for %s; give it another name=", r.Name, other.OnlyText())
		case other.Method.Interface == r.Method.Interface:
			r.site.errorf(r.Directive.Pos, "its keys in cache %s could equal those of %s; write shares=%s if they read the same entries, or else another name=, or start both keys with method",
				r.Name, other.Method, other.Method.Name)
		default:
			r.site.errorf(r.Directive.Pos, "its keys in cache %s could equal those of %s; write shares=%[2]s if they read the same entries, or else another name=", r.Name, other.Method)
		}
	}
}

func (r *Reader) conflictsWith(other *Reader) bool {
	// The name that a generic constructor takes keeps its entries apart. And a cacheable that
	// replaces an embedded one is the same reader to its author; the constructor checks the rest.
	return canRestate(r.Method, other) && !r.SameDeclaration(other) && !disjoint(r, other) &&
		!slices.Contains(r.overridden, other.Directive) && !slices.Contains(other.overridden, r.Directive)
}
