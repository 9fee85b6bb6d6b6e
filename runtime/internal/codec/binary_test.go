package codec

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unique"
	"unsafe"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

func TestValuesComeBackWhole(t *testing.T) {
	type (
		Date    time.Time
		Amount  big.Int
		Host    netip.Addr
		Nested  []Nested
		Loop    [1]*Loop
		Stamped struct {
			time.Time
			Note string
		}
		Wrapped struct {
			Token
			n int
		}
		Pointer *int
	)
	at := time.Unix(1_700_000_000, 1).UTC()
	whole(t, everything())
	whole(t, Everything{})
	whole(t, newUsers(700))
	whole(t, (*User)(nil))
	whole(t, new((*int)(nil)))
	whole(t, Pointer(new(7)))
	whole(t, struct{}{})
	whole(t, []*struct{}{{}, nil, {}})
	whole(t, map[struct{}]struct{}{{}: {}})
	whole(t, [3][0]int{})
	whole(t, [][]byte{nil, {}, {0}})
	whole(t, [][]*int{nil, {}, {nil}})
	whole(t, []map[int]bool{nil, {}, {0: false}})
	whole(t, Nested{nil, {}, {{}}})
	whole(t, Loop{&Loop{}})
	whole(t, strings.Repeat("\xff", 300))
	whole(t, Date(at.In(paris)))
	whole(t, Stamped{at, "kept beside a promoted marshaler"})
	whole(t, struct {
		Token Token
		Big   big.Int
	}{})
	whole(t, Amount(*big.NewInt(math.MinInt64)))
	whole(t, net.ParseIP("10.0.0.1"))
	whole(t, netip.MustParsePrefix("10.0.0.0/8"))
	whole(t, must(url.Parse("https://u:p@example.com/a%2Fb?q#f")))
	whole(t, sql.Null[time.Time]{V: at, Valid: true})
	whole(t, regexp.MustCompile("a+b"))
	whole[any](t, map[any][]Circle{1: {{1}}, "1": nil})
	whole[Shape](t, &Circle{1})
	if host := Host(netip.MustParseAddr("10.0.0.1")); copyOf(t, host) != host {
		t.Error("a type defined from netip.Addr is not == after a copy")
	}
	wantEqual(t, copyOf(t, Wrapped{Token{text: "t"}, 7}).n, 7)
	third := new(big.Float).SetPrec(200).Quo(big.NewFloat(1), big.NewFloat(3))
	if got := copyOf(t, third); got.Cmp(third) != 0 || got.Prec() != 200 {
		t.Errorf("got %v at precision %d", got, got.Prec())
	}
}

func TestFloatsKeepTheirBits(t *testing.T) {
	for _, bits := range []uint64{1 << 63, 0x7ff0000000000001, 0xfff8000000000123} {
		wantEqual(t, math.Float64bits(copyOf(t, math.Float64frombits(bits))), bits)
	}
	sum := 0
	for key, n := range copyOf(t, map[float64]int{math.NaN(): 1, math.NaN(): 2}) {
		wantEqual(t, math.IsNaN(key), true)
		sum += n
	}
	wantEqual(t, sum, 3)
}

func TestLocksAndTaggedFieldsComeBackZero(t *testing.T) {
	type Guarded struct {
		sync.RWMutex
		mu       *sync.Mutex
		once     sync.Once
		Password string `cache:"-"`
		Done     func() `cache:"-"`
		_        [0]func()
		N        int `json:"-"`
	}
	g := &Guarded{mu: new(sync.Mutex), Password: secret, Done: func() {}, N: 1}
	g.Lock()
	g.mu.Lock()
	g.once.Do(func() {})
	wantEqual(t, copyOf(t, g), &Guarded{mu: new(sync.Mutex), N: 1})
	wantEqual(t, strings.Contains(encode(t, must(Binary[*Guarded]()), g), secret), false)
}

func TestAtomicsAreLoadedWhileInUse(t *testing.T) {
	type Counters struct {
		On   atomic.Bool
		N    atomic.Int64
		Size atomic.Uintptr
		Last atomic.Pointer[User]
		Any  atomic.Value
		None atomic.Value
	}
	c := new(Counters)
	store := func() {
		c.On.Store(true)
		c.N.Store(-5)
		c.Size.Store(9)
		c.Last.Store(newUser(1))
		c.Any.Store("x")
	}
	store()
	var wg sync.WaitGroup
	wg.Go(store)
	got := copyOf(t, c)
	wg.Wait()
	wantEqual(t,
		[]any{got.On.Load(), got.N.Load(), got.Size.Load(), got.Last.Load(), got.Any.Load(), got.None.Load()},
		[]any{true, int64(-5), uintptr(9), newUser(1), "x", nil})
}

func TestResultsShareNothingMutable(t *testing.T) {
	users := copyOf(t, newUsers(3))
	users[0].Tags = append(users[0].Tags, "extra")
	wantEqual(t, users[1], newUser(1))

	c := must(Binary[[][]byte]())
	data := encode(t, c, [][]byte{{1}, {2}})
	must(c.Decode(data))[0][0] = 9
	wantEqual(t, must(c.Decode(data)), [][]byte{{1}, {2}})
}

type fakeMessage struct{}

func (*fakeMessage) ProtoReflect() {}

func TestRefusedTypesNameTheirPath(t *testing.T) {
	type (
		Inner struct{ Hook func() }
		Outer struct{ Items map[string][]*Inner }
	)
	wantError(t, errorOf(Binary[*Outer]()), "codec.Outer.Items[][].Hook: a func() cannot be cached")
	wantError(t, errorOf(Binary[map[chan int]int]()), "value[key]: a chan int")
	wantError(t, errorOf(Binary[[1]unsafe.Pointer]()), "unsafe.Pointer")
	wantError(t, errorOf(Binary[unique.Handle[string]]()), "unique.Handle")
	wantError(t, errorOf(Binary[time.Location]()), "time.Location")
	wantError(t, errorOf(Binary[*os.File]()), "poll.FD")
	wantError(t, errorOf(Binary[*sql.Tx]()), "sql.Tx.")
	wantError(t, errorOf(Binary[*sync.Map]()), "sync.Map.")

	defer func(adapter shape.MessageAdapter) { shape.Protobuf = adapter }(shape.Protobuf)
	shape.Protobuf = nil
	wantError(t, errorOf(Binary[[]*fakeMessage]()), `import _ "github.com/cachegen/cachegen/runtime/cacheproto"`)
}

func TestRefusedValues(t *testing.T) {
	wantError(t, appendError(Everything{Err: errSecret}), "codec.Everything.Err: an interface holds a *errors.errorString")
	wantError(t, appendError(map[string]any{secret: []*int{}}), "holds a []*int; give that type to cache.Register")
	wantError(t, appendError(context.Background()), "cache.Register")
	wantError(t, appendError[any]([][][][][][][][][]int{}), "cache.Register")
	wantError(t, appendError(time.Time{}.In(time.FixedZone(strings.Repeat(secret, 50), 0))), "255 bytes")
}

func TestMarshalerFaultsBecomeErrors(t *testing.T) {
	c := must(Binary[Token]())
	dst, err := c.Append([]byte("head"), Token{text: "fail"}, noLimit)
	wantError(t, err, "the text marshaler of codec.Token failed")
	wantEqual(t, errors.Is(err, errSecret), true)
	wantEqual(t, string(dst), "head")
	wantError(t, appendError(Token{text: "panic"}), "panic")
	wantError(t, appendError(Token{text: "fail later"}), "the text unmarshaler of codec.Token cannot read")
	wantError(t, appendError(Token{text: "panic later"}), "panic")
	wantError(t, errorOf(c.Decode("\x0bfail later")), "unmarshaler")
	wantError(t, errorOf(c.Decode("\x0cpanic later")), "panic")
	whole(t, Token{text: "still works"})
}

func TestLimitIsExact(t *testing.T) {
	exactLimit(t, must(Binary[Everything]()), everything())
	exactLimit(t, must(Binary[[]string]()), []string{"abc"})
	exactLimit(t, must(JSON[*User]()), newUser(1))
	exactLimit(t, Custom[*User](jsonMarshal{}), newUser(1))
}

func exactLimit[T any](t *testing.T, c Codec[T], v T) {
	t.Helper()
	size := len(encode(t, c, v))
	for limit := range size + 1 {
		if _, err := c.Append([]byte("head"), v, limit); errors.Is(err, ErrTooLarge) != (limit < size) {
			t.Fatalf("%d bytes under a limit of %d: %v", size, limit, err)
		}
	}
}

func TestVastValuesStopAtTheLimit(t *testing.T) {
	var shared *Tree
	for range 200 {
		shared = &Tree{Left: shared, Right: shared}
	}
	for _, err := range []error{
		appendError(shared),
		appendError(make([]struct{}, math.MaxInt)),
		errorOf(must(JSON[*Tree]()).Append(nil, shared, 1<<16)),
	} {
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("got %v, want ErrTooLarge", err)
		}
	}
}

func TestDeepestValueComesBack(t *testing.T) {
	var list *Tree
	for range maxDepth - 1 {
		list = &Tree{Left: list}
	}
	whole(t, list)
	wantError(t, appendError(&Tree{Left: list}), "nested over 10000 deep")
}

func TestRegister(t *testing.T) {
	defer func(saved *typeTable) { dynamicTypes = saved }(dynamicTypes)
	c := must(Binary[any]())
	type Square struct{ Side int }

	dynamicTypes = newTypeTable()
	wantError(t, appendError[any](Square{}), "cache.Register")
	Register[Square]("square")
	Register[Square]("square")
	whole[any](t, Square{3})
	stored := encode[any](t, c, Square{3})
	wantError(t, errorOf(must(Binary[Shape]()).Decode(stored)), "does not implement")

	for text, register := range map[string]func(){
		"taken by codec.Square":  func() { Register[Circle]("square") },
		`registered as "square"`: func() { Register[Square]("other") },
		"is an interface":        func() { Register[Shape]("shape") },
		"name is empty":          func() { Register[Circle]("") },
		"cannot be cached":       func() { Register[func()]("func") },
	} {
		func() {
			defer func() { wantError(t, errors.New(recover().(string)), text) }()
			register()
		}()
	}

	dynamicTypes = newTypeTable()
	wantError(t, errorOf(c.Decode(stored)), "not registered")
	{
		type Square struct{ Side uint }
		Register[Square]("square")
		wantError(t, errorOf(c.Decode(stored)), "has changed")
	}
}
