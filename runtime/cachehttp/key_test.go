package cachehttp_test

import (
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachehttp"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/key"
)

func TestAKeyThroughItsLife(t *testing.T) {
	harness.Deployments{"standalone": harness.Standalone, "cluster": harness.Cluster}.Run(t, func(t *testing.T, d harness.Deployment) {
		w := harness.New(t, d)
		a, b := start(w, all), start(w, all)
		a.look("users", "42").has("local.state", "absent").has("redis.state", "absent").says("summary", "source").has("last_write", nil)

		a.read(a.User(ctx, 42))
		r := a.look("users", "42").has("key", w.Key("users:42")).has("local.state", "valid").has("redis.state", "valid").
			has("evicted_with.label=the tag user(42).evicted", false).has("evicted_with.label=the tag org(7).evicted", false).has("unnamed", nil)
		if age, left := r.number("redis.age_seconds"), r.number("redis.left_seconds"); age > 60 || age+left < 3599.9 || age+left > 3600.1 {
			t.Errorf("it is %vs old with %vs left, of an hour", age, left)
		}
		r.has("local.age_seconds", r.at("redis.age_seconds")).has("redis.bytes", w.Redis.StrLen(ctx, w.Key("users:42")).Val())
		b.look("users", "42").has("local.state", "absent").has("redis.state", "valid").says("summary", "in Redis")

		for label, target := range map[string]cache.Target{
			"the tag user(42)": cache.Tag("user", 42), "the tag org(7)": cache.Tag("org", 7), "the whole cache": cache.All("users"),
		} {
			a.read(a.User(ctx, 42))
			a.evict(target)
			r := a.look("users", "42").has("local.state", "voided").has("redis.state", "voided").
				has("evicted_with.evicted=true.label", label).has("last_write.of", label)
			if n := strings.Count(r.text, `"evicted": true`); n != 1 {
				t.Errorf("%d fences are blamed for the eviction of %s", n, label)
			}
			// Another entry gives the fence a new token, which this one still lacks.
			a.read(a.Session(ctx, 42))
			a.read(a.User(ctx, 43))
			b.look("users", "42").has("redis.state", "voided")
		}

		a.read(a.User(ctx, 42))
		b.evict(cache.Key("users", 42))
		b.evict(cache.Key("users", 43), cache.Tag("org", 8))
		b.look("users", "42").has("redis.state", "absent").has("last_write.of", "this key")

		if _, err := a.User(ctx, 0); !errors.Is(err, ErrNone) {
			t.Fatal(err)
		}
		a.look("users", "0").has("redis.state", "valid").has("redis.null", true)
		w.Redis.Set(ctx, w.Key("users:9"), "junk", 0)
		a.look("users", "9").has("redis.state", "corrupt")
	})
}

func TestACopyDoesNotTakeTheAgeOfAnotherValue(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	a, b := start(w, all, func(o *cache.Options) { o.LocalTTL = time.Hour }), start(w, all)
	a.read(a.User(ctx, 42))
	b.source.name.Store(new("Bo"))
	b.read(b.User(cache.WithForce(ctx), 42)) // no write, so the copy stays
	a.look("users", "42").has("local.state", "valid").has("local.age_seconds", nil).says("redis.value", "Bo")
	if page := a.html("look=users&part=42"); !strings.Contains(page, "a copy does not keep it") {
		t.Errorf("the page does not say why it has no age: %s", page)
	}
}

func TestLookingChangesNothing(t *testing.T) {
	server := redistest.Start(t)
	w := harness.New(t, harness.OnServer(server))
	a, b := start(w, all), start(w, all)
	a.read(a.Session(ctx, 42))
	a.read(a.User(ctx, 42))
	b.read(b.Named(ctx, "ann")) // waits until b has published its shapes
	w.Redis.Set(ctx, w.Key("users:9"), "junk", 0)
	// A read would prolong these, and a fence operation the tags.
	for _, name := range []string{"sessions:42", "#tag:user:42", "#tag:org:7"} {
		w.Redis.PExpire(ctx, w.Key(name), time.Minute)
	}
	stored := func() map[string]any {
		values := map[string]any{}
		for _, name := range w.Redis.Keys(ctx, "*").Val() {
			if w.Redis.Type(ctx, name).Val() == "string" {
				values[name] = [...]any{w.Redis.Get(ctx, name).Val(), w.Redis.PExpireTime(ctx, name).Val()}
			}
		}
		return values
	}
	before, stats, health, logged := stored(), b.Stats(), b.Health(), b.log.String()

	commands := harness.CommandsDuring([]*redistest.Server{server}, func() {
		for range 2 {
			r := b.look("sessions", "42").has("local.state", "absent").has("redis.state", "valid")
			if idle, left := r.number("redis.idle_left_seconds"), r.number("redis.left_seconds"); idle > 60 || left < 3000 {
				t.Errorf("it has %vs left, and %vs if nobody reads it", left, idle)
			}
			b.look("users", "42").has("local.state", "absent").says("redis.value", "Annabel")
			b.look("users", "9").has("redis.state", "corrupt")
			b.look("users", "1").has("redis.state", "absent")
			b.html("")
			b.html("cache=users")
		}
	})[0]

	if after := stored(); !maps.Equal(before, after) {
		t.Errorf("Redis had %q, and has %q", before, after)
	}
	if !reflect.DeepEqual(stats, b.Stats()) || health != b.Health() || logged != b.log.String() || b.source.calls.Load() != 1 {
		t.Errorf("looking was counted, logged or loaded: %+v %+v %s", b.Stats(), b.Health(), b.log.String())
	}
	for name := range commands {
		if !slices.Contains(strings.Fields("get mget pttl eval evalsha time zscore zrangebyscore pexpire"), name) { // the last keeps the log
			t.Errorf("looking sent %s", name)
		}
	}
}

func TestLookingRenewsNoIdleTimeInTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(harness.New(t, harness.NoRedis(t)), all)
		p.read(p.Private(ctx, 42))
		time.Sleep(9 * time.Minute)
		p.look("private", "42").has("local.state", "valid").has("local.age_seconds", 540).has("local.left_seconds", 3060).
			has("local.idle_left_seconds", 70).has("redis", nil).says("log", "no Redis")
		time.Sleep(2 * time.Minute)
		p.look("private", "42").has("local.state", "expired")

		p.read(p.Private(ctx, 42))
		p.evict(cache.Tag("user", 42))
		p.look("private", "42").has("local.state", "voided").has("evicted_with.evicted=true.label", "the tag user(42)")
	})
}

func TestTypedPartsFindTheReadersKey(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p := start(w, all)
	for _, name := range []string{"", "ann", " a b ", "a:b/c{d}#%20", `<b>"&'`, "José\n", "\xff", "!nil", strings.Repeat("long é", 60)} {
		p.look("names", name).has("redis.state", "absent")
		p.read(p.Named(ctx, name))
		whole := p.look("names", name).has("redis.state", "valid").at("key").(string)
		p.get(url.Values{"key": {" " + whole + "\n"}}.Encode()).has("redis.state", "valid").has("local.state", "valid")
	}

	at := time.Date(2026, 3, 1, 9, 30, 0, 5e8, time.UTC)
	p.read(p.Typed(ctx, -7, true, 0.1, UUID{0xAB, 15: 1}, at, 90*time.Second, netip.MustParseAddr("2001:db8::1"), new(uint8(3))))
	typed := []string{" -07 ", "TRUE", "0.10", "AB000000-0000-0000-0000-000000000001", "2026-03-01T09:30:00.5Z", "1m30s", "2001:DB8:0::1", "3"}
	p.look("typed", typed...).has("redis.state", "valid")
	for i, wrong := range []string{"3000000000", "perhaps", "x", "AB00", "yesterday", "90", "host", "-1"} {
		parts := slices.Clone(typed)
		parts[i] = wrong
		p.look("typed", parts...).is(http.StatusBadRequest).says("error", "so it must be")
	}

	p.read(p.ByFields(ctx, &Filter{5, "a,b"}))
	p.look("fields", "05", "a,b").has("redis.state", "valid")
	p.get("cache=fields").has("keys.0.pattern", w.Key("fields:‹f.Org›:‹f.Name›"))

	p.read(p.Some(ctx, "hint", 5))
	p.look("some", "5").has("redis.state", "valid").has("notes", nil)
	p.look("some", "05").has("redis.state", "absent").says("notes", "exactly as typed")

	p.read(p.Find(ctx, Filter{5, "ann"}))
	p.get("cache=found").says("keys.0.fields.0.hint", "cannot be typed in")
	p.look("found", "ann").is(http.StatusBadRequest).says("error", "cannot be typed in").says("error", "(Org=0,Name=)")
	p.look("found", "(Org=5,Name=ann)").has("redis.state", "valid")
}

func TestScopesConstantsAndSources(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p := start(w, all)
	eu := harness.Must(NewCachedRepo(p.source, p.Manager, cache.ForSource("eu@1/a")))
	p.read(eu.Order(as("acme/inc"), 5))

	const order = "look=orders&scope=acme/inc&part=open+order&part=5"
	p.get(order).has("redis.state", "absent")
	inKey := p.get("cache=orders").has("keys.0.fields.1.constant", "open order").at("sources.1.value").(string)
	for _, source := range []string{"eu@1/a", inKey} {
		p.get(order+"&source="+url.QueryEscape(source)).has("redis.state", "valid").has("local.state", "valid").has("unnamed", nil)
	}
	p.evict(cache.All("orders").In("acme/inc").From("eu@1/a"))
	p.get(order+"&source=eu@1/a").has("redis.state", "voided").has("last_write.of", "the scope acme/inc")

	for query, cause := range map[string]string{
		order + "&source=us":                        "no such source",
		"look=orders&part=open+order&part=5":        "orders/‹scope›:open%20order:‹id›",
		"look=orders&scope=a&part=closed&part=5":    "fit no reader",
		"look=orders&scope=&part=open+order&part=5": "Give the scope",
		"look=users":                      "fit no reader",
		"key=other:users:1":               "does not start with",
		"key=" + w.Key("users:1+users:2"): "has a space",
		"key=" + w.Key("%23log"):          "is not a name",
		"cache=%zz":                       "cannot be read",
	} {
		p.get(query).is(http.StatusBadRequest).says("error", cause)
	}
	p.get("key="+w.Key("orders:5")).says("notes", "No known reader makes keys of this shape")
	p.look("nobody", "1").is(http.StatusNotFound)
}

func TestATagThatTheKeyDoesNotShow(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p := start(w, all)
	p.read(p.Shelf(ctx, 42))
	p.evict(cache.Tag("org", 2))
	p.look("shelves", "42").has("redis.state", "valid").has("unnamed", 1).has("local", nil)
	p.evict(cache.Tag("shelf", 2))
	p.look("shelves", "42").has("redis.state", "unsure").says("notes", "the tag shelf(2)")
}

func TestRowsThatAnEntryReads(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p := start(w, all)
	e, fed := (*engine.Engine)(p.Manager), harness.Must(NewCachedFedRepo(p.source, p.Manager))
	noReader := bare(w, all)
	for label, target := range map[string]key.Target{
		"the rows of users where name is ann b": e.Space().Row(key.Column{Table: "users", Name: "name"}, new("ANN B")),
		"any row of orgs":                       e.Space().AnyRow("orgs"),
		"the whole table users":                 e.Space().Table("users"),
	} {
		p.read(fed.Fed(ctx, "Ann B"))
		p.look("fed", "Ann B").has("redis.state", "valid").has("unnamed", nil)
		if err := e.EvictRows(ctx, []key.Target{target}); err != nil {
			t.Fatal(err)
		}
		p.look("fed", "Ann B").has("redis.state", "voided").has("evicted_with.evicted=true.label", label).has("last_write.of", label)
		noReader.look("fed", "Ann B").has("redis.state", "unsure").says("notes", label)
	}
}

func TestACacheThatOnlyOthersHave(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	a, b := start(w, all), bare(w, all)
	a.read(a.Order(as("acme"), 5))
	b.get("").has("caches.name=orders.state", "elsewhere")
	b.get("cache=orders").has("keys.0.pattern", w.Key("orders/‹scope›:open%20order:‹part 2›")).has("tags.0.kind", "buyer")

	const order = "look=orders&scope=acme&part=open+order&part=5"
	b.get(order).has("redis.state", "valid").has("local", nil).says("redis.value", "No reader")
	a.evict(cache.Tag("buyer", 5).In("acme"))
	b.get(order).has("redis.state", "unsure").says("notes", "buyer(5)")
	a.evict(cache.All("orders").In("acme"))
	b.get(order).has("redis.state", "voided")
	if stats := b.Stats(); len(stats) != 0 {
		t.Errorf("looking added %v to Stats", stats)
	}
}

func TestValuesAreShownOnlyIfAskedFor(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	open, closed := start(w, all), start(w, cachehttp.Options{Writable: true})
	for _, p := range []*process{open, closed} {
		p.read(p.User(ctx, 1))
		p.read(p.Frozen(ctx, 1))
		for _, query := range []string{"look=users&part=1", "look=frozen&part=1"} {
			for _, text := range []string{p.html(query), p.get(query).has("local.state", "valid").text} {
				if strings.Contains(text, "Annabel") != (p == open) || strings.Contains(text, "hush") != (p == open) || strings.Contains(text, "t0ken") {
					t.Errorf("with ShowValues=%t, %s shows %s", p == open, query, text)
				}
			}
		}
	}

	open.read(open.Rename(ctx, 1, strings.Repeat("é", 1<<20)))
	if r := open.look("users", "1").says("redis.value", "(cut short)"); len(r.text) > 100<<10 {
		t.Errorf("a large value makes a page of %d bytes", len(r.text))
	}
}
