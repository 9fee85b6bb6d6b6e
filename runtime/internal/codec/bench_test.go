package codec

import (
	"encoding/json"
	"math/big"
	"regexp"
	"testing"
	"time"
)

func TestDecodingAUserAllocatesTwice(t *testing.T) {
	c := must(Binary[*User]())
	for _, loc := range []*time.Location{time.UTC, time.Local, paris, time.FixedZone("X", 60)} {
		u := newUser(1)
		u.CreatedAt = u.CreatedAt.In(loc)
		data := encode(t, c, u)
		if n := testing.AllocsPerRun(100, func() { must(c.Decode(data)) }); n != 2 {
			t.Errorf("%v allocations in %v, want 2", n, loc)
		}
	}
}

func benchmarkCodec[T any](b *testing.B, v T) {
	for _, c := range []struct {
		name string
		Codec[T]
	}{{"binary", must(Binary[T]())}, {"json", must(JSON[T]())}} {
		data := encode(b, c.Codec, v)
		b.Run(c.name+"/decode", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(c.Decode(data))
			}
		})
		b.Run(c.name+"/append", func(b *testing.B) {
			b.ReportAllocs()
			var buf []byte
			for b.Loop() {
				buf = must(c.Append(buf[:0], v, noLimit))
			}
		})
	}
	b.Run("json.Marshal", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(json.Marshal(v))
		}
	})
}

func BenchmarkUser(b *testing.B)     { benchmarkCodec(b, newUser(42)) }
func BenchmarkUsers100(b *testing.B) { benchmarkCodec(b, newUsers(100)) }

// Some database drivers give every time a fixed zone.
func BenchmarkUsers100InAZone(b *testing.B) {
	users, zone := newUsers(100), time.FixedZone("", 3600)
	for i := range users {
		users[i].CreatedAt = users[i].CreatedAt.In(zone)
	}
	benchmarkBinary(b, "fixed", users)
}

func benchmarkBinary[T any](b *testing.B, name string, v T) {
	c := must(Binary[T]())
	data := encode(b, c, v)
	b.Run(name+"/decode", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(c.Decode(data))
		}
	})
	b.Run(name+"/append", func(b *testing.B) {
		b.ReportAllocs()
		var buf []byte
		for b.Loop() {
			buf = must(c.Append(buf[:0], v, 8<<20))
		}
		b.ReportMetric(float64(len(buf)), "bytes")
	})
}

func newTree(depth int) *Tree {
	if depth == 0 {
		return nil
	}
	return &Tree{"node", newTree(depth - 1), newTree(depth - 1)}
}

// These types could have a cycle, and the values have none.
func BenchmarkRecursive(b *testing.B) {
	benchmarkBinary(b, "tree127", newTree(7))
	benchmarkBinary(b, "any", map[string]any{"id": 1, "tags": []any{"a", "b"}, "owner": map[string]any{"name": "ann"}})
}

func BenchmarkOpaque(b *testing.B) {
	benchmarkBinary(b, "big", big.NewInt(1<<40))
	benchmarkBinary(b, "token", Token{text: "0123456789abcdef"})
	benchmarkBinary(b, "regexp", regexp.MustCompile(`^(\w+)@example\.com$`))
}

func BenchmarkCycle(b *testing.B) {
	benchmarkBinary(b, "order", &newOrders(1)[0])
	benchmarkBinary(b, "orders100", newOrders(100))
	benchmarkBinary(b, "dense200", newClub(200))
}
