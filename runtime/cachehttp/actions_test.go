package cachehttp_test

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachehttp"
)

func TestEachEvictionReachesOtherProcessesAndNothingElse(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	reader, pages := start(w, all), map[string]*process{"with readers": start(w, all), "with none": bare(w, all)}
	eu := harness.Must(NewCachedRepo(reader.source, reader.Manager, cache.ForSource("eu@1")))
	reads := map[string]func(){
		"user1": func() { reader.read(reader.User(ctx, 1)) },
		"user2": func() { reader.read(reader.User(ctx, 2)) },
		"eu":    func() { reader.read(eu.User(ctx, 1)) },
		"mine":  func() { reader.read(reader.Private(ctx, 1)) },
		"acme":  func() { reader.read(reader.Order(as("a:cme"), 1)) },
		"other": func() { reader.read(reader.Order(as("other"), 1)) },
	}
	for name, page := range pages {
		for form, evicted := range map[string]string{
			"action=evict-key&key=" + w.Key("users:1"):                     "user1",
			"action=evict-key&look=users&part=1&source=eu@1":               "eu",
			"action=evict-tag&cache=users&kind=user&part=1":                "user1 mine",
			"action=evict-tag&cache=orders&kind=buyer&scope=a:cme&part=1":  "acme",
			"action=evict-tag&tag=" + url.QueryEscape(w.Key("#tag:org:7")): "user1 user2",
			"action=evict-scope&scope=a:cme":                               "acme",
			"action=evict-cache&cache=users":                               "user1 user2 eu",
		} {
			for _, read := range reads {
				read()
			}
			page.do(form)
			// The log is in order, so once this has arrived, so has the action.
			reader.read(reader.Frozen(ctx, 1))
			page.evict(cache.Key("frozen", 1))
			w.Eventually("the reader hears of it", func() bool { return reader.loads(func() { reader.read(reader.Frozen(ctx, 1)) }) })
			for entry, read := range reads {
				if got, want := reader.loads(read), strings.Contains(evicted, entry); got != want {
					t.Errorf("after %s in a process %s, that %s was evicted is %t", form, name, entry, got)
				}
			}
		}
	}
}

func TestASwitchLeavesTheOtherFieldsAlone(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	a, b := start(w, all), start(w, all)
	w.Check(b.Override(ctx, "users", cache.Override{TTL: time.Minute}))
	becomes := func(override any) reply {
		t.Helper()
		w.Eventually("the other process follows", func() bool { return b.get("cache=users").at("override") == override })
		return b.get("cache=users")
	}

	a.do("action=verify&cache=users&share=0,25")
	becomes("TTL 1 min, Verify 0.25").has("settings.name=ttl.from", "live override").has("settings.name=local.from", "Options").
		has("settings.name=Verify.value", 0.25).has("settings.name=sync.method", nil)
	a.do("action=off&cache=users")
	becomes("turned off, TTL 1 min, Verify 0.25").has("state", "off")
	b.get("").has("problems.kind=off.caches", "[users]").has("problems.kind=override.caches", "[users]")
	a.do("action=verify&cache=users&share=1")
	a.do("action=on&cache=users")
	becomes("TTL 1 min, Verify 1").has("state", "shadow")
	a.do("action=verify&cache=users&share=0")
	becomes("TTL 1 min, Verify off").has("state", "on")
	a.do("action=verify&cache=users&share=")
	becomes("TTL 1 min")
	b.get("cache=names").has("settings.name=ttl.from", "directive").has("settings.name=sync.from", "default")
}

func TestTurningOnWhatOptionsTurnedOff(t *testing.T) {
	p := start(harness.New(t, harness.NoRedis(t)), all, func(o *cache.Options) {
		o.Caches = map[string]cache.Override{"users": {Disabled: true}, "names": {Disabled: true}}
	})
	p.get("cache=users").has("state", "off").has("settings.name=enabled.from", "Options.Caches")
	for _, action := range []string{"on", "off", "on"} {
		p.do("cache=users&action=" + action)
		p.get("cache=users").has("state", action)
	}

	p.post("action=off&cache=").says("effect", "These stay on, by overrides of their own: users.")
	p.post("action=off&cache=&confirm=yes").says("done", "These stay on")
	p.get("").has("problems.0.kind", "still_on").has("problems.0.caches", "[users]")
	p.get("").has("caches.name=shelves.state", "off").has("caches.name=users.state", "on").has("problems.kind=override_all.advice", "Turned off.")
	p.do("action=on&cache=")
	p.get("").has("caches.name=shelves.state", "on").has("caches.name=names.state", "off").has("problems.kind=still_on", nil)
}

func TestRemovingAnOverride(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p, other := start(w, all), start(w, all)
	p.read(p.User(ctx, 1))
	for name, query := range map[string]string{"users": "cache=users", "usres": "cache=usres", "": ""} {
		p.offers(query, "remove", false)
		w.Check(p.Override(ctx, name, cache.Override{Disabled: true, TTL: 2 * time.Hour}))
		p.offers(query, "remove", true)
		p.post("action=remove&cache="+name).says("effect", "turned off, TTL 2 h")
		w.Eventually("the other process has it", func() bool { return strings.Contains(other.get("").text, `"override`) })

		next := p.serve(posting("action=remove&confirm=yes&cache=" + name)).Header().Get("Location")
		if page := p.html(strings.TrimPrefix(next, "?")); !strings.Contains(page, "The override has been removed") || strings.Contains(page, "That did not work") {
			t.Errorf("removing %q led to %q: %s", name, next, page)
		}
		w.Eventually("the other process loses it", func() bool { return !strings.Contains(other.get("").text, `"override`) })
		if evicted := p.loads(func() { p.read(p.User(ctx, 1)) }); evicted != (name != "usres") {
			t.Errorf("after removing %q, that users was evicted is %t", name, evicted)
		}
	}
}

// offers checks whether a view has the button of an action.
func (p *process) offers(query, action string, want bool) {
	p.Helper()
	if got := strings.Contains(p.html(query), `name="action" value="`+action+`"`); got != want {
		p.Errorf("that %q offers %s is %t", query, action, got)
	}
}

func TestACacheThatIsOnElsewhereCanBeTurnedOff(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p := start(w, all, func(o *cache.Options) { o.Disabled = true })
	p.offers("cache=users", "off", false)
	other := start(w, all)
	other.read(other.Named(ctx, "ann")) // waits until it has published its shapes
	p.offers("cache=users", "off", true)
	p.offers("cache=users", "on", true)
	p.do("action=off&cache=users")
	p.offers("cache=users", "off", false)
}

func TestACacheThatWaitsForAFeedCanBeTurnedOff(t *testing.T) {
	inBubble(t, func(_ *testing.T, w *harness.World) {
		p := start(w, all)
		harness.Must(NewCachedFedRepo(p.source, p.Manager))
		time.Sleep(time.Minute)
		p.get("cache=counted").has("state", "off")
		p.offers("cache=counted", "off", true)
		p.offers("cache=counted", "on", false)
	})
}

func TestWithNoRedisNoActionClaimsOtherProcesses(t *testing.T) {
	for shared, d := range map[bool]harness.Deployment{false: harness.NoRedis(t), true: harness.Standalone(t)} {
		p := start(harness.New(t, d), all)
		texts := []string{p.html("cache=users"), p.html("look=users&part=1")}
		for _, form := range everyAction {
			texts = append(texts, p.post(form).text, p.post(form+"&confirm=yes").text)
		}
		for _, text := range texts {
			if strings.Contains(text, "every process") != shared || !shared && strings.Contains(text, "restarts") {
				t.Errorf("with Redis %t the page says %s", shared, text)
			}
		}
	}
}

func TestAnEvictionThatMayMissSaysSo(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	bare(w, all).post("action=evict-scope&scope=acme&confirm=yes").is(http.StatusBadRequest).says("error", "No known cache has a scope")
	p := start(w, all)
	p.post("action=evict-scope&scope=Acme&confirm=yes").says("done", "must match exactly")
	p.post("action=evict-scope&scope=acme+").says("effect", "must match exactly").says("effect", "ends with a space")

	long := p.look("names", strings.Repeat("n", 300)).at("key").(string)
	p.do("action=evict-key&key=" + url.QueryEscape(long))
	for name, possible := range map[string]bool{
		"users:-1": true, "users:abc": false, "users:01": false, "users:": false, "users:1#2": false,
		"names:a%2Cb": true, "names:": true, "names:a,b": false, "fields:!nil:a": true, strings.TrimPrefix(long, w.Key("")): true,
	} {
		form := "action=evict-key&key=" + url.QueryEscape(w.Key(name))
		if asked := p.post(form).status == http.StatusPreconditionRequired; asked == possible {
			t.Errorf("that the page asks about %s is %t", name, asked)
		}
		if r := p.post(form + "&confirm=yes"); strings.Contains(r.text, "No known reader") == possible {
			t.Errorf("the eviction of %s gave %s", name, r.text)
		}
	}
	for name, possible := range map[string]bool{"user:1": true, "usre:1": false, "user:x": false, "buyer:1": false, "buyer/acme:1": true} {
		if r := p.post("action=evict-tag&tag=" + url.QueryEscape(w.Key("#tag:"+name))); strings.Contains(r.text, "No known reader") == possible {
			t.Errorf("the question about the tag %s is %s", name, r.text)
		}
	}
}

func TestATenantInAnInterface(t *testing.T) {
	p := start(harness.New(t, harness.Standalone(t)), all)
	repo := harness.Must(NewCachedAnyScope(p.source, p.Manager))
	for typed, tenant := range map[string]any{"acme": "acme", "int(7)": 7} {
		read := func() { p.read(repo.Order(context.WithValue(ctx, tenantKey{}, tenant), 1)) }
		read()
		p.get("look=held&part=1&scope="+typed).says("notes", "an interface")
		if p.do("action=evict-scope&scope=" + typed); !p.loads(read) {
			t.Errorf("%s was not evicted", typed)
		}
	}
}

func TestALowerLifetimeShowsInAKey(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p := start(w, all)
	p.read(p.User(ctx, 1))
	w.Check(p.Override(ctx, "users", cache.Override{TTL: time.Minute}))
	p.look("users", "1").has("local.state", "expired").has("redis.state", "expired")
	if !p.loads(func() { p.read(p.User(ctx, 1)) }) {
		t.Error("a read got what the page calls expired")
	}
	p.look("users", "1").has("local.state", "valid").has("redis.state", "valid")
}

func TestALowerNullTTLShowsInAKey(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p := start(w, all)
	read := func() { _, _ = p.User(ctx, 0) } // there is none
	read()
	w.Check(p.Override(ctx, "users", cache.Override{NullTTL: 20 * time.Second}))
	p.look("users", "0").has("redis.state", "expired").says("summary", "source")
	if !p.loads(read) {
		t.Error("a read got what the page calls expired")
	}
}

func TestTurningOnReachesAProcessWithOtherOptions(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p := start(w, all)
	other := start(w, all, func(o *cache.Options) { o.Caches = map[string]cache.Override{"users": {Disabled: true}} })
	other.read(other.Named(ctx, "ann")) // waits until it has published its shapes
	p.do("action=off&cache=users")
	p.do("action=on&cache=users")
	w.Eventually("the other process caches", func() bool { return other.get("cache=users").at("state") == "on" })
}

func TestTurningOnLeavesNoOverrideThatIsNotNeeded(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	p := start(w, all)
	p.read(p.User(ctx, 1))
	for _, page := range []*process{p, bare(w, all)} {
		for _, action := range []string{"off", "on", "on"} {
			page.do("cache=users&action=" + action)
		}
		page.get("cache=users").has("override", nil)
	}
}

// everyAction would each be logged. Most would make a read of user 1, or of acme's order 1, call the source.
var everyAction = []string{
	"action=evict-key&look=users&part=1", "action=evict-tag&cache=users&kind=user&part=1", "action=evict-scope&scope=acme",
	"action=evict-cache&cache=users", "action=off&cache=users", "action=on&cache=users", "action=verify&cache=users&share=1",
	"action=remove&cache=users",
}

// unchanged runs f, which must do nothing.
func (p *process) unchanged(f func()) {
	p.Helper()
	read := func() { p.read(p.User(ctx, 1)); p.read(p.Order(as("acme"), 1)) }
	read()
	if f(); p.loads(read) || p.log.String() != "" {
		p.Errorf("something was done: %s", p.log.String())
	}
}

func TestActionsNeedWritable(t *testing.T) {
	p := start(harness.New(t, harness.NoRedis(t)), cachehttp.Options{ShowValues: true})
	p.unchanged(func() {
		for _, form := range everyAction {
			p.post(form+"&confirm=yes").is(http.StatusForbidden).says("error", "Writable")
		}
	})
	for _, query := range []string{"", "cache=users", "look=users&part=1"} {
		if page := p.html(query); strings.Contains(page, `method="post"`) || !strings.Contains(page, "read-only") {
			t.Errorf("%q offers an action: %s", query, page)
		}
	}
}

func TestActionsNeedAPostFromThePage(t *testing.T) {
	p := start(harness.New(t, harness.NoRedis(t)), all)
	p.unchanged(func() {
		for _, form := range everyAction {
			p.get(form + "&confirm=yes").is(http.StatusOK)
			for header, value := range map[string]string{"Sec-Fetch-Site": "cross-site", "Origin": "https://other.example"} {
				r := posting(form + "&confirm=yes")
				r.Header.Set(header, value)
				p.asJSON(r).is(http.StatusForbidden)
			}
		}
	})
}

func TestBroadActionsAskFirst(t *testing.T) {
	p := start(harness.New(t, harness.NoRedis(t)), all)
	p.unchanged(func() {
		for _, form := range everyAction[1:] {
			p.post(form).is(http.StatusPreconditionRequired).says("question", "?").says("error", "confirm=yes")
		}
		p.post("action=evict-key&key="+p.get("look=users&part=1").at("key").(string)+":2").is(http.StatusPreconditionRequired).says("question", "fits no reader")
	})
	answer := p.serve(posting(everyAction[0]))
	if location := answer.Header().Get("Location"); answer.Code != http.StatusSeeOther || !strings.Contains(p.html(location[1:]), "The key has been evicted") {
		t.Errorf("the eviction of a key gave %d, and led to %q", answer.Code, location)
	}
}

func TestActionsThatMakeNoSenseAreRefused(t *testing.T) {
	p := start(harness.New(t, harness.NoRedis(t)), all)
	p.unchanged(func() {
		for form, cause := range map[string]string{
			"action=flush":                                    "no action",
			"action=off":                                      "Give the cache",
			"action=off&cache=user":                           "No process is known to have",
			"action=evict-cache&cache=":                       "No process is known to have",
			"action=evict-key":                                "Give the whole key",
			"action=evict-key&look=users&part=one":            "whole number",
			"action=evict-scope&scope=":                       "Give the tenant",
			"action=evict-tag&tag=user":                       "no tag of this service",
			"action=evict-tag&cache=users&kind=shelf&part=1":  "No reader",
			"action=evict-tag&cache=orders&kind=buyer&part=1": "fit no reader",
			"action=verify&cache=users":                       "from 0 to 1",
			"action=verify&cache=users&share=5":               "from 0 to 1",
			"action=verify&cache=users&share=NaN":             "from 0 to 1",
			"action=off&cache=" + strings.Repeat("x", 1<<17):  "too large",
		} {
			if r := p.post(form+"&confirm=yes").says("error", cause); r.status/100 != 4 {
				t.Errorf("%.60s gave %d", form, r.status)
			}
		}
	})
}

func TestEachActionIsLogged(t *testing.T) {
	for _, logKeys := range []bool{false, true} {
		p := start(harness.New(t, harness.NoRedis(t)), all, func(o *cache.Options) { o.LogKeys = logKeys })
		for _, form := range everyAction {
			p.do(form)
			p.do(form)
			action, _, _ := strings.Cut(form, "&")
			if n := strings.Count(p.log.String(), action+" "); n != 2 {
				t.Errorf("%d lines for two of %s: %s", n, action, p.log.String())
			}
		}
		log := p.log.String()
		if strings.Contains(log, "acme") != logKeys || strings.Contains(log, "users:1") != logKeys || !strings.Contains(log, "from=192.0.2.1") {
			t.Errorf("with LogKeys=%t the log is %s", logKeys, log)
		}
	}
}
