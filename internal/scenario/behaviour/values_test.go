package behaviour

import (
	"context"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/cachegen/cachegen/internal/scenario/behaviour/elsewhere"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

type registered struct{ N int }

func TestDifferentArgumentsAreDifferentKeys(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		huge := strings.Repeat(secret, 200_000)
		filter := func() *Filter {
			return &Filter{new(int64(1)), map[string]any{"a": 1, "b": new("x"), "c": nil}, time.Unix(5, 0).UTC()}
		}
		w.loads(19, func() {
			n.everywhere(func(n *node) {
				k := n.keys
				for _, p := range [][2]string{{"a:b", "c"}, {"a", "b:c"}, {"a%3Ab", "c"}, {"{a}", "\n"}, {"", ""}, {"\xff", "*"}, {huge, "1"}, {huge, "2"}} {
					k.Pair(p[0], p[1])
				}
				_ = []string{
					k.List("a b"), k.List("a", "b"), k.List("a,b"), k.List(""), k.List(), k.Query(1), k.Query("1"),
					k.Search(filter()), k.Search(filter()), k.Title(1), k.Author(1), k.Options(1),
				}
			})
		})
		w.loads(2, func() { n.keys.Options(1, func() {}); n.keys.Query(map[string]any{secret: func() {}}) })
		n.saw(cache.EventFault, 1)
	})
}

func roundTrip[V any](n *node, read func(Values, context.Context, string) (V, error), key string, v V, loads int64) {
	n.world.Helper()
	n.world.db.value = v
	n.world.loads(loads, func() {
		n.everywhere(func(n *node) { harness.Equal(n.world, key, harness.Must(read(n.values, bg, secret+key)), v) })
	})
}

func TestAHitEqualsAMiss(t *testing.T) {
	cache.Register[registered]("behaviour.registered")
	cache.Register[*registered]("behaviour.registered.pointer")
	eachTier(t, func(w *world, n *node) {
		roundTrip(n, Values.Awkward, "fields", &Awkward{
			hidden: 1, Unlisted: "x", Extra: map[string]any{"id": int64(1<<53 + 1)}, None: []int{}, At: time.Unix(5, 6).UTC(),
			Addr: netip.MustParseAddr("::1"), Big: big.NewInt(-7), Next: &Awkward{},
		}, 1)
		for _, text := range []string{"null", "*", ""} {
			roundTrip(n, Values.Text, text, text, 1)
		}
		n.saw(cache.EventNullHit, 0)
		roundTrip[any](n, Values.Anything, "registered", registered{1}, 1)
		roundTrip[any](n, Values.Anything, "nil", nil, 1)
		roundTrip[any](n, Values.Anything, "typed nil", (*registered)(nil), 1)
		roundTrip(n, Values.Custom, "codec", row(1, "x"), 1)
		roundTrip(n, Values.Printable, "json", row(1, "x"), 1)

		oneof := structpb.NewBoolValue(false)
		w.db.value = []*structpb.Value{oneof}
		w.loads(2, func() {
			n.everywhere(func(n *node) {
				harness.Equal(w, "the oneof", proto.Equal(harness.Must(n.values.Message(bg, ""))[0], oneof), true)
				u, ok, err := n.values.Tuple(bg, "")
				harness.Equal(w, "the tuple", u == nil && ok && err == nil, true)
			})
		})
		w.db.value = func() int { return 4 }
		w.loads(1, func() {
			harness.Equal(w, "sum", harness.Must(n.values.Function(bg, ""))()+harness.Must(n.values.Function(bg, ""))(), 8)
		})
	})
}

func TestWhatCannotComeBackIsReturnedUncached(t *testing.T) {
	eachTier(t, func(w *world, n *node) {
		ring, table := &Awkward{}, map[string]any{}
		ring.Next, table["self"] = ring, table
		roundTrip(n, Values.Awkward, "ring", ring, 1)
		roundTrip(n, Values.Awkward, "a map in itself", &Awkward{Extra: table}, 2)
		roundTrip[any](n, Values.Anything, "unregistered", map[string]any{secret: Filter{}}, 2)
		for _, name := range []string{"unwritable", "explosive", "unreadable"} {
			roundTrip(n, Values.Custom, name, row(1, name), 2)
		}
		roundTrip(n, Values.Text, "large", strings.Repeat(secret, 200_000), 2)
		stats := n.Stats()
		harness.Equal(w, "reported", min(stats["awkward"].Unencodable, stats["anything"].Unencodable, stats["custom"].Unencodable, stats["text"].TooLarge) > 0, true)

		w.ok(n.values.Set(bg, "k", 1))
		w.ok(n.values.Set(bg, "k", Filter{}))
		harness.Equal[any](w, "after a put that cannot store", harness.Must(n.values.Anything(bg, "k")), Filter{})
	}, func(o *cache.Options) { o.MaxValueBytes = 1 << 20 })
}

func TestADamagedEntryIsRepaired(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	get, key := w.start().variants.RemoteOnly, w.Key("remoteonly:1")
	repaired := func(err error) {
		w.Helper()
		w.ok(err)
		w.miss(get, 1, "old")
		w.hit(get, 1, "old")
	}
	repaired(w.Redis.LPush(bg, key, "x").Err())
	raw := harness.Must(w.Redis.Get(bg, key).Result())
	for i := 0; i < len(raw); i += 5 {
		repaired(w.Redis.Set(bg, key, raw[:i], 0).Err())
	}
	repaired(w.Redis.Set(bg, key, strings.Replace(raw, "old", "odd", 1), 0).Err())
	for _, fence := range w.Keys("#all:*") {
		harness.Must(w.Redis.Del(bg, fence).Result())
		repaired(w.Redis.HSet(bg, fence, "a", "b").Err())
	}
}

type later struct{ admin }

func (later) Plain(context.Context, int64) (*elsewhere.User, error) {
	return &elsewhere.User{Email: "e"}, nil
}

func TestARollingDeployAddsAField(t *testing.T) {
	t.Parallel()
	w := onRedis(t)
	old, m := w.start(), harness.Must(cache.New(cache.Options{Redis: w.Redis, Prefix: w.Prefix, Timeout: harness.Patience}))
	defer m.Close()
	next := harness.Must(elsewhere.NewCachedLater(later{}, m))
	w.warm(old.variants.Plain)
	harness.Equal(w, "the new field", harness.Must(next.Plain(bg, 1)).Email, "e")
	w.ok(next.Touch(bg, 2))
	w.miss(old.peer().variants.Plain, 1, "old")
	w.miss(old.peer().variants.Plain, 2, "old")
}
