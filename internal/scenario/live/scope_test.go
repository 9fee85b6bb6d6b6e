package live

import (
	"testing"

	"github.com/cachegen/cachegen/internal/scenario/harness"
	"github.com/cachegen/cachegen/runtime/cache"
)

// source returns the service's decorator for another source, once others can know of it.
func (w *world) source(s *service, name string) Shop {
	shop := harness.Must(NewCachedShop(w.db, s.Manager, cache.ForSource(name)))
	w.serves(in(bob), shop.Order)
	return shop
}

// evicted waits until each reader calls its source. Another process hears of a write a moment later.
func (w *world) evicted(tenant string, gets ...getter) {
	w.Helper()
	for _, get := range gets {
		w.Eventually("the row is evicted", func() bool { return w.loads(in(tenant), get) })
	}
}

func (w *world) kept(tenant string, gets ...getter) {
	w.Helper()
	for i, get := range gets {
		if w.loads(in(tenant), get) {
			w.Errorf("reader %d lost its entry", i+1)
		}
	}
}

func TestScopeEvictsOneTenantEverywhere(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		eu, tool := w.source(s, "eu"), w.tool(s)
		scoped := []getter{s.Order, s.Cart, eu.Order, eu.Cart}
		w.serves(in(ann), append(scoped, s.Price, s.Note)...)
		w.serves(in(bob), scoped...)

		w.Check(tool.Evict(bg, cache.Scope(ann)))
		w.evicted(ann, scoped...)
		w.kept(bob, scoped...)
		w.kept(ann, s.Price, s.Note)

		w.Check(tool.Evict(bg, cache.Scope(bob).From("eu")))
		w.evicted(bob, eu.Order, eu.Cart)
		w.kept(bob, s.Order, s.Cart)

		// A source that is newer than what the tool has learned.
		us := w.source(s, "us")
		w.Check(tool.Evict(bg, cache.Scope(bob)))
		w.evicted(bob, us.Order)
		w.faults(tool, 0)
	})
}

func TestScopeReachesAScopeOfAnInterfaceType(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		carts := harness.Must(NewCachedCarts(w.db, s.Manager))
		w.serves(in(ann), carts.Cart, s.Order)
		w.serves(in(bob), carts.Cart)
		w.Check(w.tool(s).Evict(bg, cache.Scope(ann)))
		w.evicted(ann, carts.Cart, s.Order)
		w.kept(bob, carts.Cart)
	})
}

func TestAScopeThatCannotWorkIsNotSilent(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		w.serves(bg, s.Order)
		for _, zero := range []any{"", 0, nil} {
			w.Mentions(s.Evict(bg, cache.Scope(zero)), "target 1")
		}
		w.Mentions(s.Evict(bg, cache.Scope("")), "zero")
		w.Mentions(s.Evict(bg, cache.Scope(ann).In(bob)), "In does not go")
		w.Check(s.Evict(bg, cache.Scope(ann).From("typo")))
		w.faults(s.Node, 1, "Scope", "From")
		w.kept(ann, s.Order)
	})
}

func TestAScopeInATransactionIsEvictedAgainAtItsEnd(t *testing.T) {
	run(t, everywhere, func(w *world) {
		s := w.service()
		ctx, end := cache.WithTx(bg)
		w.Check(w.tool(s).Evict(ctx, cache.Scope(bob)))
		late := w.source(s, "late")
		end()
		w.evicted(bob, late.Order)
	})
}

func TestAScopeWaitsOutAnOutage(t *testing.T) {
	run(t, standalone, func(w *world) {
		s := w.service()
		w.serves(bg, s.Order, s.Cart)
		proxy, cutOff := w.behind()
		proxy.Disconnect()
		tool := w.Start(cutOff)
		w.Is(tool.Evict(bg, cache.Scope(ann)), cache.ErrUnavailable)
		proxy.Reconnect()
		w.evicted(ann, s.Order, s.Cart)
	})
}
