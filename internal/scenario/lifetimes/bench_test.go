package lifetimes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// BenchmarkLocalHit reports the time of a local hit with refresh and idle over that of a plain one,
// as x-plain. It alternates short runs and compares the fastest of each, which noise affects least.
func BenchmarkLocalHit(b *testing.B) {
	const rows = 1000
	for name, find := range (harness.Deployments{"process": harness.NoRedis, "redis": harness.Standalone}) {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, find(b))
			repo := open(w, NewCachedAssorted, w.manager(cache.Options{LocalTTL: 10 * time.Second}))
			run := func(get getter) time.Duration {
				began := time.Now()
				for id := range int64(rows) {
					if _, err := get(ctx, id); err != nil {
						b.Fatal(err)
					}
				}
				return time.Since(began)
			}
			plain, warm := run(repo.Plain), run(repo.Warm)
			for b.Loop() {
				plain, warm = min(plain, run(repo.Plain)), min(warm, run(repo.Warm))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(warm)/rows, "ns/hit")
			b.ReportMetric(float64(warm)/float64(plain), "x-plain")
		})
	}
}

// BenchmarkScheduler reports Redis's work for each reload, with equally many entries due among
// 10,000 and among 100,000. Run it with -benchtime=10x.
func BenchmarkScheduler(b *testing.B) {
	small, large := newSchedulerRig(b, 10_000), newSchedulerRig(b, 100_000)
	for b.Loop() {
		small.reloadSome()
		large.reloadSome()
	}
	b.ReportMetric(0, "ns/op")
	for _, rig := range []*schedulerRig{small, large} {
		b.ReportMetric(rig.commands/rig.reloads, fmt.Sprintf("commands/reload@%d", rig.entries))
		b.ReportMetric(rig.micros/rig.reloads, fmt.Sprintf("script-µs/reload@%d", rig.entries))
	}
	b.ReportMetric(large.commands/small.commands, "x-commands")
	b.ReportMetric(large.micros/small.micros, "x-script-time")
}

// A schedulerRig is a server full of entries that are not due for an hour.
type schedulerRig struct {
	*world
	m        *cache.Manager
	entries  int
	schedule string

	reloads, commands, micros float64
}

func newSchedulerRig(b *testing.B, entries int) *schedulerRig {
	r := &schedulerRig{entries: entries}
	r.world = newWorld(b, harness.OnServer(redistest.Start(b)))
	r.m = r.peer()
	repo := open(r.world, NewCachedHourly, r.m)
	ids := make([]int64, entries)
	for i := range ids {
		ids[i] = int64(i)
	}
	_, err := repo.GetMany(ctx, ids)
	r.Check(err)
	r.schedule = r.keys("#due:*")[0]
	if n := r.Redis.ZCard(ctx, r.schedule).Val(); n != int64(entries) {
		b.Fatalf("%d entries are scheduled", n)
	}
	return r
}

// reloadSome makes 1,000 entries an hour older, and measures their reloads.
func (r *schedulerRig) reloadSome() {
	const dueAtOnce = 1000
	// An idle entry has the end of its life at offset 20, in milliseconds.
	const age = `for _, key in ipairs(redis.call('ZRANGE', KEYS[1], 0, ARGV[1] - 1)) do
		redis.call('SETRANGE', key, 20, string.format('%013.0f', redis.call('GETRANGE', key, 20, 32) - 3600000))
		redis.call('ZINCRBY', KEYS[1], -3600000, key)
	end`
	_, err := r.Redis.TxPipelined(ctx, func(p redis.Pipeliner) error {
		p.Eval(ctx, age+" return 0", []string{r.schedule}, dueAtOnce)
		p.ConfigResetStat(ctx)
		return nil
	})
	r.Check(err)
	r.reloads += dueAtOnce
	awaitRefreshes(r.world, r.m, "hourly", uint64(r.reloads))

	stats, err := r.Redis.Info(ctx, "commandstats").Result()
	r.Check(err)
	for line := range strings.Lines(stats) {
		var calls, micros float64
		name, counts, _ := strings.Cut(line, ":")
		if _, err := fmt.Sscanf(counts, "calls=%f,usec=%f", &calls, &micros); err != nil || name == "cmdstat_exec" {
			continue
		}
		r.commands += calls
		if name == "cmdstat_evalsha" { // which includes the commands that it runs
			r.micros += micros
		}
	}
}
