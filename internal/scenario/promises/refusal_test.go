package promises

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/runtime/cache"
)

// The commands that a Redis user needs. A Cluster needs more.
const (
	commands = "+ping +eval +evalsha +time +mget +set +setrange +getrange +msetnx +mset +del +pttl +pexpire +pexpireat " +
		"+xadd +xread +xrange +xrevrange +zadd +zrem +zscore +zrange +zrangebyscore"
	clusterCommands = "+get +cluster|shards"
)

// allow sets the rules of the user that is named after the world, who has only the keys under its prefix.
func (w *world) allow(servers []*redistest.Server, rules string) {
	args := []any{"acl", "setuser", w.prefix, "on", ">word", "~" + w.prefix + ":*"}
	for rule := range strings.FieldsSeq(rules) {
		args = append(args, rule)
	}
	for _, server := range servers {
		check(w.tb, server.Client().Do(bg, args...).Err())
	}
}

func (w *world) asUser() option {
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: w.addrs, Username: w.prefix, Password: "word"})
	w.tb.Cleanup(func() { _ = client.Close() })
	return using(client)
}

func TestAUserLimitedToThePrefix(t *testing.T) {
	bothProtocols.run(t, func(t *testing.T, w *world) {
		servers, rules := []*redistest.Server{sharedServer.get(t)}, commands
		if len(w.addrs) > 1 {
			servers, rules = sharedCluster.get(t).Masters, commands+" "+clusterCommands
		}
		w.allow(servers, rules)
		a, b := w.node(w.asUser(), func(o *cache.Options) { o.LockLease = 3 * time.Second }), w.node(w.asUser())
		kept := must(NewCachedKept(newTable(), b.Manager))
		w.miss(kept.Get, 1, 0)
		w.miss(kept.Get, 2, 0)
		check(t, b.Evict(bg, cache.Key("kept", 2)))
		w.version(meanwhile(func() { time.Sleep(1200 * time.Millisecond) }), a.accounts.Save, 3) // renews its lock
		eventually(t, "an entry is reloaded", func() bool { return b.Stats()["kept"].Refreshes > 1 })
		w.read(kept.Get, 1, 0)
		exercise(t, w, a, b)

		for _, server := range servers {
			for _, denial := range must(server.Client().ACLLog(bg, 100).Result()) {
				if denial.Username == w.prefix {
					t.Errorf("Redis refused the %s %s", denial.Reason, denial.Object)
				}
			}
		}
	})
}

// degraded checks that a node answers rightly, and reports the command and no key.
func degraded(t *testing.T, w *world, command string, options ...option) *node {
	const address = "ann@example.com"
	var log bytes.Buffer
	n := w.node(append(options, func(o *cache.Options) { o.Logger = slog.New(slog.NewTextHandler(&log, nil)) })...)
	byEmail := func(ctx context.Context, _ int) (*Row, error) { return n.extras.GetByEmail(ctx, address) }
	for version := range 2 {
		for _, get := range []getter{byEmail, n.users.Get, n.strict.Find, batched(n.strict.GetMany)} {
			w.read(get, 1, version)
		}
		w.read(n.users.Save, 1, version+1)
		_ = n.Evict(bg, cache.Key("mail", address), cache.Tag("org", 0), cache.All("strict"))
	}
	eventually(t, "a report names "+command, func() bool {
		return strings.Contains(strings.ToUpper(strings.Join(n.redisErrors(), " ")), command)
	})
	_ = n.Close()
	if reports := strings.Join(n.redisErrors(), "\n") + log.String(); strings.Contains(reports, "example.com") {
		t.Errorf("a report holds a key:\n%s", reports)
	}
	return n
}

func TestAUserWhoIsDeniedCommands(t *testing.T) {
	t.Parallel()
	for rule, command := range map[string]string{
		"-@scripting": "EVAL", "-@stream": "XADD", "-xread": "XREAD", "-xrange": "XRANGE", "-del": "DEL", "resetkeys": "NOPERM",
	} {
		t.Run(rule, func(t *testing.T) {
			w := newWorld(t, standalone(t))
			w.allow([]*redistest.Server{sharedServer.get(t)}, "+@all "+rule)
			degraded(t, w, command, w.asUser())
		})
	}
}

func TestAServerThatLacksCommands(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"EVALSHA", "EVAL", "XADD", "XREAD", "MGET"} {
		t.Run(command, func(t *testing.T) {
			_, w := ownServer(t, "--rename-command", command, "renamed")
			degraded(t, w, command)
		})
	}
}

func TestEvictionsHoldWhenRedisIsOutOfMemory(t *testing.T) {
	_, w := ownServer(t, "--maxmemory-policy", "noeviction")
	a, b := w.pair()
	all := ways()
	for i, way := range all {
		w.miss(way.read(b.users), 10*i, 0)
		check(t, w.redis.ConfigSet(bg, "maxmemory", "1").Err())
		w.version(bg, way.write(a.users), 10*i)
		equal(t, way.name+": queued", a.Health().QueuedEvictions, 0)
		w.converges(way.read(b.users), 10*i, 1)
		w.read(way.read(a.users), 10*i, 1)
		check(t, w.redis.ConfigSet(bg, "maxmemory", "0").Err())
	}

	w.miss(a.strict.Get, 500, 0)
	check(t, w.redis.ConfigSet(bg, "maxmemory", "1").Err())
	w.miss(a.extras.GetLocked, 501, 0)
	w.hit(a.strict.Get, 500, 0)
	check(t, w.redis.Del(bg, w.log()).Err())
	w.db.change(500)
	check(t, a.Evict(bg, cache.Key("strict", 500)))
	w.read(b.strict.Get, 500, 1)
	equal(t, "breaks", a.Health().BreakerOpens, 0)
}
