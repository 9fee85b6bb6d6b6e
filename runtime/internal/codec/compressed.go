package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// A Compressor is decor.Compressor.
type Compressor interface {
	Compress(dst, data []byte) []byte
	Decompress(data []byte, size int) ([]byte, error)
}

// Compressing pays for a value of at least leastToCompress bytes, if it saves an eighth of them.
const leastToCompress = 256

var errNoSize = errors.New("decompress: the value does not start with its size")

// Compressed returns inner with compression. A value is its full size as a uvarint and then its
// compressed form, or 0 and then itself. Decode refuses one whose full size is over limit.
//
// The fingerprint is another than inner's, so a reader without compression takes it as a miss.
func Compressed[T any](inner Codec[T], compressor Compressor, limit int) Codec[T] {
	return &compressedCodec[T]{inner, compressor, limit}
}

type compressedCodec[T any] struct {
	inner      Codec[T]
	compressor Compressor
	limit      int
}

func (c *compressedCodec[T]) Fingerprint() uint64 {
	return xxhash.Sum64String(fmt.Sprintf("zstd 1 %x", c.inner.Fingerprint()))
}

func (c *compressedCodec[T]) Append(dst []byte, v T, limit int) ([]byte, error) {
	plain, err := c.inner.Append(append(dst, 0), v, limit)
	if err != nil {
		return dst, err
	}
	data := plain[len(dst)+1:]
	if len(data) < leastToCompress {
		return plain, nil
	}
	small := c.compressor.Compress(binary.AppendUvarint(nil, uint64(len(data))), data)
	if len(small) > len(data)/8*7 {
		return plain, nil
	}
	return append(dst, small...), nil
}

func (c *compressedCodec[T]) Decode(data string) (v T, err error) {
	bytes := unsafe.Slice(unsafe.StringData(data), len(data)) // only read
	size, n := binary.Uvarint(bytes)
	switch {
	case n <= 0:
		return v, errNoSize
	case size == 0:
		return c.inner.Decode(data[n:])
	case size > uint64(c.limit):
		return v, fmt.Errorf("decompress: %w", tooLarge(c.limit))
	}
	whole, err := c.compressor.Decompress(bytes[n:], int(size))
	if err != nil {
		return v, fmt.Errorf("decompress: %w", err)
	}
	return c.inner.Decode(Freeze(whole))
}
