package tenants

import (
	"context"
	"io"
	"testing"

	"github.com/cachegen/cachegen/runtime/cachetest"
)

// owed holds what is left to pay of each invoice.
type owed map[int64]int

func (db owed) Total(_ context.Context, id int64) (int, error) { return db[id], nil }
func (db owed) Turnover(context.Context) (int, error)          { return len(db), nil }
func (owed) Export(context.Context, io.Writer) error           { return nil }

func (db owed) Pay(_ context.Context, id int64) error {
	db[id] = 0
	return nil
}

func TestPlainPay(t *testing.T) {
	invoices, err := NewCachedInvoices(owed{12: 900}, cachetest.New(t))
	if err != nil {
		t.Fatal(err)
	}
	ctx := context.WithValue(t.Context(), tenantKey{}, "acme")
	if err := invoices.Pay(ctx, 12); err != nil {
		t.Fatal(err)
	}
	if total, err := invoices.Total(ctx, 12); total != 0 || err != nil {
		t.Errorf("got %d, %v", total, err)
	}
}
