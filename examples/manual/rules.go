package manual

import (
	"context"
	"fmt"

	"github.com/cachegen/cachegen/runtime/cache"
)

// Book is a row.
type Book struct {
	ID, AuthorID int64
	ISBN, Title  string
}

// Library has one method for each basic rule.
//
//cache:import "database/sql"
//cache:import "strings"
//cache:config name=books ttl=10m notfound=sql.ErrNoRows
type Library interface {
	//cache:cacheable
	Book(ctx context.Context, id int64) (*Book, error)

	//cache:cacheable name=booksByAuthor tag=writtenBy(authorID)
	ByAuthor(ctx context.Context, authorID int64, page int) ([]*Book, error)

	//cache:evict key=b.ID
	//cache:evict tag=writtenBy(b.AuthorID)
	Add(ctx context.Context, b *Book) error

	//cache:cacheable name=booksByISBN key=strings.ToUpper(isbn)
	ByISBN(ctx context.Context, isbn string) (*Book, error)

	//cache:cacheable name=drafts ttl=30s notfound=off
	Draft(ctx context.Context, id int64) (*Book, error)

	//cache:cacheable name=bookSearch condition=page < 3 unless=len(result) > 100
	Search(ctx context.Context, text string, page int) ([]*Book, error)

	//cache:cacheable name=ratings key=id force=fresh
	Rating(ctx context.Context, id int64, fresh bool) (float64, error)

	//cache:cacheable shares=Book
	FindBook(ctx context.Context, id int64) (*Book, error)

	//cache:cacheable name=chapters compress
	Chapter(ctx context.Context, id int64, n int) (string, error)

	//cache:cacheable name=genres immutable
	Genres(ctx context.Context) (map[string][]string, error)

	//cache:cacheable name=blurbs codec=json
	Blurb(ctx context.Context, id int64) (string, error)

	//cache:cacheable name=bestsellers ttl=10m refresh=1m
	Bestsellers(ctx context.Context) ([]*Book, error)

	//cache:cacheable name=bookmarks ttl=1d idle=30m
	Bookmarks(ctx context.Context, userID int64) ([]int64, error)

	//cache:cacheable name=loanLimits local=off
	LoanLimit(ctx context.Context, userID int64) (int, error)

	//cache:cacheable name=salesReports sync=lock wait=2s busy=fail
	SalesReport(ctx context.Context, year int) ([]byte, error)

	//cache:cacheable name=copies sync=rwlock
	Copies(ctx context.Context, id int64) (int, error)

	//cache:evict name=copies key=id
	Lend(ctx context.Context, id int64) error
}

// Login has a field that must not be stored.
type Login struct {
	Name     string
	Password string `cache:"-"` // never stored; a hit has ""
}

// Limits protects the source from an empty cache, and the local tier from large values.
func Limits(opts cache.Options) (loads, memory cache.Options) {
	opts.MaxLoads = 20
	opts.Caches = map[string]cache.Override{"salesReports": {MaxLoads: 2}}
	loads = opts

	opts.LocalBytes = 256 << 20
	opts.Caches = map[string]cache.Override{"chapters": {LocalBytes: 32 << 20}}
	return loads, opts
}

// TwoRegions wraps two databases that have the same interface.
func TwoRegions(euDB, usDB UserRepo, m *cache.Manager) (eu, us UserRepo, err error) {
	eu, err = NewCachedUserRepo(euDB, m, cache.ForSource("eu"))
	if err != nil {
		return nil, nil, err
	}
	us, err = NewCachedUserRepo(usDB, m, cache.ForSource("us"))
	return eu, us, err
}

// Uncached asks the source, whatever the cache holds.
func Uncached(ctx context.Context, repo UserRepo) (*User, error) {
	return repo.Get(cache.WithBypass(ctx), 42)
}

// Forget evicts a user by hand.
func Forget(ctx context.Context, m *cache.Manager) error {
	return m.Evict(ctx, cache.Key("accounts", 42), cache.Tag("account", 42))
}

// Printing prints every event.
func Printing(opts cache.Options) cache.Options {
	opts.Observer = func(ctx context.Context, e cache.Event) {
		fmt.Println(e.Cache, e.Kind) // users local_hit
	}
	return opts
}

// TurnOff stops a cache in every process.
func TurnOff(ctx context.Context, m *cache.Manager) error {
	return m.Override(ctx, "orders", cache.Override{Disabled: true})
}

// SwitchOn ends the shadow of a cache.
func SwitchOn(ctx context.Context, m *cache.Manager) error {
	return m.Override(ctx, "orders", cache.Override{Verify: 0.001})
}
