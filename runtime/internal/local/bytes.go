package local

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"time"

	"github.com/allegro/bigcache/v3"

	"github.com/cachegen/cachegen/runtime/internal/codec"
	"github.com/cachegen/cachegen/runtime/internal/entry"
	"github.com/cachegen/cachegen/runtime/internal/policy"
)

// MinBytes is the smallest cap that bigcache can keep.
const MinBytes = 1 << 20

// A record is a header, the times of an in-process entry if it has them, its targets and its payload.
const (
	headerLen = 3*8 + 4 + 1 + 1
	timesLen  = 3 * 8
)

// Bytes keeps encoded records in bigcache.
type Bytes struct {
	cache   *bigcache.BigCache
	largest int
}

type hasher struct{ seed maphash.Seed }

func (h hasher) Sum64(key string) uint64 { return maphash.String(h.seed, key) }

// NewBytes returns a table that grows to at most limit bytes. It starts no goroutine.
func NewBytes(limit int) (*Bytes, error) {
	mebibytes := max(limit/8*7>>20, 1) // bigcache does not count its maps
	shards := max(16, 1<<bits.Len(uint(mebibytes/32)))
	cache, err := bigcache.New(context.Background(), bigcache.Config{
		Shards:           shards,
		LifeWindow:       policy.Forever, // 0 would mean a second; records carry their own deadlines
		MaxEntrySize:     256,            // only sizes the first allocation
		HardMaxCacheSize: mebibytes,
		Hasher:           hasher{maphash.MakeSeed()},
	})
	// A Set near the size of its shard can empty the shard, and then fail.
	return &Bytes{cache: cache, largest: mebibytes * (1 << 20 / 3 / 16) / (shards / 16)}, err
}

// Get implements Table.
func (b *Bytes) Get(key string) (rec Record, ok bool) {
	ok = b.Read(key, &rec)
	return rec, ok
}

// Read is Get into rec.
func (b *Bytes) Read(key string, rec *Record) bool {
	data, err := b.cache.Get(key)
	if err != nil {
		return false
	}
	le := binary.LittleEndian
	header := data[:headerLen]
	rec.Fingerprint = le.Uint64(header)
	rec.Stamp = Stamp(le.Uint64(header[8:]))
	rec.Until = time.Duration(le.Uint64(header[16:]))
	targets := le.Uint32(header[24:])
	rec.Kind = entry.Kind(header[28])
	if data = data[headerLen:]; header[29] != 0 {
		rec.Born = time.Duration(le.Uint64(data))
		rec.Life = time.Duration(le.Uint64(data[8:]))
		rec.IdleEnd = time.Duration(le.Uint64(data[16:]))
		data = data[timesLen:]
	}
	rest := codec.Freeze(data) // bigcache made this copy for us
	rec.Targets, rec.Payload = Targets(rest[:targets]), rest[targets:]
	return true
}

// Set implements Table.
func (b *Bytes) Set(key string, rec Record) bool {
	size := headerLen + timesLen + len(rec.Targets) + len(rec.Payload)
	if len(key)+size > b.largest {
		b.Delete(key)
		return false
	}
	le := binary.LittleEndian
	data := le.AppendUint64(make([]byte, 0, size), rec.Fingerprint)
	data = le.AppendUint64(data, uint64(rec.Stamp))
	data = le.AppendUint64(data, uint64(rec.Until))
	data = append(le.AppendUint32(data, uint32(len(rec.Targets))), byte(rec.Kind), 0)
	if rec.Life != 0 {
		data[headerLen-1] = 1
		for _, d := range [...]time.Duration{rec.Born, rec.Life, rec.IdleEnd} {
			data = le.AppendUint64(data, uint64(d))
		}
	}
	data = append(append(data, rec.Targets...), rec.Payload...)
	return b.cache.Set(key, data) == nil
}

// Delete implements Table.
func (b *Bytes) Delete(key string) {
	_ = b.cache.Delete(key) // fails only if there is no such key
}

// Size returns the bytes that the table has allocated for records.
func (b *Bytes) Size() int { return b.cache.Capacity() }
