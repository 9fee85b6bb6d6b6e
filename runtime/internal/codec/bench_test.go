package codec

import (
	"encoding/json"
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
