package codec

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

const noLimit = math.MaxInt

type User struct {
	ID          int64
	Name, Email string
	Age         int
	Active      bool
	Balance     float64
	Tags        []string
	CreatedAt   time.Time
	Address     struct{ Street, City, Country string }
}

func newUser(id int64) *User {
	u := &User{
		ID: id, Name: fmt.Sprintf("User Number %06d", id), Email: fmt.Sprintf("u%05d@example.com", id),
		Age: 37, Active: true, Balance: 1234.5, Tags: []string{"admin", "beta", "staff"},
		CreatedAt: time.Unix(1_700_000_000+id, 5).UTC(),
	}
	u.Address.Street, u.Address.City, u.Address.Country = "1 Main Street", "Springfield", "US"
	return u
}

func newUsers(n int) []*User {
	users := make([]*User, n)
	for i := range users {
		users[i] = newUser(int64(i))
	}
	return users
}

type Tree struct {
	Label       string
	Left, Right *Tree
}

type Shape interface{ Area() float64 }

type Circle struct{ R float64 }

func (c Circle) Area() float64 { return c.R * c.R * math.Pi }

func init() {
	Register[Circle]("circle")
	Register[*Circle]("*circle")
}

const secret = "hunter2"

var errSecret = errors.New("bad password " + secret)

// Token is opaque, and its fields could not be copied.
type Token struct {
	text string
	hook func()
}

func (t Token) MarshalText() ([]byte, error) {
	switch t.text {
	case "fail":
		return nil, errSecret
	case "panic":
		panic(secret)
	}
	return []byte(t.text), nil
}

func (t *Token) UnmarshalText(text []byte) error {
	switch t.text, t.hook = string(text), nil; t.text {
	case "fail later":
		return errSecret
	case "panic later":
		panic(secret)
	}
	return nil
}

// Everything has a field for each kind of step.
type Everything struct {
	B       bool
	I8      int8
	I16     int16
	I32     int32
	I       int
	U16     uint16
	U32     uint32
	U64     uint64
	F32     float32
	C       complex128
	hidden  string
	Bytes   []byte
	ID      [4]byte
	Pair    [2]int16
	Nothing []struct{}
	Lists   [][]string
	Users   []*User
	Counts  map[string]int
	Tree    *Tree
	Times   []time.Time
	Zone    *time.Location
	Big     *big.Int
	Ratio   *big.Rat
	Addr    netip.Addr
	Null    sql.NullString
	User    *url.Userinfo
	Token   Token
	Any     []any
	Shape   Shape
	Err     error
}

func everything() Everything {
	at := time.Date(2024, 7, 1, 9, 30, 0, 5, time.UTC)
	return Everything{
		B: true, I8: -8, I16: math.MinInt16, I32: math.MaxInt32, I: -1, U16: 16, U32: 32, U64: math.MaxUint64, F32: 1.5, C: 1 + 2i,
		hidden: "h", Bytes: []byte{0, 255}, ID: [4]byte{1, 2, 3, 4}, Pair: [2]int16{-1, 1}, Nothing: make([]struct{}, 2),
		Lists: [][]string{nil, {}, {"a", ""}}, Users: []*User{nil, newUser(1)}, Counts: map[string]int{"a": 1},
		Tree: &Tree{Label: "root", Left: &Tree{}}, Times: []time.Time{{}, at, at.In(paris), at.In(time.FixedZone("X", -90))},
		Zone: paris, Big: new(big.Int).Lsh(big.NewInt(-3), 100), Ratio: big.NewRat(2, 3), Addr: netip.MustParseAddr("fe80::1%eth0"),
		Null: sql.NullString{Valid: true}, User: url.UserPassword("u", "p"), Token: Token{text: "t"},
		Any: []any{
			nil, true, "s", 1, int8(1), int16(1), int32(1), int64(1), uint(1), uint8(1), uint16(1), uint32(1), uint64(1), uintptr(1),
			float32(1), 1.0, complex64(1), 1i, at, time.Second, []byte("b"), map[string]any{"id": int64(1<<53 + 1)}, (*Circle)(nil),
		},
		Shape: Circle{2},
	}
}

// paris is loaded once so that every test shares the *Location that the codec remembers.
var paris = must(time.LoadLocation("Europe/Paris"))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// failer is met by both *testing.T and *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func encode[T any](t failer, c Codec[T], v T) string {
	t.Helper()
	data, err := c.Append([]byte("head"), v, noLimit)
	if err != nil {
		t.Fatalf("Append(%#v): %v", v, err)
	}
	body, ok := strings.CutPrefix(Freeze(data), "head")
	if !ok {
		t.Fatalf("Append changed dst: %q", data)
	}
	return body
}

func through[T any](t failer, c Codec[T], v T) T {
	t.Helper()
	back, err := c.Decode(encode(t, c, v))
	if err != nil {
		t.Fatalf("Decode of %#v: %v", v, err)
	}
	return back
}

func copyOf[T any](t failer, v T) T {
	t.Helper()
	return through(t, must(Binary[T]()), v)
}

func wantEqual(t failer, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func whole[T any](t failer, v T) {
	t.Helper()
	wantEqual(t, copyOf(t, v), v)
}

// wantError also checks that the text gives no value away.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), secret) {
		t.Errorf("got error %v, want one with %q and no secret", err, text)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func appendError[T any](v T) error {
	return errorOf(must(Binary[T]()).Append(nil, v, 1<<20))
}
