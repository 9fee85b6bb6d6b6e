package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

// A Compressor is decor.Compressor.
type Compressor interface {
	Compress(dst, data []byte) []byte
	Decompress(data []byte, size int) ([]byte, error)
}

// Compressing pays for a value of at least leastToCompress bytes, if it saves an eighth of them.
const leastToCompress = 256

var errNoSize = errors.New("decompress: the value does not start with its size")

// Compressed returns c with compression. A value is its full size as a uvarint and then its
// compressed form, or 0 and then itself. Decode refuses one whose full size is over limit.
//
// The fingerprint is another than c's, so a reader without compression takes it as a miss.
func (c *Converter) Compressed(compressor Compressor, limit int) *Converter {
	return newConverter(c.typ, &compressedForm{c.form, compressor, limit}, xxhash.Sum64String(fmt.Sprintf("zstd 1 %x", c.fingerprint)))
}

type compressedForm struct {
	inner      form
	compressor Compressor
	limit      int
}

func (c *compressedForm) write(dst []byte, v unsafe.Pointer, limit int) []byte {
	plain := c.inner.write(append(dst, 0), v, limit)
	data := plain[len(dst)+1:]
	if len(data) < leastToCompress {
		return plain
	}
	small := c.compressor.Compress(binary.AppendUvarint(nil, uint64(len(data))), data)
	if len(small) > len(data)/8*7 {
		return plain
	}
	return append(dst, small...)
}

func (c *compressedForm) read(data string, into unsafe.Pointer) {
	bytes := unsafe.Slice(unsafe.StringData(data), len(data)) // only read
	size, n := binary.Uvarint(bytes)
	switch {
	case n <= 0:
		shape.Fail(errNoSize)
	case size == 0:
		c.inner.read(data[n:], into)
	case size > uint64(c.limit):
		shape.Fail(fmt.Errorf("decompress: %w", tooLarge(c.limit)))
	default:
		whole, err := c.compressor.Decompress(bytes[n:], int(size))
		if err != nil {
			shape.Fail(fmt.Errorf("decompress: %w", err))
		}
		c.inner.read(Freeze(whole), into)
	}
}
