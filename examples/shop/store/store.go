// Package store is the shop's data: what can be asked of it, how that is cached, and its SQL.
package store

import (
	"context"
	"errors"
)

//go:generate go tool cachegen

var (
	// ErrNotFound says that there is no such sale or item.
	ErrNotFound = errors.New("not found")
	// ErrSoldOut says that fewer units are left than were asked for.
	ErrSoldOut = errors.New("sold out")
)

// PageSize is the length of a full page. Pages count from 1.
const PageSize = 20

// Catalog is what shoppers browse. It changes only by plain SQL, which Feed turns into evictions.
//
//cache:config ttl=60s local=10s
type Catalog interface {
	//cache:cacheable name=saleList condition=page == 1
	Sales(ctx context.Context, page int) ([]Sale, error)

	//cache:cacheable name=sales notfound=ErrNotFound
	Sale(ctx context.Context, id int64) (*Sale, error)

	//cache:cacheable name=goods key=saleID condition=page == 1
	Goods(ctx context.Context, saleID int64, page int) ([]Item, error)

	// Item is what everyone asks for when a sale opens, so one instance loads it for all.
	//
	//cache:cacheable name=items notfound=ErrNotFound sync=lock wait=1s busy=fail
	Item(ctx context.Context, id int64) (*Item, error)

	// BestSellers adds up every order, so it is reloaded on schedule while anyone reads it.
	//
	//cache:cacheable name=bestSellers refresh=2s idle=5m background eventual
	BestSellers(ctx context.Context) ([]BestSeller, error)
}

// Inventory is the stock. Once an order has changed it, no instance shows the old number.
//
//cache:config name=stock ttl=60s notfound=ErrNotFound sync=rwlock wait=1s
type Inventory interface {
	//cache:cacheable
	Stock(ctx context.Context, itemID int64) (int, error)

	// PlaceOrder takes the units and records the order, in one transaction.
	//
	//cache:evict key=itemID
	PlaceOrder(ctx context.Context, itemID int64, units int) (*Order, error)
}

// A Sale is an event with goods.
type Sale struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

// An Item is one of the goods of a sale. Its stock is kept apart, so that orders do not evict it.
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
