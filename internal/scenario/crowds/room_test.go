package crowds

import (
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/crowds/earlier"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

const mebibyte = 1 << 20

func TestEvictionsOfOtherKeysCostNoEntry(t *testing.T) {
	inProcess(t, func(w *world) {
		n := w.node(func(o *cache.Options) { o.LocalBytes = 4 * mebibyte })
		readAll := func(get getter) {
			for id := range int64(1000) {
				harness.Equal(w, "the version", harness.Must(get(bg, id)).Version, 0)
			}
		}
		readAll(n.Old)
		time.Sleep(2 * time.Minute)
		readAll(n.Plain)
		for id := range 30_000 {
			w.Check(n.Evict(bg, cache.Key("plain", 1000+id), cache.Tag("kind", id)))
		}
		w.src.AfterLoad.Fail(errDown)
		readAll(n.Plain)
		readAll(n.Old)
	})
}

func TestAShareOfTheLocalTierKeepsCachesApart(t *testing.T) {
	t.Parallel()
	for shared, want := range map[string]bool{"nothing": false, "plain": true, "text": true} {
		t.Run("a share for "+shared, func(t *testing.T) {
			inProcess(t, func(w *world) {
				n := w.node(func(o *cache.Options) {
					if o.LocalBytes = 16 * mebibyte; want {
						o.Caches = map[string]cache.Override{shared: {LocalBytes: 8 * mebibyte}}
					}
				})
				for range 2 {
					for id := range int64(1000) {
						harness.Must(n.Plain(bg, id))
					}
					for id := range int64(1000) {
						harness.Must(n.Text(bg, id, 50_000))
					}
				}
				stats := n.Stats()
				harness.Equal(w, "every small value stayed", stats["plain"].LocalHits == 1000, want)
				harness.Equal(w, "the small values have bytes", stats["plain"].LocalBytes > 0, want)
				harness.Equal(w, "the large ones have at most half", stats["text"].LocalBytes <= 8*mebibyte, want)
			})
		})
	}
}

func TestOptionsThatLeaveNoRoomAreRefused(t *testing.T) {
	inProcess(t, func(w *world) {
		for field, o := range map[string]cache.Options{
			"Options.LocalBytes":             {Caches: map[string]cache.Override{"a": {LocalBytes: 32 * mebibyte}, "b": {LocalBytes: 32 * mebibyte}}},
			`Options.Caches["a"].LocalBytes`: {Caches: map[string]cache.Override{"a": {LocalBytes: 1000}}},
			`Options.Caches["a"].MaxLoads`:   {Caches: map[string]cache.Override{"a": {MaxLoads: -1}}},
			"Options.MaxLoads":               {MaxLoads: -1},
			"Options.Sharded":                {Sharded: true},
		} {
			w.Mentions(harness.ErrorOf(cache.New(o)), field)
		}
	})
}

func TestACompressedValueIsSmallAndWhole(t *testing.T) {
	onRedis(t, func(w *world) {
		const size = 200_000
		a, b := w.node(), w.node()
		want := harness.Must(a.Packed(bg, 1, size))
		for range 2 {
			harness.Equal(w, "a hit equals the miss", harness.Must(b.Packed(bg, 1, size)) == want, true)
		}
		w.loads(1)
		stored := w.Redis.StrLen(bg, w.Key("packed:1:200000")).Val()
		if stored == 0 || stored > size/10 || b.Stats()["packed"].LocalBytes > size/10 {
			w.Errorf("it takes %d bytes in Redis, and %d in the process", stored, b.Stats()["packed"].LocalBytes)
		}

		// The limit is on the whole value, in either direction.
		small := w.node(func(o *cache.Options) { o.MaxValueBytes = size / 2 })
		harness.Equal(w, "the value is whole", harness.Must(small.Packed(bg, 1, size)) == want, true)
		harness.Equal(w, "refusals", small.Count(cache.EventBadEntry) > 0 && small.Count(cache.EventTooLarge) == 1, true)

		other := w.Start()
		unpacked := harness.Must(earlier.NewCachedRepo(w.src, other.Manager))
		harness.Equal(w, "the value is whole", harness.Must(unpacked.Packed(bg, 1, size)) == want, true)
		harness.Equal(w, "misses without compress", other.Count(cache.EventMiss), 1)
		harness.Equal(w, "bad entries", other.Count(cache.EventBadEntry), 0)
	})
}
