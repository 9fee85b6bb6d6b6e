package behaviour

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/cachegen/cachegen/internal/scenario/harness"
)

// database is the source behind every fixture.
type database struct {
	harness.Source

	mu    sync.Mutex
	rows  map[int64]User
	asked [][]int64 // by each batch

	// Set these while no call is in progress.
	none   error                 // what a read of an absent row returns
	tamper func([]*User) []*User // changes the answer of a batch
	value  any                   // what Values returns
	mute   bool                  // writes return no row
}

func row(id int64, name string) *User {
	return &User{ID: id, Org: id, Name: name, Roles: []string{"b", secret, "a"}}
}

// newDatabase has rows 1, 2 and 3, named "old", each in the org of its own number.
func newDatabase() *database {
	d := &database{rows: map[int64]User{}}
	d.set(row(1, "old"), row(2, "old"), row(3, "old"))
	return d
}

// set writes behind the cache's back. It gives a row with no ID the ID 9.
func (d *database) set(us ...*User) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, u := range us {
		if u == nil {
			continue
		}
		if u.ID == 0 {
			u.ID = 9
		}
		d.rows[u.ID] = *clone(*u)
	}
}

// renameAll makes every cached row tell itself from a loaded one.
func (d *database) renameAll(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, u := range d.rows {
		u.Name = name
		d.rows[id] = u
	}
}

func clone(u User) *User {
	u.Roles = slices.Clone(u.Roles)
	return &u
}

func (d *database) Get(ctx context.Context, id int64) (*User, error) {
	var u User
	var ok bool
	err := d.Load(ctx, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		u, ok = d.rows[id]
	})
	if err != nil {
		return nil, err
	}
	if !ok {
		return nil, d.none
	}
	return clone(u), nil
}

// GetMany answers in descending order, and sorts its argument to do so.
func (d *database) GetMany(ctx context.Context, ids []int64) (found []*User, err error) {
	err = d.Load(ctx, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.asked = append(d.asked, slices.Clone(ids))
		slices.Sort(ids)
		for _, id := range slices.Backward(slices.Compact(slices.Clone(ids))) {
			if u, ok := d.rows[id]; ok {
				found = append(found, clone(u))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if d.tamper != nil {
		found = d.tamper(found)
	}
	return found, nil
}

func (d *database) GetMap(ctx context.Context, ids []int64) (map[int64]*User, error) {
	found, err := d.GetMany(ctx, ids)
	if err != nil {
		return nil, err
	}
	byID := map[int64]*User{}
	for _, u := range found {
		byID[u.ID] = u
	}
	return byID, nil
}

func (d *database) UpdateAll(ctx context.Context, us []*User) error {
	return d.Write(ctx, func() { d.set(us...) })
}

func (d *database) Update(ctx context.Context, u *User) error { return d.UpdateAll(ctx, []*User{u}) }

func (d *database) Save(ctx context.Context, u *User) (*User, error) {
	if err := d.Update(ctx, u); err != nil || d.mute {
		return nil, err
	}
	return clone(*u), nil
}

// The rest differ from those above only in their directives.

type ctx = context.Context

func (d *database) GetFresh(c ctx, id int64, _ bool) (*User, error) { return d.Get(c, id) }
func (d *database) GetOdd(c ctx, ids ...int64) ([]*User, error)     { return d.GetMany(c, ids) }
func (d *database) Member(c ctx, _, id int64) (*User, error)        { return d.Get(c, id) }
func (d *database) InsertAll(c ctx, us []*User) error               { return d.UpdateAll(c, us) }

func (d *database) Reload(c ctx, u *User) (*User, error) {
	if u == nil {
		return d.Get(c, 1)
	}
	return d.Get(c, u.ID)
}

func (d *database) Plain(c ctx, id int64) (*User, error)           { return d.Get(c, id) }
func (d *database) User(c ctx, id int64) (*User, error)            { return d.Get(c, id) }
func (d *database) Unsynced(c ctx, id int64) (*User, error)        { return d.Get(c, id) }
func (d *database) Locked(c ctx, id int64) (*User, error)          { return d.Get(c, id) }
func (d *database) RWLocked(c ctx, id int64) (*User, error)        { return d.Get(c, id) }
func (d *database) Impatient(c ctx, id int64) (*User, error)       { return d.Get(c, id) }
func (d *database) Failing(c ctx, id int64) (*User, error)         { return d.Get(c, id) }
func (d *database) LockedImpatient(c ctx, id int64) (*User, error) { return d.Get(c, id) }
func (d *database) LockedFailing(c ctx, id int64) (*User, error)   { return d.Get(c, id) }
func (d *database) Conditional(c ctx, id int64) (*User, error)     { return d.Get(c, id) }
func (d *database) Choosy(c ctx, id int64) (*User, error)          { return d.Get(c, id) }
func (d *database) NoNull(c ctx, id int64) (*User, error)          { return d.Get(c, id) }
func (d *database) Coded(c ctx, id int64) (*User, error)           { return d.Get(c, id) }
func (d *database) Brief(c ctx, id int64) (*User, error)           { return d.Get(c, id) }
func (d *database) Lasting(c ctx, id int64) (*User, error)         { return d.Get(c, id) }
func (d *database) Jittered(c ctx, id int64) (*User, error)        { return d.Get(c, id) }
func (d *database) Computed(c ctx, id int64) (*User, error)        { return d.Get(c, id) }
func (d *database) Refreshed(c ctx, id int64) (*User, error)       { return d.Get(c, id) }
func (d *database) RemoteOnly(c ctx, id int64) (*User, error)      { return d.Get(c, id) }
func (d *database) BrieflyLocal(c ctx, id int64) (*User, error)    { return d.Get(c, id) }
func (d *database) LocalOnly(c ctx, id int64) (*User, error)       { return d.Get(c, id) }
func (d *database) Shared(c ctx, id int64) (*User, error)          { return d.Get(c, id) }

func (d *database) Create(c ctx, u *User) (*User, error)          { return d.Save(c, u) }
func (d *database) Publish(c ctx, u *User) (*User, error)         { return d.Save(c, u) }
func (d *database) Replace(c ctx, u *User) (*User, error)         { return d.Save(c, u) }
func (d *database) InsertReturning(c ctx, u *User) (*User, error) { return d.Save(c, u) }
func (d *database) Insert(c ctx, u *User) error                   { return d.Update(c, u) }
func (d *database) InsertOrKeep(c ctx, u *User) error             { return d.Update(c, u) }
func (d *database) InsertAnnounced(c ctx, u *User) error          { return d.Update(c, u) }
func (d *database) Import(c ctx, u *User) error                   { return d.Update(c, u) }

// serial names a load, so two calls have one answer only if they share an entry.
func (d *database) serial() string { return fmt.Sprint("load ", d.CountLoad()) }

func (d *database) Pair(string, string) string      { return d.serial() }
func (d *database) List(...string) string           { return d.serial() }
func (d *database) Search(*Filter) string           { return d.serial() }
func (d *database) Query(...any) string             { return d.serial() }
func (d *database) Options(int64, ...func()) string { return d.serial() }
func (d *database) Title(int64) string              { return d.serial() }
func (d *database) Author(int64) string             { return d.serial() }

func valueAs[V any](c ctx, d *database) (v V, err error) {
	err = d.Load(c, func() { v, _ = d.value.(V) })
	return v, err
}

func (d *database) Awkward(c ctx, _ string) (*Awkward, error) { return valueAs[*Awkward](c, d) }
func (d *database) Anything(c ctx, _ string) (any, error)     { return valueAs[any](c, d) }
func (d *database) Stringer(c ctx, _ string) (fmt.Stringer, error) {
	return valueAs[fmt.Stringer](c, d)
}
func (d *database) Text(c ctx, _ string) (string, error)         { return valueAs[string](c, d) }
func (d *database) Custom(c ctx, _ string) (*User, error)        { return valueAs[*User](c, d) }
func (d *database) Printable(c ctx, _ string) (*User, error)     { return valueAs[*User](c, d) }
func (d *database) Function(c ctx, _ string) (func() int, error) { return valueAs[func() int](c, d) }

func (d *database) Message(c ctx, _ string) ([]*structpb.Value, error) {
	return valueAs[[]*structpb.Value](c, d)
}

func (d *database) Tuple(c ctx, _ string) (*User, bool, *StatusError) {
	u, err := valueAs[*User](c, d)
	status, _ := err.(*StatusError) //nolint:errorlint // the test's own error, unwrapped
	return u, true, status
}

func (d *database) Set(_ ctx, _ string, v any) error {
	d.value = v
	return nil
}
