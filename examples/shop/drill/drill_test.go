package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/cachegen/cachegen/examples/shop/store"
	"github.com/cachegen/cachegen/internal/redistest"
)

func TestMain(m *testing.M) {
	actAsInstance()
	m.Run()
}

func TestShortDrill(t *testing.T) {
	redistest.Start(t).Close() // skips the test where there is no redis-server
	p := plan{phase: time.Second, requests: 250, shoppers: 6, grace: 2 * time.Second, redisTimeout: 10 * time.Second}
	r, err := p.run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	r.print(t.Output(), p)
	if err := r.verdict(); err != nil {
		t.Error(err)
	}

	off, on, down, back := r.phases[0], r.phases[1], r.phases[2], r.phases[3]
	if off.queries < off.requests()-p.shoppers {
		t.Error("with the cache off, a request made no query")
	}
	if on.queries*off.requests() >= off.queries*on.requests() {
		t.Error("the cache saved no queries")
	}
	if down.counts[refused] == 0 {
		t.Error("no order was refused while Redis was down")
	}
	if on.counts[ordered] == 0 || back.counts[ordered] == 0 {
		t.Error("no order was taken before or after the outage")
	}
}

func TestAnswersAreJudged(t *testing.T) {
	item := func(v *visit) { v.item(1) }
	stock := func(v *visit) { v.stock(1) }
	order := func(v *visit) { v.order(1) }
	for _, c := range []struct {
		name   string
		do     func(*visit)
		outage bool
		status int
		body   string
		want   outcome
	}{
		{"current stock", stock, false, 200, `{"left":5}`, answered},
		{"old stock", stock, false, 200, `{"left":6}`, staleStock},
		{"current price", item, false, 200, `{"id":1,"price":12}`, answered},
		{"price just replaced", item, false, 200, `{"id":1,"price":11}`, answered},
		{"old price", item, false, 200, `{"id":1,"price":10}`, stalePrice},
		{"old price in a list", func(v *visit) { v.goods(1, 1) }, false, 200, `[{"id":1,"price":10},{"id":2}]`, stalePrice},
		{"sold out", order, false, 409, ``, answered},
		{"busy", item, false, 503, `try again later`, busy},
		{"order in the outage", order, true, 503, ``, refused},
		{"order outside it", order, false, 503, ``, failed},
		{"read in the outage", item, true, 503, ``, failed},
		{"garbage", item, false, 200, `{`, failed},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.status)
				_, _ = w.Write([]byte(c.body))
			}))
			defer server.Close()
			l := &load{client: server.Client(), ledger: newLedger(), grace: time.Minute}
			l.phase.Store(&phase{outage: c.outage})
			l.ledger.confirmed(store.Order{ItemID: 1, Units: 1, Left: 5})
			l.ledger.confirmed(store.Order{ItemID: 1, Units: 1, Left: 6})
			l.ledger.raised(1, 11, time.Now().Add(-time.Hour))
			l.ledger.raised(1, 12, time.Now())

			v := visit{load: l, url: server.URL, phase: l.phase.Load()}
			c.do(&v)
			v.phase.add(v.sample)
			err := (&result{phases: []*phase{v.phase}}).verdict()
			if v.outcome != c.want || (err != nil) != (c.want >= failed) {
				t.Errorf("outcome %d, want %d; verdict %v", v.outcome, c.want, err)
			}
		})
	}
}

func TestAuditFindsOverselling(t *testing.T) {
	ctx := context.Background()
	db, err := store.Open(ctx, filepath.Join(t.TempDir(), "shop.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	_, err = db.SQL().Exec(`
		INSERT INTO sold VALUES (1, 11), (2, 1), (4, 1);
		INSERT INTO orders (item_id, units, price) VALUES (1, 11, 0), (3, 1, 0), (4, 1, 0)`)
	if err != nil {
		t.Fatal(err)
	}
	l := newLedger()
	l.units = map[int64]int{1: 11, 2: 1, 3: 1, 4: 1}
	b, err := l.audit(ctx, db.SQL())
	if err != nil || len(b.errs) != 3 || (&result{books: []books{b}}).verdict() == nil {
		t.Errorf("want items 1 (oversold), 2 (not recorded) and 3 (not taken); got %v, %v", b.errs, err)
	}
}
