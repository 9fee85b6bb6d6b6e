package codec

import (
	"container/ring"
	"crypto/x509"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// stored returns a copy of v, and whether any of it went by fields.
func stored[T any](t failer, v T) (back T, fields bool) {
	t.Helper()
	c := must(Binary[T]())
	data := encode(t, c, v)
	return must(c.Decode(data)), strings.Contains(data, varint(byFields))
}

func wholeBy[T any](t *testing.T, wantFields bool, values ...T) {
	t.Helper()
	for _, v := range values {
		back, fields := stored(t, v)
		wantEqual(t, back, v)
		if fields != wantFields {
			t.Errorf("%#v: stored by fields is %t", v, fields)
		}
	}
}

// Decimal writes 1.50 as 1.5, and its Equal method agrees.
type Decimal struct {
	digits *big.Int
	scale  int
}

func (d Decimal) rat() *big.Rat {
	return new(big.Rat).SetFrac(d.digits, big.NewInt(int64(math.Pow10(d.scale))))
}

func (d Decimal) Equal(o Decimal) bool { return d.rat().Cmp(o.rat()) == 0 }

func (d Decimal) MarshalText() ([]byte, error) {
	scale, _ := d.rat().FloatPrec()
	return []byte(d.rat().FloatString(scale)), nil
}

func (d *Decimal) UnmarshalText(text []byte) error {
	units, fraction, _ := strings.Cut(string(text), ".")
	d.digits, d.scale = new(big.Int), len(fraction)
	return d.digits.UnmarshalText([]byte(units + fraction))
}

func TestWhatAMarshalerLosesIsStoredByFields(t *testing.T) {
	type Private struct{ Shown, hidden int }
	noon := time.Date(2024, 7, 1, 12, 0, 0, 0, time.UTC)
	wholeBy(t, true, some(0))
	wholeBy(t, true, some(""), some("\xff"))
	wholeBy(t, true, some(Private{1, 2}))
	wholeBy(t, true, some(noon.In(paris)))
	wholeBy(t, true, some[any](1))
	wholeBy(t, true, some(some(0)))
	wholeBy(t, true, map[Option[int]]bool{{}: false, some(0): true})
	wholeBy(t, true, Decimal{big.NewInt(150), 2})
	wantTrue(t, math.Signbit(copyOf(t, Option[float64]{value: math.Copysign(0, -1)}).value))
	exactLimit(t, must(Binary[Option[int]]()), some(0))

	wholeBy(t, false, Option[int]{}, some(7))
	wholeBy(t, false, some(noon))
	wholeBy(t, false, some(map[string][]float64{"a": {1}, "b": {}, "c": nil}))
	wholeBy(t, false, some(netip.MustParseAddr("fe80::1%eth0")))
	wholeBy(t, false, Decimal{big.NewInt(15), 1})
}

func TestFormsThatNoCallerCanTellApartKeepTheMarshaler(t *testing.T) {
	_, zero := stored(t, Decimal{new(big.Int).Sub(big.NewInt(5), big.NewInt(5)), 0})
	_, ratio := stored(t, some(new(big.Rat).SetInt64(3)))
	wantTrue(t, !zero, !ratio)
}

func TestAnyOptionComesBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole(t, Option[Plain]{rapid.Make[Plain]().Draw(t, "plain"), rapid.Bool().Draw(t, "present")})
	})
}

// Price drops its note, and points into a table.
type Price struct {
	currency *string
	note     string
}

var euro = new("EUR")

func (Price) MarshalText() ([]byte, error)  { return []byte(*euro), nil }
func (p *Price) UnmarshalText([]byte) error { p.currency = euro; return nil }

// Chain drops its links.
type Chain struct{ first *chainLink }

type chainLink struct{ next *chainLink }

func newLoop() *chainLink {
	l := new(chainLink)
	l.next = l
	return l
}

func (Chain) MarshalText() ([]byte, error) { return nil, nil }
func (*Chain) UnmarshalText([]byte) error  { return nil }

func TestALossThatFieldsCannotMendIsRefused(t *testing.T) {
	type Row struct {
		Token Token
		Price Price
		Chain Chain
	}
	wantError(t, appendError(Row{Token: Token{secret, func() {}}}), "codec.Row.Token: the text marshaler of codec.Token does not bring back Token.hook")
	wantError(t, appendError(Row{Price: Price{euro, secret}}), "codec.Row.Price: the text marshaler of codec.Price does not bring back Price.note")
	wantError(t, appendError(Row{Chain: Chain{newLoop()}}), "a cycle inside an opaque type")
	wantError(t, jsonError(some(0)), "would not come back")
	wantTrue(t, copyOf(t, Price{currency: euro}).currency == euro)
	wantError(t, decodeError[Token](varint(byFields)+"\x00"), "malformed")
	wantError(t, decodeError[big.Int](varint(byFields)+"\x00\x00"), "malformed")
}

// Wheel has a cycle that its marshaler rebuilds.
type Wheel struct {
	hub    *ring.Ring
	spokes int
}

func (w Wheel) MarshalBinary() ([]byte, error) { return []byte{byte(w.spokes)}, nil }
func (w *Wheel) UnmarshalBinary(b []byte) error {
	*w = Wheel{ring.New(int(b[0])), int(b[0])}
	return nil
}

func TestAMarshalerMayRebuildACycle(t *testing.T) {
	wholeBy(t, false, Wheel{ring.New(100), 100})
}

// Without the search for a cycle, this overflows the stack.
func TestAMarshalerIsNotSentRoundACycle(t *testing.T) {
	type Parent struct {
		Children map[string][]struct{ Parent Option[*Parent] }
	}
	p := new(Parent)
	p.Children = map[string][]struct{ Parent Option[*Parent] }{"a": {{some(p)}}}
	wantError(t, appendError(p), "Parent: the value has a cycle inside the opaque type codec.Option[")
	wantError(t, appendError(some[any](newRing(3))), "a cycle inside the opaque type")
	wholeBy(t, false, some(newDiamond()))
}

func TestStandardTypesComeBackWhole(t *testing.T) {
	wholeBy(t, false, net.IP{1, 2, 3, 4}, net.ParseIP("1.2.3.4"), net.IP{1})
	wholeBy(t, false, netip.Addr{}, netip.MustParseAddr("::ffff:1.2.3.4%a"), netip.IPv4Unspecified())
	wholeBy(t, false, netip.AddrPortFrom(netip.Addr{}, 80), netip.MustParseAddrPort("[fe80::1%a]:0"))
	wholeBy(t, false, netip.PrefixFrom(netip.IPv6Loopback(), 200), netip.MustParsePrefix("10.1.2.3/8"))
	wholeBy(t, false, url.URL{Host: "a b", ForceQuery: true, User: url.UserPassword("", "")})
	wholeBy(t, false, slog.LevelWarn+1, slog.Level(math.MinInt))
	wholeBy(t, false, must(x509.ParseOID("1.2.840")))
	wholeBy(t, false, rand.NewPCG(1, 2))
	wholeBy(t, false, regexp.MustCompile(`(?i)^(\pL+)@.*$`))

	level := new(slog.LevelVar)
	level.Set(slog.LevelError + 2)
	wholeBy(t, false, level)

	random := rand.NewChaCha8([32]byte{1})
	must(random.Read(make([]byte, 3)))
	wantEqual(t, copyOf(t, random).Uint64(), random.Uint64())

	longest := regexp.MustCompile("a|ab")
	longest.Longest()
	wholeBy(t, true, longest, regexp.MustCompilePOSIX("^a|ab"))
	wantEqual(t, copyOf(t, longest).FindString("ab"), "ab")
}

// The encoder does not read these back, so this test stands in for that.
func TestBigNumbersLoseNothing(t *testing.T) {
	show := func(f *big.Float) string { return fmt.Sprint(f.Text('p', 0), f.Prec(), f.Mode(), f.Acc()) }
	rapid.Check(t, func(t *rapid.T) {
		f := new(big.Float).SetPrec(rapid.UintRange(0, 300).Draw(t, "precision")).SetMode(big.RoundingMode(rapid.IntRange(0, 5).Draw(t, "mode")))
		x := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.Inf(-1), math.Copysign(0, -1)})).Draw(t, "x")
		f.Quo(big.NewFloat(x), big.NewFloat(3))
		wantEqual(t, show(copyOf(t, f)), show(f))

		r := big.NewRat(rapid.Int64().Draw(t, "a"), rapid.Int64Min(1).Draw(t, "b"))
		wantEqual(t, copyOf(t, r).String(), r.String())
		wantEqual(t, copyOf(t, r.Num()).String(), r.Num().String())
	})
}
