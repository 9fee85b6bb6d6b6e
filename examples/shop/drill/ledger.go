package main

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/cachegen/cachegen/examples/shop/store"
)

// A ledger holds the writes that are known to be done. In a drill stock only falls and prices only
// rise, so an answer itself tells whether it is older than a write.
type ledger struct {
	mu     sync.Mutex
	left   map[int64]int // the least that a confirmed order has left
	units  map[int64]int // in confirmed orders
	raises map[int64][]raise
}

type raise struct {
	price int64
	done  time.Time
}

func newLedger() *ledger {
	return &ledger{left: map[int64]int{}, units: map[int64]int{}, raises: map[int64][]raise{}}
}

func (l *ledger) confirmed(o store.Order) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.units[o.ItemID] += o.Units
	if left, ok := l.left[o.ItemID]; !ok || o.Left < left {
		l.left[o.ItemID] = o.Left
	}
}

// mostLeft is the greatest stock that a read which starts now may show.
func (l *ledger) mostLeft(item int64) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if left, ok := l.left[item]; ok {
		return left
	}
	return math.MaxInt
}

func (l *ledger) raised(item, price int64, done time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.raises[item] = append(l.raises[item], raise{price, done})
}

// lag is how long the price had been out of date when the request that got it was sent.
func (l *ledger) lag(item, price int64, sent time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.raises[item] {
		if r.price > price {
			return max(sent.Sub(r.done), 0)
		}
	}
	return 0
}

// books is the outcome of an audit.
type books struct {
	units, soldOut int
	errs           []error
}

// audit checks, for each item, that the units confirmed to shoppers are those in the orders table
// and those taken from stock, and no more than the supply.
func (l *ledger) audit(ctx context.Context, db *sql.DB) (books, error) {
	var b books
	rows, err := db.QueryContext(ctx, `
		SELECT id, supply, coalesce(sold.units, 0), coalesce(total, 0) FROM items
		LEFT JOIN sold ON sold.item_id = id
		LEFT JOIN (SELECT item_id, sum(units) AS total FROM orders GROUP BY item_id) o ON o.item_id = id`)
	if err != nil {
		return b, err
	}
	defer rows.Close()
	for rows.Next() {
		var item int64
		var supply, sold, recorded int
		if err := rows.Scan(&item, &supply, &sold, &recorded); err != nil {
			return b, err
		}
		if confirmed := l.units[item]; confirmed > supply || confirmed != sold || confirmed != recorded {
			b.errs = append(b.errs, fmt.Errorf("item %d: of %d units, %d were confirmed, %d taken from stock and %d recorded",
				item, supply, confirmed, sold, recorded))
		}
		if b.units += sold; sold == supply {
			b.soldOut++
		}
	}
	return b, rows.Err()
}
