package promises

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func keyOf(name string, id int) string { return fmt.Sprintf("%s:%d", name, id) }

// master returns the address of the Cluster master that has an entry.
func (w *world) master(name string, id int) string {
	return harness.Must(w.Redis.(*redis.ClusterClient).MasterForKey(bg, w.Prefix+":"+keyOf(name, id))).Options().Addr
}

func sum(counts map[string]int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

func sequence(from, n int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = from + i
	}
	return ids
}

func TestClusterReadsAreEvenAndNeverFromAReplica(t *testing.T) {
	c := harness.ReplicatedCluster(t)
	w := newWorld(t, c)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs, ReadOnly: true, RouteRandomly: true})
	defer func() { _ = client.Close() }()
	ids := sequence(0, 600)
	harness.Must(w.node().strict.GetMany(bg, ids))
	n := w.node(harness.Using(client))

	counts := harness.CommandsDuring(slices.Concat(c.Masters, c.Replicas), func() {
		for _, id := range ids {
			w.hit(n.strict.Get, id, 0)
		}
	})
	total := sum(counts[0]) + sum(counts[1]) + sum(counts[2])
	for i := range c.Masters {
		if share := float64(sum(counts[i])) / float64(total); total < 600 || share > 0.45 {
			t.Errorf("master %d ran %.0f%% of %d commands", i, 100*share, total)
		}
		harness.Equal(t, "reads of a replica", counts[3+i]["get"]+counts[3+i]["mget"], 0)
	}
}

func TestEvictionCostsTheSameWhateverTheNumberOfEntries(t *testing.T) {
	for name, find := range bothProtocols {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, find(t))
			n := w.node()
			cost := func(entries int, target cache.Target) string {
				for id := range entries {
					w.read(n.strict.Find, id, 0)
				}
				all := map[string]int64{}
				for _, counts := range harness.CommandsDuring(w.Masters, func() { w.Check(n.Evict(bg, target)) }) {
					for command, count := range counts {
						all[command] += count
					}
				}
				w.miss(n.strict.Find, entries-1, 0)
				harness.Equal(t, "scans", all["scan"]+all["keys"], 0)
				return fmt.Sprint(all)
			}
			cost(100, cache.All("strictFound")) // loads the script on every master
			harness.Equal(t, "commands for a cache", cost(100, cache.All("strictFound")), cost(1, cache.All("strictFound")))
			harness.Equal(t, "commands for a tag", cost(10, cache.Tag("org", 0)), cost(1, cache.Tag("org", 0)))
		})
	}
}

func TestARingIsRefused(t *testing.T) {
	t.Parallel()
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"one": harness.Standalone(t).Addrs[0]}})
	defer func() { _ = ring.Close() }()
	if _, err := cache.New(cache.Options{Redis: ring, Prefix: "ring"}); err == nil || !strings.Contains(err.Error(), "Ring") {
		t.Fatalf("got %v, want an error that names the Ring", err)
	}
}

// BenchmarkEvict evicts from a small cache and a large one, whose entries are all under one tag.
func BenchmarkEvict(b *testing.B) {
	for _, entries := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprintf("entries=%d", entries), func(b *testing.B) { benchmarkEvict(b, entries) })
	}
}

func benchmarkEvict(b *testing.B, entries int) {
	w := newWorld(b, harness.OnServer(redistest.Start(b)))
	n := w.node()
	herd := harness.Must(NewCachedHerd(w.db, n.Manager))
	for from := 0; from < entries; from += 1000 {
		harness.Must(herd.GetMany(bg, sequence(from, 1000)))
	}
	for name, target := range map[string]cache.Target{"key": cache.Key("herd", 0), "tag": cache.Tag("herd", 1), "all": cache.All("herd")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				harness.Must(herd.GetMany(bg, []int{0})) // so that there is something to delete
				b.StartTimer()
				w.Check(n.Evict(bg, target))
			}
		})
	}
}
