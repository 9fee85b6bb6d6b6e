package codec

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"
)

func wholeInJSON[T any](t failer, v T) {
	t.Helper()
	c, err := JSON[T]()
	if err != nil {
		t.Fatalf("%v", err)
	}
	wantEqual(t, through(t, c, v), v)
}

func TestJSONValuesComeBackWhole(t *testing.T) {
	type (
		base  struct{ ID int }
		Extra struct{ Note string }
		Row   struct {
			base
			*Extra
			sync.Mutex
			Tags  []string `json:"tags,omitzero"`
			Count int      `json:",string,omitempty"`
			Raw   json.RawMessage
		}
	)
	wholeInJSON(t, newUsers(2))
	wholeInJSON(t, (*User)(nil))
	wholeInJSON(t, &Row{base: base{1}, Extra: &Extra{"n"}, Tags: []string{}, Count: 2, Raw: json.RawMessage(`{"a":"<"}`)})
	wholeInJSON(t, map[netip.Addr]*big.Int{netip.MustParseAddr("::1"): big.NewInt(1<<53 + 1)})
	wholeInJSON(t, [][]byte{nil, {}, {255}})
	wholeInJSON(t, struct{ time.Time }{time.Unix(1, 1).UTC()})

	ip := net.IP{10, 0, 0, 1}
	wantEqual(t, through(t, must(JSON[net.IP]()), ip).Equal(ip), true)
	at := time.Date(2024, 7, 1, 9, 30, 0, 5, paris)
	wantEqual(t, through(t, must(JSON[time.Time]()), at).Format(time.RFC3339Nano), "2024-07-01T09:30:00.000000005+02:00")
}

func TestJSONIsOnePrintableLine(t *testing.T) {
	const text = "é<\n\x7f\u0085\U000e0001\ufffd"
	wantEqual(t, encode(t, must(JSON[string]()), text), `"é<\n\u007f\u0085\udb40\udc01`+"\ufffd\"")
	wholeInJSON(t, text)
}

func TestJSONLeavesOutTaggedFields(t *testing.T) {
	type Account struct {
		Name     string
		Password string `cache:"-"`
		Done     func() `cache:"-" json:"-"`
	}
	accounts := map[string]*Account{"a": {"ann", secret, func() {}}}
	wantEqual(t, encode(t, must(JSON[map[string]*Account]()), accounts), `{"a":{"Name":"ann","Password":""}}`)
	wantEqual(t, accounts["a"].Password, secret)
}

type oneWay int

func (oneWay) MarshalJSON() ([]byte, error) { return []byte("0"), nil }

func TestJSONRefusesTypes(t *testing.T) {
	type (
		Private struct{ n int }
		Dropped struct {
			N int `json:"-"`
		}
		Merged struct {
			Tags []string `json:"tags,omitempty"`
		}
		Base  struct{ ID int }
		Clash struct {
			Base
			Key int `json:"ID"`
		}
		Stamped struct {
			time.Time
			Note string
		}
		Hook struct {
			Done func() `cache:"-"`
		}
		Self struct{ *Self }
		Date time.Time
	)
	wantEqual(t, Private{1}.n, 1)
	wantError(t, errorOf(JSON[[]Private]()), "value[].n: JSON leaves this field out")
	wantError(t, errorOf(JSON[*Dropped]()), "codec.Dropped.N: JSON leaves")
	wantError(t, errorOf(JSON[Merged]()), "codec.Merged.Tags: omitempty")
	wantError(t, errorOf(JSON[Clash]()), "codec.Clash.Key: its JSON name is also that of codec.Clash.Base.ID")
	wantError(t, errorOf(JSON[Stamped]()), "codec.Stamped.Time: its MarshalJSON")
	wantError(t, errorOf(JSON[Hook]()), "add the tag `json:\"-\"`")
	wantError(t, errorOf(JSON[Self]()), "embedded in itself")
	wantError(t, errorOf(JSON[Date]()), "codec.Date.wall")
	wantError(t, errorOf(JSON[map[string]any]()), "value[]: JSON does not bring back")
	wantError(t, errorOf(JSON[map[float64]int]()), "map keys")
	wantError(t, errorOf(JSON[complex64]()), "complex64")
	wantError(t, errorOf(JSON[oneWay]()), "no UnmarshalJSON")
	wantError(t, errorOf(JSON[*fakeMessage]()), "does not bring back")
	wantError(t, errorOf(JSON[chan int]()), "cannot be cached")
}

func jsonError[T any](v T) error { return errorOf(must(JSON[T]()).Append(nil, v, 1<<20)) }

type redacted string

func (redacted) MarshalText() ([]byte, error)    { return []byte("***"), nil }
func (r *redacted) UnmarshalText(b []byte) error { *r = redacted(b); return nil }

func TestJSONRefusesValues(t *testing.T) {
	ring := &Tree{}
	ring.Left = ring
	wantError(t, jsonError(&User{Tags: []string{secret + "\xff"}}), "codec.User.Tags[] would not come back")
	wantError(t, jsonError(map[string]int{secret + "\xff": 1}), "value[key] would not")
	wantError(t, jsonError(new([]int)), "would not")
	wantError(t, jsonError(redacted(secret)), "would not")
	wantError(t, jsonError(json.RawMessage(`[1, 2]`)), "would not")
	wantError(t, jsonError(json.RawMessage("\"\xff\"")), "would not")
	wantError(t, jsonError(time.Unix(0, 0).In(time.FixedZone("", 3601))), "would not")
	wantError(t, jsonError(math.NaN()), "cannot write")
	wantError(t, jsonError(ring), "codec.Tree.Left: the value has a cycle, which JSON cannot hold")
	wantError(t, jsonError(newRing(3*maxDepth)), "which JSON cannot hold")
	wantError(t, jsonError(big.NewFloat(1.5)), "would not") // it would come back with another precision
	wantError(t, jsonError(Token{text: "panic"}), "panic")

	c := must(JSON[[]int]())
	for _, data := range []string{"", "[1] ", "[1]2", `["` + secret + `"]`} {
		wantError(t, errorOf(c.Decode(data)), "decode []int")
	}
}

type jsonMarshal struct{}

func (jsonMarshal) Marshal(v any) ([]byte, error)      { return json.Marshal(v) }
func (jsonMarshal) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }

// strictMarshal takes only a *Tree, as protobuf takes only a message, and overwrites its input.
type strictMarshal struct{}

func (strictMarshal) Marshal(v any) ([]byte, error) {
	if label := v.(*Tree).Label; label != "fail" {
		return []byte(label), nil
	}
	return nil, errSecret
}

func (strictMarshal) Unmarshal(data []byte, v any) error {
	v.(*Tree).Label = string(data)
	clear(data)
	return nil
}

func TestCustom(t *testing.T) {
	wantEqual(t, through(t, Custom[[]*User](jsonMarshal{}), newUsers(2)), newUsers(2))
	type Ref *User
	wantEqual(t, through(t, Custom[Ref](jsonMarshal{}), newUser(1)), Ref(newUser(1)))

	c := Custom[*Tree](strictMarshal{})
	for _, tree := range []*Tree{nil, {}, {Label: "-"}} {
		wantEqual(t, through(t, c, tree), tree)
	}
	data := strings.Clone("+kept")
	must(c.Decode(data))
	wantEqual(t, data, "+kept")

	_, err := c.Append(nil, &Tree{Label: "fail"}, noLimit)
	wantError(t, err, "codec.strictMarshal.Marshal failed")
	wantEqual(t, errors.Is(err, errSecret), true)
	wantError(t, errorOf(c.Decode("")), "malformed")
	wantError(t, errorOf(Custom[int](strictMarshal{}).Append(nil, 1, noLimit)), "panic")
	wantError(t, errorOf(Custom[int](nil).Decode("1")), "panic")
}
