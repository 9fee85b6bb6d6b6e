package live

import (
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

func TestOneDeployAddsACache(t *testing.T) {
	for name, test := range map[string]struct{ shipped, then cache.Override }{
		"disabled": {off, on}, "in shadow": {shadow, cache.Override{Verify: -1}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, onRedis, func(w *world) {
				oldNode := w.Start()
				old := harness.Must(NewCachedOldShop(w.db, oldNode.Manager))
				shipped := configured("prices", test.shipped)
				fleet := []*service{w.service(shipped), w.service(shipped)}
				for price := range int64(3) {
					w.Check(old.SetPrice(bg, 1, price)) // evicts nothing
					for _, s := range fleet {
						got, _ := w.read(bg, s.Price)
						harness.Equal(w, "the price while both versions run", got, price)
					}
				}
				w.Check(old.SetPrice(bg, 1, 7))
				w.Check(oldNode.Close())

				w.Check(w.StartAudited(secret).Override(bg, "prices", test.then))
				fleet = append(fleet, w.service(shipped))
				w.serves(bg, fleet[2].Price, fleet[0].Price, fleet[1].Price)
				for _, s := range fleet {
					harness.Equal(w, "evictions besides the tool's", s.Stats()["prices"].Evictions, 0)
				}
			})
		})
	}
}

func TestNothingFromBeforeIsServed(t *testing.T) {
	for name, test := range map[string]struct {
		names         []string
		before, after cache.Override
	}{
		"enabled":       {[]string{"prices", "notes", "orders"}, off, on},
		"removed":       {[]string{"prices", "notes", "orders"}, off, none},
		"every cache":   {[]string{""}, off, none},
		"out of shadow": {[]string{""}, shadow, cache.Override{Verify: 1e-9}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, everywhere, func(w *world) {
				s := w.service()
				eu, tool := w.source(s, "eu"), w.tool(s)
				all := []getter{s.Price, s.Note, s.Order, eu.Price, eu.Note, eu.Order}
				w.serves(bg, all...)
				for _, name := range test.names {
					w.Check(tool.Override(bg, name, test.before))
				}
				w.passes(all...)
				w.db.value.Add(1)
				for _, name := range test.names {
					w.Check(tool.Override(bg, name, test.after))
				}
				w.serves(bg, all...)
			})
		})
	}
}

func TestOtherChangesEvictNothing(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		w.serves(bg, s.Price, s.Note)
		for _, o := range []cache.Override{on, {Verify: 1e-9}, {MaxLoads: 3}, {TTL: 2 * hour}} {
			w.Check(s.Override(bg, "", o))
			w.kept(ann, s.Price, s.Note)
		}
	})
}

func TestALoadFromBeforeIsNotStored(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		for name, get := range map[string]getter{"prices": s.Price, "notes": s.Note} {
			w.Check(s.Override(bg, name, shadow))
			w.Check(harness.ErrorOf(get(harness.Meanwhile(func() {
				w.db.value.Add(1)
				w.Check(s.Override(bg, name, none))
			}), 1)))
			w.serves(bg, get)
		}
	})
}

// The service hears of the switch while the log, which has the eviction, is held up.
func TestAProcessDoesNotWaitForTheLog(t *testing.T) {
	run(t, standalone, func(w *world) {
		proxy := w.StartProxy()
		s := w.service(harness.Using(proxy.Redis))
		tool := w.tool(s)
		w.serves(bg, s.Price, s.Note)
		w.Check(tool.Override(bg, "", off))
		w.passes(s.Price)
		w.db.value.Add(1)

		// A new connection would read the log too, so let the service open its spare ones first.
		busy := proxy.Hold(redistest.Containing("zscore"))
		w.Await("the service polls", busy.Reached)
		busy.Release()
		log := proxy.Hold(redistest.Containing("xread"))
		defer log.Release()
		w.Await("the service follows the log", log.Reached)
		w.Check(tool.Override(bg, "", none))
		w.serves(bg, s.Note, s.Price)
	})
}

// The tool finds no shapes, so it cannot know that the service has the cache in shadow.
func TestAProcessEvictsWhatTheCallerMissed(t *testing.T) {
	run(t, standalone, func(w *world) {
		s := w.service(configured("prices", shadow))
		w.read(bg, s.Price)
		w.db.value.Add(1)
		w.Check(w.Redis.Del(bg, w.ShapesKey()).Err())
		w.Check(w.tool(s).Override(bg, "", cache.Override{Verify: -1}))
		w.serves(bg, s.Price)
		harness.Equal(w, "evictions", s.Stats()["prices"].Evictions, 1)
	})
}

// Here the tool knows that it ends the shadow, but not that the cache has another source.
func TestAProcessEvictsASourceThatTheCallerMissed(t *testing.T) {
	run(t, standalone, func(w *world) {
		s := w.service()
		eu, tool := w.source(s, "eu"), w.tool(s)
		w.serves(bg, eu.Price)
		w.Check(tool.Override(bg, "prices", shadow))
		w.passes(eu.Price)
		w.db.value.Add(1)
		w.Check(w.Redis.Del(bg, w.ShapesKey()).Err())
		w.Check(tool.Override(bg, "prices", none))
		w.logs(s.Node, 1, "a live override was removed")
		w.serves(bg, eu.Price)
	})
}

func TestTheEvictionComesBeforeTheSwitch(t *testing.T) {
	run(t, standalone, func(w *world) {
		shipped := configured("prices", shadow)
		w.read(bg, w.service(shipped).Price)
		w.db.value.Add(1)

		proxy := w.StartProxy()
		tool := w.Start(harness.Using(proxy.Redis))
		eviction := proxy.Hold(redistest.Containing("delete", "#all:prices"))
		done := harness.Spawn(func() error { return tool.Override(bg, "prices", cache.Override{Verify: -1}) })
		w.Await("the eviction is on its way", eviction.Reached)
		got, _ := w.read(bg, w.service(shipped).Price)
		harness.Equal(w, "the price in a process that starts now", got, 1)
		eviction.Release()
		w.Check(harness.Receive(w, "Override returns", done))
	})
}
