// Package zstd is what generated code names for the compress option. Applications do not use it.
package zstd

import (
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/cachegen/cachegen/runtime/decor"
)

// Codec compresses with Zstandard. Its output is a stored format.
var Codec decor.Compressor = compressor{}

type compressor struct{}

// Neither starts a goroutine for EncodeAll and DecodeAll, and neither fails with these options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		// An entry has a checksum of its own.
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

var errSize = errors.New("it does not have the size that was stored with it")

func (compressor) Compress(dst, data []byte) []byte { return encoder().EncodeAll(data, dst) }

func (compressor) Decompress(data []byte, size int) ([]byte, error) {
	// The decoder stops at the capacity. The little to spare lets it use its faster code.
	whole, err := decoder().DecodeAll(data, make([]byte, 0, size+16))
	if err == nil && len(whole) != size {
		err = errSize
	}
	return whole, err
}
