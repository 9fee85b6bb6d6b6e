// Package types is a table of types, on which the generator and the runtime must agree. Neither may
// import the other, so a test on each side compares its answers with answers.txt.
package types

import (
	"bufio"
	"bytes"
	"container/list"
	"context"
	"database/sql"
	"encoding/json"
	"io"
	"log/slog"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unique"
	"unsafe"
	"weak"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Forms has the places in which a type is tried.
type Forms[T any] struct {
	Bare       T
	Pointer    *T
	Slice      []T
	Array      [2]T
	EmptyArray [0]T
	MapValue   map[string]T
	Atomic     atomic.Pointer[T]
	Field      struct{ F T }
	Unexported struct{ f T }
	Blank      struct{ _ T }
	Skipped    struct {
		F T `cache:"-"`
	}
	SkippedByJSON struct {
		F T `json:"-"`
	}
	SkippedByBoth struct {
		F T `cache:"-" json:"-"`
	}
	OmitEmpty struct {
		F T `json:",omitempty"`
	}
	InOpaque opaque[T]
}

// Table has a row for each type.
type Table struct {
	Bool       Forms[bool]
	Int        Forms[int]
	Uintptr    Forms[uintptr]
	Float      Forms[float32]
	Complex    Forms[complex128]
	String     Forms[string]
	Bytes      Forms[[]byte]
	ByteArray  Forms[[16]byte]
	Empty      Forms[struct{}]
	Func       Forms[func()]
	Chan       Forms[chan int]
	Unsafe     Forms[unsafe.Pointer]
	Recursive  Forms[tree]
	RecursiveF Forms[treeWithFunc]
	SelfSlice  Forms[selfSlice]
	SelfMap    Forms[selfMap]
	Alias      Forms[timeAlias]

	Any      Forms[any]
	Error    Forms[error]
	Reader   Forms[io.Reader]
	Closer   Forms[io.ReadCloser]
	Context  Forms[context.Context]
	Cancel   Forms[context.CancelFunc]
	Marshals Forms[json.Marshaler]

	Time            Forms[time.Time]
	DefinedTime     Forms[definedTime]
	EmbedsTime      Forms[struct{ time.Time }]
	EmbedsTimeAnd   Forms[embedsTimeAnd]
	EmbedsDefined   Forms[struct{ definedTime }]
	Duration        Forms[time.Duration]
	Location        Forms[time.Location]
	DefinedLocation Forms[definedLocation]
	EmbedsLocation  Forms[struct{ *time.Location }]
	Timer           Forms[time.Timer]

	Mutex         Forms[sync.Mutex]
	DefinedMutex  Forms[definedMutex]
	EmbedsMutex   Forms[struct{ sync.Mutex }]
	EmbedsMutexP  Forms[struct{ *sync.Mutex }]
	RWMutex       Forms[sync.RWMutex]
	Once          Forms[sync.Once]
	WaitGroup     Forms[sync.WaitGroup]
	Cond          Forms[sync.Cond]
	SyncMap       Forms[sync.Map]
	Pool          Forms[sync.Pool]
	AtomicBool    Forms[atomic.Bool]
	AtomicInt     Forms[atomic.Int64]
	AtomicUintptr Forms[atomic.Uintptr]
	AtomicValue   Forms[atomic.Value]
	DefinedAtomic Forms[definedAtomic]
	EmbedsAtomic  Forms[struct{ atomic.Int32 }]
	Handle        Forms[unique.Handle[string]]
	HandleOfChan  Forms[unique.Handle[chan int]]
	DefinedHandle Forms[definedHandle]
	EmbedsHandle  Forms[struct{ unique.Handle[int] }]
	Weak          Forms[weak.Pointer[int]]

	BigInt        Forms[big.Int]
	BigRat        Forms[big.Rat]
	BigFloat      Forms[big.Float]
	DefinedBigInt Forms[definedBigInt]
	Addr          Forms[netip.Addr]
	AddrPort      Forms[netip.AddrPort]
	Prefix        Forms[netip.Prefix]
	DefinedAddr   Forms[definedAddr]
	IP            Forms[net.IP]
	IPNet         Forms[net.IPNet]
	TCPConn       Forms[net.TCPConn]
	URL           Forms[url.URL]
	Values        Forms[url.Values]
	File          Forms[os.File]
	Buffer        Forms[bytes.Buffer]
	Builder       Forms[strings.Builder]
	Scanner       Forms[bufio.Scanner]
	List          Forms[list.List]
	Regexp        Forms[regexp.Regexp]
	RawMessage    Forms[json.RawMessage]
	Number        Forms[json.Number]
	NullString    Forms[sql.NullString]
	NullTime      Forms[sql.Null[time.Time]]
	Rows          Forms[sql.Rows]
	Level         Forms[slog.LevelVar]
	ReflectValue  Forms[reflect.Value]

	Message        Forms[timestamppb.Timestamp]
	DefinedMessage Forms[definedMessage]
	EmbedsMessage  Forms[struct{ *timestamppb.Timestamp }]
	AnyMessage     Forms[proto.Message]
	Dynamic        Forms[dynamicpb.Message]
	DefinedDynamic Forms[definedDynamic]
	FalseMessage   Forms[falseMessage]

	Binary         Forms[binaryPair]
	Gob            Forms[gobPair]
	HalfText       Forms[halfText]
	MixedHalves    Forms[mixedHalves]
	FalseText      Forms[falseText]
	FalseBinary    Forms[falseBinary]
	OpenText       Forms[openText]
	TextWithSkip   Forms[textWithSkip]
	DefinedOpaque  Forms[definedOpaque]
	EmbedsOpaque   Forms[struct{ opaque[int] }]
	EmbedsOpaqueP  Forms[struct{ *opaque[int] }]
	EmbedsTwo      Forms[embedsTwo]
	TextFunc       Forms[textFunc]
	TextComplex    Forms[textComplex]
	JSON           Forms[jsonPair]
	HalfJSON       Forms[halfJSON]
	OnlyUnmarshal  Forms[onlyUnmarshal]
	FalseJSON      Forms[falseJSON]
	FalseUnmarshal Forms[falseUnmarshal]
	JSONFunc       Forms[jsonFunc]
	DefinedPointer Forms[definedPointer]

	// These are in slices, since it depends on the version of Go whether JSON writes a nil map with such keys.
	IntKey         Forms[[]map[int8]int]
	UintptrKey     Forms[[]map[uintptr]int]
	BoolKey        Forms[[]map[bool]int]
	FloatKey       Forms[[]map[float64]int]
	ArrayKey       Forms[[]map[[2]int]int]
	StructKey      Forms[[]map[struct{ A int }]int]
	AnyKey         Forms[[]map[any]int]
	TextAnyKey     Forms[[]map[textInterface]int]
	ChanKey        Forms[[]map[chan int]int]
	PointerKey     Forms[[]map[*int]int]
	TimeKey        Forms[[]map[time.Time]int]
	TimePointerKey Forms[[]map[*time.Time]int]
	AddrKey        Forms[[]map[netip.Addr]int]
	HandleKey      Forms[[]map[unique.Handle[int]]int]
	OpaqueKey      Forms[[]map[opaque[int]]int]
	ReceiverKey    Forms[[]map[pointerText]int]
	HalfTextKey    Forms[[]map[halfText]int]

	SameName       Forms[sameName]
	SameButCase    Forms[struct{ Ab, AB int }]
	Shadows        Forms[shadows]
	DashName       Forms[dashName]
	OmitZero       Forms[omitZero]
	EmbedsPlain    Forms[struct{ plain }]
	EmbedsPlainP   Forms[struct{ *plain }]
	EmbedsExported Forms[struct{ *Exported }]
	EmbedsNamed    Forms[embedsNamed]
	EmbedsInt      Forms[struct{ number }]
	EmbedsError    Forms[struct{ error }]
	EmbedsReader   Forms[struct{ io.Reader }]
	EmbedsItself   Forms[Itself]
	HidesFunc      Forms[hidesFunc]
	SkipsFunc      Forms[skipsFunc]
	OmitsFunc      Forms[omitsFunc]
}
