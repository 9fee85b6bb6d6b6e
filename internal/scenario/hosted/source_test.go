package hosted

import (
	"context"
	"sync"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

// table is the source of every interface. A row is at version 0 until it is written.
type table struct {
	harness.Source

	mu       sync.Mutex
	versions map[int]int
}

func newTable() *table { return &table{versions: map[int]int{}} }

// row returns a row after writing it so many times.
func (db *table) row(id, writes int) *Row {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.versions[id] += writes
	return &Row{id, db.versions[id]}
}

func (db *table) Get(ctx context.Context, id int) (row *Row, err error) {
	err = db.Load(ctx, func() { row = db.row(id, 0) })
	return row, err
}

func (db *table) GetMany(ctx context.Context, ids []int) (rows []*Row, err error) {
	err = db.Load(ctx, func() {
		for _, id := range ids {
			rows = append(rows, db.row(id, 0))
		}
	})
	return rows, err
}

func (db *table) Save(ctx context.Context, id int) (row *Row, err error) {
	err = db.Write(ctx, func() { row = db.row(id, 1) })
	return row, err
}

func (db *table) Update(ctx context.Context, id int) error { return harness.ErrorOf(db.Save(ctx, id)) }

func (db *table) Tagged(ctx context.Context, id int) (*Row, error) { return db.Get(ctx, id) }
func (db *table) Copied(ctx context.Context, id int) (*Row, error) { return db.Get(ctx, id) }
func (db *table) Locked(ctx context.Context, id int) (*Row, error) { return db.Get(ctx, id) }

func (db *table) Blob(_ context.Context, size int) ([]byte, error) {
	db.CountLoad()
	return make([]byte, size), nil
}
