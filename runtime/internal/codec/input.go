package codec

import (
	"errors"
	"math"
	"time"

	"github.com/cachegen/cachegen/runtime/internal/shape"
)

var (
	errTruncated = errors.New("the data ends early or has a wrong length")
	errTrailing  = errors.New("there is data after the value")
	errMalformed = errors.New("the data is malformed")
	errRange     = errors.New("a number does not fit its type")
)

// decoder reads one value into zeroed memory. It reports errors through shape.Fail.
type decoder struct {
	data string
	pos  int
	// unclaimed is how much input no allocation has been justified by yet. Comparing a length
	// with the rest of the input would not do: every level of a nested value could claim it all.
	unclaimed int
	depth     int
	siblings  int          // elements left in the slice being read
	spare     []string     // backing for the string slices of those elements
	graph     *graphReader // nil in the tree form

	lastZone     zoneKey
	lastLocation *time.Location
}

// claim justifies allocating n values that each take at least size bytes of input.
func (d *decoder) claim(n, size int) {
	if size > 1 && n > 1 && n > d.unclaimed/size || n*size > d.unclaimed {
		shape.Fail(errTruncated)
	}
	d.unclaimed -= n * size
}

func (d *decoder) take(n int) string {
	rest := d.data[d.pos:]
	if n > len(rest) {
		shape.Fail(errTruncated)
	}
	d.pos += n
	return rest[:n]
}

func (d *decoder) byte() byte {
	if d.pos >= len(d.data) {
		shape.Fail(errTruncated)
	}
	b := d.data[d.pos]
	d.pos++
	return b
}

func (d *decoder) flag() bool {
	b := d.byte()
	if b > 1 {
		shape.Fail(errMalformed)
	}
	return b == 1
}

// uvarint reads a number that is at most limit.
func (d *decoder) uvarint(limit uint64) uint64 {
	var n uint64
	data, pos := d.data, d.pos
	for shift := uint(0); ; shift += 7 {
		if uint(pos) >= uint(len(data)) {
			shape.Fail(errTruncated)
		}
		b := data[pos]
		pos++
		n |= uint64(b&0x7f) << (shift & 63)
		if shift == 63 && b > 1 {
			shape.Fail(errRange)
		}
		if b < 0x80 {
			break
		}
	}
	if n > limit {
		shape.Fail(errRange)
	}
	d.pos = pos
	return n
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func (d *decoder) count() int { return int(d.uvarint(math.MaxInt)) }

// length starts a slice or map. It is -1 for nil.
func (d *decoder) length() int { return d.count() - 1 }

func (d *decoder) string() string {
	return d.take(d.count())
}

// shortString reads a string into s if its length takes one byte. Unlike string it is inlined, so
// the loops that read most strings try it first.
func (d *decoder) shortString(s *string) bool {
	if uint(d.pos) >= uint(len(d.data)) {
		return false
	}
	n := int(d.data[d.pos])
	end := d.pos + 1 + n
	if n >= 0x80 || end > len(d.data) {
		return false
	}
	*s, d.pos = d.data[d.pos+1:end], end
	return true
}

func littleEndian32(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func littleEndian64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
