package promises

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

func keyOf(name string, id int) string { return fmt.Sprintf("%s:%d", name, id) }

// master returns the address of the Cluster master that has an entry.
func (w *world) master(name string, id int) string {
	return must(w.redis.(*redis.ClusterClient).MasterForKey(bg, w.prefix+":"+keyOf(name, id))).Options().Addr
}

// commandsDuring returns what each server ran, leaving out what goes on with no call.
func commandsDuring(servers []*redistest.Server, f func()) []map[string]int64 {
	counts := make([]map[string]int64, len(servers))
	for i, server := range servers {
		counts[i] = must(server.CommandCounts())
	}
	f()
	for i, server := range servers {
		after := must(server.CommandCounts())
		for name := range after {
			after[name] -= counts[i][name]
		}
		maps.DeleteFunc(after, func(name string, n int64) bool {
			name, _, _ = strings.Cut(name, "|")
			return n == 0 || slices.Contains(strings.Fields("info hello client cluster command ping replconf xread xrange"), name)
		})
		counts[i] = after
	}
	return counts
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

// The tests that count commands on shared servers are not parallel.

func TestClusterReadsAreEvenAndNeverFromAReplica(t *testing.T) {
	c := sharedCluster.get(t)
	w := newWorld(t, clusterOf(c))
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs, ReadOnly: true, RouteRandomly: true})
	defer func() { _ = client.Close() }()
	ids := sequence(0, 600)
	must(w.node().strict.GetMany(bg, ids))
	n := w.node(using(client))

	counts := commandsDuring(append(c.Masters[:3:3], c.Replicas...), func() {
		for _, id := range ids {
			w.hit(n.strict.Get, id, 0)
		}
	})
	total := sum(counts[0]) + sum(counts[1]) + sum(counts[2])
	for i := range c.Masters {
		if share := float64(sum(counts[i])) / float64(total); total < 600 || share > 0.45 {
			t.Errorf("master %d ran %.0f%% of %d commands", i, 100*share, total)
		}
		equal(t, "reads of a replica", counts[3+i]["get"]+counts[3+i]["mget"], 0)
	}
}

func TestEvictionCostsTheSameWhateverTheNumberOfEntries(t *testing.T) {
	c, server := sharedCluster.get(t), sharedServer.get(t)
	for name, on := range map[string]struct {
		topology
		servers []*redistest.Server
	}{"standalone": {serverAt(server.Addr), []*redistest.Server{server}}, "cluster": {clusterOf(c), c.Masters}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, on.topology)
			n := w.node()
			cost := func(entries int, target cache.Target) string {
				for id := range entries {
					w.read(n.strict.Find, id, 0)
				}
				all := map[string]int64{}
				for _, counts := range commandsDuring(on.servers, func() { check(t, n.Evict(bg, target)) }) {
					for command, count := range counts {
						all[command] += count
					}
				}
				w.miss(n.strict.Find, entries-1, 0)
				equal(t, "scans", all["scan"]+all["keys"], 0)
				return fmt.Sprint(all)
			}
			cost(100, cache.All("strictFound")) // loads the script on every master
			equal(t, "commands for a cache", cost(100, cache.All("strictFound")), cost(1, cache.All("strictFound")))
			equal(t, "commands for a tag", cost(10, cache.Tag("org", 0)), cost(1, cache.Tag("org", 0)))
		})
	}
}

func TestARingIsRefused(t *testing.T) {
	t.Parallel()
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"one": sharedServer.get(t).Addr}})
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
	w := newWorld(b, serverAt(redistest.Start(b).Addr))
	n := w.node()
	herd := must(NewCachedHerd(w.db, n.Manager))
	for from := 0; from < entries; from += 1000 {
		must(herd.GetMany(bg, sequence(from, 1000)))
	}
	for name, target := range map[string]cache.Target{"key": cache.Key("herd", 0), "tag": cache.Tag("herd", 1), "all": cache.All("herd")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				must(herd.GetMany(bg, []int{0})) // so that there is something to delete
				b.StartTimer()
				check(b, n.Evict(bg, target))
			}
		})
	}
}
