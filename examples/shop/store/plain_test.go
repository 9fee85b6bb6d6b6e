package store

import (
	"path/filepath"
	"testing"

	"github.com/cachegen/cachegen/runtime/cachetest"
)

func TestPlainOrder(t *testing.T) {
	ctx, m := t.Context(), cachetest.New(t)
	db, err := Open(ctx, filepath.Join(t.TempDir(), "shop.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	catalog, err := NewCachedCatalog(db, m)
	if err != nil {
		t.Fatal(err)
	}
	inventory, err := NewCachedInventory(db, m)
	if err != nil {
		t.Fatal(err)
	}

	order, err := inventory.PlaceOrder(ctx, 3, 2)
	if err != nil {
		t.Fatal(err)
	}
	if left, err := inventory.Stock(ctx, 3); left != order.Left || err != nil {
		t.Errorf("got %d, %v; the order left %d", left, err, order.Left)
	}
	if best, err := catalog.BestSellers(ctx); len(best) == 0 || err != nil {
		t.Errorf("got %v, %v", best, err)
	}
}
