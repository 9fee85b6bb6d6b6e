package types

import (
	"encoding"
	"math/big"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

type (
	number    int
	plain     struct{ A int }
	Exported  struct{ A int }
	tree      struct{ Children []*tree }
	selfSlice []selfSlice
	selfMap   map[string]selfMap
	timeAlias = time.Time

	treeWithFunc struct {
		Next *treeWithFunc
		F    func()
	}
)

// A defined type has the fields of the original, and none of its methods.
type (
	definedTime     time.Time
	definedLocation time.Location
	definedMutex    sync.Mutex
	definedAtomic   atomic.Uint32
	definedHandle   unique.Handle[string]
	definedBigInt   big.Int
	definedAddr     netip.Addr
	definedMessage  timestamppb.Timestamp
	definedDynamic  dynamicpb.Message
	definedOpaque   opaque[func()]
	definedPointer  *jsonPair
)

// Most types with a marshaler hold a func, so that they are accepted only if the marshaler counts.

type opaque[T any] struct{ content T }

func (opaque[T]) MarshalText() ([]byte, error) { return nil, nil }
func (*opaque[T]) UnmarshalText([]byte) error  { return nil }

type binaryPair struct{ f func() }

func (binaryPair) MarshalBinary() ([]byte, error) { return nil, nil }
func (*binaryPair) UnmarshalBinary([]byte) error  { return nil }

type gobPair struct{ f func() }

func (*gobPair) GobEncode() ([]byte, error) { return nil, nil }
func (*gobPair) GobDecode([]byte) error     { return nil }

type halfText struct{ n int }

func (halfText) MarshalText() ([]byte, error) { return nil, nil }

type mixedHalves struct{ f func() }

func (mixedHalves) MarshalText() ([]byte, error)  { return nil, nil }
func (*mixedHalves) UnmarshalBinary([]byte) error { return nil }

type openText struct{ F func() }

func (openText) MarshalText() ([]byte, error) { return nil, nil }
func (*openText) UnmarshalText([]byte) error  { return nil }

type textWithSkip struct {
	f func()
	n int `cache:"-"`
}

func (textWithSkip) MarshalText() ([]byte, error) { return nil, nil }
func (*textWithSkip) UnmarshalText([]byte) error  { return nil }

type pointerText struct{ n int }

func (*pointerText) MarshalText() ([]byte, error) { return nil, nil }
func (*pointerText) UnmarshalText([]byte) error   { return nil }

type textFunc func()

func (textFunc) MarshalText() ([]byte, error) { return nil, nil }
func (*textFunc) UnmarshalText([]byte) error  { return nil }

type textComplex complex64

func (textComplex) MarshalText() ([]byte, error) { return nil, nil }
func (*textComplex) UnmarshalText([]byte) error  { return nil }

type textInterface interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

type jsonPair struct{ n int }

func (jsonPair) MarshalJSON() ([]byte, error) { return []byte("0"), nil }
func (*jsonPair) UnmarshalJSON([]byte) error  { return nil }

type jsonFunc func()

func (*jsonFunc) MarshalJSON() ([]byte, error) { return []byte("0"), nil }
func (*jsonFunc) UnmarshalJSON([]byte) error   { return nil }

type halfJSON struct{ N int }

func (halfJSON) MarshalJSON() ([]byte, error) { return []byte("0"), nil }

type onlyUnmarshal struct{ N int }

func (*onlyUnmarshal) UnmarshalJSON([]byte) error { return nil }

// These have methods with the right names and other signatures.

type falseText struct{ f func() }

func (falseText) MarshalText() string         { return "" }
func (*falseText) UnmarshalText(string) error { return nil }

type falseBinary struct{ f func() }

func (falseBinary) MarshalBinary() ([]byte, error)       { return nil, nil }
func (*falseBinary) UnmarshalBinary([]byte) (int, error) { return 0, nil }

type falseJSON struct{ N int }

func (falseJSON) MarshalJSON() []byte { return nil }

type falseUnmarshal struct{ N int }

func (falseUnmarshal) MarshalJSON() ([]byte, error) { return []byte("0"), nil }
func (*falseUnmarshal) UnmarshalJSON([]byte)        {}

type falseMessage struct{ N int }

func (*falseMessage) ProtoReflect() {}

// These try JSON's rules for fields.
type (
	embedsTimeAnd struct {
		time.Time
		N int
	}
	embedsTwo struct {
		opaque[int]
		pointerText
	}
	embedsNamed struct {
		plain `json:"inner"`
		A     int
	}
	Itself   struct{ *Itself }
	sameName struct {
		A int
		B int `json:"A"`
	}
	shadows struct {
		plain
		A int
	}
	dashName struct {
		A int `json:"-,"`
	}
	omitZero struct {
		A []int `json:",omitzero"`
	}
	hidesFunc struct {
		A int
		f func()
	}
	skipsFunc struct {
		F func() `json:"-"`
	}
	omitsFunc struct {
		F func() `json:",omitzero"`
	}
)
