package keypart

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"math"
	"math/big"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

type UserID int64

type Filter struct {
	Org   UserID
	Name  *string
	Tags  []string
	Attrs map[string]any
	limit int
	Trace func() `cache:"-"`
	_     sync.Mutex
}

type Tree struct{ Left, Right *Tree }

// Password redacts itself, so its text must not be the key.
type Password struct{ text string }

func (Password) MarshalText() ([]byte, error)    { return []byte("***"), nil }
func (p *Password) UnmarshalText(b []byte) error { p.text = string(b); return nil }

// Cents has many forms of one value.
type Cents struct{ n, scale int }

func (c Cents) MarshalText() ([]byte, error) { return []byte(strconv.Itoa(c.n / c.scale)), nil }
func (c Cents) Equal(o Cents) bool           { return c.n*o.scale == o.n*c.scale }
func (c *Cents) UnmarshalText(b []byte) (err error) {
	c.scale = 1
	c.n, err = strconv.Atoi(string(b))
	return err
}

// Login has an Equal method that overlooks what its String method shows.
type Login struct{ name string }

func (l Login) MarshalText() ([]byte, error)  { return []byte(strings.ToLower(l.name)), nil }
func (l *Login) UnmarshalText(b []byte) error { l.name = string(b); return nil }
func (l Login) Equal(o Login) bool            { return strings.EqualFold(l.name, o.name) }
func (l Login) String() string                { return l.name }

// Maybe writes a zero that is set as it writes none.
type Maybe struct {
	n   int
	set bool
}

func (m Maybe) MarshalText() ([]byte, error) { return []byte(strconv.Itoa(m.n)), nil }
func (m *Maybe) UnmarshalText(b []byte) (err error) {
	m.n, err = strconv.Atoi(string(b))
	m.set = m.n != 0
	return err
}

// Handle has fields that cannot be a key.
type Handle struct {
	id   byte
	done chan int
}

func (h Handle) MarshalBinary() ([]byte, error)  { return []byte{h.id}, nil }
func (h *Handle) UnmarshalBinary(b []byte) error { h.id = b[0]; return nil }

func text[T any](v T) string {
	out, err := Append([]byte("head:"), v)
	if err != nil {
		panic(err)
	}
	return string(out[len("head:"):])
}

var noon = time.Date(2024, 3, 1, 12, 0, 0, 5e8, time.UTC)

// A difference here changes keys, so that old and new processes would not evict each other's entries.
func TestFrozenParts(t *testing.T) {
	var count atomic.Int32
	count.Store(-3)
	var got strings.Builder
	for _, sample := range [][2]string{
		{"integer", text(math.MinInt32)}, {"unsigned", text(uint64(math.MaxUint64))}, {"bool", text(true)},
		{"floats", text([]float64{1.5, 1e21, math.Inf(-1), math.NaN()})}, {"float32", text(float32(0.1))}, {"complex", text(1 + 2i)},
		{"address", text("ann+x@example.com")}, {"escapes", text("a b:/{}#%()[],=!\"\n\x7f\xff\u00a0é")},
		{"nil", text((*int)(nil))}, {"pointer-to-nil", text(new((*int)(nil)))},
		{"bytes", text([]byte{1, 171})}, {"uuid", text([16]byte{0: 0x55, 15: 1})}, {"byte-array", text([2]byte{1, 2})},
		{"list", text([]string{"a", ""})}, {"lists", text([][]int{nil, {}})}, {"map", text(map[string]int{"b": 2, "a": 1})},
		{"struct", text(Filter{Org: 7, Name: new("ann"), Attrs: map[string]any{"n": 1}, limit: 5})},
		{"time", text(noon)}, {"offset", text(noon.In(time.FixedZone("", -5400)))}, {"odd-offset", text(noon.In(time.FixedZone("", 59)))},
		{"location", text(time.FixedZone("A/B", 3600))}, {"atomic", text(&count)},
		{"interfaces", text([]any{nil, 42, "42", UserID(42), new(42), []any{}, map[string]bool(nil), struct{ A int }{1}, sql.Null[UserID]{}})},
		{"big", text(big.NewInt(-5))}, {"big-float", text(big.NewFloat(1.5))}, {"netip", text(netip.MustParseAddr("::1"))},
		{"text-marshaler", text(Cents{50, 10})}, {"lossy-marshaler", text(Password{"p"})}, {"binary-marshaler", text(Handle{id: 7})},
	} {
		fmt.Fprintln(&got, sample[0], sample[1])
	}
	want, err := os.ReadFile("../../../testdata/frozen/parts.txt")
	if err != nil || got.String() != string(want) {
		t.Errorf("got:\n%s\nwant:\n%s%v", &got, want, err)
	}
}

func TestEqualValuesShareAText(t *testing.T) {
	type Date time.Time
	now := time.Now()
	for _, texts := range [][]string{
		{"42", text(42), text(UserID(42)), text(new(42)), text("42"), text(uint8(42)), text(int16(42)), text(new(new("42"))), text(big.NewInt(42))},
		{text(0.0), text(math.Copysign(0, -1))},
		{text(math.NaN()), text(-math.NaN())},
		{text(now), text(now.Round(0)), text(&now), text(Date(now))},
		{text(noon), text(noon.In(time.FixedZone("GMT", 0)))},
		{"", text(netip.AddrPort{}), text(netip.Prefix{})},
		{"1.2.3.4%3A80", text(netip.MustParseAddrPort("1.2.3.4:80"))},
		{"10.0.0.0%2F8", text(netip.MustParsePrefix("10.0.0.0/8"))},
		{text([16]byte{1}), text(&[16]byte{1})},
		{text(Cents{5, 1}), text(Cents{500, 100})},
		{text(big.NewFloat(1.5)), text(big.NewFloat(1.5).SetPrec(200))},
		{text(Filter{Name: new("a"), Trace: func() {}}), text(&Filter{Name: new("a")})},
		{text(map[*int]int{new(1): 1, new(1): 2}), text(map[*int]int{new(1): 2, new(1): 1})},
	} {
		for _, other := range texts[1:] {
			if other != texts[0] {
				t.Errorf("%q and %q differ", texts[0], other)
			}
		}
	}
}

func TestDifferentValuesDoNot(t *testing.T) {
	type Other int64
	for _, texts := range [][]string{
		{text((*string)(nil)), text(new("")), text(new("!nil")), text(new("nil"))},
		{text[**int](nil), text(new((*int)(nil))), text(new(new(0)))},
		{text([]string(nil)), text([]string{}), text([]string{""}), text([]string{`""`}), text([]string{"", ""}), text([]string{","}), text([]string{"a b"}), text([]string{"a", "b"})},
		{text([][]byte{}), text([][]byte{{}}), text([][]byte{nil})},
		{text(map[string]string{}), text(map[string]string{"": ""}), text(map[string]string{"a=": "b"}), text(map[string]string{"a": "=b"})},
		{text[any](nil), text[any]((*int)(nil)), text[any](1), text[any](int64(1)), text[any](1.0), text[any]("1"), text[any](UserID(1)), text[any](Other(1))},
		{text[any](htmltemplate.HTML("")), text[any](htmltemplate.URL("")), text[any](sql.Null[int]{}), text[any](sql.Null[uint]{})},
		{text[any](struct{ A int }{}), text[any](struct{ A uint }{})},
		{text(noon), text(noon.Add(1)), text(noon.In(time.FixedZone("", 1))), text(noon.In(time.FixedZone("", -1))), text(noon.Add(-time.Hour).In(time.FixedZone("", 3600)))},
		{text(Password{"a"}), text(Password{"b"}), text(Password{"***"})},
		{text(Cents{50, 10}), text(Cents{51, 10})},
		{text(Login{"ann"}), text(Login{"Ann"}), text(Login{"ANN"})},
		{text(Maybe{}), text(Maybe{set: true}), text(Maybe{1, true})},
		{text(regexp.MustCompile("a|ab")), text(regexp.MustCompilePOSIX("a|ab"))},
		{text(netip.AddrPort{}), text(netip.AddrPortFrom(netip.Addr{}, 80)), text(netip.AddrPortFrom(netip.Addr{}, 443))},
		{text(netip.Prefix{}), text(netip.PrefixFrom(netip.IPv6Loopback(), 200)), text(netip.PrefixFrom(netip.IPv4Unspecified(), 200))},
		{text(netip.MustParseAddr("1.2.3.4")), text(netip.MustParseAddr("::ffff:1.2.3.4")), text(netip.MustParseAddr("::ffff:1.2.3.4%a"))},
		{text(big.NewFloat(0.1)), text(big.NewFloat(0.1).SetPrec(24))},
	} {
		seen := map[string]bool{}
		for _, s := range texts {
			if seen[s] {
				t.Errorf("%q is repeated in %q", s, texts)
			}
			seen[s] = true
		}
	}
}

func TestAppendAnyGoesByTheDynamicType(t *testing.T) {
	for want, v := range map[string]any{"42": UserID(42), "a%3Ab": "a:b", nilText: nil, "[int(1)]": []any{1}, text(noon): noon} {
		if got, err := AppendAny(nil, v); string(got) != want || err != nil {
			t.Errorf("AppendAny(%#v) = %q, %v; want %q", v, got, err, want)
		}
	}
}

type fakeMessage struct{}

func (*fakeMessage) ProtoReflect() {}

func TestRefusals(t *testing.T) {
	const secret = "hunter2"
	ring, table := &Tree{}, map[string]any{}
	ring.Left, table[secret] = ring, table
	var shared *Tree
	for range 100 {
		shared = &Tree{shared, shared}
	}
	type Job struct{ Steps []struct{ run func() } }
	for _, c := range []struct {
		v    any
		want string
	}{
		{ring, "cycle"}, {table, "cycle"}, {shared, "over 16777216 bytes"}, {make([]struct{}, math.MaxInt), "too large"},
		{Job{}, "keypart.Job.Steps[].run: a func() cannot be part of a key"},
		{map[string]any{secret: make(chan int)}, "a chan int cannot"},
		{(*sql.Tx)(nil), "sql.Tx."}, {[]any{context.Background()}, "context."}, {&fakeMessage{}, "runtime/cacheproto"},
		{Handle{done: make(chan int)}, "does not bring the value back"},
		{Cents{1, 0}, "panic"},
	} {
		got, err := AppendAny([]byte("head"), c.v)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret) || string(got) != "head" {
			t.Errorf("%T: got %.20q, %v; want an error with %q", c.v, got, err, c.want)
		}
		if errors.Is(err, shape.ErrTooLarge) && strings.Contains(c.want, "cycle") {
			t.Errorf("%T: a cycle ran to the size limit", c.v)
		}
	}
}

func TestIsZero(t *testing.T) {
	var ring any
	ring = &ring
	for i, zero := range []bool{
		IsZero(0), IsZero(""), IsZero(UserID(0)), IsZero(false), IsZero([16]byte{}), IsZero((*int)(nil)), IsZero(new("")),
		IsZero[any](nil), IsZero[any](new(any(0))), IsZeroAny(Tree{}), IsZeroAny(nil), IsZero(time.Time{}),
		!IsZero(UserID(1 << 40)), !IsZero("0"), !IsZero(true), !IsZero(new(1)), !IsZero([16]byte{15: 1}), !IsZeroAny(ring), !IsZero(time.Local),
	} {
		if !zero {
			t.Errorf("case %d is wrong", i)
		}
	}
}

func allocations[T any](v T) float64 {
	buf := make([]byte, 0, 256)
	return testing.AllocsPerRun(100, func() { buf, _ = Append(buf[:0], v) })
}

func TestCommonPartsDoNotAllocate(t *testing.T) {
	type Email string
	id, name := UserID(1<<40), strings.Repeat("a:", 9)
	for i, n := range []float64{
		allocations(1 << 20), allocations(id), allocations(uint16(999)), allocations(name), allocations(Email(name)),
		allocations(true), allocations(1.5), allocations([16]byte{1}), allocations(noon),
		testing.AllocsPerRun(100, func() { _, _ = IsZero(id), IsZero(name) }),
	} {
		if n != 0 {
			t.Errorf("case %d allocates %v times", i, n)
		}
	}
}

func benchmarkPart[T any](b *testing.B, name string, v T) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		var buf []byte
		for b.Loop() {
			buf, _ = Append(buf[:0], v)
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	b.Run("strconv", func(b *testing.B) {
		var buf []byte
		for b.Loop() {
			buf = strconv.AppendInt(buf[:0], 4242, 10)
		}
	})
	benchmarkPart(b, "integer", UserID(4242))
	benchmarkPart(b, "string", "someone@example.com")
	benchmarkPart(b, "uuid", [16]byte{1})
	benchmarkPart(b, "struct", Filter{Org: 7, Name: new("ann"), Tags: []string{"a", "b"}})
}
