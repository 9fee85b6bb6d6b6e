package promises

import (
	"context"
	"errors"
	"sync"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

var errSourceDown = errors.New("the source is down")

// table is the source of every interface. A row is at version 0 until it is written; one with a
// negative id does not exist until then.
type table struct {
	harness.Source

	mu       sync.Mutex
	versions map[int]int
}

func newTable() *table { return &table{versions: map[int]int{}} }

type pendingKey struct{}

// begin starts a transaction of the table, of which the cache knows nothing. To roll back, do not commit.
func (db *table) begin(ctx context.Context) (_ context.Context, commit func()) {
	pending := map[int]int{}
	return context.WithValue(ctx, pendingKey{}, pending), func() {
		db.mu.Lock()
		defer db.mu.Unlock()
		for id, writes := range pending {
			db.versions[id] += writes
		}
		clear(pending)
	}
}

// row returns a row after writing it so many times.
func (db *table) row(ctx context.Context, id, writes int) *Row {
	db.mu.Lock()
	defer db.mu.Unlock()
	pending, inTx := ctx.Value(pendingKey{}).(map[int]int)
	if inTx {
		pending[id] += writes
	} else {
		db.versions[id] += writes
	}
	version := db.versions[id] + pending[id]
	if id < 0 && version == 0 {
		return nil
	}
	return &Row{ID: id, Org: orgOf(id), Version: version}
}

// change writes a row behind the cache's back.
func (db *table) change(id int) { db.row(bg, id, 1) }

func (db *table) Get(ctx context.Context, id int) (row *Row, err error) {
	err = db.Load(ctx, func() { row = db.row(ctx, id, 0) })
	return row, err
}

func (db *table) GetMany(ctx context.Context, ids []int) (rows []*Row, err error) {
	err = db.Load(ctx, func() {
		for _, id := range ids {
			if row := db.row(ctx, id, 0); row != nil {
				rows = append(rows, row)
			}
		}
	})
	return rows, err
}

func (db *table) Save(ctx context.Context, id int) (row *Row, err error) {
	err = db.Write(ctx, func() { row = db.row(ctx, id, 1) })
	return row, err
}

func (db *table) Update(ctx context.Context, id int) error {
	_, err := db.Save(ctx, id)
	return err
}

func (db *table) Transfer(ctx context.Context, from, to int) error {
	db.row(ctx, from, 1)
	return db.Update(ctx, to)
}

func (db *table) Blob(_ context.Context, size int) ([]byte, error) {
	db.CountLoad()
	return make([]byte, size), nil
}

func (db *table) Find(ctx context.Context, id int) (*Row, error)            { return db.Get(ctx, id) }
func (db *table) GetUser(ctx context.Context, id int) (*Row, error)         { return db.Get(ctx, id) }
func (db *table) GetLocked(ctx context.Context, id int) (*Row, error)       { return db.Get(ctx, id) }
func (db *table) GetStale(ctx context.Context, id int) (*Row, error)        { return db.Get(ctx, id) }
func (db *table) GetRefreshed(ctx context.Context, id int) (*Row, error)    { return db.Get(ctx, id) }
func (db *table) GetByEmail(ctx context.Context, _ string) (*Row, error)    { return db.Get(ctx, 1) }
func (db *table) GetIn(ctx context.Context, _ string, id int) (*Row, error) { return db.Get(ctx, id) }

func (db *table) UpdateByTag(ctx context.Context, id int) error        { return db.Update(ctx, id) }
func (db *table) UpdateByOrg(ctx context.Context, id int) error        { return db.Update(ctx, id) }
func (db *table) UpdateAll(ctx context.Context, id int) error          { return db.Update(ctx, id) }
func (db *table) UpdateIn(ctx context.Context, _ string, id int) error { return db.Update(ctx, id) }
