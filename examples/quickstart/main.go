// Quickstart caches a slow repository in the process, and shows what each call costs.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/cachegen/cachegen/runtime/cache"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	m, err := cache.New(cache.Options{}) // add Redis and Prefix to share it between processes
	if err != nil {
		return err
	}
	db := &slowDB{rows: map[int64]User{1: {ID: 1, Name: "Ada"}}}
	repo, err := NewCachedUserRepo(db, m)
	if err != nil {
		return err
	}

	get := func(id int64) func() (*User, error) {
		return func() (*User, error) { return repo.Get(ctx, id) }
	}
	steps := []struct {
		what, call string
		do         func() (*User, error)
	}{
		{"miss", "Get(1)", get(1)},
		{"hit", "Get(1)", get(1)},
		{"miss", "Get(2)", get(2)},
		{"cached not found", "Get(2)", get(2)},
		{"put", "Save(1, Grace)", func() (*User, error) { return repo.Save(ctx, &User{ID: 1, Name: "Grace"}) }},
		{"hit", "Get(1)", get(1)},
		{"evict", "Delete(1)", func() (*User, error) { return nil, repo.Delete(ctx, 1) }},
		{"miss", "Get(1)", get(1)},
	}

	const row = "%-17s %-15s %-13s %12v %10v\n"
	fmt.Fprintf(out, row, "", "call", "result", "source calls", "time")
	for _, step := range steps {
		began := time.Now()
		u, err := step.do()
		took, result := time.Since(began), "ok"
		if err != nil {
			result = err.Error()
		} else if u != nil {
			result = u.Name
		}
		fmt.Fprintf(out, row, step.what, step.call, result, db.calls, took.Round(time.Microsecond))
	}
	return m.Close()
}
