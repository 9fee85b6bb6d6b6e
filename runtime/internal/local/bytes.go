package local

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"strconv"
	"sync/atomic"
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
	// framingLen is what bigcache adds to a key and a record.
	framingLen = 20
)

// bigcache does not count its maps, which take up to 40 bytes for each record. An eighth of the
// cap is left for them, and that is enough only for records of about this size. So a smaller record
// owes the difference, which is paid by writing fillers: those take room, and no place in a map.
const (
	leastRecord = 224
	fillerLen   = 1024
)

var filler = make([]byte, fillerLen)

// bytes keeps encoded records in bigcache.
type bytes struct {
	cache   *bigcache.BigCache
	largest int
	usage   usage

	owed       atomic.Uint64 // in all, by small records
	fillerKeys []string      // one for each shard
}

type hasher struct{ seed maphash.Seed }

func (h hasher) Sum64(key string) uint64 { return maphash.String(h.seed, key) }

// newBytes returns a table that grows to at most limit bytes. It starts no goroutine.
func newBytes(limit int) (*bytes, error) {
	mebibytes := max(limit/8*7>>20, 1)
	shards := max(16, 1<<bits.Len(uint(mebibytes/32)))
	hash := hasher{maphash.MakeSeed()}
	cache, err := bigcache.New(context.Background(), bigcache.Config{
		Shards:           shards,
		LifeWindow:       policy.Forever, // 0 would mean a second; records carry their own deadlines
		MaxEntrySize:     256,            // only sizes the first allocation
		HardMaxCacheSize: mebibytes,
		Hasher:           hash,
	})
	// A Set near the size of its shard can empty the shard, and then fail.
	b := &bytes{cache: cache, largest: mebibytes * (1 << 20 / 3 / 16) / (shards / 16)}
	b.usage.segmentLen = int64(mebibytes) << 20 / segments
	for n := 0; len(b.fillerKeys) < shards; n++ {
		// No entry's key starts with '#'.
		if name := "#" + strconv.Itoa(n); int(hash.Sum64(name)%uint64(shards)) == len(b.fillerKeys) {
			b.fillerKeys = append(b.fillerKeys, name)
		}
	}
	return b, err
}

// read does not keep key.
func (b *bytes) read(key string, rec *Record) bool {
	data, err := b.cache.Get(key)
	if err != nil {
		return false
	}
	decode(data, rec)
	return true
}

// decode keeps data, which bigcache copied for us.
func decode(data []byte, rec *Record) {
	le := binary.LittleEndian
	header := data[:headerLen]
	rec.Fingerprint = le.Uint64(header)
	rec.count = le.Uint64(header[8:])
	rec.Until = time.Duration(le.Uint64(header[16:]))
	targetsLen := le.Uint32(header[24:])
	rec.Kind = entry.Kind(header[28])
	if data = data[headerLen:]; header[29] != 0 {
		rec.Born = time.Duration(le.Uint64(data))
		rec.Life = time.Duration(le.Uint64(data[8:]))
		rec.IdleEnd = time.Duration(le.Uint64(data[16:]))
		data = data[timesLen:]
	}
	rest := codec.Freeze(data)
	rec.targets, rec.Payload = targets(rest[:targetsLen]), rest[targetsLen:]
}

// set reports whether rec fits. If it does not, the key has no record.
func (b *bytes) set(key string, rec Record, owner *account) bool {
	size := headerLen + timesLen + len(rec.targets) + len(rec.Payload)
	if len(key)+size > b.largest {
		b.delete(key)
		return false
	}
	le := binary.LittleEndian
	data := le.AppendUint64(make([]byte, 0, size), rec.Fingerprint)
	data = le.AppendUint64(data, rec.count)
	data = le.AppendUint64(data, uint64(rec.Until))
	data = append(le.AppendUint32(data, uint32(len(rec.targets))), byte(rec.Kind), 0)
	if rec.Life != 0 {
		data[headerLen-1] = 1
		for _, d := range [...]time.Duration{rec.Born, rec.Life, rec.IdleEnd} {
			data = le.AppendUint64(data, uint64(d))
		}
	}
	data = append(append(data, rec.targets...), rec.Payload...)

	taken := framingLen + len(key) + len(data)
	b.usage.add(owner, max(taken, leastRecord))
	if taken < leastRecord {
		b.owe(uint64(leastRecord - taken))
	}
	return b.cache.Set(key, data) == nil
}

func (b *bytes) owe(n uint64) {
	if owed := b.owed.Add(n); owed%fillerLen < n {
		_ = b.cache.Set(b.fillerKeys[owed/fillerLen%uint64(len(b.fillerKeys))], filler) // it always fits
	}
}

func (b *bytes) delete(key string) {
	_ = b.cache.Delete(key) // fails only if there is no such key
}

// all yields every record that is there from its start to its end. It uses one Record for them all.
func (b *bytes) all(yield func(key string, rec *Record) bool) {
	var rec Record
	for records := b.cache.Iterator(); records.SetNext(); {
		stored, err := records.Value()
		if err != nil || stored.Key()[0] == '#' {
			continue
		}
		if decode(stored.Value(), &rec); !yield(stored.Key(), &rec) {
			return
		}
	}
}
