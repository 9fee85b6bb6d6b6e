// Package web is the shop's JSON API.
package web

import (
	"errors"
	"net/http"

	"github.com/cachegen/cachegen/examples/shop/store"
	"github.com/cachegen/cachegen/runtime/cache"
)

// New returns the API. It works the same with or without decorators on its arguments.
func New(catalog store.Catalog, inventory store.Inventory) *http.ServeMux {
	a := api{catalog, inventory}
	mux := http.NewServeMux()
	mux.Handle("GET /sales", answer(http.StatusOK, a.sales))
	mux.Handle("GET /sales/{id}", answer(http.StatusOK, a.sale))
	mux.Handle("GET /sales/{id}/goods", answer(http.StatusOK, a.goods))
	mux.Handle("GET /items/{id}", answer(http.StatusOK, a.item))
	mux.Handle("PUT /items/{id}/price/{cents}", answer(http.StatusOK, a.setPrice))
	mux.Handle("GET /items/{id}/stock", answer(http.StatusOK, a.stock))
	mux.Handle("POST /items/{id}/orders", answer(http.StatusCreated, a.order))
	mux.Handle("GET /bestsellers", answer(http.StatusOK, a.bestSellers))
	return mux
}

type api struct {
	catalog   store.Catalog
	inventory store.Inventory
}

func (a api) sales(r request) ([]store.Sale, error) { return a.catalog.Sales(r.ctx, r.page) }

func (a api) sale(r request) (*store.Sale, error) { return a.catalog.Sale(r.ctx, r.id) }

func (a api) goods(r request) ([]store.Item, error) {
	if _, err := a.catalog.Sale(r.ctx, r.id); err != nil {
		return nil, err
	}
	return a.catalog.Goods(r.ctx, r.id, r.page)
}

func (a api) item(r request) (*store.Item, error) {
	item, err := a.catalog.Item(r.ctx, r.id)
	if errors.Is(err, cache.ErrUnavailable) {
		// busy=fail also refuses a miss while Redis is down. This shop would rather stay open.
		return a.catalog.Item(cache.WithBypass(r.ctx), r.id)
	}
	return item, err
}

func (a api) setPrice(r request) (*store.Item, error) {
	return a.catalog.SetPrice(r.ctx, r.id, r.cents)
}

func (a api) bestSellers(r request) ([]store.BestSeller, error) { return a.catalog.BestSellers(r.ctx) }

type stock struct {
	Left int `json:"left"`
}

func (a api) stock(r request) (stock, error) {
	supply, err := a.inventory.Supply(r.ctx, r.id)
	if err != nil {
		return stock{}, err
	}
	sold, err := a.inventory.Sold(r.ctx, r.id)
	return stock{supply - sold}, err
}

func (a api) order(r request) (*store.Order, error) {
	// Most of the crowd comes too late, and is turned away without a lock or a transaction.
	stock, err := a.stock(r)
	if err != nil {
		return nil, err
	}
	if stock.Left < r.units {
		return nil, store.ErrSoldOut
	}
	return a.inventory.PlaceOrder(r.ctx, r.id, r.units)
}
