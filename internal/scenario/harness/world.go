package harness

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
)

var prefixes atomic.Int64

// A World is one test's key prefix on a deployment. What it starts is closed when the test ends.
type World struct {
	testing.TB
	Deployment
	Prefix string
	// Redis is the test's own client, which passes no proxy. It is nil with no Redis.
	Redis redis.UniversalClient
}

// New returns a world with a prefix that no other has.
func New(tb testing.TB, d Deployment) *World {
	w := &World{TB: tb, Deployment: d, Prefix: fmt.Sprint("t", prefixes.Add(1))}
	w.Redis = w.Client(nil)
	return w
}

// In returns the same world, reporting to a subtest.
func (w *World) In(tb testing.TB) *World {
	sub := *w
	sub.TB = tb
	return &sub
}

// Client returns a new client, or nil with no Redis. The dialer may be nil.
func (w *World) Client(dial redistest.Dialer) redis.UniversalClient {
	if w.Connect == nil {
		return nil
	}
	client := w.Connect(dial)
	w.Cleanup(func() { _ = client.Close() })
	return client
}

// Key puts the world's prefix before rest.
func (w *World) Key(rest string) string { return w.Prefix + ":" + rest }

// LogKey is the key of the log of evictions.
func (w *World) LogKey() string { return w.Key("#log") }

// EndKey is the key that says where the log ends.
func (w *World) EndKey() string { return w.Key("#end{" + w.LogKey() + "}") }

// ShapesKey is the key of the shapes that nodes publish.
func (w *World) ShapesKey() string { return w.Key("#shapes{" + w.LogKey() + "}") }

// FollowersKey is the key in which the followers of a busy log count each other.
func (w *World) FollowersKey() string { return w.Key("#followers{" + w.LogKey() + "}") }

// OverridesKey is the key of the live overrides.
func (w *World) OverridesKey() string { return w.Key("#overrides{" + w.LogKey() + "}") }

// IsHistory reports whether key is the log, its end, its followers, a marker, the shapes or the
// overrides. Those outlast any entry.
func (w *World) IsHistory(key string) bool {
	return key == w.LogKey() || key == w.ShapesKey() || key == w.OverridesKey() || key == w.FollowersKey() ||
		key == w.EndKey() || strings.HasPrefix(key, w.Key("#mark:"))
}

// Exists reports whether Redis has Key(rest).
func (w *World) Exists(rest string) bool {
	w.Helper()
	n, err := w.Redis.Exists(context.Background(), w.Key(rest)).Result()
	w.Check(err)
	return n == 1
}

// Keys lists the keys that match Key(pattern), on every master.
func (w *World) Keys(pattern string) (keys []string) {
	w.Helper()
	var mu sync.Mutex
	list := func(ctx context.Context, c *redis.Client) error {
		found, err := c.Keys(ctx, w.Key(pattern)).Result()
		mu.Lock()
		defer mu.Unlock()
		keys = append(keys, found...)
		return err
	}
	switch client := w.Redis.(type) {
	case *redis.Client:
		if len(w.Masters) == 1 {
			w.Check(list(context.Background(), client))
			break
		}
		for _, shard := range w.Masters { // their proxy refuses KEYS
			direct := shard.Client()
			w.Check(errors.Join(list(context.Background(), direct), direct.Close()))
		}
	case *redis.ClusterClient:
		w.Check(client.ForEachMaster(context.Background(), list))
	}
	return keys
}

// ExpectKeysToExpire fails the test for each of the world's keys that has no expiry.
func (w *World) ExpectKeysToExpire() {
	w.Helper()
	keys := w.Keys("*")
	if len(keys) == 0 {
		return
	}
	ctx, pipe := context.Background(), w.Redis.Pipeline()
	left := make([]*redis.DurationCmd, len(keys))
	for i, key := range keys {
		left[i] = pipe.PTTL(ctx, key)
	}
	w.Check(ErrorOf(pipe.Exec(ctx)))
	for i, key := range keys {
		if left[i].Val() == -1 {
			w.Errorf("the key %q has no expiry", key)
		}
	}
}

// Pass lets d go by. With no Redis it sleeps, so use it under testing/synctest. With Redis it brings
// every expiry but the history's nearer, which does not age local copies, idle entries or schedules.
func (w *World) Pass(d time.Duration) {
	w.Helper()
	if w.Redis == nil {
		time.Sleep(d)
		return
	}
	const age = `local left = redis.call('PTTL', KEYS[1])
		return left > 0 and redis.call('PEXPIRE', KEYS[1], left - ARGV[1]) or 0`
	for _, key := range w.Keys("*") {
		if !w.IsHistory(key) {
			w.Check(w.Redis.Eval(context.Background(), age, []string{key}, d.Milliseconds()).Err())
		}
	}
	time.Sleep(2 * time.Millisecond) // ends the copies of a node whose LocalTTL is 1 ms
}
