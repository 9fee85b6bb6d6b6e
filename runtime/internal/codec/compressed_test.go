package codec

import (
	"errors"
	"strings"
	"testing"
)

// fixedCompressor shrinks anything to size bytes, and remembers one value. Package zstd has the tests with the real one.
type fixedCompressor struct {
	size  int
	whole string
	calls int
	err   error
}

func (c *fixedCompressor) Compress(dst, data []byte) []byte {
	c.calls++
	c.whole = string(data)
	return append(dst, make([]byte, c.size)...)
}

func (c *fixedCompressor) Decompress([]byte, int) ([]byte, error) {
	c.calls++
	return []byte(c.whole), c.err
}

// textOf returns a string that is stored in size bytes.
func textOf(size int) string { return strings.Repeat("x", size-len(varint(uint64(size)))) }

func TestAValueIsCompressedOnlyWhereThatPays(t *testing.T) {
	for _, c := range []struct{ size, shrunk, want int }{
		{255, 1, 1 + 255}, {256, 1, 2 + 1}, {800, 698, 700}, {800, 699, 1 + 800}, {800, 900, 1 + 800},
	} {
		codec, text := Compressed(must(Binary[string]()), &fixedCompressor{size: c.shrunk}, 800), textOf(c.size)
		if got := len(encode(t, codec, text)); got != c.want {
			t.Errorf("%d bytes that shrink to %d are stored in %d, want %d", c.size, c.shrunk, got, c.want)
		}
		wantEqual(t, through(t, codec, text), text)
	}
}

func TestTheLimitIsOnTheFullSize(t *testing.T) {
	compressor := &fixedCompressor{size: 1}
	c := Compressed(must(Binary[string]()), compressor, 800)
	dst, err := c.Append([]byte("head"), textOf(801), 800)
	wantTrue(t, errors.Is(err, ErrTooLarge), string(dst) == "head")
	for _, size := range []uint64{801, 1 << 40, 1<<64 - 1} {
		wantTrue(t, errors.Is(errorOf(c.Decode(varint(size)+"\x00")), ErrTooLarge))
	}
	wantEqual(t, compressor.calls, 0)
}

func TestDamagedCompressedValues(t *testing.T) {
	c := Compressed(must(Binary[string]()), &fixedCompressor{err: errors.New("bad frame")}, 800)
	for data, want := range map[string]string{
		"": "start with its size", "\x80": "start with its size", strings.Repeat("\xff", 11): "start with its size",
		"\x00": "ends early", "\x00\x00\x00": "after the value", "\x05frame": "decompress: bad frame",
	} {
		wantError(t, errorOf(c.Decode(data)), want)
	}
}

func TestCompressionChangesTheFingerprint(t *testing.T) {
	text, number := must(Binary[string]()), must(Binary[int]())
	got := Compressed(text, nil, 1).Fingerprint()
	wantTrue(t, got != text.Fingerprint(), got != Compressed(number, nil, 1).Fingerprint(), got == Compressed(text, nil, 2).Fingerprint())
}
