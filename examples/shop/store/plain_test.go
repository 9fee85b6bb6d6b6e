package store

import (
	"path/filepath"
	"testing"

	"github.com/cachegen/cachegen/runtime/cachesql"
	"github.com/cachegen/cachegen/runtime/cachetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open follows the feed too. Without that, rows evicts every table, which hides a wrong reads.
func open(t *testing.T) (Catalog, Inventory) {
	t.Helper()
	db, err := Open(t.Context(), filepath.Join(t.TempDir(), "shop.db"))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	must(t, db.InstallTriggers(t.Context()))
	m := cachetest.New(t)
	must(t, cachesql.Follow(t.Context(), m, db.SQL(), cachesql.Options{Dialect: cachesql.SQLite}))
	catalog, err := NewCachedCatalog(db, m)
	must(t, err)
	inventory, err := NewCachedInventory(db, m)
	must(t, err)
	return catalog, inventory
}

func TestPlainOrder(t *testing.T) {
	catalog, inventory := open(t)
	_, err := inventory.PlaceOrder(t.Context(), 3, 2)
	must(t, err)
	if sold, err := inventory.Sold(t.Context(), 3); sold != 2 || err != nil {
		t.Errorf("got %d, %v", sold, err)
	}
	if best, err := catalog.BestSellers(t.Context()); len(best) == 0 || err != nil {
		t.Errorf("got %v, %v", best, err)
	}
}

func TestPlainPrice(t *testing.T) {
	catalog, _ := open(t)
	for _, price := range []int64{499, 599} {
		_, err := catalog.SetPrice(t.Context(), 51, price)
		must(t, err)
		if item, err := catalog.Item(t.Context(), 51); err != nil || item.Price != price {
			t.Errorf("got %v, %v", item, err)
		}
		if goods, err := catalog.Goods(t.Context(), 2, 1); err != nil || goods[0].Price != price {
			t.Errorf("got %v, %v", goods, err)
		}
	}
}
