package key

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/keypart"
)

// A Builder builds one key, or a list of tags. Builders are pooled: call Free when done.
type Builder struct {
	buf                  []byte
	scopeStart, scopeEnd int
	zeroScope            bool
	err                  error

	space Space
	scope string // of the tags
	kind  string // of the tag in buf
	tags  []Target
	named map[string]bool // the tags, once there are too many to search
	reads []tableReads

	// Stripe differs between builders. The pool keeps one for each processor, so counters that
	// are picked by it are seldom shared.
	Stripe uint32
}

const (
	usualBuffer   = 256
	largestPooled = 4 << 10

	// Each tag is stored with its entry, and is read from Redis at each hit there.
	maxTags = 1000
	fewTags = 16
)

// ErrTooManyTags says that a list is too long to be filed under each of its rows.
var ErrTooManyTags = fmt.Errorf("an entry would have over %d tags, so it is not cached; ask for a shorter list, or give it one tag for all its rows", maxTags)

var (
	stripes atomic.Uint32
	pool    = sync.Pool{New: func() any {
		return &Builder{buf: make([]byte, 0, usualBuffer), Stripe: stripes.Add(1)}
	}}
)

// Start begins a key with the text from Space.Head.
func Start(head string) *Builder {
	b := pool.Get().(*Builder)
	b.buf = append(b.buf[:0], head...)
	b.scopeStart, b.scopeEnd, b.zeroScope, b.err = 0, 0, false, nil
	return b
}

// StartTags begins a list of tags within scope, which is empty or comes from Builder.Scope.
func StartTags(space Space, scope string) *Builder {
	b := Start("")
	b.space, b.scope, b.kind, b.tags, b.named, b.reads = space, scope, "", nil, nil, nil
	return b
}

// Free returns b to the pool.
func (b *Builder) Free() {
	if cap(b.buf) <= largestPooled {
		pool.Put(b)
	}
}

// Part appends one part.
func Part[T any](b *Builder, v T) {
	b.keep(keypart.Append(append(b.buf, ':'), v))
}

// Scope appends the scope, which comes before any part.
func Scope[T any](b *Builder, v T) {
	b.scopeStart, b.zeroScope = len(b.buf), keypart.IsZero(v)
	b.keep(keypart.Append(append(b.buf, '/'), v))
	b.scopeEnd = len(b.buf)
}

// AnyPart is Part for the dynamic type of v.
func (b *Builder) AnyPart(v any) {
	b.keep(keypart.AppendAny(append(b.buf, ':'), v))
}

// AnyScope is Scope for the dynamic type of v.
func (b *Builder) AnyScope(v any) {
	b.scopeStart, b.zeroScope = len(b.buf), keypart.IsZeroAny(v)
	b.keep(keypart.AppendAny(append(b.buf, '/'), v))
	b.scopeEnd = len(b.buf)
}

func (b *Builder) keep(buf []byte, err error) {
	if err != nil {
		b.err = err
		return
	}
	b.buf = buf
}

// Tag ends the last tag and starts another.
func (b *Builder) Tag(kind string) {
	b.endTag()
	b.kind = kind
	b.buf = append(append(b.buf[:0], b.space.TagHead(kind)...), b.scope...)
}

func (b *Builder) endTag() {
	switch {
	case b.kind == "" || b.err != nil || b.hasTag(b.Borrow()):
	case len(b.tags) == maxTags:
		b.err = ErrTooManyTags
	default:
		b.tags = append(b.tags, Target{Name: b.Key(), Parent: b.space.Kind(b.kind).Name})
	}
	b.kind = ""
}

func (b *Builder) hasTag(name string) bool {
	if len(b.tags) <= fewTags {
		return slices.ContainsFunc(b.tags, func(tag Target) bool { return tag.Name == name })
	}
	if b.named == nil {
		b.named = map[string]bool{}
	}
	for _, tag := range b.tags[len(b.named):] {
		b.named[tag.Name] = true
	}
	return b.named[name]
}

// Tags returns the finished tags and the fences of rows, each once. Err comes after it.
func (b *Builder) Tags() []Target {
	b.endTag()
	return b.appendReads(b.tags)
}

// Err returns why a part could not be written.
func (b *Builder) Err() error { return b.err }

// ZeroScope reports whether the scope was the zero value.
func (b *Builder) ZeroScope() bool { return b.zeroScope }

// Scope returns the text of the scope, or "" if there is none.
func (b *Builder) Scope() string { return string(b.buf[b.scopeStart:b.scopeEnd]) }

// Key returns the key.
func (b *Builder) Key() string { return shorten(b.Whole()) }

// Whole returns the key as it would be with no limit on its length.
func (b *Builder) Whole() string { return string(b.buf) }

// Borrow is Key with no copy. The string must not be kept past the next use of b.
func (b *Builder) Borrow() string {
	return shorten(unsafe.String(unsafe.SliceData(b.buf), len(b.buf)))
}
