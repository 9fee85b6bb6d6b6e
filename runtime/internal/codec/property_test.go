package codec

import (
	"flag"
	"math/big"
	"net/netip"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line can override.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func anyTime() *rapid.Generator[time.Time] {
	zones := rapid.SampledFrom([]*time.Location{time.UTC, time.Local, paris, time.FixedZone("X", -90)})
	return rapid.Custom(func(t *rapid.T) time.Time {
		return time.Unix(rapid.Int64Range(-1<<40, 1<<40).Draw(t, "s"), rapid.Int64Range(0, 1e9-1).Draw(t, "ns")).In(zones.Draw(t, "zone"))
	})
}

func anyDynamic(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Int64().AsAny(), rapid.Uint8().AsAny(), rapid.Float32().AsAny(), rapid.String().AsAny(),
		anyTime().AsAny(), rapid.Make[*Circle]().AsAny(), rapid.Make[map[int8][]string]().AsAny(),
	}
	if depth > 0 {
		inner := anyDynamic(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

type Plain struct {
	B     bool
	I8    int8
	I16   int16
	I32   int32
	I     int
	U     uint
	U16   uint16
	U64   uint64
	F32   float32
	F64   float64
	S     string
	Bytes []byte
	Grid  [2][3]int32
	Lists []struct{ A, B []string }
	Refs  []*struct {
		Tags []string
		Next *int16
	}
	Table map[string]map[uint8]*bool
}

func TestAnyValueComesBackWhole(t *testing.T) {
	type Wide struct {
		Plain
		keyed map[[2]int8][]**string
		times []time.Time
		value any
		big   *big.Int
		addr  netip.Addr
	}
	rapid.Check(t, func(t *rapid.T) {
		whole(t, Wide{
			Plain: rapid.Make[Plain]().Draw(t, "plain"),
			keyed: rapid.Make[map[[2]int8][]**string]().Draw(t, "keyed"),
			times: rapid.SliceOf(anyTime()).Draw(t, "times"),
			value: anyDynamic(3).Draw(t, "value"),
			big:   new(big.Int).SetBytes(append(rapid.SliceOf(rapid.Byte()).Draw(t, "big"), 1)),
			addr:  netip.AddrFrom16(rapid.Make[[16]byte]().Draw(t, "addr")),
		})
	})
}

func TestAnyPlainValueComesBackFromJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { wholeInJSON(t, rapid.Make[Plain]().Draw(t, "plain")) })
}
