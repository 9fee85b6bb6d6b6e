package promises

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// The commands that the first release's manual listed. Users have ACLs with just these.
const (
	commands = "+ping +eval +evalsha +time +mget +set +setrange +getrange +msetnx +mset +del +pttl +pexpire +pexpireat " +
		"+xadd +xread +xrange +xrevrange +zadd +zrem +zscore +zrange +zrangebyscore"
	clusterCommands = "+get +cluster|shards"
)

// allow sets the rules of the user that is named after the world, who has only the keys under its prefix.
func (w *world) allow(rules string) {
	args := []any{"acl", "setuser", w.Prefix, "on", ">word", "~" + w.Prefix + ":*"}
	for rule := range strings.FieldsSeq(rules) {
		args = append(args, rule)
	}
	for _, server := range w.Masters {
		w.Check(server.Client().Do(bg, args...).Err())
	}
}

func (w *world) asUser() harness.Option {
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: w.Addrs, Username: w.Prefix, Password: "word"})
	w.Cleanup(func() { _ = client.Close() })
	return harness.Using(client)
}

func TestAUserWithTheCommandsOfTheFirstRelease(t *testing.T) {
	on(t, bothProtocols, func(t *testing.T, w *world) {
		rules := commands
		if len(w.Addrs) > 1 {
			rules += " " + clusterCommands
		}
		w.allow(rules)
		a, b := w.node(w.asUser(), func(o *cache.Options) { o.LockLease = 3 * time.Second }), w.node(w.asUser())
		kept := harness.Must(NewCachedKept(newTable(), b.Manager))
		w.miss(kept.Get, 1, 0)
		w.miss(kept.Get, 2, 0)
		w.Check(b.Evict(bg, cache.Key("kept", 2)))
		w.version(harness.Meanwhile(func() { time.Sleep(1200 * time.Millisecond) }), a.accounts.Save, 3) // renews its lock
		w.Eventually("an entry is reloaded", func() bool { return b.Stats()["kept"].Refreshes > 1 })
		w.read(kept.Get, 1, 0)
		exercise(t, w, a, b)

		for _, server := range w.Masters {
			for _, denial := range harness.Must(server.Client().ACLLog(bg, 100).Result()) {
				if denial.Username == w.Prefix {
					t.Errorf("Redis refused the %s %s", denial.Reason, denial.Object)
				}
			}
		}
	})
}

// degraded checks that a node answers rightly, and reports the command and no key.
func degraded(t *testing.T, w *world, command string, options ...harness.Option) *node {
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
	w.Eventually("a report names "+command, func() bool {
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
			w := newWorld(t, harness.Standalone(t))
			w.allow("+@all " + rule)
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
		w.Check(w.Redis.ConfigSet(bg, "maxmemory", "1").Err())
		w.version(bg, way.write(a.users), 10*i)
		harness.Equal(t, way.name+": queued", a.Health().QueuedEvictions, 0)
		w.converges(way.read(b.users), 10*i, 1)
		w.read(way.read(a.users), 10*i, 1)
		w.Check(w.Redis.ConfigSet(bg, "maxmemory", "0").Err())
	}

	w.miss(a.strict.Get, 500, 0)
	w.Check(w.Redis.ConfigSet(bg, "maxmemory", "1").Err())
	w.miss(a.extras.GetLocked, 501, 0)
	w.hit(a.strict.Get, 500, 0)
	w.Check(w.Redis.Del(bg, w.LogKey()).Err())
	w.db.change(500)
	w.Check(a.Evict(bg, cache.Key("strict", 500)))
	w.read(b.strict.Get, 500, 1)
	harness.Equal(t, "breaks", a.Health().BreakerOpens, 0)
}
