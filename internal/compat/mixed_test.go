package compat

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

// A deploy is two versions on one Redis. The first stores an entry, and the second meets it.
type deploy struct {
	first, second build
	addrs         []string
}

func TestV1SharesARedisWithToday(t *testing.T) {
	t.Parallel()
	old, today := buildOld(t), buildNew(t)
	for _, server := range []struct {
		name  string
		addrs []string
	}{
		{"standalone", []string{redistest.Start(t).Addr}},
		{"cluster", redistest.StartCluster(t).Addrs},
	} {
		for _, d := range []deploy{{old, today, server.addrs}, {today, old, server.addrs}} {
			t.Run(server.name+"/"+d.first.name+" then "+d.second.name, func(t *testing.T) {
				t.Parallel()
				t.Run("hits", d.hits)
				t.Run("locks", d.locks)
				t.Run("schedules", d.schedules)
				for _, e := range evictions {
					t.Run(e.read+" after "+e.write, func(t *testing.T) { d.evicts(t, e) })
					if !e.waits {
						t.Run(e.read+" during "+e.write, func(t *testing.T) { d.overtakes(t, e) })
					}
				}
			})
		}
	}
}

func (d deploy) start(t *testing.T) (first, second *process) {
	return d.first.start(t, d.addrs), d.second.start(t, d.addrs)
}

func (d deploy) hits(t *testing.T) {
	first, second := d.start(t)
	for _, read := range []string{
		"Get 1", "List 2", "Map 1", "ByName 1", "Pair 1", "Ranked 1", "BinaryRanked 1", "Stock 1", "Generic 1",
		"Get 100", "Get 101", "List 102", "Map 100", "Pair 100", // each kind of null
	} {
		second.expect("read "+read, first.load(read)+" redis")
	}
}

// An eviction is a write that ends the entry of a read.
type eviction struct {
	read, write string
	spares      string // a read whose entry stays
	waits       bool   // the write waits for a load
}

var evictions = []eviction{
	{read: "Get 1", write: "key rows 1", spares: "Get 2"},
	{read: "Get 1", write: "all rows", spares: "Map 1"},
	{read: "Get 1", write: "save 1", spares: "Get 2"},
	{read: "Get 101", write: "key rows 101", spares: "Get 102"},
	{read: "List 1", write: "key rows 1", spares: "List 2"},
	{read: "Map 1", write: "all mapped", spares: "Get 1"},
	{read: "Pair 1", write: "key pairs 1", spares: "Pair 2"},
	{read: "Ranked 1", write: "all ranked", spares: "BinaryRanked 1"},
	{read: "BinaryRanked 1", write: "key binaryRanked 1", spares: "BinaryRanked 2"},
	{read: "ByName 1", write: "tag row 1 acme", spares: "ByName 2"},
	{read: "ByName 1", write: "tag tenant acme acme", spares: "Get 1"},
	{read: "ByName 1", write: "tag row 2 -", spares: "Get 1"},
	{read: "ByName 1", write: "all named acme", spares: "Get 1"},
	{read: "ByName 1", write: "all named", spares: "Get 1"},
	{read: "Stock 1", write: "key stock 1", spares: "Stock 2"},
	{read: "Stock 1", write: "save 1", spares: "Stock 2", waits: true},
}

func (e eviction) puts() bool { return e.read == "Get 1" && e.write == "save 1" }

func (d deploy) evicts(t *testing.T, e eviction) {
	reader, writer := d.start(t)
	value, spared := reader.load(e.read), reader.load(e.spares)
	if !strings.HasPrefix(e.read, "ByName") && !strings.HasPrefix(e.read, "Stock") { // these keep no copies
		eventually(t, "a local copy", func() bool { return reader.ask("read "+e.read) == value+" local" })
	}

	writer.expect(e.write, "ok")
	var got string
	eventually(t, "the end of the copy", func() bool {
		got = reader.ask("read " + e.read)
		return got != value+" local"
	})
	value, loaded := strings.CutSuffix(got, " source")
	switch {
	case e.puts() && got == "saved redis":
		value = "saved"
	case e.puts() || !loaded:
		t.Fatalf("the next read gave %q", got)
	case writer.name == "old":
		// It does not move the end key. A reader that has not followed the log this far takes the
		// eviction for a rival of its load, and stores only the next one.
		if next, loaded := strings.CutSuffix(reader.ask("read "+e.read), " source"); loaded {
			value = next
		}
	}
	writer.hit(e.read, value)
	reader.hit(e.spares, spared)
}

// The schedule is:
//
//	reader: reads the old row
//	writer: evicts
//	reader: tries to store the old row
//	writer: reads, and must not find it
func (d deploy) overtakes(t *testing.T, e eviction) {
	reader, writer := d.start(t)
	reader.expect("begin "+e.read, "ok")
	writer.expect(e.write, "ok")
	reader.ask("finish")
	if e.puts() {
		writer.hit(e.read, "saved")
		eventually(t, "the reader sees the put", func() bool { return strings.HasPrefix(reader.ask("read "+e.read), "saved ") })
	} else {
		writer.load(e.read)
	}
}

func (d deploy) locks(t *testing.T) {
	holder, other := d.start(t)
	holder.expect("begin Get 1", "ok")
	if got := other.ask("read Get 1"); !strings.Contains(got, cache.ErrBusy.Error()) {
		t.Errorf("a read during the other's load gave %q", got)
	}
	value, _, _ := strings.Cut(holder.ask("finish"), " ")
	other.hit("Get 1", value)
}

func (d deploy) schedules(t *testing.T) {
	maker := d.first.start(t, d.addrs)
	maker.load("Ranked 1")
	maker.load("BinaryRanked 1")
	maker.stop()
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: d.addrs})
	defer client.Close()
	makeDue(t, client, d.addrs)

	// The test looks in Redis, since a read could start a reload of its own.
	d.second.start(t, d.addrs)
	for _, name := range []string{"ranked", "binaryRanked"} {
		eventually(t, "a reload of "+name, func() bool {
			_, body, _ := strings.Cut(must(client.Get(t.Context(), prefixOf(t)+":"+name+":1").Result()), "\n")
			return strings.Contains(body, d.second.name)
		})
	}
}

// makeDue moves the test's schedules, and the ends of their entries' lives, to the present.
func makeDue(t *testing.T, all redis.UniversalClient, addrs []string) {
	ctx := t.Context()
	for _, addr := range addrs {
		node := redis.NewClient(&redis.Options{Addr: addr})
		for _, schedule := range must(node.Keys(ctx, prefixOf(t)+":#due:*").Result()) {
			for _, key := range must(node.ZRange(ctx, schedule, 0, -1).Result()) {
				must(node.ZAdd(ctx, schedule, redis.Z{Member: key}).Result())
				must(all.SetRange(ctx, key, 20, fmt.Sprint(time.Now().Add(time.Hour).UnixMilli())).Result())
			}
		}
		node.Close()
	}
}
