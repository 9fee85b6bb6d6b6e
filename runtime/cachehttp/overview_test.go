package cachehttp_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachehttp"
	"github.com/cachegen/cachegen/runtime/decor"
	"github.com/cachegen/cachegen/runtime/internal/engine"
	"github.com/cachegen/cachegen/runtime/internal/report"
)

// inBubble runs a test with no Redis, on a clock that moves only when all sleep.
func inBubble(t *testing.T, test func(*testing.T, *harness.World)) {
	synctest.Test(t, func(t *testing.T) { test(t, harness.New(t, harness.NoRedis(t))) })
}

func TestFiguresCoverTheLastMinutes(t *testing.T) {
	inBubble(t, func(t *testing.T, w *harness.World) {
		p := start(w, all)
		p.source.takes = 20 * time.Millisecond
		for range 5 {
			p.read(p.User(ctx, 1))
			p.read(p.User(ctx, 2))
		}
		p.read(p.Shelf(ctx, 1))
		time.Sleep(20*time.Second - 3*p.source.takes)
		p.get("").has("problems", "[]").has("window_seconds", 20).has("total.reads", 11).has("total.saved_seconds", 0.16).
			has("caches.0.name", "users").has("caches.0.hit_ratio", 0.8).has("caches.0.local_hit_ratio", 0.8).has("caches.0.loads", 2).
			has("caches.0.mean_load_seconds", 0.02).has("caches.0.graphs.reads_per_second", "[2 0 0 0]").
			has("caches.0.graphs.hits_per_second", "[1.6 0 0 0]").has("caches.name=names.graphs", nil)
		p.get("sort=hits").has("caches.0.name", "shelves")
		p.get("filter=SHEL").has("caches.0.name", "shelves").has("caches.1", nil)
		p.get("sort=colour").is(http.StatusBadRequest)

		time.Sleep(time.Hour + time.Second)
		p.read(p.User(ctx, 1))
		r := p.get("cache=users").has("reads", 1).has("total.reads", 11)
		if window := r.number("window_seconds"); window < 290 || window > 305 {
			t.Errorf("the figures cover %vs", window)
		}
	})
}

func TestHitsAreToldByTier(t *testing.T) {
	w := harness.New(t, harness.Standalone(t))
	a, b := start(w, all), start(w, all)
	a.read(a.User(ctx, 1))
	for _, id := range []int64{1, 1, 1, 2} {
		b.read(b.User(ctx, id))
	}
	b.get("").has("caches.0.local_hit_ratio", 0.5).has("caches.0.remote_hit_ratio", 0.25).has("caches.0.local_bytes", b.Stats()["users"].LocalBytes)
}

func TestTheSamplerEndsWithTheManager(t *testing.T) {
	others := goleak.IgnoreCurrent()
	m := harness.Must(cache.New(cache.Options{}))
	goleak.VerifyNone(t, others) // there is none before a handler
	p := &process{TB: t, page: cachehttp.Handler(m, all)}
	running := goleak.IgnoreCurrent()
	cachehttp.Handler(m, all)
	goleak.VerifyNone(t, running) // handlers share it
	if err := m.Close(); err != nil {
		t.Fatal(err)
	}
	cachehttp.Handler(m, all)
	goleak.VerifyNone(t, others)
	p.get("").has("problems.0.kind", "closed")
}

func TestAnOutageComesFirst(t *testing.T) {
	server := redistest.Start(t)
	w := harness.New(t, harness.OnServer(server))
	p := start(w, all)
	p.read(p.User(ctx, 1))
	server.Stop()
	w.Eventually("the breaker opens", func() bool {
		p.read(p.Shelf(ctx, 1))
		return p.Health().BreakerOpen
	})
	p.look("users", "1").has("redis.state", "unreached").says("log", "could not be read")
	p.post("action=evict-key&look=users&part=1").is(http.StatusServiceUnavailable).says("error", "Only this process")
	p.get("").has("problems.0.kind", "breaker_open").has("problems.1.title", "1 eviction waits for Redis")
	if page := p.html(""); strings.Contains(page, "Nothing is wrong") || strings.Index(page, "Redis does not answer") > strings.Index(page, "<table") {
		t.Errorf("the outage is not first in %s", page)
	}
}

func TestMismatchesAndFeeds(t *testing.T) {
	inBubble(t, func(t *testing.T, w *harness.World) {
		p := start(w, all, func(o *cache.Options) { o.Verify = 1 })
		harness.Must(NewCachedFedRepo(p.source, p.Manager))
		p.read(p.User(ctx, 1))
		p.source.name.Store(new("Bo"))
		p.read(p.User(ctx, 1))
		time.Sleep(20 * time.Minute)
		e := (*engine.Engine)(p.Manager)
		if err := e.PostFeed(ctx, e.Space(), engine.FeedStatus{Name: "main", DelayMillis: 9000, Backlog: 1200}); err != nil {
			t.Fatal(err)
		}
		p.get("").has("problems.0.kind", "mismatch").has("problems.0.caches", "[users]").
			says("problems.1.title", "9 s late, with 1,200 changes").has("problems.kind=unfed.caches", "[counted fed]").says("problems.kind=shadow.caches", "users")
		p.get("cache=users").has("state", "shadow").has("total.mismatches", 1).says("trouble.event=mismatch.error", "field Name")
		p.get("cache=fed").has("readers.0.reads", "[users.name orgs]").says("readers.0.unfed", "keeps values for at most 10s")
		time.Sleep(time.Hour)
		p.get("").has("problems.kind=mismatch", nil)
	})
}

func TestErrorsThatMayQuoteDataNeedShowValues(t *testing.T) {
	for _, c := range []struct{ logKeys, showValues bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
		w := harness.New(t, harness.NoRedis(t))
		p := bare(w, cachehttp.Options{ShowValues: c.showValues}, func(o *cache.Options) { o.LogKeys = c.logKeys })
		read := declare(p.Manager, 1, func(d *decor.Read[string, string]) {
			d.Unless = func(_ context.Context, id, _ string) bool { panic("no row for " + id) }
		})[0]
		read("ann@example.com")
		p.get("").has("problems.kind=fault.caches", "[c0]")
		for _, text := range []string{p.get("cache=c0").has("trouble.0.event", "fault").text, p.html("cache=c0")} {
			if strings.Contains(text, "ann@example.com") != (c.logKeys && c.showValues) {
				t.Errorf("with %+v the page is %s", c, text)
			}
		}
	}
}

func TestEachKeyOfABatchHasItsOwnLink(t *testing.T) {
	w := harness.New(t, harness.NoRedis(t))
	p := start(w, all, func(o *cache.Options) { o.LogKeys = true })
	users := (*engine.Engine)(p.Manager).Reporter().Cache("users")
	users.Count(users.About(ctx, 5, func(i int) string { return w.Key(fmt.Sprint("users:", i)) }), report.Busy, 1)
	links := regexp.MustCompile(`href="\?(key=.*?)"`).FindAllStringSubmatch(p.html("cache=users"), -1)
	harness.Equal(t, "links", len(links), 3)
	for i, link := range links {
		p.get(html.UnescapeString(link[1])).has("key", w.Key(fmt.Sprint("users:", i)))
	}
}

func TestAFailingSourceIsNamed(t *testing.T) {
	p := start(harness.New(t, harness.NoRedis(t)), all)
	p.source.fail.Store(new(errors.New("down")))
	if _, err := p.User(ctx, 1); err == nil {
		t.Fatal("the source did not fail")
	}
	p.get("").has("problems.kind=load_error.caches", "[users]")
}

func TestReadersAndWriters(t *testing.T) {
	p := start(harness.New(t, harness.Standalone(t)), all)
	p.get("cache=users").has("writers", "[]").has("readers.0.method", "Repo.User(id)").has("readers.1.batch", true).
		has("keys.0.methods", "[Repo.User Repo.Users]").has("keys.1", nil).has("keys.0.fields.0.type", "int64")
	p.read(p.Rename(ctx, 1, "Bo"))
	if err := errors.Join(p.Merge(ctx, 7), p.Merge(ctx, 8), p.Import(ctx)); err != nil {
		t.Fatal(err)
	}
	p.get("cache=users").has("writers.0.method", "Repo.Import").says("writers.0.does", "all of it").
		has("writers.1.method", "Repo.Merge").has("writers.1.does", "evicts the tag org").has("writers.1.calls", 2).
		has("writers.2.method", "Repo.Rename").has("writers.2.does", "puts a value").has("writers.3", nil)
	p.get("cache=sessions").has("writers.0.method", "Repo.Merge").has("writers.1", nil)

	if err := harness.Must(NewCachedFedRepo(p.source, p.Manager)).Merge(ctx, 7); err != nil {
		t.Fatal(err)
	}
	p.get("cache=fed").has("writers.0.method", "FedRepo.Merge").says("writers.0.does", "rows").has("writers.1", nil)
	p.get("cache=names").has("writers", "[]")
}

// declare makes the caches c0, c1 and so on, as a file of the first release would.
func declare(m *cache.Manager, n int, edit func(*decor.Read[string, string])) (reads []func(id string)) {
	type readers []*decor.Reader[int, string, string]
	src, caches, err := decor.Bind(m, 0, nil, func(p *decor.Plan) *readers {
		var made readers
		for i := range n {
			read := decor.Read[string, string]{
				Cache:  decor.Cache{Name: fmt.Sprint("c", i), Layout: "$1", Parts: []any{nil}, TTL: time.Hour},
				Method: fmt.Sprint("Repo.Get", i), Key: func(_ context.Context, k *decor.Key, id string) { decor.Part(k, id) },
			}
			if edit != nil {
				edit(&read)
			}
			made = append(made, decor.NewReader(p, read, func(_ context.Context, _ *decor.Source[int], id string) (string, error) { return id, nil }))
		}
		return &made
	})
	for _, r := range *harness.Must(caches, err) {
		reads = append(reads, func(id string) { harness.Must(r.Get(ctx, src, id)) })
	}
	return reads
}

func TestAFileOfTheFirstRelease(t *testing.T) {
	p := bare(harness.New(t, harness.Standalone(t)), all)
	declare(p.Manager, 1, nil)[0]("a b")
	p.get("cache=c0").has("readers.0.method", "Repo.Get0").has("keys.0.fields.0.label", "Part 1").has("keys.0.fields.0.type", "string")
	p.look("c0", "a b").has("redis.state", "valid").has("redis.value", `"a b"`)
}

func TestOneAddressForHTMLAndJSON(t *testing.T) {
	p := start(harness.New(t, harness.NoRedis(t)), all)
	for accept, want := range map[string]string{
		"": "text/html", "*/*": "text/html", "text/html,application/xml;q=0.9,*/*;q=0.8": "text/html",
		"application/json;q=0": "text/html", "application/json;q=0.5, text/html": "text/html",
		"application/json": "application/json", "Application/JSON, text/plain, */*": "application/json",
	} {
		r := httptest.NewRequest(http.MethodGet, "/any/path", nil)
		r.Header.Set("Accept", accept)
		if header := p.serve(r).Header(); !strings.HasPrefix(header.Get("Content-Type"), want) || header.Get("Vary") != "Accept" ||
			!strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("Accept: %s gives %v", accept, header)
		}
	}
	p.asJSON(httptest.NewRequest(http.MethodDelete, "/", nil)).is(http.StatusMethodNotAllowed)
}

func TestTextStaysTextAndLinksStayRelative(t *testing.T) {
	const markup = `"'><i>x</i>`
	p := start(harness.New(t, harness.NoRedis(t)), all)
	repo := harness.Must(NewCachedRepo(p.source, p.Manager, cache.ForSource(markup)))
	p.source.name.Store(new(markup))
	p.read(repo.Order(as(markup), 1))
	pages := []string{p.serve(posting("action=evict-scope&" + markup + "=1&scope=" + markup)).Body.String()}
	for _, query := range []string{"", "filter=", "cache=", "cache=orders&done=", "look=orders&part=open+order&part=1&scope=" + markup + "&source="} {
		pages = append(pages, p.html(query+markup))
	}
	for i, page := range pages {
		if strings.Contains(page, "<i>x") || !strings.Contains(page, "&lt;i&gt;x") && i != 1 || !strings.HasSuffix(strings.TrimSpace(page), "</html>") {
			t.Errorf("page %d is %s", i, page)
		}
		for _, link := range regexp.MustCompile(` (?:href|src|action)="(.*?)"`).FindAllStringSubmatch(page, -1) {
			if !strings.HasPrefix(link[1], "?") && link[1] != "data:," {
				t.Errorf("page %d links to %s", i, link[1])
			}
		}
	}
}
