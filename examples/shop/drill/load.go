package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cachegen/cachegen/examples/shop/store"
)

// The sample data, and the items that draw the crowd.
const (
	sales    = 3
	items    = 150
	hotItems = 4
)

// A load is the shoppers of one round, and someone who changes prices by SQL.
type load struct {
	client    *http.Client
	instances []*instance
	db        *sql.DB
	ledger    *ledger
	grace     time.Duration
	pause     time.Duration // after each request
	phase     atomic.Pointer[phase]
}

// shop sends one request after another. It lets the last one finish, so no order's fate is unknown.
func (l *load) shop(ctx context.Context, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for ctx.Err() == nil {
		v := visit{load: l, url: l.instances[random.IntN(len(l.instances))].url, phase: l.phase.Load()}
		item, sale := 1+random.Int64N(hotItems), 1+random.IntN(sales)
		if random.IntN(5) == 0 {
			item = 1 + random.Int64N(items)
		}
		switch n := random.IntN(100); {
		case n < 35:
			v.item(item)
		case n < 55:
			v.goods(sale, 1)
		case n < 57:
			v.goods(sale, 2)
		case n < 72:
			v.stock(item)
		case n < 80:
			v.send(http.MethodGet, "/bestsellers", new([]store.BestSeller), http.StatusOK)
		case n < 86:
			v.send(http.MethodGet, fmt.Sprint("/sales/", sale), new(store.Sale), http.StatusOK)
		case n < 91:
			v.send(http.MethodGet, "/sales", new([]store.Sale), http.StatusOK)
		case n < 95:
			v.send(http.MethodGet, fmt.Sprint("/items/", items+item), nil, http.StatusNotFound)
		default:
			v.order(item)
		}
		v.phase.add(v.sample)
		time.Sleep(l.pause)
	}
}

// raisePrices adds a cent to one hot item after another, behind the shop's back.
func (l *load) raisePrices(ctx context.Context) error {
	for i := int64(0); sleep(ctx, 250*time.Millisecond) == nil; i++ {
		item, price := 1+i%hotItems, int64(0)
		err := l.db.QueryRow("UPDATE items SET price = price + 1 WHERE id = ? RETURNING price", item).Scan(&price)
		if err != nil {
			return err
		}
		l.ledger.raised(item, price, time.Now())
	}
	return nil
}

// A visit is one request.
type visit struct {
	*load
	url   string
	phase *phase
	sent  time.Time
	sample
}

func (v *visit) item(id int64) {
	var item store.Item
	if v.send(http.MethodGet, fmt.Sprint("/items/", id), &item, http.StatusOK) {
		v.sawPrices(item)
	}
}

func (v *visit) goods(sale, page int) {
	var goods []store.Item
	if v.send(http.MethodGet, fmt.Sprintf("/sales/%d/goods?page=%d", sale, page), &goods, http.StatusOK) {
		v.sawPrices(goods...)
	}
}

func (v *visit) sawPrices(goods ...store.Item) {
	for _, item := range goods {
		v.priceLag = max(v.priceLag, v.ledger.lag(item.ID, item.Price, v.sent))
	}
	if v.priceLag > v.grace {
		v.outcome, v.detail = stalePrice, fmt.Sprintf("a price showed %v after it was changed", v.priceLag)
	}
}

func (v *visit) stock(item int64) {
	most := v.ledger.mostLeft(item)
	var stock struct{ Left int }
	if v.send(http.MethodGet, fmt.Sprintf("/items/%d/stock", item), &stock, http.StatusOK) && stock.Left > most {
		v.outcome, v.detail = staleStock, fmt.Sprintf("item %d showed %d units after an order left %d", item, stock.Left, most)
	}
}

func (v *visit) order(item int64) {
	var order store.Order
	if v.send(http.MethodPost, fmt.Sprintf("/items/%d/orders", item), &order, http.StatusCreated, http.StatusConflict) {
		v.ledger.confirmed(order)
		v.outcome = ordered
	}
}

// send makes the request and judges its status. It reports whether result was filled in.
func (v *visit) send(method, path string, result any, expected ...int) bool {
	v.sent = time.Now()
	status, body, err := v.fetch(method, path)
	v.took = time.Since(v.sent)
	if !v.phase.outage { // a request that overlaps the outage belongs to it
		v.phase = v.load.phase.Load()
	}
	success := status == http.StatusOK || status == http.StatusCreated
	if err == nil && success {
		err = json.Unmarshal(body, result)
	}
	unavailable := err == nil && status == http.StatusServiceUnavailable
	switch {
	case err == nil && slices.Contains(expected, status):
		return success
	case unavailable && strings.Contains(string(body), "try again later"):
		v.outcome = busy
	case unavailable && method == http.MethodPost && v.phase.outage:
		v.outcome = refused
	default:
		v.outcome, v.detail = failed, fmt.Sprintf("%s %s: status %d, body %q, error %v", method, path, status, body, err)
	}
	return false
}

func (v *visit) fetch(method, path string) (status int, body []byte, err error) {
	req, err := http.NewRequest(method, v.url+path, nil)
	if err != nil {
		return 0, nil, err
	}
	resp, err := v.client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	return resp.StatusCode, body, err
}
