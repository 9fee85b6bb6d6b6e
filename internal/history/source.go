package history

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/cachegen/cachegen/internal/history/tables"
	"github.com/cachegen/cachegen/runtime/cache"
)

// uncommitted is the version of a row as its own transaction sees it. Nobody else may.
const uncommitted = -1

// A transaction holds statements back until its commit.
type transaction struct{ statements []statement }

// wrote reports whether the transaction is sure to change the row. tx may be nil.
func (tx *transaction) wrote(id int) bool {
	return tx != nil && slices.ContainsFunc(tx.statements, func(s statement) bool {
		return s.owner == anyOwner && slices.Contains(s.ids, id)
	})
}

// A failure is an error that the source made up.
type failure struct{ at moment }

func (f failure) Error() string { return fmt.Sprintf("the source failed at %.6f", f.at.Seconds()) }

// A source is one manager's way to a database. It implements every table's interface.
type source struct {
	table *table
	db    *database
	inner innerReader // the decorator over it, for a nested table
}

// dawdle widens the windows on each side of a query or a commit, in which races happen.
func (s *source) dawdle() {
	if s.db.steady {
		return
	}
	switch n := s.db.roll(1000); {
	case n < 5:
		time.Sleep(15 * time.Millisecond)
	case n < 300:
		time.Sleep(time.Duration(n) * 10 * time.Microsecond)
	case n < 600:
		runtime.Gosched()
	}
}

func (s *source) mayFail(oneIn int) error {
	if !s.db.steady && s.db.roll(oneIn) == 0 {
		return failure{now()}
	}
	return nil
}

// usesReplica obeys RecentlyWritten. A transaction is on the primary, and so is a caller who bypasses the cache.
func (s *source) usesReplica(ctx context.Context) bool {
	c := callOf(ctx)
	return s.db.lag > 0 && !cache.RecentlyWritten(ctx) && (c == nil || c.tx == nil && !c.bypass)
}

func (s *source) OnShelf(ctx context.Context, shelf *int) ([]*tables.Row, error) {
	if shelf == nil {
		return s.GetMany(ctx, idsOnShelf(0))
	}
	return s.GetMany(ctx, idsOnShelf(*shelf))
}

func (s *source) OwnedBy(ctx context.Context, owner int) ([]*tables.Row, error) {
	rows, err := s.GetMany(ctx, everyID())
	return slices.DeleteFunc(rows, func(row *tables.Row) bool { return row.Owner != owner }), err
}

func (s *source) GetMany(ctx context.Context, ids []int) ([]*tables.Row, error) {
	s.dawdle()
	rows := s.db.read(s.usesReplica(ctx), ids...)
	s.dawdle()
	if ctx.Err() != nil {
		return nil, nil // cut short with no error, which must reach nobody else
	}
	oneIn := 30
	if s.table.stale {
		oneIn = 3
	}
	if err := s.mayFail(oneIn); err != nil {
		return nil, err
	}
	return rows, nil
}

func (s *source) Get(ctx context.Context, id int) (*tables.Row, error) {
	if c := callOf(ctx); c != nil && c.tx.wrote(id) {
		return &tables.Row{ID: id, Version: uncommitted}, nil
	}
	if s.table.nested {
		defer s.dawdle()
		return s.inner.Inner(ctx, id)
	}
	return s.Inner(ctx, id)
}

func (s *source) Inner(ctx context.Context, id int) (*tables.Row, error) {
	rows, err := s.GetMany(ctx, []int{id})
	if len(rows) > 0 {
		return rows[0], nil
	}
	if err == nil && s.table.notFound {
		err = tables.ErrAbsent
	}
	return nil, err
}

func (s *source) execute(ctx context.Context, st statement) (*tables.Row, error) {
	c := callOf(ctx)
	if c != nil {
		if c.reachedSource = true; c.tx != nil {
			c.tx.statements = append(c.tx.statements, st)
			return &tables.Row{ID: st.ids[0], Version: uncommitted}, nil
		}
	}
	s.dawdle()
	row := s.db.commit(c, st)
	if c != nil && c.committed != nil {
		c.committed()
	}
	s.dawdle()
	// It fails after its commit, as when a reply is lost.
	if err := s.mayFail(30); err != nil {
		return nil, err
	}
	return row, nil
}

func (s *source) update(ctx context.Context, st statement) error {
	_, err := s.execute(ctx, st)
	return err
}

func (s *source) Save(ctx context.Context, id int) (*tables.Row, error) {
	return s.execute(ctx, statement{ids: []int{id}})
}

func (s *source) Update(ctx context.Context, ids []int) error {
	return s.update(ctx, statement{ids: ids, mayDelete: true})
}

func (s *source) UpdateShelf(ctx context.Context, shelf int) error {
	return s.update(ctx, statement{ids: idsOnShelf(shelf), mayDelete: true})
}

func (s *source) UpdateOwner(ctx context.Context, owner int) error {
	return s.update(ctx, statement{ids: everyID(), owner: owner, mayDelete: true})
}

func (s *source) UpdateAll(ctx context.Context) error {
	return s.update(ctx, statement{ids: everyID(), mayDelete: true})
}

func idsOnShelf(shelf int) []int {
	return slices.DeleteFunc(everyID(), func(id int) bool { return id%tables.Shelves != shelf })
}

func everyID() []int {
	ids := make([]int, rowsPerTable)
	for id := range ids {
		ids[id] = id
	}
	return ids
}
