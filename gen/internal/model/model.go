// Package model holds every rule about types and caches. Build turns a type-checked package and its
// directives into a description that can be printed without further checks.
package model

import (
	"go/constant"
	"go/token"
	"go/types"
	"time"

	"github.com/cachegen/cachegen/gen/internal/diag"
	"github.com/cachegen/cachegen/gen/internal/directive"
	"github.com/cachegen/cachegen/gen/internal/load"
)

// Package is the annotated interfaces of one unit, in source order.
type Package struct {
	Unit       *load.Unit
	Interfaces []*Interface
	// Locals are the names that function literals in expressions declare.
	Locals map[string]bool
}

// Interface is an interface that gets a decorator, or a struct that gets methods.
type Interface struct {
	Name, Constructor string
	File              *load.File
	Type              types.Type
	TypeParams        []*types.TypeParam
	Methods           []*Method
	// Embed says that the interface has methods which this package cannot spell, or which only some
	// builds have. They are not in Methods, and the decorator gets them by embedding the interface.
	Embed bool
	// Protobuf says that a key, value or stored argument holds a protobuf message.
	Protobuf bool
	// Struct is nil for an interface.
	Struct *Struct
	// Off says decorator=off: the directives are checked, and nothing is printed.
	Off bool

	pos    token.Pos
	strict bool
	// unwrapped are the methods that nothing is generated for, and that strict asks about all the same.
	unwrapped []*Method
	// lackRows are the methods that the rows of a config is meant for, and cannot reach.
	lackRows []*Method
	// qualifier goes before its name in the messages of other packages.
	qualifier string
}

// Generic reports whether the interface has type parameters.
func (i *Interface) Generic() bool { return len(i.TypeParams) > 0 }

// Method is a method of an interface, its own or embedded.
type Method struct {
	Interface *Interface
	Name      string
	Signature *types.Signature
	// Wraps is, in a struct, the hand-written method that this one calls.
	Wraps  *directive.Method
	Params []Param
	// Results leaves out a final error, whose type is Err.
	Results []Result
	Err     types.Type

	// Readers has more than one only if each has its own Only.
	Readers []*Reader
	Writes  []*Write
	Tx      *Tx

	// pos is the method's own if this package declares it, and else the interface's.
	pos token.Pos
	// decided says that the method has a directive, if only none.
	decided bool
	allowed []diag.Name
}

func (m *Method) String() string { return m.Interface.qualifier + m.Interface.Name + "." + m.Name }

// ReturnsError reports whether the method can return an error that its source did not make.
func (m *Method) ReturnsError() bool { return m.Err != nil && IsError(m.Err) }

// HasContext reports whether the method takes a context.
func (m *Method) HasContext() bool {
	for _, p := range m.Params {
		if p.Context {
			return true
		}
	}
	return false
}

// Param is a parameter. It has a unique name even if its author gave it none.
type Param struct {
	Name string
	Type types.Type
	// Context marks the first context.Context, and Options a variadic of call options.
	Context, Options bool
	// CustomContext marks, in a method with directives and no context.Context, the first parameter
	// that implements it. The runtime reads it, but cannot hand the source another in its place.
	CustomContext bool
}

// MayBeFilledIn reports whether the parameter points to something that the method could write its answer to.
func (p Param) MayBeFilledIn() bool {
	pointer, ok := p.Type.Underlying().(*types.Pointer)
	return ok && !p.CustomContext && !isMessage(p.Type) && !isNamed(pointer.Elem(), "time", "Location")
}

// Result is a result, with the name that its author gave it, if any.
type Result struct {
	Name string
	Type types.Type
}

// Off is the value of a setting that is turned off, where zero means its default.
const Off = -1

// Cache is the settings of a cacheable, with config applied. A zero field is the default.
type Cache struct {
	Name, Layout                           string
	TTL, Local, Null, Refresh, Idle, Stale time.Duration
	Wait, Timeout                          time.Duration
	Jitter                                 float64
	// Sync is "", "none", "lock" or "rwlock".
	Sync string

	BusyFail, RemoteOff, Background, Immutable, JSON, Compress, Eventual bool

	Codec *Expr
}

// Entries is what the readers of the same entries have in common. Its expressions are in terms of
// the owner's parameters.
type Entries struct {
	Cache
	Owner *Reader

	Scope, Unless, TTLExpr        *Expr
	NotFound, NotFoundIf, StaleIf *Expr
	Tags                          []*Tag
	Reads                         []*Read
}

// Reader is a cacheable of a method.
type Reader struct {
	*Entries
	Method    *Method
	Directive *directive.Directive

	Key              []*Expr
	Condition, Force *Expr
	Batch            *Batch
	// Only has the fields that a call sets, and no others, if the reader is for it. They are of one parameter.
	Only []*Field
	// Values are the types of what one entry holds: the results, or one element of a batch's result.
	Values []types.Type
	// Bound gives, for a reader that shares, the owner's variables in terms of its own.
	Bound map[Var]*Expr
	// OutsideWrites are the writes of other packages that reach an owner.
	OutsideWrites []*Write

	site site
	// overridden are the cacheables of embedded methods that this one replaces.
	overridden []*directive.Directive
	// set is nil for a reader that shares.
	set *settings
	// faulty says that a fault was found, and keyless that it left the name, scope or key unknown.
	faulty, keyless bool
}

// Batch describes a reader with each=.
type Batch struct {
	// Param is the index of the slice, or of the struct whose Field it is. Elem is the type of its elements.
	Param int
	Field *Field
	Elem  types.Type
	// Match is nil if the result is a map, or is Positional.
	Match      *Expr
	Positional bool
}

// Tx describes a method that runs a callback in a transaction.
type Tx struct {
	// Param is the index of the callback.
	Param    int
	Callback *types.Signature
	// Contexts are the indexes of the callback's parameters that are contexts.
	Contexts []int
	Stores   []*TxStore

	directive *directive.Directive
	site      site
}

// TxStore is a parameter of a transaction's callback that gets a decorator.
type TxStore struct {
	Param int
	// Constructor, in Package, makes the decorator. It is empty for the method's own interface.
	Constructor string
	Package     *types.Package
	// Partial says that the store has only some of the methods of the method's own interface.
	Partial bool
	// Copy says that the store is a copy of the method's own struct.
	Copy bool
}

// Tag is kind(parts).
type Tag struct {
	Kind  string
	Parts []*Expr
	// Over, if it is set, is a list, and the tag is repeated for each of its elements.
	Over *Expr
}

// Write is a put or an evict.
type Write struct {
	Method    *Method
	Directive *directive.Directive
	// Name is the cache. It is empty if Tag is set.
	Name string
	Key  []*Expr
	Tag  *Tag
	// Rows is set for an evict rows, which has no other target and nothing else but a Condition.
	Rows *directive.Option

	Scope, Condition, Unless, Each *Expr

	Put, All, Before, External bool

	// Readers are those whose entries the write reaches. A put stores as the first of them.
	Readers []*Reader
	// Lock is the reader whose lock the write takes, under sync=rwlock.
	Lock *Reader
	// Values is what a put stores, and Args is as much of its reader's arguments as storing needs.
	Values []*Expr
	Args   map[Var]*Expr

	site site
}

// VarKind says what a variable in an expression stands for.
type VarKind uint8

// The kinds of variable. In a batch reader, ResultVar is one element of the result. RowVar is
// the word it in a tag or reads that has Over.
const (
	ContextVar VarKind = iota + 1
	ParamVar
	ItVar
	ResultVar
	ErrVar
	RowVar
	ReceiverVar
)

// Var is a variable that expressions can see. It has no name, since declarations of one method may
// differ in their names.
type Var struct {
	Kind  VarKind
	Index int
}

// Expr is a type-checked expression.
type Expr struct {
	Pos token.Pos
	// Text is the expression as written.
	Text   string
	Type   types.Type
	Const  constant.Value
	Pieces []Piece
}

// Piece is a run of an expression. It is a variable with its Type, a package-level Object, a Type,
// or else plain Text. All but the last must be spelled anew wherever the expression is printed.
type Piece struct {
	Text   string
	Var    Var
	Object types.Object
	Type   types.Type
}

// Vars returns the variables that the expression uses. The expression may be nil.
func (e *Expr) Vars() []Var {
	if e == nil {
		return nil
	}
	var vars []Var
	for _, p := range e.Pieces {
		if p.Var.Kind != 0 {
			vars = append(vars, p.Var)
		}
	}
	return vars
}

// Uses reports whether any of the expressions uses a variable of that kind.
func Uses(kind VarKind, exprs ...*Expr) bool { return firstUsing(exprs, kind) != nil }

// AfterCall reports whether the tag is made of what the call returns.
func (t *Tag) AfterCall() bool { return firstUsing(t.exprs(), ResultVar, ErrVar) != nil }

// exprs returns all that is evaluated for the tag. One may be nil.
func (t *Tag) exprs() []*Expr { return append([]*Expr{t.Over}, t.Parts...) }

// Target returns the expressions that say what the write touches. Some may be nil.
func (w *Write) Target() []*Expr { return append([]*Expr{w.Each, w.Scope}, w.parts()...) }

// parts returns those of the write's key or tag.
func (w *Write) parts() []*Expr {
	if w.Tag != nil {
		return w.Tag.Parts
	}
	return w.Key
}
