package browser

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
)

var shots = flag.String("shots", "", "a directory for a screenshot of each view")

func TestAnOldPriceIsFoundAndEvictedByKeyboard(t *testing.T) {
	s, b := startService(t, nil), openTab(t)
	for _, mount := range mounts {
		old := must(s.Price(ctx, 1, "€ & <b>"))
		s.db.rise.Add(100)

		b.visit(s.url + mount)
		b.follow("prices")
		b.fill("Scope", "acme")
		b.fill("id", "1")
		b.fill("currency", "€ & <b>")
		b.enter()
		b.shows("shop:prices/acme:1:€%20&%20<b>", "A read here gets the value", fmt.Sprint(old))
		b.follow("Evict this key")
		b.shows("The key has been evicted", "A read here goes to the source", "A write evicted this key")
		if price := must(s.Price(ctx, 1, "€ & <b>")); price != old+100 {
			t.Errorf("under %s the price is still %d", mount, price)
		}
		b.follow("cachegen")
		if path := eval[string](b, "location.pathname"); path != mount {
			t.Errorf("the page under %s led to %s", mount, path)
		}
	}
}

func TestBroadActionsAskFirst(t *testing.T) {
	s, b := startService(t, nil), openTab(t)
	read := func() { must(s.Product(ctx, 1)) }
	read()
	b.visit(s.url + "/debug/cache/?cache=products")
	b.follow("Turn it off")
	b.shows("Turn products off?")
	b.follow("Cancel")
	if b.shows("Settings in force"); s.loads(read) {
		t.Error("the cache is off, though that was cancelled")
	}

	b.follow("Turn it off")
	b.follow("Turn off")
	b.shows("Turned off")
	if read(); !s.loads(read) {
		t.Error("the cache is still on")
	}
	b.follow("Turn it on")
	b.follow("Turn on")
	if read(); s.loads(read) {
		t.Error("the cache is still off")
	}

	b.fill("Verify", "1")
	b.enter()
	b.follow("Set Verify")
	b.follow("Remove its override")
	b.shows("It is now: Verify 1")
	b.follow("Remove the override")
	b.shows("The override has been removed")
	if read(); s.loads(read) {
		t.Error("the cache is still in shadow")
	}

	b.visit(s.url + "/debug/cache/?look=products&part=1")
	b.follow("Evict the tag brand(1)")
	b.follow("Evict the tag")
	if !s.loads(read) {
		t.Error("the tag was not evicted")
	}
}

func TestAnotherSiteCannotPost(t *testing.T) {
	s, b := startService(t, nil), openTab(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><link rel="icon" href="data:,"><form method="post" action="%s/debug/cache/">
			<input type="hidden" name="key" value="shop:products:1"><button name="action" value="evict-key">Send</button></form>`, s.url)
	}))
	defer other.Close()
	read := func() { must(s.Product(ctx, 1)) }
	read()
	b.visit(other.URL)
	b.follow("Send")
	if b.shows("Actions must come from this page"); s.loads(read) {
		t.Error("the key was evicted")
	}
}

// flaws lists what would make a page hard to read or to use.
const flaws = `(width => {
	const flaws = [], name = e => e.tagName + " " + (e.innerText || e.name || "").slice(0, 40)
	if (document.documentElement.scrollWidth > width) flaws.push("it is " + document.documentElement.scrollWidth + " wide")
	if (document.querySelector("script, img")) flaws.push("text has become markup")
	if (getComputedStyle(document.body).margin != "0px") flaws.push("it has no style")
	const light = color => {
		const [r, g, b] = color.match(/[\d.]+/g).map(c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
	}
	const behind = e => (color => color == "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : color)(getComputedStyle(e).backgroundColor)
	if (matchMedia("(prefers-color-scheme: dark)").matches != light(behind(document.body)) < 0.5) flaws.push("it ignores the color scheme")
	for (const e of document.querySelectorAll("body *:not(.unseen, option)")) {
		if (!e.checkVisibility()) continue
		if (e.matches("input, select") && !e.labels.length && !e.ariaLabel) flaws.push(name(e) + " has no label")
		if (e.matches("svg") && !e.ariaLabel && !e.ariaHidden) flaws.push("a graph has no label")
		if (e.matches("td, th, li, .tile, .card") && e.scrollWidth > e.clientWidth + 1) flaws.push(name(e) + " overflows")
		if (![...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim())) continue
		const style = getComputedStyle(e), text = light(style.color), back = light(behind(e))
		if (Math.max(text, back) / Math.min(text, back) < 4.5) flaws.push(name(e) + " has too little contrast")
		if (parseFloat(style.fontSize) < 12) flaws.push(name(e) + " is too small")
	}
	return flaws
})`

func TestEveryViewIsReadable(t *testing.T) {
	s, b := startService(t, map[string]cache.Override{"prices": {Verify: 1}, "reviews": {Disabled: true}}), openTab(t)
	long := strings.Repeat("<script>w", 15)
	for i := range int64(60) {
		must(s.Product(ctx, i%7))
		must(s.Price(ctx, 1, "EUR"))
		must(s.Stock(ctx, i%20))
		must(s.Search(ctx, long))
	}
	s.db.rise.Add(100)
	must(s.Price(ctx, 1, "EUR"))
	must(s.Save(ctx, &Product{ID: 8}))
	if err := s.RenameBrand(ctx, 2); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the mismatch is found", func() bool { return s.manager.Stats()["prices"].Mismatches > 0 })

	check := func(view string) {
		for _, screen := range []screen{desktop, phone} {
			for _, scheme := range []string{"light", "dark"} {
				b.resize(screen, scheme)
				name := view + "-" + screen.name + "-" + scheme
				for _, flaw := range eval[[]string](b, fmt.Sprint(flaws, "(", screen.width, ")")) {
					t.Errorf("%s: %s", name, flaw)
				}
				if *shots == "" {
					continue
				}
				if err := errors.Join(os.MkdirAll(*shots, 0o755), os.WriteFile(filepath.Join(*shots, name+".png"), b.screenshot("main", 0), 0o644)); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if err := s.manager.Override(ctx, "products", cache.Override{MaxLoads: 50}); err != nil {
		t.Fatal(err)
	}
	for _, view := range []struct{ name, address, text string }{
		{"overview", "/debug/cache/", "Cached values have differed from the source"},
		{"cache", "/debug/cache/?cache=products", "evicts the tag brand"},
		{"troubled", "/read-only/?cache=prices", "Recent trouble"},
		{"key", "/debug/cache/?look=products&part=1", "Linen shirt <img src=x>"},
		{"evicted", "/read-only/?look=products&part=2", "evicted since it was loaded"},
		{"long", "/debug/cache/?look=search&part=" + url.QueryEscape(long), "<script>w"},
		{"refusal", "/debug/cache/?look=products&part=shirt", "must be a whole number"},
	} {
		b.visit(s.url + view.address)
		b.shows(view.text)
		check(view.name)
	}

	b.visit(s.url + "/debug/cache/")
	b.fill("Tenant", long)
	b.enter()
	check("question")

	s.redis.Stop()
	eventually(t, "the breaker opens", func() bool {
		_ = s.RenameBrand(ctx, 2) // the source never fails
		return s.manager.Health().BreakerOpen
	})
	b.visit(s.url + "/read-only/")
	b.shows("Redis does not answer", "1 eviction waits for Redis")
	check("outage")
}
