package decor

import (
	"context"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

// Off turns off a setting whose zero value means "the default": Local, Null, Jitter or Wait.
const Off = -1

// Sync says who may load a missing entry.
type Sync uint8

// The values of the sync option.
const (
	Singleflight Sync = iota
	None
	Lock
	RWLock
)

// Cache holds the settings of a cacheable directive. A zero field is the option's default.
// Readers that share entries, and puts into them, use equal values.
type Cache struct {
	Name string
	// Layout is the text of the scope, key, tag and reads expressions, in a form that does not depend on
	// the names of parameters. An entry stored under another Layout is a miss. If it is empty and Parts
	// is nil, the key is Read.Params in their order.
	Layout string
	// Parts has one element for each part of the key: its value if it is a constant, or else nil.
	// It may be nil if no part is a constant.
	Parts  []any
	Scoped bool

	TTL, Local, Null     time.Duration
	Refresh, Idle, Stale time.Duration
	Jitter               float64 // in percent

	Sync     Sync
	Wait     time.Duration // Off: do not wait at all
	BusyFail bool
	Timeout  time.Duration

	RemoteOff  bool
	Background bool
	Immutable  bool
	// Eventual says that entries are meant to be behind the source until they expire.
	Eventual bool

	JSON  bool
	Codec cache.Codec
	// Compress is nil, or zstd.Codec.
	Compress Compressor
	// Tuple says that the value is a struct of the method's several results.
	Tuple bool
}

// A Compressor is how the compress option shrinks values. It is in a package of its own, so that
// only the programs that use it link it.
type Compressor interface {
	// Compress appends the compressed form of data to dst.
	Compress(dst, data []byte) []byte
	// Decompress undoes Compress. It fails, with little work, unless the result has exactly size bytes.
	Decompress(data []byte, size int) ([]byte, error)
}

// Read holds the expressions of a cacheable directive, over the method's arguments A and its
// value V. Only Key is required. An expression may panic: that is reported, and the call goes on.
//
// With Refresh or Timeout, A is copied through a codec; a field tagged `cache:"-"` is zero in the copy.
type Read[A, V any] struct {
	Cache Cache
	// Method is "Interface.Method". It names the reader in errors, and its schedule under Background.
	Method string
	// Params names the method's parameters, but for its context. It is not nil even if there are
	// none. Writes says that the method also has a put or an evict.
	Params []string
	Writes bool
	// NoContext says that the method takes no context.
	NoContext bool
	// NoError says that the method cannot return an error that its source did not make.
	NoError bool
	// ElementErrors says that a positional batch returns an error for each element.
	ElementErrors bool

	// Receiver is for a struct's method whose expressions use its receiver. It returns args with
	// Source.Next in a field that follows the parameters, and that no copy of the arguments keeps.
	Receiver func(args A, store any) A

	// Key calls Scope, if the cache has one, and then Part for each part.
	Key func(ctx context.Context, k *Key, args A)
	// Tags calls Tag and then Part for each tag that is made of parameters, and Row or AnyRow for
	// each such reads.
	Tags      func(ctx context.Context, k *Key, args A)
	Condition func(ctx context.Context, args A) bool
	Force     func(ctx context.Context, args A) bool

	// ResultTags is as Tags, for the tags that use the result. Like Unless and TTL, it is not
	// called for a null, which depends on any row of the tables that it would name.
	ResultTags func(ctx context.Context, k *Key, args A, result V)
	Unless     func(ctx context.Context, args A, result V) bool
	TTL        func(ctx context.Context, args A, result V) time.Duration
	// UnlessNull is the unless expression again where it does not use the result, for nulls.
	UnlessNull func(ctx context.Context, args A, err error) bool

	// NotFound builds the error that a null hit returns. Without NotFoundIf, it is also what
	// errors.Is looks for.
	NotFound   func(ctx context.Context, args A) error
	NotFoundIf func(ctx context.Context, args A, err error) bool
	StaleIf    func(ctx context.Context, args A, err error) bool
}

// Write is one call of a method that has puts or evicts.
type Write struct {
	// Before, if set, names what is locked and evicted ahead of the call.
	Before func(w *Writes)
	// Call calls the source with ctx, and returns its error.
	Call func(ctx context.Context) error
	// After names what is evicted and put. It runs however Call ends, and err is nil only if
	// Call returned nil.
	After func(w *Writes, err error)
	// Puts says that After may put.
	Puts bool
}

// Put holds the expressions of a put directive. Key and Value are required. After a failed call
// only Condition and Key are evaluated, and the key is evicted.
type Put[A, V any] struct {
	Condition func() bool
	Unless    func() bool
	Key       func(k *Key)
	Value     func() V
	// Args builds as much of the reader's arguments as its ttl, tags, unless and background need.
	Args func() A
}
