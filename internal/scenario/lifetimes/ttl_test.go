package lifetimes

import (
	"math"
	"testing"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

func TestEachResultSetsItsOwnTTL(t *testing.T) {
	everywhere(t, func(w *world) {
		repo := open(w, NewCachedAssorted, w.peer())
		lives := []time.Duration{-time.Hour, 0, 1, 5 * time.Minute, 48 * time.Hour, math.MaxInt64}
		for id, life := range lives {
			w.src.setLife(life)
			w.expect(repo.Expiring, int64(id), 0)
		}
		w.src.version.Add(1)
		w.src.setLife(0)
		var age time.Duration
		for _, step := range []time.Duration{4 * time.Minute, 2 * time.Minute, 48 * time.Hour} {
			w.Pass(step)
			age += step
			for id, life := range lives {
				if hit := w.read(repo.Expiring, int64(id)) == 0; hit != (age < life) {
					w.Errorf("a ttl of %v at the age of %v: hit is %t", life, age, hit)
				}
			}
		}
	})
}

func TestLocalCopyEndsWithAComputedTTL(t *testing.T) {
	onRedis(t, func(w *world) {
		maker := open(w, NewCachedAssorted, w.manager(cache.Options{LocalTTL: time.Hour}))
		reader := open(w, NewCachedAssorted, w.manager(cache.Options{LocalTTL: time.Hour}))
		w.src.setLife(period)
		w.read(maker.Expiring, 1)
		w.read(reader.Expiring, 1)
		w.src.version.Add(1)
		time.Sleep(period + 2*time.Millisecond)
		w.expect(reader.Expiring, 1, 1)
		w.expect(maker.Expiring, 1, 1)
	})
}

func TestOverrideCapsAComputedTTL(t *testing.T) {
	everywhere(t, func(w *world) {
		m := w.manager(cache.Options{Caches: map[string]cache.Override{"expiring": {TTL: time.Minute}}})
		repo := open(w, NewCachedAssorted, m)
		w.src.setLife(time.Hour)
		w.read(repo.Expiring, 1)
		w.Pass(time.Minute)
		w.read(repo.Expiring, 1)
		w.expectLoads(1, 2)
	})
}
