package live

import (
	"math"
	"testing"
	"time"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestAnOverrideReachesEveryProcess(t *testing.T) {
	run(t, onRedis, func(w *world) {
		a, b := w.service(), w.service()
		w.serves(bg, a.Price, b.Price)
		w.Check(a.Override(bg, "prices", off))
		harness.Equal(w, "off at once where it was set", w.passing(a.Price), true)
		harness.Equal(w, "off at once in a new process", w.passing(w.service().Price), true)
		w.passes(b.Price)
		w.serves(bg, a.Order, b.Order)

		w.Check(b.Override(bg, "prices", none))
		w.serves(bg, a.Price, b.Price, w.service().Price)
		w.faults(a.Node, 0)
	})
}

func TestOverridesLieOverEachOther(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service(disabled, configured("notes", on))
		expect := func(what string, want ...bool) {
			w.Helper()
			harness.Equal(w, what, []bool{!w.passing(s.Price), !w.passing(s.Note), !w.passing(s.Order)}, want)
		}
		expect("Options.Caches over Options", false, true, false)
		w.Check(s.Override(bg, "", off))
		expect("every cache over Options.Caches", false, false, false)
		w.Check(s.Override(bg, "prices", on))
		w.Check(s.Override(bg, "notes", cache.Override{TTL: time.Minute}))
		expect("a name over every cache", true, false, false)
		w.Check(s.Override(bg, "", on))
		w.Check(s.Override(bg, "prices", off))
		expect("a name over every cache", false, true, true)
		w.Check(s.Override(bg, "prices", cache.Override{TTL: time.Minute}))
		expect("an override replaces the last", true, true, true)
		w.Check(s.Override(bg, "", none))
		expect("Options again", false, true, false)
	})
}

func TestAnOverrideThatMakesNoSenseChangesNothing(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		for word, o := range map[string]cache.Override{
			"Enabled": {Enabled: true}, ".TTL": {TTL: -time.Second}, "LocalTTL": {LocalTTL: 5}, "NullTTL": {NullTTL: -1},
			"Verify is 2": {Verify: 2}, "NaN": {Verify: math.NaN()}, "MaxLoads": {MaxLoads: -1}, "LocalBytes": {LocalBytes: 1 << 20},
		} {
			o.Disabled = true
			w.Mentions(s.Override(bg, "prices", o), word)
		}
		w.Mentions(s.Override(bg, "pri ces", off), "not a name")
		harness.Equal(w, "turned off", w.passing(s.Price), false)

		_, err := cache.New(cache.Options{Caches: map[string]cache.Override{"prices": {Enabled: true, Disabled: true}}})
		w.Mentions(err, `Options.Caches["prices"].Enabled`)
		w.Check(s.Close())
		w.Mentions(s.Override(bg, "prices", off), "closed")
	})
}

func TestAnOverrideOfNoKnownCacheIsReported(t *testing.T) {
	run(t, everywhere, func(w *world) {
		tool := w.tool(w.service())
		w.Check(tool.Override(bg, "prices", off))
		w.Check(tool.Override(bg, "", shadow))
		w.faults(tool, 0)
		w.Check(tool.Override(bg, "ranks", off))
		w.faults(tool, 1, `"ranks"`, "no process")

		w.Check(tool.Override(bg, "", none))
		ranks := harness.Must(NewCachedRanks(w.db, tool.Manager))
		harness.Equal(w, "it holds for a cache that comes later", w.passing(ranks.Rank), true)
	})
}
