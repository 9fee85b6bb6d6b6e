package zstd

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/cachegen/cachegen/runtime/internal/codec"
)

const limit = 1 << 20

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func plain[T any]() typed[T]      { return binaryOf[T]() }
func compressed[T any]() typed[T] { return typed[T]{plain[T]().Compressed(Codec, limit)} }

func encode[T any](c typed[T], v T) string { return string(must(c.Append(nil, v, limit))) }

type Product struct {
	ID                       int64
	SKU, Name, URL, Describe string
	Cents                    int
	Tags                     []string
	Updated                  time.Time
}

// catalogue has random identifiers, prices and times, and random words from a small vocabulary.
func catalogue(n int) []Product {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := strings.Fields(`oak steel linen wool glass walnut brass cotton table chair lamp shelf rug mirror desk stool
		small large round square folding classic modern rustic grey white black green with and for the kitchen garden office
		bedroom finish frame legs drawer cover washable handmade sturdy light easy assemble warranty years delivery`)
	words := func(n int) []string {
		list := make([]string, n)
		for i := range list {
			list[i] = vocabulary[random.IntN(len(vocabulary))]
		}
		return list
	}
	products := make([]Product, n)
	for i := range products {
		name := words(3)
		products[i] = Product{
			ID: int64(100_000 + i), SKU: fmt.Sprintf("%012x", random.Uint64()>>16), Name: strings.Join(name, " "),
			URL: "https://shop.example.com/products/" + strings.Join(name, "-"), Describe: strings.Join(words(16), " "),
			Cents: random.IntN(100_000), Tags: words(3), Updated: time.Unix(1_700_000_000+random.Int64N(1e7), 0).UTC(),
		}
	}
	return products
}

func TestAListComesBackFromUnderHalfItsSize(t *testing.T) {
	list, c := catalogue(1015), compressed[[]Product]()
	full, small := len(encode(plain[[]Product](), list)), len(encode(c, list))
	t.Logf("%d bytes are stored in %d: %.2f times smaller", full, small, float64(full)/float64(small))
	if small > full/2 {
		t.Errorf("%d bytes are stored in %d", full, small)
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if got, err := c.Decode(encode(c, list)); err != nil || !reflect.DeepEqual(got, list) {
				t.Errorf("the list came back changed, with error %v", err)
			}
		})
	}
	wg.Wait()
}

func TestSmallAndIncompressibleValuesStayPlain(t *testing.T) {
	noise := make([]byte, 10_000)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	c := compressed[string]()
	for _, v := range []string{"", strings.Repeat("a", 253), string(noise)} {
		if data := encode(c, v); data != "\x00"+encode(plain[string](), v) || must(c.Decode(data)) != v {
			t.Errorf("a string of %d bytes is stored in %d, or came back changed", len(v), len(data))
		}
	}
}

func TestAValueOfExactlyTheLimitComesBack(t *testing.T) {
	c, v := compressed[string](), strings.Repeat("a", limit-3)
	if must(c.Decode(encode(c, v))) != v {
		t.Error("it came back changed")
	}
	if _, err := c.Append(nil, v+"a", limit); !errors.Is(err, codec.ErrTooLarge) {
		t.Errorf("one byte more gives %v", err)
	}
}

func withSize(size int, frame []byte) string {
	return string(append(binary.AppendUvarint(nil, uint64(size)), frame...))
}

// streamed returns a frame of n zeros whose header does not say its size.
func streamed(n int) []byte {
	var frame strings.Builder
	w := must(zstd.NewWriter(&frame, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)))
	must(w.Write(make([]byte, n)))
	must(0, w.Close())
	return []byte(frame.String())
}

func TestWrongSizesAreRefusedWithLittleMemory(t *testing.T) {
	const vast = 32 << 20
	c := compressed[string]()
	must(c.Decode(encode(c, strings.Repeat("a", 1000)))) // the decoder's own tables are made once
	sized, small := Codec.Compress(nil, make([]byte, vast)), Codec.Compress(nil, []byte(encode(plain[string](), strings.Repeat("a", 998))))
	must(c.Decode(withSize(1000, small)))
	for name, data := range map[string]string{
		"a size over the limit":          withSize(vast, sized),
		"a frame that says it is larger": withSize(1000, sized),
		"a frame that does not say":      withSize(1000, streamed(vast)),
		"many frames":                    withSize(1000, []byte(strings.Repeat(string(small), vast/1000))),
		"a byte more":                    withSize(999, small),
		"a byte less":                    withSize(1001, small),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := c.Decode(data)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || allocated > limit {
			t.Errorf("%s: allocated %d bytes, with error %v", name, allocated, err)
		}
	}
}

// A changed byte may give another value: it is the entry's checksum that finds that.
func TestDamageNeverPanics(t *testing.T) {
	c := compressed[[]Product]()
	data := encode(c, catalogue(5))
	if data[0] == 0 {
		t.Fatal("the sample is not compressed")
	}
	for i := range len(data) {
		if _, err := c.Decode(data[:i]); err == nil {
			t.Errorf("%d bytes of %d were read", i, len(data))
		}
		for _, flip := range []byte{1, 0x10, 0xff} {
			checkDecode(t, data[:i]+string([]byte{data[i] ^ flip})+data[i+1:])
		}
	}
	if _, err := c.Decode(data + "more"); err == nil {
		t.Error("data after the frame was read")
	}
}

func checkDecode(t *testing.T, data string) {
	if v, err := compressed[[]Product]().Decode(data); err != nil && v != nil {
		t.Errorf("got a value beside the error %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(compressed[[]Product](), catalogue(5)))
	f.Add(encode(compressed[[]Product](), nil))
	f.Fuzz(checkDecode)
}

// The sample is only read, since another version of the library may write other bytes.
func TestTheFrozenSampleIsRead(t *testing.T) {
	var fingerprint uint64
	var data string
	must(fmt.Sscanf(string(must(os.ReadFile("../../../testdata/frozen/values_zstd.txt"))), "%x %q", &fingerprint, &data))
	c, want := compressed[[]string](), strings.Fields(strings.Repeat("the quick brown fox jumps over the lazy dog ", 20))
	if got, err := c.Decode(data); err != nil || !reflect.DeepEqual(got, want) || c.Fingerprint() != fingerprint {
		t.Errorf("got %q, %v; today's sample is\n%016x %+q", got, err, c.Fingerprint(), encode(c, want))
	}
}

func TestOnlyThisPackageLinksTheLibrary(t *testing.T) {
	for pkg, want := range map[string]bool{".": true, "..": false, "../../cache": false, "../../../examples/quickstart": false} {
		linked := must(exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output())
		if got := strings.Contains(string(linked), "github.com/klauspost/compress"); got != want {
			t.Errorf("%s links the library: %t", pkg, got)
		}
	}
}

func BenchmarkList(b *testing.B) {
	list := catalogue(1015)
	for name, c := range map[string]typed[[]Product]{"plain": plain[[]Product](), "zstd": compressed[[]Product]()} {
		data := encode(c, list)
		b.Run(name+"/decode", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(c.Decode(data))
			}
		})
		b.Run(name+"/append", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(c.Append(nil, list, limit))
			}
			b.ReportMetric(float64(len(data)), "bytes")
		})
	}
}

// typed is a Converter that knows its type.
type typed[T any] struct{ *codec.Converter }

func binaryOf[T any]() typed[T] { return typed[T]{must(codec.NewBinary(reflect.TypeFor[T]()))} }

func (c typed[T]) Append(dst []byte, v T, limit int) ([]byte, error) {
	return c.Converter.Append(dst, &v, limit)
}
func (c typed[T]) Decode(data string) (T, error) { return codec.Decode[T](c.Converter, data) }
