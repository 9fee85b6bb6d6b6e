package filters

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

// A database implements every interface of the fixture.
type database struct {
	harness.Source

	mu   sync.Mutex
	rows map[int64]User
	// failing has the errors of single rows, and distort changes the answer of Each.
	failing map[int64]error
	distort func([]*User, []error) ([]*User, []error)
	asked   string // what the last load of a batch was asked for
}

// newDatabase has the rows a and b in org 10, and c in org 20.
func newDatabase() *database {
	return &database{failing: map[int64]error{}, rows: map[int64]User{1: {1, 10, "a"}, 2: {2, 10, "b"}, 3: {3, 20, "c"}}}
}

func (db *database) set(u User) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.rows[u.ID] = u
}

func (db *database) note(asked any) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.asked = fmt.Sprint(asked)
}

func (db *database) lastAsked() string {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.asked
}

func (db *database) query(find Find) (found []*User) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(db.rows)) {
		switch u := db.rows[id]; {
		case find.deleted, find.Limit != nil && len(found) == *find.Limit:
		case find.ID != nil && *find.ID != id, find.IDs != nil && !slices.Contains(find.IDs, id):
		case find.Name != "" && find.Name != u.Name, find.Org != 0 && find.Org != u.Org:
		default:
			found = append(found, &u)
		}
	}
	return found
}

func (db *database) List(ctx context.Context, find *Find) (found []*User, err error) {
	if find == nil {
		find = &Find{}
	}
	db.note(find.IDs)
	err = db.Load(ctx, func() { found = db.query(*find) }, find.IDs...)
	return found, err
}

func (db *database) ListByValue(ctx context.Context, find Find) ([]*User, error) {
	return db.List(ctx, &find)
}

func (db *database) Get(ctx context.Context, find *Find) (*User, error) {
	found, err := db.List(ctx, find)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, ErrNone
	}
	return found[0], nil
}

func (db *database) ByID(ctx context.Context, id int64) (*User, error) {
	return db.Get(ctx, &Find{ID: &id})
}

func (db *database) Save(_ context.Context, u User) (*User, error) {
	db.set(u)
	return &u, nil
}

func (db *database) Forget(context.Context, int64) error { return nil }
func (db *database) Touch(context.Context, int64) error  { return nil }
func (db *database) Join(context.Context, int64) error   { return nil }

// Page ends with a nil, which is no row.
func (db *database) Page(ctx context.Context, org int64) (Page, error) {
	found, err := db.List(ctx, &Find{Org: org})
	return Page{append(found, nil)}, err
}

func (db *database) Team(ctx context.Context, org int64) (Page, error)    { return db.Page(ctx, org) }
func (db *database) Reorder(ctx context.Context, org int64) (Page, error) { return db.Page(ctx, org) }

func (db *database) Index(ctx context.Context, org int64) (map[string]User, error) {
	found, err := db.List(ctx, &Find{Org: org})
	index := map[string]User{}
	for _, u := range found {
		index[u.Name] = *u
	}
	return index, err
}

func (db *database) fail(id int64, err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.failing[id] = err
}

func (db *database) Each(ctx context.Context, ids []int64) ([]*User, []error) {
	db.note(ids)
	found, errs := make([]*User, len(ids)), make([]error, len(ids))
	if err := db.Load(ctx, func() {
		db.mu.Lock()
		defer db.mu.Unlock()
		for i, id := range ids {
			u, ok := db.rows[id]
			if errs[i] = db.failing[id]; ok && errs[i] == nil {
				found[i] = &u
			}
		}
	}, ids...); err != nil {
		return nil, []error{err}
	}
	if db.distort != nil {
		return db.distort(found, errs)
	}
	return found, errs
}

func (db *database) EachOf(ctx context.Context, find *Find) ([]*User, []error) {
	return db.Each(ctx, find.IDs)
}

func (db *database) InOrder(ctx context.Context, ids []int64) ([]*User, error) {
	found, errs := db.Each(ctx, ids)
	return found, errors.Join(errs...)
}

func (db *database) Describe(_ context.Context, req *structpb.Value) (string, error) {
	db.CountLoad()
	return fmt.Sprint(req.AsInterface()), nil
}

func (db *database) Measure(_ context.Context, req *fieldmaskpb.FieldMask) (map[string]int, error) {
	db.CountLoad()
	db.note(req.GetPaths())
	lengths := map[string]int{}
	for _, path := range req.GetPaths() {
		lengths[path] = len(path)
	}
	return lengths, nil
}

func (db *database) Status(ctx context.Context, _ int64) (*User, error) {
	if err := db.Load(ctx, func() {}); err != nil {
		return nil, err
	}
	return nil, &StatusError{Code: 404}
}

func (db *database) Unstored(ctx context.Context, id int64) (*User, error) { return db.Status(ctx, id) }
func (db *database) Apart(ctx context.Context, id int64) (*User, error)    { return db.Status(ctx, id) }
