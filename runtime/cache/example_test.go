package cache_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cachegen/cachegen/examples/manual"
	"github.com/cachegen/cachegen/runtime/cache"
)

// printingDB is a manual.UserRepo that shows when it is asked.
type printingDB struct{ manual.UserRepo }

func (printingDB) Get(_ context.Context, id int64) (*manual.User, error) {
	fmt.Println("query", id)
	return &manual.User{ID: id}, nil
}

func (printingDB) Delete(_ context.Context, id int64) error {
	fmt.Println("delete", id)
	return nil
}

func open(opts cache.Options) (*cache.Manager, manual.UserRepo) {
	m, err := cache.New(opts)
	if err != nil {
		log.Fatal(err)
	}
	repo, err := manual.NewCachedUserRepo(printingDB{}, m)
	if err != nil {
		log.Fatal(err)
	}
	return m, repo
}

func Example() {
	m, err := cache.New(cache.Options{})
	if err != nil {
		log.Fatal(err)
	}
	repo, err := manual.NewCachedUserRepo(printingDB{}, m)
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	for range 3 {
		_, _ = repo.Get(context.Background(), 42)
	}
	fmt.Println(m.Stats()["users"].LocalHits, "hits")
	// Output:
	// query 42
	// 2 hits
}

func ExampleManager_Evict() {
	m, repo := open(cache.Options{})
	defer m.Close()
	ctx := context.Background()

	_, _ = repo.Get(ctx, 42)
	fmt.Println("evicted:", m.Evict(ctx, cache.Key("users", 42)) == nil)
	_, _ = repo.Get(ctx, 42)
	// Output:
	// query 42
	// evicted: true
	// query 42
}

func ExampleWithTx() {
	m, repo := open(cache.Options{})
	defer m.Close()
	ctx := context.Background()
	_, _ = repo.Get(ctx, 42)

	txCtx, done := cache.WithTx(ctx)
	_ = repo.Delete(txCtx, 42)
	_, _ = repo.Get(ctx, 42) // still a hit: outside the transaction nothing has changed
	fmt.Println("commit")
	done()

	_, _ = repo.Get(ctx, 42)
	// Output:
	// query 42
	// delete 42
	// commit
	// query 42
}

func ExampleOptions_observer() {
	m, repo := open(cache.Options{Observer: func(_ context.Context, e cache.Event) { fmt.Println(e.Cache, e.Kind) }})
	defer m.Close()

	_, _ = repo.Get(context.Background(), 42)
	_, _ = repo.Get(context.Background(), 42)
	// Output:
	// query 42
	// users load
	// users miss
	// users local_hit
}

func ExampleManager_Override() {
	ctx := context.Background()
	m, repo := open(cache.Options{Disabled: true})
	defer m.Close()
	_, _ = repo.Get(ctx, 1)
	_, _ = repo.Get(ctx, 1)

	fmt.Println(m.Override(ctx, "", cache.Override{Enabled: true}))
	_, _ = repo.Get(ctx, 1)
	_, _ = repo.Get(ctx, 1)
	// Output:
	// query 1
	// query 1
	// <nil>
	// query 1
}
