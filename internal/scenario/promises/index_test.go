package promises

import (
	"testing"

	"github.com/cachegen/cachegen/internal/redistest"
	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// Each call begins at the follower's position, so that the index is what answers for it.
func TestTokensTakenLateSeeAWriteThatTheFollowerHasNot(t *testing.T) {
	t.Parallel()
	for name, race := range map[string]func(w *world, n, rival *node){
		"a put": func(w *world, n, rival *node) {
			w.version(harness.Meanwhile(func() { w.Check(rival.strict.Update(bg, 1)) }), n.strict.Save, 1)
			w.read(rival.strict.Get, 1, 2)
		},
		"a tag from the result": func(w *world, n, rival *node) {
			w.version(harness.Meanwhile(func() { w.Check(rival.strict.UpdateByOrg(bg, 1)) }), n.strict.Find, 1)
			w.read(rival.strict.Find, 1, 1)
		},
		"a write of the same process": func(w *world, n, rival *node) {
			w.version(harness.Meanwhile(func() { w.Check(n.strict.Update(bg, 1)) }), n.strict.Save, 1)
			w.read(rival.strict.Get, 1, 2)
		},
		"a write that the log has lost": func(w *world, n, rival *node) {
			w.version(harness.Meanwhile(func() {
				w.Check(rival.strict.Update(bg, 1))
				w.Check(w.Redis.XTrimMaxLen(bg, w.LogKey(), 0).Err())
			}), n.strict.Save, 1)
			w.read(rival.strict.Get, 1, 2)
		},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, bothProtocols, func(_ *testing.T, w *world) {
				n, rival := w.proxied(), w.node()
				hold := n.proxy.Hold(redistest.Containing("xread"))
				defer hold.Release()
				w.Await("the follower is stopped", hold.Reached)
				race(w, n, rival)
			})
		})
	}
}

func TestAPutThatOutlastsTheIndexReadsTheLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Standalone(t))
	n, rival := w.node(), w.node()
	raced, unraced := w.paused(n.strict.Save, 1), w.paused(n.strict.Save, 2)
	w.Check(rival.strict.Update(bg, 1))
	others := make([]cache.Target, 50_000) // more than the index holds
	for i := range others {
		others[i] = cache.Key("strict", 100+i)
	}
	w.Check(rival.Evict(bg, others...))

	raced.finish()
	unraced.finish()
	w.read(rival.strict.Get, 1, 2)
	w.hit(rival.strict.Get, 2, 1)
}
