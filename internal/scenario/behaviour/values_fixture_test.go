package behaviour

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"time"

	"google.golang.org/protobuf/types/known/structpb"
)

// Awkward has what common encodings lose.
type Awkward struct {
	hidden    int
	Unlisted  string `json:"-"`
	Dropped   string `cache:"-"`
	Extra     map[string]any
	Nil, None []int
	At        time.Time
	Addr      netip.Addr
	Big       *big.Int
	Next      *Awkward
}

// shouting is a codec of the user's own, which refuses some values in each direction.
type shouting struct{}

func (shouting) Marshal(v any) ([]byte, error) {
	switch name := v.(*User).Name; name {
	case "unwritable":
		return nil, errors.New("cannot write " + secret)
	case "explosive":
		panic(secret)
	}
	data, err := json.Marshal(v)
	return append([]byte("HEY"), data...), err
}

func (shouting) Unmarshal(data []byte, v any) error {
	if bytes.Contains(data, []byte("unreadable")) {
		return errors.New("cannot read " + secret)
	}
	defer clear(data) // the bytes are the codec's to change
	return json.Unmarshal(bytes.TrimPrefix(data, []byte("HEY")), v)
}

// secret stands for users' data, which no log line may hold.
const secret = "s3cr3t"

// Values has awkward results.
type Values interface {
	//cache:cacheable name=awkward
	Awkward(ctx context.Context, key string) (*Awkward, error)
	//cache:cacheable name=anything
	Anything(ctx context.Context, key string) (any, error)
	//cache:cacheable name=stringer
	Stringer(ctx context.Context, key string) (fmt.Stringer, error)
	//cache:cacheable name=text
	Text(ctx context.Context, key string) (string, error)
	//cache:cacheable name=message
	Message(ctx context.Context, key string) ([]*structpb.Value, error)
	//cache:cacheable name=custom codec=shouting{}
	Custom(ctx context.Context, key string) (*User, error)
	//cache:cacheable name=printable codec=json
	Printable(ctx context.Context, key string) (*User, error)
	//cache:cacheable name=function remote=off immutable
	Function(ctx context.Context, key string) (func() int, error)
	//cache:cacheable name=tuple
	Tuple(ctx context.Context, key string) (*User, bool, *StatusError)

	//cache:put name=anything key=key value=v
	Set(ctx context.Context, key string, v any) error
}

// Store is generic, so the same cache may be asked to hold two types.
type Store[V any] interface {
	//cache:cacheable name=store
	Load(ctx context.Context, key string) (V, error)
}
