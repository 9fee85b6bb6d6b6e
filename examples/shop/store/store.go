// Package store is the shop's data: what can be asked of it, how that is cached, and its SQL.
package store

import (
	"context"
	"errors"
)

//go:generate go tool cachegen
//go:generate sh -c "go tool cachegen -sql sqlite . > triggers.sql"

var (
	// ErrNotFound says that there is no such sale or item.
	ErrNotFound = errors.New("not found")
	// ErrSoldOut says that fewer units are left than were asked for.
	ErrSoldOut = errors.New("sold out")
)

// PageSize is the length of a full page. Pages count from 1.
const PageSize = 20

// Catalog is what shoppers browse. Each reader names its rows, so it does not matter who changes them.
// While Redis is down only one instance hears of a change, and local limits how old the others can be.
//
//cache:config ttl=60s local=500ms
type Catalog interface {
	//cache:cacheable name=saleList reads=sales condition=page == 1
	Sales(ctx context.Context, page int) ([]Sale, error)

	//cache:cacheable name=sales reads=sales.id(id) notfound=ErrNotFound
	Sale(ctx context.Context, id int64) (*Sale, error)

	//cache:cacheable name=goods reads=items.sale_id(saleID) key=saleID condition=page == 1
	Goods(ctx context.Context, saleID int64, page int) ([]Item, error)

	// Item is what everyone asks for when a sale opens, so one instance loads it for all.
	//
	//cache:cacheable name=items reads=items.id(id) notfound=ErrNotFound sync=lock wait=1s busy=fail
	Item(ctx context.Context, id int64) (*Item, error)

	// BestSellers adds up every order, so reads would evict it all the time. It is reloaded on
	// schedule instead, while anyone reads it.
	//
	//cache:cacheable name=bestSellers refresh=2s idle=5m background eventual
	BestSellers(ctx context.Context) ([]BestSeller, error)

	// SetPrice needs no keys. The item and its sale's goods are evicted before it returns.
	//
	//cache:evict rows
	SetPrice(ctx context.Context, id, price int64) (*Item, error)
}

// Inventory is the stock: an item's supply, less what is sold.
//
//cache:config ttl=60s
type Inventory interface {
	//cache:cacheable name=supply reads=items.id(itemID) local=500ms notfound=ErrNotFound
	Supply(ctx context.Context, itemID int64) (int, error)

	// Sold is never old after an order, in any instance, even as Redis fails and returns. Only rwlock
	// promises that. It locks before the write, when no trigger has fired yet, so it needs a key.
	//
	//cache:cacheable name=sold sync=rwlock wait=1s
	Sold(ctx context.Context, itemID int64) (int, error)

	// PlaceOrder takes the units and records the order, in one transaction.
	//
	//cache:evict name=sold key=itemID
	PlaceOrder(ctx context.Context, itemID int64, units int) (*Order, error)
}

// A Sale is an event with goods.
type Sale struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

// An Item is one of the goods of a sale.
type Item struct {
	ID     int64  `json:"id"`
	SaleID int64  `json:"saleId"`
	Name   string `json:"name"`
	// Price is in cents.
	Price int64 `json:"price"`
}

// A BestSeller is an item and the units sold of it.
type BestSeller struct {
	ItemID int64  `json:"itemId"`
	Name   string `json:"name"`
	Sold   int    `json:"sold"`
}

// An Order is a purchase. Its price comes from the database, never from the cache.
type Order struct {
	ID     int64 `json:"id"`
	ItemID int64 `json:"itemId"`
	Units  int   `json:"units"`
	Price  int64 `json:"price"`
	// Left is the stock after this order.
	Left int `json:"left"`
}
