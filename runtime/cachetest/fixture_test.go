package cachetest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cachetest"
)

//go:generate go tool cachegen

type User struct {
	ID, OrgID   int64
	Email, Name string
	Off         bool
	Reads       int `cache:"volatile"`
}

type Filter struct {
	OrgID *int64
	Limit int
}

var errNoUser = errors.New("no such user")

// UserRepo has right writers, and after them wrong ones.
//
//cache:config name=users notfound=errNoUser
type UserRepo interface {
	//cache:cacheable name=byEmail tag=user(result.ID)
	GetByEmail(ctx context.Context, email string) (*User, error)
	//cache:cacheable tag=user(id)
	Get(ctx context.Context, id int64) (*User, error)
	//cache:cacheable shares=Get each=ids match=result.ID
	GetMany(ctx context.Context, ids []int64) ([]*User, error)
	//cache:cacheable name=ids
	IDs(ctx context.Context) ([]int64, error)
	//cache:cacheable name=total eventual
	Total(ctx context.Context) (int, error)

	//cache:evict tag=user(u.ID)
	//cache:evict name=byEmail key=u.Email
	//cache:evict name=ids all
	Create(ctx context.Context, u User) error
	//cache:evict tag=user(id)
	SetName(ctx context.Context, id int64, name string) error
	//cache:tx
	InTx(ctx context.Context, f func(context.Context) error) error
	//cache:cacheable name=visits
	//cache:evict tag=user(id)
	Visit(ctx context.Context, id int64) (int, error)

	Rename(ctx context.Context, id int64, name string) error
	TurnOff(ctx context.Context, ids []int64) error
	//cache:evict tag=user(id)
	SetEmail(ctx context.Context, id int64, email string) error
	//cache:evict tag=user(u.ID)
	//cache:put key=u.ID value=u
	Patch(ctx context.Context, u *User) error
}

// Search is another decorator, whose writers are in UserRepo.
type Search interface {
	//cache:cacheable name=search
	Find(ctx context.Context, f *Filter) ([]User, error)
}

// A Lookup has one of its fields set.
type Lookup struct {
	Email string
	IDs   []int64
}

// Finder has several readers on one method.
type Finder interface {
	//cache:cacheable name=foundByEmail only=by.Email
	//cache:cacheable name=foundByIDs only=by.IDs
	Lookup(ctx context.Context, by *Lookup) ([]*User, error)
}

// Settings forgets a scope.
type Settings interface {
	//cache:cacheable name=scoped scope=tenantOf(ctx)
	Scoped(ctx context.Context, name string) (string, error)
	//cache:cacheable name=unscoped scope=off
	Unscoped(ctx context.Context, name string) (string, error)
	//cache:evict name=scoped key=name scope=tenantOf(ctx)
	//cache:evict name=unscoped key=name scope=off
	Set(ctx context.Context, name, value string) error
	Reset(ctx context.Context, name string) error
}

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

// A database implements them all.
type database struct {
	mu       sync.Mutex
	users    map[int64]User
	settings map[string]string
	reads    int
	visits   int
	// onRead, if set, is called by each read.
	onRead func(context.Context)
}

func newDatabase() *database {
	return &database{users: map[int64]User{}, settings: map[string]string{}}
}

// where returns rows in the order of a map.
func (db *database) where(ctx context.Context, keep func(User) bool) (found []*User) {
	if db.onRead != nil {
		db.onRead(ctx)
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.reads++
	for _, u := range db.users {
		if u.Reads = db.reads; keep(u) {
			found = append(found, &u)
		}
	}
	return found
}

func first(found []*User) (*User, error) {
	if len(found) == 0 {
		return nil, errNoUser
	}
	return found[0], nil
}

func (db *database) update(id int64, change func(*User)) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	u := db.users[id]
	u.ID = id
	change(&u)
	db.users[id] = u
	return nil
}

func (db *database) Get(ctx context.Context, id int64) (*User, error) {
	return first(db.where(ctx, func(u User) bool { return u.ID == id }))
}

func (db *database) GetByEmail(ctx context.Context, email string) (*User, error) {
	return first(db.where(ctx, func(u User) bool { return u.Email == email }))
}

func (db *database) GetMany(ctx context.Context, ids []int64) ([]*User, error) {
	return db.where(ctx, func(u User) bool { return slices.Contains(ids, u.ID) }), nil
}

func (db *database) IDs(ctx context.Context) (ids []int64, _ error) {
	for _, u := range db.where(ctx, func(User) bool { return true }) {
		ids = append(ids, u.ID)
	}
	return ids, nil
}

func (db *database) Total(ctx context.Context) (int, error) {
	ids, err := db.IDs(ctx)
	return len(ids), err
}

func (db *database) Find(ctx context.Context, f *Filter) (users []User, _ error) {
	for _, u := range db.where(ctx, func(u User) bool { return u.OrgID == *f.OrgID }) { // panics on a zero filter
		users = append(users, *u)
	}
	return users, nil
}

func (db *database) Lookup(ctx context.Context, by *Lookup) ([]*User, error) {
	return db.where(ctx, func(u User) bool { return u.Email == by.Email || slices.Contains(by.IDs, u.ID) }), nil
}

func (db *database) Create(_ context.Context, u User) error {
	return db.update(u.ID, func(row *User) { *row = u })
}

func (db *database) SetName(_ context.Context, id int64, name string) error {
	return db.update(id, func(u *User) { u.Name = name })
}

func (db *database) Rename(ctx context.Context, id int64, name string) error {
	return db.SetName(ctx, id, name)
}

func (db *database) Patch(ctx context.Context, u *User) error { return db.SetName(ctx, u.ID, u.Name) }

func (db *database) SetEmail(_ context.Context, id int64, email string) error {
	return db.update(id, func(u *User) { u.Email = email })
}

func (db *database) TurnOff(_ context.Context, ids []int64) error {
	return db.update(ids[0], func(u *User) { u.Off = true })
}

func (db *database) InTx(ctx context.Context, f func(context.Context) error) error { return f(ctx) }

func (db *database) Visit(context.Context, int64) (int, error) {
	db.visits++
	return db.visits, nil
}

func (db *database) Scoped(ctx context.Context, name string) (string, error) {
	return db.settings[tenantOf(ctx)+name], nil
}

func (db *database) Unscoped(ctx context.Context, name string) (string, error) {
	return db.Scoped(ctx, name)
}

func (db *database) Set(ctx context.Context, name, value string) error {
	db.settings[tenantOf(ctx)+name] = value
	return nil
}

func (db *database) Reset(ctx context.Context, name string) error {
	maps.DeleteFunc(db.settings, func(key, _ string) bool { return key == tenantOf(ctx)+name })
	return nil
}

// A subject is a user's test, whose failures are recorded.
type subject struct {
	testing.TB
	UserRepo
	db *database
	m  *cache.Manager

	mu       sync.Mutex
	failures []string
	cleanups []func()
}

func (s *subject) Errorf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, fmt.Sprintf(format, args...))
}

func (s *subject) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func start(t *testing.T, db *database, opts ...cachetest.Option) *subject {
	s := &subject{TB: t, db: db}
	s.m = cachetest.New(s, opts...)
	s.UserRepo = must(NewCachedUserRepo(db, s.m))
	return s
}

// expect ends the subject. Each text must be in a failure. With none, there must be no failure.
func (s *subject) expect(texts ...string) {
	s.Helper()
	for _, f := range s.cleanups {
		f()
	}
	all := strings.Join(s.failures, "\n")
	if len(texts) == 0 && all != "" {
		s.TB.Errorf("false alarm:\n%s", all)
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			s.TB.Errorf("want %s\nin:\n%s", text, all)
		}
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

var (
	ctx = context.Background()
	ann = User{ID: 7, OrgID: 3, Email: "a@x.test", Name: "ann"}
)
