package model

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"time"

	"github.com/cachegen/cachegen/gen/internal/directive"
)

// defaultTTL is the default of Options.TTL.
const defaultTTL = time.Minute

// settings is a directive's options over those of its interface's config, over those of its package's.
type settings struct {
	site
	own     *directive.Directive
	layers  directive.Layers
	dropped map[string]bool
	// reasons says why each needless option was dropped.
	reasons map[string]string
}

func (s site) settings(d *directive.Directive) *settings {
	return &settings{site: s, own: d, layers: directive.Layers{d, s.decl.typ.Config, s.file.packageConfig()}, dropped: map[string]bool{}, reasons: map[string]string{}}
}

// get returns the option that is in force, which may be "off".
func (s *settings) get(name string) *directive.Option {
	if s.dropped[name] {
		return nil
	}
	return s.layers.Option(name)
}

// on is get, with nil for an option that is off.
func (s *settings) on(name string) *directive.Option {
	if o := s.get(name); !o.Is("off") {
		return o
	}
	return nil
}

func (s *settings) isOwn(name string) bool { return s.own.Option(name) != nil }

// duration returns zero for an option that is absent or off.
func (s *settings) duration(name string) time.Duration {
	if o := s.on(name); o != nil {
		return o.Duration
	}
	return 0
}

// name returns the cache's name, and reports its absence.
func (s *settings) name() string {
	if o := s.on("name"); o != nil {
		return o.Word
	}
	if !slices.ContainsFunc(s.layers[1:], func(d *directive.Directive) bool { return d != nil && d.Broken }) {
		s.errorf(s.own.Pos, "%s names no cache; add name=, here or in a //cache:config above the interface", s.own.Verb)
	}
	return ""
}

// needless handles an option that can have no effect on this reader. One that is inherited is meant
// for the other methods, and is dropped. One that is written here is a fault.
func (s *settings) needless(name, message string) {
	if o := s.on(name); o != nil && s.isOwn(name) {
		s.errorf(o.Pos, "%s", message)
	} else if o != nil {
		s.reasons[name] = message
	}
	s.dropped[name] = true
}

// yields handles an option that contradicts another. It gives way only if it is inherited from
// further away than the other.
func (s *settings) yields(name, to, advice string) {
	if o := s.get(name); s.layers.Depth(name) <= s.layers.Depth(to) {
		s.errorf(o.Pos, "%s contradicts %s; %s", o, s.get(to), advice)
	}
	s.dropped[name] = true
}

// reconcile refuses or drops the options that contradict each other or the method.
func (s *settings) reconcile() {
	for _, name := range []string{"ttl", "sync", "wait", "busy"} {
		if o := s.get(name); o.Is("off") && s.layers[s.layers.Depth(name)+1:].Option(name) == nil {
			advice := map[string]string{"ttl": "every entry expires, so write a time", "sync": "write sync=none", "wait": "write wait=0s not to wait", "busy": "write busy=load"}
			s.errorf(o.Pos, "%s only clears what config sets; %s, or leave it out", o, advice[name])
		}
	}
	if s.get("remote").Is("off") {
		if sync := s.get("sync"); sync.Is("lock") || sync.Is("rwlock") {
			s.yields("sync", "remote", "that lock is in Redis, so write sync=singleflight or remote=on")
		}
		if s.get("local") != nil {
			s.yields("local", "remote", "entries then stay in the process for ttl, so remove local or write remote=on")
		}
		if s.isOwn("immutable") && (!s.isOwn("background") || !s.get("codec").Is("json")) {
			s.needless("codec", "an immutable value with remote=off is never encoded; remove codec")
		}
		if s.isOwn("immutable") {
			s.needless("compress", "an immutable value with remote=off is never encoded; remove compress")
		}
	}
	if s.get("sync").Is("rwlock") {
		if s.on("local") != nil {
			s.yields("local", "sync", "a local copy is read without the lock, so remove local")
		}
		for _, name := range []string{"tag", "reads", "refresh", "stale"} {
			if o := s.on(name); o != nil {
				advice := "remove it"
				if !s.isOwn(name) {
					advice = "write " + name + "=off on this method"
				}
				s.errorf(o.Pos, "%s does not go with sync=rwlock, which never serves an old value and locks key by key; %s, or write sync=lock", name, advice)
			}
		}
	}
	// With a timeout, a caller waits for its own load.
	if s.get("sync").Is("none") && s.on("timeout") == nil {
		s.needless("wait", "nobody waits under sync=none; remove wait")
		s.needless("busy", "nobody waits under sync=none; remove busy")
	}
	if s.errType() == nil {
		for _, name := range []string{"notfound", "notfoundif", "stale", "staleif"} {
			s.needless(name, name+" is about errors, and the method returns none; remove it")
		}
	}
	if o := s.get("busy"); o.Is("fail") && !s.returnsError() {
		s.errorf(o.Pos, "busy=fail returns cache.ErrBusy, and the method does not return error; write busy=load on this method")
	}
	s.needs("notfoundif", "notfound", "the error that a null hit returns")
	s.needs("staleif", "stale", "how long to keep an expired value")
	if o := s.own.Option("background"); o != nil && (s.on("refresh") == nil || s.on("idle") == nil) {
		s.errorf(o.Pos, "background needs refresh and idle; add refresh= for the period, and idle= for when to stop")
	}
}

func (s *settings) needs(name, other, meaning string) {
	if s.on(other) == nil {
		s.needless(name, name+" has no effect without "+other+"; add "+other+"= for "+meaning)
	}
}

// cache resolves the options that do not vary from call to call.
func (s *settings) cache() Cache {
	orOff := func(name string) time.Duration {
		if s.get(name).Is("off") {
			return Off
		}
		return s.duration(name)
	}
	c := Cache{
		Name: s.name(),
		TTL:  s.duration("ttl"), Local: orOff("local"), Null: orOff("null"),
		Refresh: s.duration("refresh"), Idle: s.duration("idle"), Stale: s.duration("stale"),
		Wait:       s.duration("wait"),
		Timeout:    s.duration("timeout"),
		BusyFail:   s.get("busy").Is("fail"),
		RemoteOff:  s.get("remote").Is("off"),
		JSON:       s.get("codec").Is("json"),
		Background: s.isOwn("background"),
		Immutable:  s.isOwn("immutable"),
		Compress:   s.on("compress") != nil,
		Eventual:   s.on("eventual") != nil,
	}
	if o := s.get("jitter"); o != nil {
		if c.Jitter = o.Percent; c.Jitter == 0 {
			c.Jitter = Off
		}
	}
	if s.on("wait") != nil && c.Wait == 0 {
		c.Wait = Off
	}
	if o := s.on("sync"); o != nil && !o.Is("singleflight") {
		c.Sync = o.Word
	}
	if c.Sync == "rwlock" {
		c.Local = Off
	}
	if c.Codec = s.expr(s.on("codec"), view{noParams: true}); c.Codec != nil && !types.Implements(c.Codec.Type, codecInterface) {
		s.errorf(c.Codec.Pos, "%s is not a cache.Codec; give it the methods Marshal(v any) ([]byte, error) and Unmarshal(data []byte, v any) error, or write codec=json",
			s.b.typeString(types.Default(c.Codec.Type)))
	}
	return c
}

var codecInterface = func() *types.Interface {
	tv, _ := types.Eval(token.NewFileSet(), nil, token.NoPos, "interface{ Marshal(any) ([]byte, error); Unmarshal([]byte, any) error }")
	return tv.Type.(*types.Interface).Complete()
}()

// lifetime resolves a ttl that is an expression, and checks refresh against it.
func (s *settings) lifetime(e *Entries, v view) {
	switch ttl := s.expr(s.on("ttl"), v); {
	case ttl == nil:
	case !isNamed(ttl.Type, "time", "Duration"):
		s.errorf(ttl.Pos, "ttl is %s, not time.Duration; multiply it by a unit, as in time.Second * time.Duration(n)", s.b.typeString(types.Default(ttl.Type)))
	case ttl.Const == nil:
		e.TTLExpr = ttl
	default:
		n, _ := constant.Int64Val(ttl.Const)
		if e.TTL = time.Duration(n); e.TTL < time.Millisecond {
			s.errorf(ttl.Pos, "ttl is always %v, so nothing would be stored; make it 1ms or more", e.TTL)
		}
	}
	switch o := s.on("refresh"); {
	case o == nil:
	case e.TTL > 0 && e.Refresh >= e.TTL:
		s.errorf(o.Pos, "%s is not less than %s, so entries would expire first; raise ttl", o, s.on("ttl"))
	case s.on("ttl") == nil && e.Refresh >= defaultTTL:
		s.errorf(o.Pos, "%s is not less than the default ttl of 1m, so entries would expire first; add a greater ttl=", o)
	}
}
